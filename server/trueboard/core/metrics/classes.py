"""Metrics that take one class for each row, or a set of them."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from trueboard.core.arrays import Array
from trueboard.core.errors import ParameterError
from trueboard.core.metrics.definition import Definition, MetricOptions, Weights, register


class ClassCounts(NamedTuple):
    """For each class, the weight of the rows where it is both predicted and true, predicted, and true."""

    hits: Array
    predicted: Array
    true: Array


Formula = Callable[[MetricOptions, ClassCounts, Array], tuple[float, ClassCounts]]
"""From the counts and the classes that occur: the score, and how fast it rises with each count."""


def _mistakes(metric: MetricOptions, predicted: Array, labels: Array) -> Array:
    wrong = np.asarray(predicted != labels)
    return np.asarray(wrong.any(axis=1)) if metric.multilabel else wrong


def _counts(
    metric: MetricOptions, predicted: Array, labels: Array, weights: Weights
) -> tuple[ClassCounts, Array]:
    count = metric.class_count
    if metric.multilabel:
        each = np.ones(len(labels)) if weights is None else weights
        sums = (np.einsum("i,ij->j", each, chosen) for chosen in (predicted & labels, predicted, labels))
        return ClassCounts(*sums), np.ones(count, bool)
    right = predicted == labels
    counts = ClassCounts(
        np.bincount(labels[right], None if weights is None else weights[right], count).astype(float),
        np.bincount(predicted, weights, count).astype(float),
        np.bincount(labels, weights, count).astype(float),
    )
    if weights is None:
        return counts, counts.predicted + counts.true > 0
    return counts, np.bincount(predicted, minlength=count) + np.bincount(labels, minlength=count) > 0


def _from_counts(formula: Formula, **facts: Any) -> Definition:
    def score(metric: MetricOptions, predicted: Array, labels: Array, weights: Weights) -> float:
        return formula(metric, *_counts(metric, predicted, labels, weights))[0]

    def gradient(metric: MetricOptions, predicted: Array, labels: Array, weights: Array) -> Array:
        _, rise = formula(metric, *_counts(metric, predicted, labels, weights))
        if metric.multilabel:
            pairs = zip((predicted & labels, predicted, labels), rise, strict=True)
            return np.asarray(sum(np.einsum("ij,j->i", chosen, each) for chosen, each in pairs))
        return np.asarray(
            rise.hits[labels] * (predicted == labels) + rise.predicted[predicted] + rise.true[labels]
        )

    return Definition(takes="class", higher_is_better=True, whole_score=score, gradient=gradient, **facts)


def _inverse(values: Array) -> Array:
    """A score that would divide by zero is 0, as in scikit-learn."""
    return np.asarray(np.divide(1.0, values, out=np.zeros(np.shape(values)), where=values > 0))


def _register_f_score(
    name: str, title: str, recall_share: Callable[[MetricOptions], float], **facts: Any
) -> None:
    """Precision, recall and all between them are the hits over a blend of the predicted and the true."""

    def formula(metric: MetricOptions, counts: ClassCounts, occurs: Array) -> tuple[float, ClassCounts]:
        share = recall_share(metric)
        blend = (1 - share) * counts.predicted + share * counts.true
        hits, part = counts.hits, occurs / occurs.sum()
        is_by_support = metric.average == "weighted" and counts.true.any()
        if metric.average == "micro":
            hits, blend = np.full(len(hits), hits.sum()), np.full(len(hits), blend.sum())
        elif is_by_support:
            part = counts.true / counts.true.sum()
        elif metric.average is None and metric.class_count == 2 and not metric.multilabel:
            part = np.eye(2)[metric.positive]
        each = hits * _inverse(blend)
        score = float(each @ part)
        by_hit = _inverse(blend) * (1 if metric.average == "micro" else part)
        by_true = -by_hit * each * share + ((each - score) / counts.true.sum() if is_by_support else 0)
        return score, ClassCounts(by_hit, -by_hit * each * (1 - share), by_true)

    def row_loss(metric: MetricOptions, predicted: Array, labels: Array) -> Array:
        share = recall_share(metric)
        blend = (1 - share) * predicted.sum(axis=1) + share * labels.sum(axis=1)
        return np.asarray(1 - (predicted & labels).sum(axis=1) * _inverse(blend))

    whole = _from_counts(
        formula,
        name=name,
        title=title,
        largest_loss=1,
        has_positive_class=True,
        is_by_class=True,
        takes_label_sets=True,
        averages=("macro", "micro", "weighted", "samples"),
        **facts,
    )
    by_samples = replace(whole, whole_score=None, gradient=None, row_loss=row_loss, bound=lambda _: 1.0)
    register(replace(whole, by_samples=by_samples))


def _beta_share(metric: MetricOptions) -> float:
    return 1 - 1 / (1 + (metric.beta or 1) ** 2)


def _check_beta(metric: MetricOptions) -> None:
    if metric.beta is None or not 0 < metric.beta < math.inf:
        raise ParameterError("f_beta needs beta (--beta): how many times as much recall counts as precision.")


def _balanced_accuracy(_: MetricOptions, counts: ClassCounts, __: Array) -> tuple[float, ClassCounts]:
    by_hit = _inverse(counts.true) / np.count_nonzero(counts.true)
    by_true = -by_hit * counts.hits * _inverse(counts.true)
    return float(by_hit @ counts.hits), ClassCounts(by_hit, np.zeros_like(by_hit), by_true)


def _mcc(_: MetricOptions, counts: ClassCounts, __: Array) -> tuple[float, ClassCounts]:
    total = counts.true.sum()
    hits, predicted, true = (each / total for each in counts)
    if min(np.count_nonzero(predicted), np.count_nonzero(true)) < 2:
        return 0.0, ClassCounts(*np.zeros((3, len(hits))))
    of_predicted, of_true = (max(each @ (1 - each), 1e-150) for each in (predicted, true))
    spread = math.sqrt(of_predicted * of_true)
    score = float(hits.sum() - predicted @ true) / spread
    by_predicted = -true / spread + score * predicted / of_predicted
    by_true = -predicted / spread + score * true / of_true
    by_total = hits.sum() / spread + by_predicted @ predicted + by_true @ true  # a share falls as it grows
    return score, ClassCounts(
        np.full(len(hits), 1 / spread / total), by_predicted / total, (by_true - by_total) / total
    )


def _kappa_parts(predicted: Array, labels: Array, weights: Weights) -> tuple[Array, Array, float, float]:
    """Each row's squared distance in classes, its mean distance if rows were paired at random, and their means."""
    x, y = predicted.astype(float), labels.astype(float)
    mean_x, mean_y = np.average(x, weights=weights), np.average(y, weights=weights)
    seen = np.square(x - y)
    by_chance = np.square(x - mean_y) + np.square(y - mean_x) - (mean_x - mean_y) ** 2
    return seen, by_chance, np.average(seen, weights=weights), np.average(by_chance, weights=weights)


