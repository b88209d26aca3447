import tracemalloc

import numpy as np
import pytest
from sklearn import metrics as sk

from trueboard.core.answer_key import AnswerKey, Packed
from trueboard.core.errors import ParameterError
from trueboard.core.metrics import Metric

SIZE = 1003


def _auc(labels, scores):
    return sk.roc_auc_score(labels, scores[:, 1] if scores.shape[1] == 2 else scores, multi_class="ovr")


ORACLES = {
    "error": sk.zero_one_loss,
    "accuracy": sk.accuracy_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "f1": lambda labels, given: sk.f1_score(
        labels, given, average="binary" if labels.max() == 1 else "macro"
    ),
    "log_loss": sk.log_loss,
    "brier": sk.brier_score_loss,
    "roc_auc": _auc,
    "mae": sk.mean_absolute_error,
    "mse": sk.mean_squared_error,
    "rmse": sk.root_mean_squared_error,
}


def _case(metric, rng):
    if metric.takes == "number":
        return rng.normal(size=SIZE), rng.normal(size=SIZE)
    labels = rng.integers(metric.class_count, size=SIZE).astype(np.uint16)
    if metric.takes == "class":
        return labels, np.where(rng.random(SIZE) < 0.6, labels, rng.integers(metric.class_count, size=SIZE))
    # Coarse values, so that there are ties and zeros.
    return labels, rng.multinomial(8, np.ones(metric.class_count) / metric.class_count, SIZE) / 8


def _assert_matches(metric, oracle):
    rng = np.random.default_rng(0)
    labels, predictions = _case(metric, rng)
    test, heldback = np.split(rng.permutation(SIZE), [400])
    evaluation = AnswerKey(metric, labels, test).evaluate(predictions)
    for loss, rows in [
        (evaluation.test_loss, test),
        (evaluation.heldback_loss, heldback),
        (evaluation.loss(slice(100, 300)), test[100:300]),
    ]:
        assert metric.score(loss) == pytest.approx(oracle(labels[rows], predictions[rows]), abs=1e-12)


@pytest.mark.parametrize("name", ORACLES)
@pytest.mark.parametrize("classes", [2, 5])
def test_agrees_with_scikit_learn(name, classes):
    _assert_matches(Metric(name, classes), ORACLES[name])


@pytest.mark.parametrize("k", [1, 3])
def test_top_k_agrees_with_scikit_learn_on_ties_too(k):
    _assert_matches(
        Metric("top_k_error", 6, top_k=k), lambda y, scores: 1 - sk.top_k_accuracy_score(y, scores, k=k)
    )


def test_thousands_of_classes():
    _assert_matches(Metric("accuracy", 5000), lambda labels, given: np.mean(labels == given))


def test_the_positive_class_can_be_the_first():
    _assert_matches(Metric("f1", positive=0), lambda labels, given: sk.f1_score(labels, given, pos_label=0))


def test_a_fold_of_one_class_has_an_auc_of_one_half():
    holdout = AnswerKey(Metric("roc_auc"), np.array([1, 1, 0, 1]), np.array([0, 1]))
    assert holdout.evaluate(np.arange(8.0).reshape(4, 2)).test_loss == 0.5


def test_a_bound_clips_each_row_and_keeps_the_unclipped_loss():
    holdout = AnswerKey(Metric("mse", 0, loss_bound=4), np.zeros(4), np.array([0, 1]))
    evaluation = holdout.evaluate(np.array([1.0, 10, 0, 1e100]))
    assert (evaluation.test_loss, evaluation.heldback_loss) == (2.5, 2)
    assert evaluation.unclipped == (50.5, 5e199)
    assert evaluation.test_units() == 2**18 + 2**20


def test_intervals_follow_the_score():
    assert Metric("rmse", 0, 9).interval((1, 4)) == (1, 2)
    assert Metric("accuracy").interval((0.1, 0.3)) == (0.7, 0.9)
    assert Metric("accuracy").interval((0.1, None)) == (None, 0.9)


def test_the_digest_covers_every_row_and_nothing_else():
    labels = np.zeros(11, np.uint8)
    holdout = AnswerKey(Metric(), labels, np.array([0, 1]))
    padded = np.packbits(labels) | np.array([0, 0b11111], np.uint8)
    assert holdout.evaluate(Packed(padded)).digest == holdout.evaluate(labels).digest
    assert holdout.evaluate(Packed(padded)).heldback_loss == 0
    assert len({holdout.evaluate(row).digest for row in np.eye(11, dtype=np.uint8)}) == 11
    numbers = AnswerKey(Metric("mae", 0), np.zeros(2), np.array([0]))
    assert numbers.evaluate(np.array([0.0, 1])).digest == numbers.evaluate(np.array([-0.0, 1])).digest


@pytest.mark.parametrize(
    "given",
    [
        {"loss_bound": 1},
        {"name": "roc_auc", "loss_bound": 1},
        {"top_k": 1},
        {"name": "top_k_error", "top_k": 2},
    ],
)
def test_meaningless_parameters_are_refused(given):
    with pytest.raises(ParameterError):
        Metric(**given)


def test_packed_predictions_stay_packed_under_f1():
    rng = np.random.default_rng(0)
    labels, predictions = rng.integers(0, 2, (2, 80_003), np.uint8)
    holdout = AnswerKey(Metric("f1"), labels, np.arange(40_000))
    tracemalloc.start()
    kept = holdout.evaluate(Packed(np.packbits(predictions)))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < len(labels) / 2
    assert kept.digest == holdout.evaluate(predictions).digest
    assert 1 - kept.test_loss == pytest.approx(sk.f1_score(labels[:40_000], predictions[:40_000]))
