"""The rules of play, against the lab's store, a holdout's file and the server's tables."""

from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from trueboard.backend import Backend
from trueboard.competitions.release import releasing
from trueboard.competitions.service import find
from trueboard.core.answer_key import AnswerKey
from trueboard.core.board import Board, picks_by_line
from trueboard.core.errors import (
    Closed,
    NeverScored,
    NoEntries,
    NoFoldLeft,
    NoReleases,
    OverBudget,
    TooManyPicks,
)
from trueboard.core.lines import Line
from trueboard.core.mechanisms import CheckedSpec
from trueboard.core.mechanisms.base import Terms
from trueboard.core.mechanisms.registry import spec_from
from trueboard.core.metrics import Metric
from trueboard.core.store import Measured
from trueboard.holdout.on_disk import OnDisk
from trueboard.holdout.store import HoldoutStore
from trueboard.settings import Settings
from trueboard.storage.store import member_with
from trueboard.submissions.delivery import Losses, prepare
from trueboard.submissions.schemas import Envelope
from trueboard.tokens import token_hash
from trueboard_lab.memory import MemoryStore

KEY = AnswerKey(Metric(), np.zeros(2000, np.uint8), np.arange(1000))
TWO_CHECKS = {"kind": "checked", "rounds": 2, "live_fraction": 0.4}  # 400 live rows, and folds of 300


def wrong_on(*stretches):
    predictions = np.zeros(2000, np.uint8)
    for rows in stretches:
        predictions[rows] = 1
    return KEY.evaluate(predictions)


def no_noise(scale, count):
    return np.zeros(count, int)


class InMemory:
    def __init__(self, mechanism, budget):
        self.mechanism, self.store = spec_from(mechanism).build(Terms(1000, 1000, budget)), MemoryStore()

    @contextmanager
    def board(self):
        yield Board(self.mechanism, self.store, no_noise)

    def send(self, *evaluations, team=1, blind=False, **options):
        sent = [
            Measured(each.digest, each, [] if blind else self.mechanism.measure(each)) for each in evaluations
        ]
        with self.board() as board:
            return board.submit(team, sent, blind=blind, **options)[-1]

    def do(self, name, *arguments):
        with self.board() as board:
            return getattr(board, name)(*arguments)

    def look(self, at):
        with self.board() as board:
            return at(board)

    def line(self, team=1):
        return self.look(lambda board: replace(board.store.lines().get(team, Line())))


class InAFile(InMemory):
    def __init__(self, mechanism, budget, path):
        super().__init__(mechanism, budget)
        self.file = OnDisk(path)

    @contextmanager
    def board(self):
        with self.file.locked() as values:
            store = HoldoutStore(values)
            yield Board(self.mechanism, store, no_noise)
            store.save()


class InTables(InMemory):
    def __init__(self, mechanism, budget, server, backend):
        sizes = {"test_size": 1000, "heldback_size": 1000}
        slug = server.create(mechanism=mechanism, max_submissions=budget, synthetic=sizes)
        self.backend, self.competition = backend, find(backend, slug)
        with backend.database.read() as connection:
            tokens = [token_hash(server.team(slug).token) for _ in range(2)]
            self.members = {at: member_with(connection, each, slug) for at, each in enumerate(tokens, 1)}

    @contextmanager
    def board(self):
        with releasing(self.backend, self.competition.id, self.competition.rules) as locked:
            yield locked.board

    def send(self, *evaluations, team=1, blind=False, **options):
        member, losses = self.members[team], [Losses(each, each.digest) for each in evaluations]
        sent = prepare(self.competition.rules, member, Envelope(blind=blind), losses, {}).for_line(team)
        with self.board() as board:
            [entry] = board.store.entries_of(team) or [board.store.add_entry(team, None)]
            board.store.take(entry)
            return board.submit(entry.id, sent, blind=blind, **options)[-1]


def _starter(request, tmp_path):
    if request.param == "memory":
        return lambda mechanism, budget=None: InMemory(mechanism, budget)
    if request.param == "file":
        return lambda mechanism, budget=None: InAFile(mechanism, budget, tmp_path / "holdout.db")
    server = request.getfixturevalue("server")
    backend = Backend(Settings(database_url=server.database_url), no_noise)
    request.addfinalizer(backend.database.engine.dispose)
    return lambda mechanism, budget=None: InTables(mechanism, budget, server, backend)


@pytest.fixture(params=["memory", "file", "tables"])
def start(request, tmp_path):
    return _starter(request, tmp_path)


@pytest.fixture(params=["memory", "tables"])
def start_with_teams(request, tmp_path):
    """A holdout has one caller."""
    return _starter(request, tmp_path)


@pytest.mark.parametrize("kind", ["exact", "split", "gaussian", "ladder", "rounds", "checked"])
def test_nobody_gets_answer_k_plus_one_and_a_repeat_is_free(start, kind):
    play = start(kind, budget=2)
    first = play.send(wrong_on([1]))
    with pytest.raises(OverBudget):
        play.send(wrong_on([2]), wrong_on([3]))
    assert play.send(wrong_on([2]), wrong_on([2])).id == 2
    before = play.line()
    with pytest.raises(OverBudget):
        play.send(wrong_on([3]))
    assert (play.look(lambda board: board.remaining), play.line()) == (0, before)
    assert play.send(wrong_on([1])) == first


def test_a_blind_submission_needs_no_budget_and_has_no_score_to_give(start):
    play = start("exact", budget=2)
    play.send(wrong_on([1]))
    assert play.send(wrong_on([2]), blind=True)[:2] == (2, None)
    assert play.send(wrong_on([2]))[:2] == (3, 0.001)
    assert play.send(wrong_on([1]), blind=True).id == 1 == play.line().latest_id


