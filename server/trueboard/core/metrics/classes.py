"""Metrics that take one class for each row."""

import numpy as np

from trueboard.core.arrays import Array
from trueboard.core.metrics.base import Definition, Metric, register


def _mistakes(_: Metric, predicted: Array, labels: Array) -> Array:
    return np.asarray(predicted != labels)


def _f1_parts(metric: Metric, predicted: Array, labels: Array) -> tuple[Array, Array, Array]:
    """For each class: its F1, how often it is predicted or true, and its share in the average."""
    count = metric.class_count
    hits = np.bincount(labels[predicted == labels], minlength=count)
    seen = np.bincount(labels, minlength=count) + np.bincount(predicted, minlength=count)
    counted = np.arange(count) == metric.positive if count == 2 else seen > 0
    return 2 * hits / np.maximum(seen, 1), seen, counted


def _f1(metric: Metric, predicted: Array, labels: Array) -> float:
    """Of the positive class when there are two, and the macro average otherwise."""
    each, _, counted = _f1_parts(metric, predicted, labels)
    return float(each[counted].mean())


def _f1_influence(metric: Metric, predicted: Array, labels: Array) -> Array:
    each, seen, counted = _f1_parts(metric, predicted, labels)
    weight = counted / counted.sum() * len(labels) / np.maximum(seen, 1)
    lost = weight * each
    return np.asarray(2 * weight[labels] * (predicted == labels) - lost[labels] - lost[predicted])


def _recalls(predicted: Array, labels: Array) -> tuple[Array, Array]:
    support = np.bincount(labels)
    return np.bincount(labels[predicted == labels], minlength=len(support)) / np.maximum(support, 1), support


def _balanced_accuracy(_: Metric, predicted: Array, labels: Array) -> float:
    recalls, support = _recalls(predicted, labels)
    return float(recalls[support > 0].mean())


def _balanced_influence(_: Metric, predicted: Array, labels: Array) -> Array:
    recalls, support = _recalls(predicted, labels)
    weight = len(labels) / np.maximum(support, 1) / np.count_nonzero(support)
    return np.asarray(((predicted == labels) - recalls[labels]) * weight[labels])


register(Definition(name="error", title="error", takes="class", row_loss=_mistakes, is_zero_one=True))
register(
    Definition(
        name="accuracy",
        title="accuracy",
        takes="class",
        higher_is_better=True,
        row_loss=_mistakes,
        is_zero_one=True,
        scale="error",
    )
)
register(
    Definition(
        name="f1",
        title="F1",
        takes="class",
        higher_is_better=True,
        whole_score=_f1,
        influence=_f1_influence,
        largest_loss=1,
        has_positive_class=True,
    )
)
register(
    Definition(
        name="balanced_accuracy",
        title="balanced accuracy",
        takes="class",
        higher_is_better=True,
        whole_score=_balanced_accuracy,
        influence=_balanced_influence,
        largest_loss=1,
    )
)
