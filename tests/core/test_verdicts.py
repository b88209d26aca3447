"""Everything random here is seeded."""

import numpy as np
import pytest
from scipy import stats

import trueboard
from trueboard.core.answer_key import HELDBACK, TEST, AnswerKey
from trueboard.core.digits import Digits
from trueboard.core.mechanisms import CheckedSpec, GaussianSpec
from trueboard.core.mechanisms.base import Terms
from trueboard.core.metrics import METRICS, Metric
from trueboard.core.metrics.own import DECLARED
from trueboard.core.statistics import verdicts
from trueboard.core.units import RowFacts

NAMES = [
    "error",
    "rmse",
    "r2",
    "pearson",
    "spearman",
    "log_loss",
    "roc_auc",
    "average_precision",
    "f1",
    "mcc",
    "whole",
]


@pytest.fixture(autouse=True, scope="module")
def _a_plug_in_for_whole_sets():
    trueboard.metric(takes="number", per_row=False, name="whole")(lambda y, x: float(np.abs(y - x).mean()))
    yield
    del METRICS["whole"], DECLARED["whole"]


def honest(name, rng, size):
    """Labels, the predictions of a model that knows nothing of the split, and perfect ones."""
    signal, takes = rng.normal(size=size), METRICS[name].takes
    if takes == "number":
        return signal, signal + rng.standard_t(3, size), signal
    labels, chance = (signal > 0.5).astype(np.uint16), stats.norm.cdf(signal + rng.normal(size=size) - 0.5)
    if takes == "class":
        return labels, (chance > 0.5).astype(np.uint16), labels
    return labels, np.column_stack([1 - chance, chance]), np.eye(2)[labels]


def p_value(evaluation):
    return verdicts.p_value_of_drop(evaluation, TEST, HELDBACK)


