import numpy as np
import pytest

from trueboard.core.answer_key import AnswerKey
from trueboard.core.errors import BudgetSpent, NoEntries, NoFoldLeft
from trueboard.core.lines import Line
from trueboard.core.mechanisms import MECHANISMS, CheckedSpec, RoundsSpec
from trueboard.core.mechanisms.base import Terms
from trueboard.core.metrics import Metric
from trueboard.core.track import Track

KEY = AnswerKey(Metric(), np.zeros(2000, np.uint8), np.arange(1000))


def wrong_on(*stretches):
    predictions = np.zeros(2000, np.uint8)
    for rows in stretches:
        predictions[rows] = 1
    return KEY.evaluate(predictions)


class Play:
    """Keeps what a driver of the track must keep."""

    def __init__(self, spec, budget=None, rank_by=None):
        mechanism = spec.build(Terms(1000, 1000, budget))
        self.track = Track(mechanism, lambda scale, count: np.zeros(count, int), rank_by)
        self.lines, self.measured, self.count = {}, {}, 0

    def send(self, team, evaluation):
        [answer] = self.track.answer(team, self.lines.setdefault(team, Line()), {self.count + 1: evaluation})
        self.count += 1
        self.measured.setdefault(team, {})[self.count] = self.track.mechanism.measure(evaluation)
        return answer

    def release(self, barred=()):
        fold = min(self.track.progress.released_rounds, len(self.track.mechanism.folds) - 1)
        measured = {team: {at: each[fold] for at, each in own.items()} for team, own in self.measured.items()}
        return self.track.release(self.lines, measured, barred)


@pytest.mark.parametrize("kind", ["exact", "split", "gaussian", "ladder", "rounds", "checked"])
def test_nobody_gets_answer_k_plus_one(kind):
    play = Play(MECHANISMS[kind](), budget=2)
    play.send(1, wrong_on())
    with pytest.raises(BudgetSpent):
        play.track.answer(2, Line(), {8: wrong_on(), 9: wrong_on()})
    play.send(2, wrong_on())
    with pytest.raises(BudgetSpent):
        play.send(3, wrong_on())
    assert (play.track.remaining, play.lines[3]) == (0, Line())


@pytest.mark.parametrize("spec", [RoundsSpec(rounds=2), CheckedSpec(rounds=2)])
def test_no_fold_is_fresh_twice_and_none_is_spent_on_nobody(spec):
    play = Play(spec)
    with pytest.raises(NoEntries):
        play.release()
    play.send(1, wrong_on(range(900, 1000)))
    with pytest.raises(NoEntries):
        play.release(barred=[1])
    assert [play.release()[1].loss > 0 for _ in range(2)] == [False, True]
    with pytest.raises(NoFoldLeft):
        play.release()


def test_a_checked_fold_joins_the_live_rows_and_the_best_entry_is_chosen_again():
    play = Play(CheckedSpec(rounds=2, live_fraction=0.4))
    assert play.send(1, wrong_on(range(40), range(400, 440))).loss == 0.1
    assert play.send(1, wrong_on(range(44), range(400, 405))).loss == 0.11
    verdict = play.release()[1]
    assert (verdict.submission_id, verdict.loss, verdict.held_up) == (1, 40 / 300, True)
    line = play.lines[1]
    assert (line.shown_id, line.shown_score, line.checked_id) == (2, 0.07, 1)
    assert play.send(1, wrong_on(range(690, 1000))).loss == 10 / 700
    play.release()
    assert (line.shown_id, line.shown_score) == (2, 0.049)  # as under exact


def test_a_mark_stays_and_the_team_is_ranked_by_its_checked_score():
    play = Play(CheckedSpec(rounds=2, live_fraction=0.4))
    play.send(1, wrong_on(range(400, 490)))
    assert play.release()[1].held_up is False
    line = play.lines[1]
    assert (line.shown_score, line.shown_key) == (90 / 700, 0.3)
    play.send(1, wrong_on())
    assert (line.shown_score, line.shown_key, line.held_up) == (0, 0.3, False)
    assert play.release()[1].held_up is True
    assert (line.checked_score, line.held_up) == (0, False)


def test_a_team_with_more_submissions_to_pick_from_needs_a_larger_drop():
    play = Play(CheckedSpec(rounds=2, live_fraction=0.4))
    play.send(1, wrong_on(range(400, 415)))
    play.send(2, wrong_on(range(400, 415)))
    for more in range(1, 100):
        play.send(2, wrong_on(range(more)))
    verdicts = play.release()
    assert (verdicts[1].held_up, verdicts[2].held_up) == (False, True)
    assert verdicts[1].detectable <= 15 / 300 < verdicts[2].detectable


@pytest.mark.parametrize("size", [1, 2, 3, 7, 450, 10_001])
def test_checked_fits_every_size_and_ends_with_every_test_row_live(size):
    mechanism = CheckedSpec().build(Terms(size, 1))
    rows = [range(size)[part] for part in (mechanism.live_rows(0), *mechanism.folds)]
    assert [row for part in rows for row in part] == list(range(size))
    assert all(rows) and len(mechanism.folds) == min(4, size - 1)
