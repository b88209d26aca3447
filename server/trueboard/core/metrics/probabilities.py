"""Metrics that take a probability or a score for each class."""

from collections.abc import Callable

import numpy as np

from trueboard.core.arrays import Array
from trueboard.core.errors import ParameterError
from trueboard.core.metrics.definition import Definition, MetricOptions, Weights, register
from trueboard.core.metrics.ties import Levels

_SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)  # as in scikit-learn


def _of_label(columns: Array, labels: Array) -> Array:
    return np.asarray(columns[np.arange(len(labels)), labels])


def _top_k_mistakes(metric: MetricOptions, scores: Array, labels: Array) -> Array:
    """Among tied scores the later class ranks higher, as in scikit-learn."""
    own = _of_label(scores, labels)[:, None]
    later = np.arange(scores.shape[1]) > labels[:, None]
    return np.asarray(((scores > own) | ((scores == own) & later)).sum(axis=1) >= (metric.top_k or 1))


def _top_1_rival(lone: Array) -> Array:
    """As in scikit-learn: a probability wins above 0.5, a margin above 0, and neither at the threshold."""
    threshold = 0.5 if lone.min() >= 0 and lone.max() <= 1 else 0.0
    return np.where(lone == threshold, threshold + 1, 2 * threshold - lone)


def _check_top_k(metric: MetricOptions) -> None:
    if not 1 <= (metric.top_k or 0) < metric.class_count:
        raise ParameterError(f"top_k_error needs top_k (--top-k) from 1 to {metric.class_count - 1}.")


def _log_losses(_: MetricOptions, probabilities: Array, labels: Array) -> Array:
    own = np.clip(_of_label(probabilities, labels), _SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY)
    return np.asarray(-np.log(own))


def _brier_losses(_: MetricOptions, probabilities: Array, labels: Array) -> Array:
    """In [0, 1] for two classes and in [0, 2] for more, as in scikit-learn."""
    errors = probabilities.copy()
    errors[np.arange(len(labels)), labels] -= 1
    total = np.einsum("ij,ij->i", errors, errors)
    return np.asarray(total / 2 if probabilities.shape[1] == 2 else total)


def _auc(scores: Array, is_positive: Array, weights: Weights) -> float:
    """Rows of a single class score ½."""
    if weights is not None:
        return _auc_with_gradient(scores, is_positive, weights)[0]
    positives, negatives = np.sort(scores[is_positive]), np.sort(scores[~is_positive])
    if not len(positives) or not len(negatives):
        return 0.5
    twice_beaten = sum(np.searchsorted(negatives, positives, side).sum() for side in ("left", "right"))
    return float(twice_beaten / (2 * len(positives) * len(negatives)))


def _auc_with_gradient(scores: Array, is_positive: Array, weights: Array) -> tuple[float, Array]:
    """From each row's share of rightly ordered pairs, as in DeLong's variance."""
    positives, negatives = weights * is_positive, weights * ~is_positive
    if not positives.any() or not negatives.any():
        return 0.5, np.zeros(len(scores))
    levels, of_positives, of_negatives = Levels(scores), positives.sum(), negatives.sum()
    beats, beaten_by = levels.below(negatives) / of_negatives, 1 - levels.below(positives) / of_positives
    score = min(1.0, float(beats @ positives / of_positives))
    return score, np.where(is_positive, (beats - score) / of_positives, (beaten_by - score) / of_negatives)


def _precision(scores: Array, is_positive: Array, weights: Weights) -> float:
    """Average precision. Rows with no positive one score 0."""
    if weights is not None:
        return _precision_with_gradient(scores, is_positive, weights)[0]
    positives = np.sort(scores[is_positive])
    found = len(positives) - np.searchsorted(positives, positives)
    called = len(scores) - np.searchsorted(np.sort(scores), positives)
    return float((found / called).mean()) if len(positives) else 0.0