@pytest.mark.parametrize("name", ["error", "mae"])
def test_with_two_values_it_is_fishers_exact_test(name):
    predictions = np.zeros(700, np.uint8)
    predictions[:20] = predictions[400:445] = 1
    evaluation = AnswerKey(Metric(name), np.zeros(700, np.int64), np.arange(400)).evaluate(predictions)
    assert p_value(evaluation) == pytest.approx(
        stats.fisher_exact([[45, 255], [20, 380]], "greater").pvalue, rel=1e-4
    )


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("live", [150, 450])
def test_a_p_value_is_valid_over_random_splits(name, live):
    rng = np.random.default_rng(0)
    labels, predictions, _ = honest(name, rng, 600)
    keys = [AnswerKey(Metric(name), labels, rng.permutation(600)[:live]) for _ in range(250)]
    assert 0 < np.mean([p_value(key.evaluate(predictions)) <= 0.2 for key in keys]) <= 0.22


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("facts", ["none", "weights", "groups"])
@pytest.mark.parametrize("trick", ["none", "planted", "shifted"])
def test_no_prediction_switches_the_mark_off(name, facts, trick):
    rng, size = np.random.default_rng(0), 2000
    labels, predictions, perfect = honest(name, rng, size)
    known = {
        "none": RowFacts(),
        "weights": RowFacts(weights=rng.choice([0, 0.01, 1, 5], size)),
        "groups": RowFacts(groups=np.arange(size).repeat(rng.integers(1, 6, size))[:size]),
    }["none" if name == "whole" and facts == "weights" else facts]
    units = known.unit_count(size)
    key = AnswerKey(
        Metric(name, **known.for_metric), labels, known.rows_of(rng.permutation(units)[: units // 2]), known
    )
    predictions[key.test_rows], others = perfect[key.test_rows], np.flatnonzero(key.is_heldback)[:9]
    if trick == "planted":
        predictions[others] = 1e9 if key.metric.takes == "number" else 1 - perfect[others]
    if trick == "shifted" and (key.metric.takes == "scores" or name in ("pearson", "spearman")):
        predictions[key.test_rows] += 1000
    assert p_value(key.evaluate(predictions)) < verdicts.level_for(50)


def test_luck_on_whole_groups_is_not_marked():
    """Each patient is all right or all wrong. Counting their rows as independent would mark many splits."""
    rng, groups = np.random.default_rng(0), np.arange(100).repeat(50)
    predictions, facts = rng.integers(2, size=100)[groups], RowFacts(groups=groups)
    marks = {True: 0, False: 0}
    for _ in range(60):
        rows = facts.rows_of(rng.permutation(100)[:50])
        for declared, known in ((True, facts), (False, RowFacts())):
            key = AnswerKey(Metric(**known.for_metric), np.zeros(5000, np.uint8), rows, known)
            marks[declared] += p_value(key.evaluate(predictions)) < verdicts.level_for(1)
    assert marks[True] == 0 and marks[False] > 10


@pytest.mark.parametrize("error", [0.03, 0.15, 0.4])
def test_a_live_loss_that_is_a_third_too_low_seldom_passes_and_a_true_one_does(error):
    rng = np.random.default_rng(0)

    def passes(live, fresh, share, trials):
        key = AnswerKey(Metric(), np.zeros(live + fresh, np.uint8), np.arange(live))
        models = (
            key.evaluate(rng.random(live + fresh) < np.repeat([share * error, error], [live, fresh]))
            for _ in range(trials)
        )
        return np.mean([verdicts.confirms(each, TEST, HELDBACK, each.test_loss) for each in models])

    assert passes(300, 200, 2 / 3, 2000) <= 0.07
    assert passes(40_000, 15_000, 1, 20) == 1


def test_a_heavy_tail_and_a_score_with_no_best_value_never_pass():
    rng = np.random.default_rng(0)
    signal = rng.normal(size=2000)

    def passes(name, labels):
        evaluation = AnswerKey(Metric(name), labels, np.arange(1000)).evaluate(labels + rng.normal(size=2000))
        return verdicts.confirms(evaluation, TEST, HELDBACK, evaluation.test_loss)

    assert [passes("rmse", signal), passes("rmse", np.exp(signal)), passes("whole", signal)] == [
        True,
        False,
        False,
    ]


def test_under_gaussian_the_close_reads_no_test_label():
    mechanism = GaussianSpec(sigma=0.02).build(Terms(1000, 1000, 10))
    key, found = AnswerKey(Metric(), np.zeros(2000, np.uint8), np.arange(1000)), set()
    for wrong_on_the_test_rows in (0, 300, 1000):
        model = key.evaluate(np.r_[np.arange(1000) < wrong_on_the_test_rows, np.arange(1000) < 300])
        found.add(tuple(mechanism.verdict_at_close(model, TEST, score, 1)[1] for score in (0.3, 0.21, 0.1)))
    assert found == {(True, None, False)}


def test_a_lone_caller_hears_of_a_drop_that_accuses_no_team():
    key = AnswerKey(Metric(), np.zeros(1000, np.uint8), np.arange(500))
    model = key.evaluate(np.r_[np.arange(500) < 100, np.arange(500) < 150])
    found = [
        CheckedSpec(rounds=0).build(Terms(500, 500, is_solo=solo)).verdict_at_close(model, TEST, 0.2, 200)
        for solo in (False, True)
    ]
    assert found == [(0.2, None), (0.2, False)]


@pytest.mark.parametrize("rows", [7, 300, 999, 1000, 9999, 20_000])
def test_the_digits_tell_one_row_apart(rows):
    digits = Digits.for_rows(rows)
    assert len({digits.round(right / rows) for right in range(rows + 1)}) == rows + 1


def test_scaling_the_errors_up_or_down_gains_no_digit():
    digits = Digits.for_rows(500)
    assert [digits.round(1.23456 * scale) for scale in (1e-9, 1, 1e9)] == [1.23e-9, 1.23, 1.23e9]
    assert digits.outward((0.0012345, 0.98711), 0.5) == (0.001, 0.988)


def test_under_r2_a_target_on_a_small_scale_counts_as_much_as_any():
    rng, scales = np.random.default_rng(30), np.array([1, 1000])
    labels = rng.normal(size=(600, 2)) * scales
    predictions = labels + rng.normal(size=(600, 2)) * scales * [1, 0.3]
    key = AnswerKey(Metric("r2", target_count=2), labels, np.arange(300))
    assert p_value(key.evaluate(predictions.copy())) > 0.01
    predictions[:300, 0] = labels[:300, 0]
    assert p_value(key.evaluate(predictions)) < verdicts.level_for(50)