def _kappa(_: MetricOptions, predicted: Array, labels: Array, weights: Weights) -> float:
    *__, seen, by_chance = _kappa_parts(predicted, labels, weights)
    return float(1 - seen / by_chance) if by_chance > 1e-20 else 0.0


def _kappa_gradient(_: MetricOptions, predicted: Array, labels: Array, weights: Array) -> Array:
    seen, by_chance, mean_seen, mean_by_chance = _kappa_parts(predicted, labels, weights)
    if mean_by_chance <= 1e-20:
        return np.zeros(len(labels))
    return np.asarray((mean_seen * by_chance / mean_by_chance - seen) / mean_by_chance / weights.sum())


_ERROR = register(
    Definition(
        name="error",
        title="error",
        takes="class",
        row_loss=_mistakes,
        is_zero_one=True,
        takes_label_sets=True,
    )
)
register(replace(_ERROR, name="accuracy", title="accuracy", higher_is_better=True, scale="error"))
_register_f_score("f1", "F1", lambda _: 0.5)
_register_f_score("f_beta", "F-beta", _beta_share, default_beta=1.0, check=_check_beta)
_register_f_score("precision", "precision", lambda _: 0.0)
_register_f_score("recall", "recall", lambda _: 1.0)
register(
    _from_counts(
        _balanced_accuracy,
        name="balanced_accuracy",
        title="balanced accuracy",
        largest_loss=1,
        is_by_class=True,
    )
)
register(_from_counts(_mcc, name="mcc", title="Matthews correlation", largest_loss=2))
register(
    Definition(
        name="quadratic_kappa",
        title="quadratic kappa",
        takes="class",
        higher_is_better=True,
        whole_score=_kappa,
        gradient=_kappa_gradient,
        largest_loss=2,
        has_ordered_classes=True,
    )
)