def _precision_with_gradient(scores: Array, is_positive: Array, weights: Array) -> tuple[float, Array]:
    levels = Levels(scores)
    positives = levels.sums(weights * is_positive)
    if not (total := positives.sum()):
        return 0.0, np.zeros(len(scores))
    found, called = (np.cumsum(each[::-1])[::-1] for each in (positives, levels.sums(weights)))
    called[called == 0] = 1
    precision = found / called
    score = min(1.0, float(precision @ positives / total))
    # A row counts in the precision of every positive row that it does not rank below.
    as_found, as_called = np.cumsum(positives / called), np.cumsum(positives * precision / called)
    as_positive = (precision - score + as_found)[levels.of_row]
    return score, (as_positive * is_positive - as_called[levels.of_row]) / total


def _one_against_the_rest(
    name: str,
    title: str,
    of_class: Callable[[Array, Array, Weights], float],
    with_gradient: Callable[[Array, Array, Array], tuple[float, Array]],
) -> Definition:
    """Of the positive class where there are two, and otherwise averaged over the classes that occur."""

    def shares(metric: MetricOptions, labels: Array, weights: Weights) -> dict[int, float]:
        if metric.class_count == 2 and metric.average is None:
            return {metric.positive: 1.0}
        support = np.bincount(labels, weights)
        parts = support if metric.average == "weighted" else support > 0
        return {at: parts[at] / parts.sum() for at in np.flatnonzero(support).tolist()}

    def score(metric: MetricOptions, scores: Array, labels: Array, weights: Weights) -> float:
        if metric.average == "micro":
            repeated = None if weights is None else weights.repeat(metric.class_count)
            return of_class(scores.ravel(), _is_label(metric, labels), repeated)
        parts = shares(metric, labels, weights)
        return float(sum(part * of_class(scores[:, at], labels == at, weights) for at, part in parts.items()))

    def gradient(metric: MetricOptions, scores: Array, labels: Array, weights: Array) -> Array:
        if metric.average == "micro":
            cells = with_gradient(scores.ravel(), _is_label(metric, labels), weights.repeat(scores.shape[1]))
            return np.asarray(cells[1].reshape(scores.shape).sum(axis=1))
        total, each = np.zeros(len(labels)), np.zeros(metric.class_count)
        for at, part in shares(metric, labels, weights).items():
            each[at], own = with_gradient(scores[:, at], labels == at, weights)
            total += part * own
        if metric.average == "weighted":
            total += (each[labels] - np.average(each[labels], weights=weights)) / weights.sum()
        return total

    return Definition(
        name=name,
        title=title,
        takes="scores",
        higher_is_better=True,
        whole_score=score,
        gradient=gradient,
        other_class=np.negative,  # only the order matters
        largest_loss=1,
        has_positive_class=True,
        is_by_class=True,
        averages=("macro", "micro", "weighted"),
        check=_check_average,
    )


def _is_label(metric: MetricOptions, labels: Array) -> Array:
    return np.asarray(labels[:, None] == np.arange(metric.class_count)).ravel()


def _check_average(metric: MetricOptions) -> None:
    if metric.average and metric.class_count == 2:
        raise ParameterError(f"With two classes, {metric.name} is about the positive one. Leave out average.")


register(
    Definition(
        name="log_loss",
        title="log loss",
        takes="probabilities",
        row_loss=_log_losses,
        loss_if_wrong=lambda given: -np.log(np.maximum(given.min(axis=-1), _SMALLEST_PROBABILITY)),
        has_positive_class=True,
    )
)
register(
    Definition(
        name="brier",
        title="Brier score",
        takes="probabilities",
        row_loss=_brier_losses,
        bound=lambda metric: 1.0 if metric.class_count == 2 else 2.0,
        has_positive_class=True,
    )
)
register(
    Definition(
        name="top_k_error",
        title="top-k error",
        takes="scores",
        row_loss=_top_k_mistakes,
        is_zero_one=True,
        has_positive_class=True,
        other_class=_top_1_rival,
        default_top_k=1,
        check=_check_top_k,
    )
)
register(_one_against_the_rest("roc_auc", "ROC AUC", _auc, _auc_with_gradient))
register(
    _one_against_the_rest("average_precision", "average precision", _precision, _precision_with_gradient)
)
