"""The sums behind what is written and drawn."""

from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest

from trueboard import plots
from trueboard.core.metrics import Metric
from trueboard.leaderboard.schemas import Standing
from trueboard.web import wording
from trueboard.web.board import Closeness, axis_for
from trueboard.web.pictures import Point


def standings(scores, width=None):
    return [
        Standing(
            rank=rank,
            team=str(rank),
            score=score,
            interval=width and (score - width, score + width),
            submission_id=rank,
            submissions=1,
            line_id=rank,
            unanswered=0,
            checks=[],
            **dict.fromkeys(
                ["checked_score", "checked_interval", "checked_submission_id", "entry", "link", "note"]
            ),
        )
        for rank, score in enumerate(scores, 1)
    ]


@pytest.mark.parametrize(
    ("metric", "scores", "width", "sigma"),
    [
        ("error", [0.10, 0.13, 0.16, 0.30], 0.02, None),
        ("accuracy", [0.90, 0.87, 0.84, 0.70], 0.02, None),
        ("error", [0.10, 0.12, 0.14, 0.17], 0.5, 0.01),
        ("rmse", [10, 10.1, 10.2, 10.4], None, 1),  # σ is in the squares
    ],
)
def test_a_rank_is_within_the_noise_of_those_that_it_overlaps(metric, scores, width, sigma):
    board = standings(scores, width)
    closeness = Closeness(board, Metric(metric), sigma)
    assert [closeness.ranks(each) for each in board] == [(1, 2), (1, 3), (2, 3), (4, 4)]


def test_nothing_is_said_of_closeness_without_an_interval_or_noise():
    assert Closeness(standings([0.1, 0.1]), Metric(), None).basis is None


def test_nothing_is_said_of_closeness_where_all_intervals_overlap():
    assert Closeness(standings([0.5, 0.9], 0.4), Metric(), None).basis is None


def test_an_open_end_reaches_every_rank_on_its_side():
    board = standings([0.1, 0.2, 0.3], 0.01)
    board[0].interval = (0.09, None)
    assert Closeness(board, Metric(), None).ranks(board[0]) == (1, 3)
    assert (axis_for(board).percent(0.09), axis_for(board).percent(None, 100)) == (0, 100)


@pytest.mark.parametrize(
    ("ends", "written"),
    [
        ((0.123459876, 0.200001234), "0.12345 to 0.20001"),
        ((0.0, 0.3), "0 to 0.3"),
        ((1.23459876e-5, 1e100), "1.2345e-5 to 1e+100"),
        ((0.123, None), "at least 0.123"),
        ((None, 0.9), "at most 0.9"),
    ],
)
def test_an_interval_is_rounded_outward(ends, written):
    assert wording.interval(ends) == written


@pytest.mark.parametrize(
    ("higher_is_better", "ends"), [(False, {"0.301", "0.502"}), (True, {"0.601", "0.503"})]
)
def test_the_comparison_follows_the_earliest_best_test_score(higher_is_better, ends):
    scores = [(0.45, 0.501), (0.301, 0.502), (0.601, 0.503), (0.301, 0.504), (0.601, 0.505)]
    points = [Point(test, test, population, None) for test, population in scores]
    texts = set(
        ElementTree.fromstring(
            plots.comparison([plots.Panel("", "m", higher_is_better, points, 0.25)])
        ).itertext()
    )
    assert texts & {f"{value:.3f}" for pair in scores[1:] for value in pair} == ends
    assert "a released score was off by 0.25" in texts


@pytest.mark.parametrize("count", [0, 1, 20_000])
@pytest.mark.parametrize("is_released", [True, False])
def test_plots_of_any_size_stay_small(count, is_released):
    scores = np.random.default_rng(0).random((count, 3)).tolist()
    points = [Point(score if is_released else None, *exact, None) for score, *exact in scores]
    panel = plots.Panel("\uffff", "rmse", False, points)
    for picture in (
        plots.comparison([panel]),
        plots.agreement(panel, partial(Metric("rmse").around, width=0.1)),
        plots.history(panel, "dark"),
    ):
        assert ElementTree.fromstring(picture).tag.endswith("svg") and len(picture) < 1_000_000
