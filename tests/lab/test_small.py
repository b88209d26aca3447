"""Seeded, so nothing here fails by chance."""

import numpy as np
import pytest

from trueboard.core.statistics import footing, verdicts
from trueboard_lab.small import tasks
from trueboard_lab.studies import small


@pytest.fixture(autouse=True)
def _a_quicker_truth(monkeypatch):
    monkeypatch.setattr(tasks, "_ROWS_FOR_THE_TRUTH", 100_000)


def run(metric, trials):
    return small.run(np.random.default_rng(0), trials, [1000], [metric]).tables


@pytest.mark.parametrize("metric", ["roc_auc", "rmse"])
def test_cheats_are_marked_and_honest_teams_are_not(metric):
    tables = run(metric, 4)
    assert {
        (row["perfect_marked"], row["planted_marked"], row["honest_marked"]) for row in tables["verdicts"]
    } == {(1, 1, 0)}
    assert [row["shown"] for row in tables["intervals"]] == [1, metric != "rmse", 1]


def test_it_would_show_a_loose_mark_and_a_bar_on_a_heavy_tail(monkeypatch):
    monkeypatch.setattr(verdicts, "MARK_LEVEL", 0.5)
    monkeypatch.setattr(footing, "is_heavy", lambda *_: False)
    tables = run("rmse", 4)
    assert min(row["honest_marked"] for row in tables["verdicts"]) > 0
    assert [row["shown"] for row in tables["intervals"]] == [1, 1, 1]
