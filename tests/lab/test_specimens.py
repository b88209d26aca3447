import numpy as np
import pytest

from trueboard_lab.studies import specimens


@pytest.fixture(scope="module")
def report():
    return specimens.run(np.random.default_rng(0), runs=50_000)


def test_exactly_the_false_claims_are_refuted(report):
    assert [row["specimen"] for row in report.tables["claims"] if row["verdict"] == "refuted"] == [
        "encryption with a fixed key",
        "Laplace mean averaged with the true mean",
        "mean with uniform noise",
    ]
    assert "never prove" in report.to_json()


def test_each_lower_bound_comes_close_to_the_true_epsilon_and_never_passes_it(report):
    for row in report.tables["claims"]:
        if row["true_epsilon"] == "infinite":
            assert row["lower_bound"] > 4, row
        else:
            assert row["true_epsilon"] - 0.25 < row["lower_bound"] <= row["true_epsilon"], row


def test_a_small_delta_publishes_a_bit_n_times_as_often(report):
    for row in report.tables["publishing_a_bit"]:
        assert row["published"] == pytest.approx(10 * row["delta"], rel=0.15)
        assert row["measured_delta"] == pytest.approx(row["delta"], rel=0.1, abs=5e-4)


def test_it_plots(report, tmp_path):
    report.save_plot(tmp_path / "plot.svg")
    assert "one-time pad" in (tmp_path / "plot.svg").read_text()
