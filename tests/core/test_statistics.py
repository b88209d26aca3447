"""Everything random here is seeded."""

import numpy as np
import pytest
from scipy import stats

from trueboard.core.answer_key import TEST, AnswerKey
from trueboard.core.certificate import union_width
from trueboard.core.metrics import Metric
from trueboard.core.statistics import intervals, ranks
from trueboard.core.statistics.hypergeometric import mistakes_elsewhere, upper_tail


@pytest.mark.parametrize(("size", "drawn"), [(5, 2), (60, 59), (400, 45), (11_500, 1500), (300_000, 150_000)])
def test_a_tail_is_never_below_scipys_and_small_ones_agree(size, drawn):
    for marked in (0, 1, size // 10, size // 2, size):
        seen = np.unique(
            np.clip(marked * drawn // size + np.arange(-2, 12) * (1 + int(drawn**0.5 / 4)), 0, drawn)
        )
        ours, exact = upper_tail(seen, marked, size, drawn), stats.hypergeom.sf(seen - 1, size, marked, drawn)
        assert (ours >= exact * (1 - 1e-9)).all()
        assert ours[exact < 0.025] == pytest.approx(exact[exact < 0.025], rel=1e-4)


def test_the_exact_interval_covers_every_truth_and_a_looser_level_does_not():
    drawn, others, seen = 30, 50, np.arange(31)

    def worst_miss(level):
        fewest, most = mistakes_elsewhere(seen, drawn, others, level)
        return max(
            stats.hypergeom.pmf(seen, drawn + others, total, drawn)[
                (total - seen < fewest) | (total - seen > most)
            ].sum()
            for total in range(drawn + others + 1)
        )

    assert 0.02 < worst_miss(0.025) <= 0.05 < worst_miss(0.05)


def test_the_exact_interval_lies_inside_hoeffdings():
    seen, width = np.arange(0, 1501, 50), union_width(1500, 10_000, np.log(800))
    low, high = (end / 10_000 for end in mistakes_elsewhere(seen, 1500, 10_000, 0.05 / 1600))
    assert (seen / 1500 - width <= low).all() and (high <= seen / 1500 + width).all()
    assert (high - low)[3] / (2 * width) == pytest.approx(0.53, abs=0.02)


@pytest.mark.parametrize("name", ["roc_auc", "f1", "balanced_accuracy"])
@pytest.mark.parametrize("classes", [2, 4])
def test_influence_is_what_one_more_copy_of_a_row_does_to_the_loss(name, classes):
    rng, metric, size = np.random.default_rng(0), Metric(name, classes), 4000
    labels = rng.integers(classes, size=size)
    scores = np.round(rng.normal(size=(size, classes)) + np.eye(classes)[labels], 1)
    predictions = scores if metric.takes == "scores" else scores.argmax(axis=1)
    loss, values = metric.whole_loss(predictions, labels), metric.whole_influence(predictions, labels)
    for row in range(12):
        rows = np.append(np.arange(size), row)
        moved = metric.whole_loss(predictions[rows], labels[rows]) - loss
        assert moved * size == pytest.approx(values[row], abs=0.005)


def test_paired_ranks_tell_apart_models_whose_error_bars_overlap():
    key = AnswerKey(Metric(), np.zeros(10_001, np.uint8), np.arange(10_000))

    def summary(*stretches):
        predictions = np.zeros(10_001, np.uint8)
        for rows in stretches:
            predictions[rows] = 1
        return intervals.summarise(key.evaluate(predictions), TEST)

    fixed, base, other = summary(range(1000)), summary(range(1045)), summary(range(5000, 6020))
    assert intervals.error_bar(fixed, key.metric)[1] > base.loss
    assert ranks.possible_ranks([fixed, base], [0, 1]) == [(1, 1), (2, 2)]
    assert ranks.possible_ranks([fixed, other, base], [0, 1, 2]) == [(1, 2), (1, 3), (2, 3)]
    assert ranks.possible_ranks([fixed, None, base], [0, 1]) == [(1, 2), None]
    assert ranks.possible_ranks([fixed, fixed, summary(range(1003))], [0, 2]) == [(1, 3), (1, 3)]
    assert np.linalg.norm(fixed.sketch - other.sketch) == pytest.approx(2020**0.5 / 10_000, rel=0.05)


def test_copies_that_differ_in_their_last_digits_cannot_be_told_apart():
    rng = np.random.default_rng(0)
    for _ in range(20):
        labels, noise = rng.normal(size=(2, 1001))
        key, model = AnswerKey(Metric("rmse"), labels, np.arange(1000)), labels + noise
        copies = [model, model.astype(np.float32), *(model.round(digits) for digits in range(7, 13))]
        summaries = [intervals.summarise(key.evaluate(each), TEST) for each in copies]
        assert set(ranks.possible_ranks(summaries, range(8))) == {(1, 8)}
