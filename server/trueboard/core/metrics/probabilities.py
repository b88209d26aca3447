"""Metrics that take a probability or a score for each class."""

import numpy as np

from trueboard.core.arrays import Array
from trueboard.core.errors import ParameterError
from trueboard.core.metrics.base import Definition, Metric, register

_SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)  # as in scikit-learn


def _of_label(columns: Array, labels: Array) -> Array:
    return np.asarray(columns[np.arange(len(labels)), labels])


def _top_k_mistakes(metric: Metric, scores: Array, labels: Array) -> Array:
    """Among tied scores the later class ranks higher, as in scikit-learn."""
    own = _of_label(scores, labels)[:, None]
    later = np.arange(scores.shape[1]) > labels[:, None]
    return np.asarray(((scores > own) | ((scores == own) & later)).sum(axis=1) >= (metric.top_k or 1))


def _top_1_rival(lone: Array) -> Array:
    """As in scikit-learn: a probability wins above 0.5, a margin above 0, and neither at the threshold."""
    threshold = 0.5 if lone.min() >= 0 and lone.max() <= 1 else 0.0
    return np.where(lone == threshold, threshold + 1, 2 * threshold - lone)


def _check_top_k(metric: Metric) -> None:
    if not 1 <= (metric.top_k or 0) < metric.class_count:
        raise ParameterError(f"top_k_error needs top_k (--top-k) from 1 to {metric.class_count - 1}.")


def _log_losses(_: Metric, probabilities: Array, labels: Array) -> Array:
    own = np.clip(_of_label(probabilities, labels), _SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY)
    return np.asarray(-np.log(own))


def _brier_losses(_: Metric, probabilities: Array, labels: Array) -> Array:
    """In [0, 1] for two classes and in [0, 2] for more, as in scikit-learn."""
    errors = probabilities.copy()
    errors[np.arange(len(labels)), labels] -= 1
    total = np.einsum("ij,ij->i", errors, errors)
    return np.asarray(total / 2 if probabilities.shape[1] == 2 else total)


def _ranked_classes(metric: Metric, labels: Array) -> list[int]:
    return [metric.positive] if metric.class_count == 2 else np.unique(labels).tolist()


def _roc_auc(metric: Metric, scores: Array, labels: Array) -> float:
    """One class against the rest, averaged over the classes present. Rows of a single class score ½."""
    return float(
        np.mean([_binary_auc(scores[:, at], labels == at) for at in _ranked_classes(metric, labels)])
    )


def _binary_auc(scores: Array, is_positive: Array) -> float:
    positives, negatives = np.sort(scores[is_positive]), np.sort(scores[~is_positive])
    if not len(positives) or not len(negatives):
        return 0.5
    return float(_twice_beaten(positives, negatives).sum() / (2 * len(positives) * len(negatives)))


def _twice_beaten(scores: Array, others: Array) -> Array:
    """How many of the sorted `others` lie below each score, with a tie counting half, doubled."""
    return np.asarray(np.searchsorted(others, scores, "left") + np.searchsorted(others, scores, "right"))


def _auc_influence(metric: Metric, scores: Array, labels: Array) -> Array:
    """Each row's share of rightly ordered pairs, as in DeLong's variance."""
    classes, values = _ranked_classes(metric, labels), np.zeros(len(labels))
    for at in classes:
        column = scores[:, at]
        order = np.argsort(column)
        is_positive = labels[order] == at
        if is_positive.all() or not is_positive.any():
            continue
        positives, negatives = order[is_positive], order[~is_positive]
        for rows, others, sign in ((positives, negatives, 1), (negatives, positives, -1)):
            share = _twice_beaten(column[rows], column[others]) / (2 * len(others))
            values[rows] += sign * (share - share.mean()) * len(labels) / len(rows)
    return values / len(classes)


register(
    Definition(
        name="log_loss",
        title="log loss",
        takes="probabilities",
        row_loss=_log_losses,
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
register(
    Definition(
        name="roc_auc",
        title="ROC AUC",
        takes="scores",
        higher_is_better=True,
        whole_score=_roc_auc,
        influence=_auc_influence,
        other_class=np.negative,  # only the order matters
        largest_loss=1,
        has_positive_class=True,
    )
)
