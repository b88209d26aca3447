import numpy as np
import pytest

from trueboard_lab.studies import scaling


@pytest.fixture(scope="module")
def report():
    return scaling.run(np.random.default_rng(0), test_size=6400, submissions=200, trials=3)


@pytest.mark.parametrize(
    ("case", "low", "high"),
    [
        ("non-adaptive", 0, 0.17),
        ("majority on exact", 0.25, 0.6),
        ("split", 0.45, 0.7),
        ("gaussian", 0.17, 0.37),
    ],
)
def test_errors_grow_with_k_at_their_own_rate_and_fall_as_the_root_of_n(report, case, low, high):
    fitted = {row["varied"]: row["exponent"] for row in report.tables["exponents"] if row["case"] == case}
    assert low < fitted["k"] < high
    assert fitted["n"] == pytest.approx(-0.5, abs=0.15)


def test_each_upper_bound_holds_and_is_within_a_small_factor(report):
    for row in report.tables["points"]:
        if row["case"] != "majority on exact":
            assert row["theory"] / 3 < row["largest_error"] < row["theory"], row


def test_the_vote_reaches_its_predicted_gap(report):
    row = max(
        (row for row in report.tables["points"] if row["case"] == "majority on exact"),
        key=lambda row: row["k"],
    )
    assert row["largest_error"] == pytest.approx(row["theory"], rel=0.25)


def test_it_plots(report, tmp_path):
    report.save_plot(tmp_path / "plot.svg")
    assert "majority on exact" in (tmp_path / "plot.svg").read_text()


def test_it_refuses_folds_with_no_rows():
    with pytest.raises(ValueError, match="--test-size"):
        scaling.run(np.random.default_rng(0), test_size=100, submissions=100)
