import numpy as np
import pytest
from scipy import optimize, stats

from tests.core.coverage import coverage
from tests.pools import refused_for
from trueboard.core.answer_key import TEST, AnswerKey
from trueboard.core.digits import Digits
from trueboard.core.errors import ParameterError
from trueboard.core.mechanisms import MECHANISMS
from trueboard.core.mechanisms.base import Terms
from trueboard.core.metrics import Metric
from trueboard.core.statistics import intervals, ranks
from trueboard.core.statistics.versus import compare
from trueboard.core.units import RowFacts


@pytest.mark.parametrize("name", ["accuracy", "rmse", "roc_auc", "f1"])
@pytest.mark.parametrize("grouped", [False, True])
def test_intervals_cover_the_truth(name, grouped):
    """The benchmark has the trials for a narrower band."""
    assert all(0.92 <= each <= 0.98 for each in coverage(name, grouped, 400))


def test_they_do_not_if_groups_are_ignored():
    assert max(coverage("rmse", True, 200, declared=False)) < 0.9


def test_fixing_45_errors_and_adding_none_is_no_noise():
    key = AnswerKey(Metric("accuracy"), np.zeros(5001, np.uint8), np.arange(5000))
    fixed, base = (key.evaluate(np.arange(5001) < wrong) for wrong in (500, 545))
    found = compare(fixed, base, TEST)
    assert found.p_value == pytest.approx(stats.binomtest(45, 45).pvalue) and found.p_value < 1e-13
    assert 0 < found.interval[0] < found.difference == pytest.approx(0.009)
    assert compare(base, fixed, TEST).difference == -found.difference
    assert compare(base, base, TEST).p_value == 1


def test_a_mean_loss_gets_a_little_more_caution_than_the_paired_t_test():
    a, b = np.random.default_rng(0).random((2, 301))
    key = AnswerKey(Metric("mae"), np.zeros(301), np.arange(300))
    found, expected = compare(key.evaluate(a), key.evaluate(b), TEST), stats.ttest_rel(a[:300], b[:300])
    assert expected.pvalue < found.p_value < 1.2 * expected.pvalue
    assert 1 < np.ptp(found.interval) / np.ptp(expected.confidence_interval()) < 1.05


def test_a_perfect_score_still_has_an_error_bar():
    labels = np.arange(101) % 2
    key = AnswerKey(Metric("f1"), labels, np.arange(100))
    assert intervals.error_bar(intervals.summarise(key.evaluate(labels), TEST), key.metric)[1] > 0.03


@pytest.mark.parametrize(
    "facts",
    [
        RowFacts(weights=np.arange(1.0, 7)),
        RowFacts(groups=np.array([0, 0, 0, 1, 1, 2])),
        RowFacts(tasks=np.arange(6) % 2),
    ],
)
def test_nothing_is_certified_unless_the_score_is_a_plain_mean(facts):
    terms = Terms(5000, 5000, 5, Metric("accuracy", **facts.for_metric))
    assert not terms.metric.is_zero_one
    with refused_for("no_loss_bound", ParameterError):
        MECHANISMS["gaussian"]().build(terms)
    for kind in ("exact", "split", "rounds", "checked", "ladder"):
        assert MECHANISMS[kind].planned(terms, {}).build(terms).guarantee_for(3).width is None


def test_groups_of_equal_weight_are_certified_as_so_many_rows():
    facts = RowFacts(np.array([0.5, 0.5, 1, 0.25, 0.75]), np.array([0, 0, 1, 2, 2]))
    metric = Metric("error", **facts.for_metric)
    for kind in ("gaussian", "split", "rounds", "checked"):
        widths = {
            MECHANISMS[kind]().build(Terms(900, 900, 5, each)).guarantee.width for each in (metric, Metric())
        }
        assert len(widths) == 1 and None not in widths
    assert MECHANISMS["exact"]().build(Terms(900, 900, 5, metric)).guarantee.width is None
    key = AnswerKey(metric, np.zeros(5, np.uint8), facts.rows_of(np.array([2, 0])), facts)
    evaluation = key.evaluate(np.array([1, 1, 1, 0, 1]))
    assert evaluation.row_losses().tolist() == [0.75, 1] and evaluation.test_units() == 1.75 * 2**20


@pytest.mark.parametrize("positives", [1, 4, 5, 10])
def test_a_rare_class_does_not_tell_two_guessers_apart(positives):
    rng, metric = np.random.default_rng(0), Metric("roc_auc")
    key = AnswerKey(metric, (np.arange(501) < positives).astype(np.uint8), np.arange(500))
    told_apart = placed = missed = 0
    for _ in range(200):
        pair = [key.evaluate(each) for each in rng.random((2, 501, 2))]
        found, summaries = compare(*pair, TEST), [intervals.summarise(each, TEST) for each in pair]
        bar, [span] = intervals.error_bar(summaries[0], metric), ranks.possible_ranks(summaries, [0])
        assert (
            (found.interval is None)
            == (bar is None)
            == (span is None)
            == bool(found.why_none)
            == (positives < 5)
        )
        told_apart += found.is_real
        placed += span not in (None, (1, 2))
        missed += bool(bar and not bar[0] <= 0.5 <= bar[1])
    assert max(told_apart, placed, missed) <= 16


def test_one_heavy_row_counts_as_one_row():
    facts = RowFacts(weights=np.r_[1e6, np.ones(500)])
    key = AnswerKey(Metric("mae", **facts.for_metric), np.zeros(501), np.arange(500), facts)
    a, b = (key.evaluate(each) for each in np.random.default_rng(0).random((2, 501)))
    assert compare(a, b, TEST).p_value is None


