"""What honest teams get from `checked`: ranks, false marks and possible ranks."""

from collections import defaultdict

import numpy as np

from trueboard.core.answer_key import HELDBACK, Part
from trueboard.core.mechanisms import CheckedSpec, ExactSpec
from trueboard.core.statistics.intervals import summarise
from trueboard.core.statistics.ranks import possible_ranks
from trueboard_lab.board import LabBoard
from trueboard_lab.checks import Sizes
from trueboard_lab.field import TOP, Entry, Field, split_again
from trueboard_lab.report import Row, progress
from trueboard_lab.season import Season, ranking

SPLITS_OF_A_FIELD = 20
_CLASS = Sizes(test=450, heldback=450, teams=21, submissions=210)
_MORE_FOR_A_CLASS = 5  # its τ varies more, and it is quick
_BEFORE_THE_FIRST_CHECK = 0.199


def rank(rng: np.random.Generator, sizes: Sizes, trials: int) -> dict[str, list[Row]]:
    rows = [
        _against_exact(rng, sizes, trials, "top"),
        _against_exact(rng, _CLASS, _MORE_FOR_A_CLASS * trials, "all"),
    ]
    return {"ranking": rows}


def _against_exact(rng: np.random.Generator, sizes: Sizes, trials: int, among: str) -> Row:
    taus = []
    for _ in progress(range(trials), "Ranking"):
        field = Field(rng, sizes.test, sizes.heldback)
        entries = field.entries(sizes.teams, sizes.submissions // sizes.teams)
        exact, checked = (
            LabBoard(spec, field.holdout, len(entries), rng) for spec in (ExactSpec(), CheckedSpec())
        )
        both = ranking(exact, entries), ranking(checked, entries)
        taus.append([each[name] for name in (f"time_tau_{among}", f"tau_{among}") for each in both])
    exact_time, checked_time, exact_end, checked_end = np.mean(taus, axis=0)
    return {
        "teams": sizes.teams,
        "test_size": sizes.test,
        "live_fraction": checked.parameters["live_fraction"],
        "competitions": trials,
        "among": f"top {TOP}" if among == "top" else among,
        "exact_over_time": exact_time,
        "checked_over_time": checked_time,
        "ratio": checked_time / exact_time,
        "exact_at_end": exact_end,
        "checked_at_end": checked_end,
    }


def compete(rng: np.random.Generator, sizes: Sizes, competitions: int) -> dict[str, list[Row]]:
    marks, boards = [], defaultdict(list)
    for number in progress(range(competitions), "Competing"):
        if number % SPLITS_OF_A_FIELD == 0:
            entries = Field(rng, sizes.test, sizes.heldback).entries(
                sizes.teams, sizes.submissions // sizes.teams
            )
        entries = split_again(entries, rng)
        season = Season(LabBoard(CheckedSpec(), entries[0].evaluation.key, len(entries), rng), entries)
        for moment in season.play([_BEFORE_THE_FIRST_CHECK]):
            if (live := season.board.live_rows) and season.latest:
                name = "live, at the end" if moment == 1 else "live, before the first check"
                boards[name].append(_judge_ranks(season.on_show, live))
        boards["final"].append(_judge_ranks(season.on_show, HELDBACK))
        marks.append(len(season.marked))
    return {
        "false_marks": [false_marks("simulated models", sizes.teams, len(entries) // sizes.teams, marks)],
        "possible_ranks": [_summarise_ranks(name, judged) for name, judged in boards.items()],
    }


def false_marks(field: str, teams: int, each: int, marks: list[int]) -> Row:
    return {
        "field": field,
        "teams": teams,
        "submissions_each": each,
        "competitions": len(marks),
        "competitions_with_a_mark": np.count_nonzero(marks),
        "teams_marked": sum(marks),
    }


def _judge_ranks(entries: dict[int, Entry], rows: Part) -> tuple[dict[int, bool], int]:
    """Whether each team's possible ranks hold its true one, and how many teams could be first."""
    found = possible_ranks(
        [summarise(each.evaluation, rows) for each in entries.values()], range(len(entries))
    )
    best, worst = np.array(found).T
    errors = np.array([each.true_error for each in entries.values()])
    true = 1 + np.searchsorted(np.sort(errors), errors)
    return dict(zip(entries, (best <= true) & (true <= worst), strict=True)), int(np.sum(best == 1))


def _summarise_ranks(board: str, judged: list[tuple[dict[int, bool], int]]) -> Row:
    by_team = defaultdict(list)
    for covered, _ in judged:
        for team, is_covered in covered.items():
            by_team[team].append(is_covered)
    firsts = [count for _, count in judged]
    return {
        "board": board,
        "coverage": np.concatenate(list(by_team.values())).mean(),
        "worst_team_coverage": min(np.mean(own) for own in by_team.values()),
        "could_be_first": np.mean(firsts),
        "most_could_be_first": max(firsts),
    }
