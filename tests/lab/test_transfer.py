import numpy as np
import pytest

from trueboard_lab.studies import transfer


@pytest.fixture(scope="module")
def report():
    return transfer.run(np.random.default_rng(0), test_size=100_000, submissions=1000, trials=2)


def test_the_attack_stays_inside_the_certificate(report):
    for row in report.tables["all_at_the_certificate_sigma"][1:]:  # at n = 100 the scores are clipped
        assert 2.8 * row["sigma"] < row["measured_mean"] <= row["measured_worst"] < row["certificate"], row


def test_with_few_answers_the_error_is_that_of_noise_and_sampling():
    rows = transfer.run(np.random.default_rng(0), test_size=10_000, submissions=10, trials=100).tables
    row = rows["all_at_the_certificate_sigma"][-1]
    deviation = np.hypot(row["sigma"], 0.5 / np.sqrt(row["n"]))
    # The largest of 10 standard normals, in absolute value, averages 1.88. The vote adds a little.
    assert 1.75 < row["measured_mean"] / deviation < 2.15


def test_the_certificate_is_narrower_than_the_published_bounds(report):
    for row in report.tables["each_at_its_best_sigma"][1:]:
        assert row["certificate"] < row["jung"] < row["bassily"]


def test_a_bound_outside_its_conditions_has_no_width(report):
    assert report.tables["each_at_its_best_sigma"][0]["bassily"] is None
    applies = [row["bassily"] is not None for row in report.tables["all_at_the_certificate_sigma"]]
    assert applies == [False, False, False, True]


def test_it_plots(report, tmp_path):
    report.save_plot(tmp_path / "plot.svg")
    assert "no guarantee" in (tmp_path / "plot.svg").read_text()
