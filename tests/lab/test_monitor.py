import math

import numpy as np
import pytest

from trueboard_lab.studies import monitor


@pytest.fixture(scope="module")
def report():
    return monitor.run(np.random.default_rng(0), trials=2)


def test_gaussian_keeps_the_bound_and_exact_breaks_it(report):
    gaussian, exact = report.tables["gaps"]
    assert gaussian["bound"] == pytest.approx(0.1618, abs=1e-4)
    assert 0 < gaussian["expected_gap"] < 0.02
    assert exact["expected_gap"] == pytest.approx(0.26, abs=0.015)
    assert gaussian["within_bound"] and not exact["within_bound"]


@pytest.mark.parametrize("gap", [0.02, -0.02])
def test_the_pick_weighs_a_query_and_its_complement_exponentially(gap):
    assert monitor._picked_gap(np.array([gap]), 2000, 0.05) == pytest.approx(0.02 * math.tanh(1))


def test_it_plots(report, tmp_path):
    report.save_plot(tmp_path / "plot.svg")
    assert "0.162" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize("epsilon", [0, math.nan, math.inf])
def test_it_refuses_a_bad_epsilon(epsilon):
    with pytest.raises(ValueError, match="--epsilon"):
        monitor.run(np.random.default_rng(0), epsilon=epsilon)
