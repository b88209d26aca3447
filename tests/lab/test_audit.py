import numpy as np
import pytest
from scipy.special import expit, logit
from scipy.stats import binom, binomtest

from trueboard_lab.studies import audit


@pytest.fixture(scope="module")
def report():
    return audit.run(np.random.default_rng(0), trials=3)


def test_the_claim_stands_for_gaussian_and_falls_for_each_fault(report):
    refuted = {row["mechanism"]: row["refuted_in"] for row in report.tables["audits"]}
    assert refuted == {"gaussian": 0, "a quarter of the noise": 3, "redrawn on a retry": 3, "exact": 3}
    assert "never prove" in report.to_json()


@pytest.mark.parametrize("correct", [60, 75, 100])
def test_without_delta_the_bound_is_clopper_pearson(correct):
    least_rate = binomtest(correct, 100, alternative="greater").proportion_ci().low
    assert audit._least_epsilon(100, 100, correct, 0) == pytest.approx(logit(least_rate))


@pytest.mark.parametrize("correct", [0, 50])
def test_chance_guesses_show_nothing(correct):
    assert audit._least_epsilon(100, 100, correct) == 0


def test_delta_is_paid_for_every_planted_label():
    epsilon = audit._least_epsilon(1000, 100, 75, 1e-4)
    guessed = binom(100, expit(epsilon))
    steepest = max((guessed.cdf(74) - guessed.cdf(74 - i)) / i for i in range(1, 76))
    assert guessed.sf(74) + 2 * 1000 * 1e-4 * steepest == pytest.approx(0.05)


def test_it_plots(report, tmp_path):
    report.save_plot(tmp_path / "plot.svg")
    assert "redrawn on a retry" in (tmp_path / "plot.svg").read_text()


@pytest.mark.parametrize("submissions", [1000, 64, 4096])
def test_it_refuses_sizes_that_do_not_fit(submissions):
    with pytest.raises(ValueError, match="--submissions"):
        audit.run(np.random.default_rng(0), submissions=submissions)
