"""The study `checks`, small and seeded."""

import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import fisher_exact

from trueboard.core.statistics import verdicts
from trueboard_attacker.strategies import marks
from trueboard_lab.checks import honest, real
from trueboard_lab.studies import checks

SMALL = {"test_size": 2000, "heldback_size": 2000, "teams": 20, "submissions": 60}


def run(part, **options):
    return checks.run(np.random.default_rng(0), part=[part], **{**SMALL, **options})


def test_checked_ranks_nearly_as_exact_does_and_the_same_at_the_end(tmp_path):
    report = run("ranking", trials=1)
    for row in report.tables["ranking"]:
        assert 0.85 < row["ratio"] < 1.05
        assert row["checked_at_end"] == row["exact_at_end"]
    report.save_plot(tmp_path / "checks.svg")


def test_a_greedy_cheat_is_marked_a_stealthy_one_is_not_and_nobody_is_framed():
    report = run("attacks", test_size=6000, heldback_size=3000, submissions=800, trials=1)
    rows = {row["attack"]: row for row in report.tables["attacks"]}
    greedy, stealth, frame = rows["reconstruct"], rows["stealth, one account"], rows["frame"]
    assert (greedy["marked_at_first_check"], stealth["ever_marked"]) == (1, 0)
    assert greedy["live_gain"] > stealth["live_gain"] > rows["stealth"]["live_gain"] > 0.01
    assert stealth["checked_gain"] < 0.005
    assert frame["if_compared_with_the_field"] > 10
    assert not any(row["honest_marked"] or row["certificate_failed"] for row in rows.values())


def test_a_large_gain_is_marked_and_a_small_one_is_not():
    report = run("detection", test_size=10_000, heldback_size=10_000, submissions=2000, trials=2)
    marked = {row["live_gain"]: row["marked"] for row in report.tables["detection"]}
    assert (marked[0.01], marked[0.05]) == (0, 1)


def test_honest_teams_are_not_marked_and_their_possible_ranks_hold_the_true_one():
    tables = run("honest", competitions=5).tables
    assert tables["false_marks"][0]["teams_marked"] == 0
    assert all(row["coverage"] >= 0.95 and row["could_be_first"] < 18 for row in tables["possible_ranks"])


def test_a_lax_mark_and_ranks_that_are_too_narrow_are_caught(monkeypatch):
    monkeypatch.setattr(verdicts, "MARK_LEVEL", 0.2)
    monkeypatch.setattr(honest, "possible_ranks", lambda entries, wanted: [(1, 2)] * len(entries))
    tables = run("honest", competitions=3).tables
    assert tables["false_marks"][0]["competitions_with_a_mark"] > 0
    assert all(row["coverage"] < 0.5 for row in tables["possible_ranks"])


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    sizes, colours = rng.normal(size=700), rng.choice(["red", "blue"], 700)
    rows = zip(sizes, colours, sizes + rng.normal(size=700) > 0, strict=True)
    (path := tmp_path / "table.csv").write_text(
        "\n".join(["size,colour,big", *(f"{a}, {b}, {c}" for a, b, c in rows)])
    )
    return path


def test_real_models_compete_on_a_users_table(table, monkeypatch):
    monkeypatch.setattr(real, "_TREES", range(1, 11))
    options = {"test_size": 200, "heldback_size": 200, "competitions": 2, "data": table, "target": "big"}
    plain, tuned = run("real", **options).tables["false_marks"]
    assert (plain["competitions"], plain["teams_marked"], tuned["teams_marked"]) == (2, 0, 0)


@pytest.mark.parametrize(
    ("target", "message"),
    [("size", "--target.*'size'"), ("none", "--target.*'none'"), ("big", "has 700 rows")],
)
def test_a_table_that_will_not_do_is_named(table, target, message):
    with pytest.raises(ValueError, match=message):
        run("real", data=table, target=target)


def test_the_lab_loads_without_scikit_learn():
    script = "import sys, trueboard_lab.studies.checks; print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


def test_stealth_knows_the_servers_test():
    expected = fisher_exact([[150, 1350], [260, 3740]], alternative="greater").pvalue
    assert marks.p_value(260, 4000, 150, 1500) == pytest.approx(expected)
    assert marks.MARK_LEVEL == verdicts.MARK_LEVEL