def covered(metric, draw, truth, trials=400):
    """The share of the error bars that hold the truth. None if no bar is shown."""
    rng, found = np.random.default_rng(0), []
    for _ in range(trials):
        labels, predictions, facts = draw(rng)
        key = AnswerKey(metric, labels, np.arange(len(labels) - 1), facts)
        if bar := intervals.error_bar(intervals.summarise(key.evaluate(predictions), TEST), metric):
            found.append(bar[0] <= truth <= bar[1])
    return np.mean(found) if found else None


def test_a_rare_class_among_several_is_covered():
    def draw(rng):
        labels = rng.choice(3, 501, p=[0.6, 0.38, 0.02])
        return (
            labels,
            np.where(rng.random(501) < np.array([0.05, 0.05, 0.15])[labels], (labels + 1) % 3, labels),
            RowFacts(),
        )

    assert covered(Metric("balanced_accuracy", 3), draw, 0.25 / 3) >= 0.93


@pytest.mark.parametrize("small", [3, 6])
def test_a_task_of_a_few_rows_is_covered_or_has_no_bar(small):
    facts = RowFacts(tasks=(np.arange(501) < small).astype(np.uint32))
    found = covered(
        Metric(**facts.for_metric), lambda rng: (np.zeros(501, np.uint8), rng.random(501) < 0.2, facts), 0.2
    )
    assert found is None if small < 5 else found >= 0.93


def test_a_model_that_is_sometimes_certain_and_wrong_is_covered():
    def draw(rng):
        chance = np.where(rng.random(301) < 0.5, 1.0, 0.7)
        labels = rng.random(301) < np.where(chance == 1, 0.99, 0.7)
        return labels.astype(np.uint8), np.column_stack([1 - chance, chance]), RowFacts()

    truth = (0.01 * -np.log(np.finfo(float).eps) + stats.entropy([0.7, 0.3])) / 2
    assert covered(Metric("log_loss"), draw, truth) >= 0.93


def test_a_skewed_target_has_no_bar_under_rmse_however_light_the_entrys_own_errors():
    def draw(rng):
        labels = rng.lognormal(size=501)
        return labels, labels + rng.normal(size=501), RowFacts()

    assert covered(Metric("rmse"), draw, 1) is None
    assert covered(Metric("mae"), draw, (2 / np.pi) ** 0.5) >= 0.93


def test_a_comparison_is_no_finer_than_the_scores():
    labels, noise = np.random.default_rng(0).normal(size=(2, 501))
    key, digits = AnswerKey(Metric("mae"), labels, np.arange(500)), Digits(3)
    a, near, far = (key.evaluate(labels + noise * scale) for scale in (1, 1 + 1e-7, 1.1))
    assert compare(a, near, TEST).is_real
    same, other = compare(a, near, TEST, digits), compare(a, far, TEST, digits)
    assert (same.difference, same.p_value, same.interval) == (0, 1, (-0.002, 0.002))
    assert other.is_real and all(each == round(each, 3) for each in (*other[:3], *other.interval))


def test_a_tree_whose_pure_leaves_are_seldom_wrong_does_not_beat_an_equal_model():
    """Its few certain mistakes make up a third of its log loss, and many samples have none."""
    rng, truth = (
        np.random.default_rng(0),
        0.0058 * -np.log(np.finfo(float).eps) + 0.92 * stats.entropy([0.85, 0.15]),
    )
    steady = optimize.brentq(lambda p: -0.8562 * np.log(p) - 0.1438 * np.log(1 - p) - truth, 0.3, 0.85)
    missed = told_apart = placed = 0
    for _ in range(300):
        chance = np.where(rng.random(301) < 0.08, 1.0, 0.85)
        labels = rng.random(301) < np.where(chance == 1, 1 - 0.0058 / 0.08, 0.85)
        key = AnswerKey(Metric("log_loss"), labels.astype(np.uint8), np.arange(300))
        tree, other = (key.evaluate(np.column_stack([1 - p, p])) for p in (chance, np.full(301, steady)))
        summaries = [intervals.summarise(each, TEST) for each in (tree, other)]
        low, high = intervals.error_bar(summaries[0], key.metric)
        missed += not low <= truth <= high
        told_apart += compare(tree, other, TEST).is_real
        placed += ranks.possible_ranks(summaries, [0]) != [(1, 2)]
    assert max(missed, told_apart, placed) <= 21


@pytest.mark.parametrize(("size", "is_shown"), [(1, True), (50, False)])
def test_many_rows_do_not_make_up_for_a_skewed_target_in_few_groups(size, is_shown):
    groups = np.arange(1050) // size
    facts, labels = RowFacts(groups=groups), stats.gamma.ppf((groups + 0.5) / (groups[-1] + 1), 2)
    key = AnswerKey(Metric("rmse", **facts.for_metric), labels, np.arange(size, 1050), facts)
    a, b = (key.evaluate(labels * share) for share in (0.5, 0.6))
    assert (compare(a, b, TEST).interval is not None) == is_shown


def test_scores_near_zero_give_an_interval_no_more_digits():
    labels, noise = np.random.default_rng(0).normal(size=(2, 501))
    key, centred = AnswerKey(Metric("pearson"), labels, np.arange(500)), labels - labels[:500].mean()
    unrelated = noise - centred * (noise[:500] @ centred[:500]) / (centred[:500] @ centred[:500])
    a, b = (key.evaluate(sign * unrelated + 1e-12 * labels) for sign in (1, -1))
    low, high = compare(a, b, TEST, Digits(3)).interval
    assert low == round(low, 3) < 0 < high == round(high, 3)
