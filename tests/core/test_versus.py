import numpy as np
import pytest
from scipy import stats

from tests.core.coverage import coverage
from trueboard.core.answer_key import TEST, AnswerKey
from trueboard.core.errors import ParameterError
from trueboard.core.mechanisms import MECHANISMS
from trueboard.core.mechanisms.base import Terms
from trueboard.core.metrics import Metric
from trueboard.core.statistics import drops, ranks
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


def test_a_mean_loss_gets_the_paired_t_test():
    a, b = np.random.default_rng(0).random((2, 31))
    key = AnswerKey(Metric("mae"), np.zeros(31), np.arange(30))
    found, expected = compare(key.evaluate(a), key.evaluate(b), TEST), stats.ttest_rel(a[:30], b[:30])
    assert [found.p_value, *found.interval] == pytest.approx(
        [expected.pvalue, *expected.confidence_interval()]
    )


def test_a_perfect_score_still_has_an_error_bar():
    labels = np.arange(101) % 2
    key = AnswerKey(Metric("f1"), labels, np.arange(100))
    assert ranks.error_bar(ranks.summarise(key.evaluate(labels), TEST), key.metric)[1] > 0.03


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
    with pytest.raises(ParameterError, match="gaussian must know"):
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


def test_luck_on_whole_groups_is_not_marked():
    """Each patient is all right or all wrong. Counting their rows as independent would mark most splits."""
    rng, groups = np.random.default_rng(0), np.arange(100).repeat(50)
    predictions, facts = rng.integers(2, size=100)[groups], RowFacts(groups=groups)
    marks = {True: 0, False: 0}
    for _ in range(60):
        rows = facts.rows_of(rng.permutation(100)[:50])
        for declared, known in ((True, facts), (False, RowFacts())):
            key = AnswerKey(Metric(**known.for_metric), np.zeros(5000, np.uint8), rows, known)
            half = key.test_size // 2
            marks[declared] += not drops.judge(key.evaluate(predictions), slice(half), slice(half, None), 1)[
                0
            ]
    assert marks[True] == 0 and marks[False] > 10


@pytest.mark.parametrize("positives", [1, 2, 4])
def test_a_rare_class_does_not_tell_two_guessers_apart(positives):
    rng, metric = np.random.default_rng(0), Metric("roc_auc")
    key = AnswerKey(metric, (np.arange(501) < positives).astype(np.uint8), np.arange(500))
    told_apart = placed = missed = 0
    for _ in range(200):
        pair = [key.evaluate(each) for each in rng.random((2, 501, 2))]
        found, summaries = compare(*pair, TEST), [ranks.summarise(each, TEST) for each in pair]
        assert -1 <= found.interval[0] <= found.interval[1] <= 1
        low, high = ranks.error_bar(summaries[0], metric)
        told_apart += found.p_value < 0.05
        placed += ranks.possible_ranks(summaries, [0]) != [(1, 2)]
        missed += not low <= 0.5 <= high
    assert max(told_apart, placed, missed) <= 16


def test_one_heavy_row_counts_as_one_row():
    facts = RowFacts(weights=np.r_[1e6, np.ones(500)])
    key = AnswerKey(Metric("mae", **facts.for_metric), np.zeros(501), np.arange(500), facts)
    a, b = (key.evaluate(each) for each in np.random.default_rng(0).random((2, 501)))
    assert compare(a, b, TEST).p_value == 1


@pytest.mark.parametrize("fresh", [2, 4, 5, 10])
def test_a_check_claims_to_detect_a_drop_only_if_it_can_mark_one(fresh):
    key = AnswerKey(Metric("mae"), np.zeros(61), np.arange(60))
    worst = key.evaluate(np.r_[np.zeros(60 - fresh), 1 + np.arange(fresh + 1) / 1e6])
    held_up, rise = drops.judge(worst, slice(60 - fresh), slice(60 - fresh, 60), 1)
    assert held_up == (rise is None) == (fresh < 5)
