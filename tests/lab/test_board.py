import numpy as np
import pytest

from tests.pools import refused_for
from trueboard.core.mechanisms import ExactSpec, GaussianSpec, LadderSpec, RoundsSpec
from trueboard.core.metrics import Metric
from trueboard_attacker import AttackError
from trueboard_lab.board import LabBoard, synthetic_holdout


def make(spec, submissions=20, teams=1, metric=None):
    rng = np.random.default_rng(0)
    return LabBoard(spec, synthetic_holdout(rng, 100, 100, metric), submissions, rng, teams)


def wrong_on(board, test_rows):
    model = board.holdout.labels.copy()
    model[board.holdout.test_rows[test_rows]] ^= 1
    return model


def test_one_submission_is_kept_for_the_final_model():
    board = make(ExactSpec(), 3)
    with refused_for("over_budget", AttackError, naming="Only 2"):
        board.submit(np.zeros((3, 200), int))
    assert board.records == []


@pytest.mark.parametrize(
    "model", [np.zeros(199), np.full(200, -1), np.full(200, 2), np.full(200, 0.5), np.full(200, np.nan), None]
)
def test_a_malformed_model_is_refused(model):
    with refused_for("unfit_model", AttackError):
        make(ExactSpec()).submit(model)


def test_probe_gives_a_loss_where_submit_gives_an_accuracy():
    board = make(ExactSpec(), metric=Metric("accuracy"))
    model = wrong_on(board, slice(10))
    assert (*board.submit(model), *board.probe(model)) == pytest.approx((0.9, 0.1))


def test_a_repeat_gets_fresh_noise_only_from_another_account_and_does_not_move_the_board():
    board = make(GaussianSpec(sigma=0.05), teams=2)
    same, other = wrong_on(board, slice(50)), wrong_on(board, slice(60))
    scores = board.submit(np.array([same, same, other, other, same]))
    assert scores[4] == scores[0] != scores[1]
    assert board.standings == {0: scores[2], 1: scores[3]}


def test_a_ladders_repeat_is_no_news_and_lifts_nobody():
    board = make(LadderSpec(step=0.05, scope="global"), teams=2)
    good, bad = wrong_on(board, slice(10)), wrong_on(board, slice(40))
    assert board.submit(np.array([good, bad])).tolist() == [0.1, 0.1]
    assert np.isnan(board.probe(bad)).all()
    assert board.standings == {0: 0.1}


def test_each_release_scores_one_entry_for_each_account_on_a_fresh_fold():
    board = make(RoundsSpec(rounds=4), teams=2)
    model = wrong_on(board, slice(30))
    assert board.remaining == 7
    assert board.submit(np.array([model] * 6)).tolist() == [1, 1, 0.2, 0.2, 0, 0]
    assert np.isnan(board.submit(wrong_on(board, slice(5)))).all()  # it waits for the final model
    assert board.remaining == 0
    assert board.finish(wrong_on(board, slice(90, 100))).score == 0.4
    assert board.standings == {0: 0, 1: 0.4}