def test_closing_is_final_and_late_work_changes_no_line(start):
    play = start(TWO_CHECKS)
    first, before = play.send(wrong_on([1])), play.line()
    play.do("close")
    for refused in (lambda: play.send(wrong_on()), lambda: play.do("check")):
        with pytest.raises(Closed):
            refused()
    assert play.send(wrong_on([1])) == first
    late = play.send(wrong_on(range(1000, 1100)), takes_late=True)
    assert (late.score, late.late, play.line()) == (0.1, True, before)


@pytest.mark.parametrize("kind", ["rounds", "checked"])
def test_no_fold_is_fresh_twice_and_none_is_spent_on_nobody(start, kind):
    play = start({"kind": kind, "rounds": 2})
    with pytest.raises(NoEntries):
        play.do("check")
    play.send(wrong_on(range(998, 1000)))
    for barred, idle in (([1], []), ([], [1])):
        with pytest.raises(NoEntries):
            play.do("check", barred, idle)
    assert [play.do("check")[1].shown.score > 0 for _ in range(2)] == [False, True]
    with pytest.raises(NoFoldLeft):
        play.do("check")


def test_a_checked_fold_joins_the_live_rows_and_the_best_entry_is_chosen_again(start):
    play = start(TWO_CHECKS)
    assert play.send(wrong_on(range(40), range(400, 440))).score == 0.1
    assert play.send(wrong_on(range(44), range(400, 405))).score == 0.11
    verdict, line = play.do("check")[1], play.line()
    assert (verdict.submission_id, verdict.shown.score, verdict.held_up) == (1, 0.1333, None)
    assert (line.shown_id, line.shown_score, line.checked_id) == (2, 0.07, 1)
    assert play.send(wrong_on(range(690, 1000))).score == 0.01429
    assert play.do("check")[1].held_up is False
    assert (play.line().shown_id, play.line().best_id) == (3, 2)


def test_a_mark_is_cleared_only_by_a_check_of_newer_work(start):
    play, fitted = start(TWO_CHECKS), wrong_on(range(400, 490))
    play.send(wrong_on(range(0, 1000, 4)))
    play.send(fitted)
    assert play.do("check")[1].held_up is False
    line = play.line()
    assert (line.shown_id, line.held_up, line.latest_id, line.best_id) == (2, False, 1, 1)
    play.send(fitted)
    play.send(fitted, blind=True)
    assert play.line() == line
    with pytest.raises(NoEntries):
        play.do("check")
    play.send(wrong_on(range(0, 1000, 5)))  # worse than the marked one on the live rows
    assert (play.line().shown_id, play.line().held_up) == (3, False)
    assert play.do("check")[1].submission_id == 3
    line = play.line()
    assert (line.shown_id, line.held_up, line.latest_id, line.best_id) == (3, True, 3, 3)


def test_a_marked_entry_stays_the_final_of_a_team_with_no_other(start):
    play = start(TWO_CHECKS)
    play.send(wrong_on(range(400, 490)))
    play.do("check")
    assert (play.line().held_up, play.line().latest_id, play.line().best_id) == (False, 1, 1)
    play.send(wrong_on(range(9)), blind=True)
    assert (play.line().held_up, play.line().latest_id, play.line().best_id) == (False, 2, 2)


def test_a_correction_works_the_line_out_again(start):
    play = start(TWO_CHECKS)
    play.send(wrong_on(range(40)), wrong_on(range(80)))
    play.do("correct", [(1, 1, 0.3), (1, 2, 0.2)], [])
    assert (play.line().shown_id, play.line().shown_score) == (2, 0.2)
    assert play.look(lambda board: board.store.progress.corrections) == 1


def test_a_team_with_more_submissions_to_pick_from_needs_a_larger_drop(start_with_teams):
    play = start_with_teams(TWO_CHECKS)
    play.send(wrong_on(range(400, 415)))
    play.send(wrong_on(range(400, 415)), *(wrong_on(range(more)) for more in range(1, 100)), team=2)
    assert {team: each.held_up for team, each in play.do("check").items()} == {1: False, 2: None}


@pytest.mark.parametrize(
    ("size", "checks"), [(1, 0), (3, 0), (450, 0), (500, 1), (1000, 2), (1999, 4), (2000, 4), (10_001, 4)]
)
def test_a_default_fold_has_200_units_and_in_the_end_every_test_row_is_live(size, checks):
    mechanism = CheckedSpec().build(Terms(size, 1))
    rows = [range(size)[part] for part in (mechanism.live_rows(0), *mechanism.folds)]
    assert [row for part in rows for row in part] == list(range(size))
    assert len(mechanism.folds) == checks and all(len(each) >= 200 for each in rows[1:])


def test_the_host_may_ask_for_small_folds_and_a_holdout_always_keeps_one():
    assert len(CheckedSpec(rounds=4).build(Terms(50, 50)).folds) == 4
    assert len(CheckedSpec().build(Terms(50, 50, is_solo=True)).folds) == 1


def test_a_mechanism_with_no_releases_refuses_a_check(start):
    with pytest.raises(NoReleases):
        start("exact").do("check")


def test_a_line_takes_two_picks_and_a_practice_board_none():
    exact = spec_from("exact").build(Terms(10, 10))
    assert picks_by_line(exact, {9: 1, 4: 2, 7: 1}, [1, 2, 3]) == {1: (9, 7), 2: (4, None)}
    assert picks_by_line(exact, {}, [1, 2]) == {1: (None, None), 2: (None, None)}
    with pytest.raises(TooManyPicks):
        picks_by_line(exact, {7: 1, 8: 1, 9: 1}, [1])
    with pytest.raises(NeverScored):
        picks_by_line(spec_from("practice").build(Terms(10, 0)), {7: 1}, [1])
