"""Metrics that take a number for each row."""

import math
from dataclasses import replace

import numpy as np

from trueboard.core.arrays import Array
from trueboard.core.metrics.definition import WORST_LOSS, Definition, MetricOptions, Weights, register
from trueboard.core.metrics.ties import Levels, ranks

_SMALLEST_LABEL = float(np.finfo(np.float64).eps)  # as in scikit-learn


def _absolute_errors(_: MetricOptions, predicted: Array, labels: Array) -> Array:
    return np.asarray(np.abs(predicted - labels))


def _squared_errors(_: MetricOptions, predicted: Array, labels: Array) -> Array:
    return np.asarray(np.square(predicted - labels))


def _squared_log_errors(_: MetricOptions, predicted: Array, labels: Array) -> Array:
    errors = np.log1p(predicted)
    errors -= np.log1p(labels)
    return np.asarray(np.square(errors, out=errors))


def _relative_errors(_: MetricOptions, predicted: Array, labels: Array) -> Array:
    errors, sizes = np.subtract(predicted, labels, dtype=float), np.abs(labels, dtype=float)
    errors /= np.maximum(sizes, _SMALLEST_LABEL, out=sizes)
    return np.asarray(np.abs(errors, out=errors))


def _mean_product(x: Array, y: Array, weights: Weights) -> float:
    return float(x @ y / len(x) if weights is None else np.einsum("i,i,i", x, y, weights) / weights.sum())


def _centred(values: Array, weights: Weights) -> Array:
    """Equal values become exactly 0, which taking a rounded mean from them would not give."""
    shifted = np.subtract(values, values[0 if weights is None else weights.argmax()], dtype=float)
    shifted -= shifted.mean() if weights is None else shifted @ weights / weights.sum()
    return np.asarray(shifted)


def _r2(_: MetricOptions, predicted: Array, labels: Array, weights: Weights) -> float:
    """Labels that are all equal score 1 if they are predicted exactly and otherwise 0, as in scikit-learn."""
    centred = _centred(labels, weights)
    spread = _mean_product(centred, centred, weights)
    errors = np.subtract(predicted, labels, out=centred)
    missed = _mean_product(errors, errors, weights)
    if not spread:
        return float(not missed)
    return 1 - min(missed, WORST_LOSS * spread) / spread


def _r2_gradient(_: MetricOptions, predicted: Array, labels: Array, weights: Array) -> Array:
    errors, spreads = np.square(predicted - labels), np.square(_centred(labels, weights))
    missed, spread = float(errors @ weights), float(spreads @ weights)
    if missed >= WORST_LOSS * spread:
        return np.zeros(len(labels))
    return np.asarray((missed / spread * spreads - errors) / spread)


def _standardised(values: Array, weights: Weights) -> Array:
    centred = _centred(values, weights)
    centred /= math.sqrt(_mean_product(centred, centred, weights)) or math.inf
    return centred


def _pearson(_: MetricOptions, predicted: Array, labels: Array, weights: Weights) -> float:
    """It is 0 where the predictions or the labels are all equal."""
    x, y = _centred(predicted, weights), _centred(labels, weights)
    spread = math.sqrt(_mean_product(x, x, weights)) * math.sqrt(_mean_product(y, y, weights))
    return min(1.0, max(-1.0, _mean_product(x, y, weights) / spread)) if spread else 0.0


def _pearson_gradient(_: MetricOptions, predicted: Array, labels: Array, weights: Array) -> Array:
    x, y = _standardised(predicted, weights), _standardised(labels, weights)
    return np.asarray((x * y - _mean_product(x, y, weights) * (x * x + y * y) / 2) / weights.sum())


def _spearman(metric: MetricOptions, predicted: Array, labels: Array, weights: Weights) -> float:
    """A row of weight 2 ranks as two equal rows would."""
    x, y = (ranks(each) if weights is None else Levels(each).below(weights) for each in (predicted, labels))
    return _pearson(metric, x, y, weights)


def _spearman_gradient(metric: MetricOptions, predicted: Array, labels: Array, weights: Array) -> Array:
    levels = Levels(predicted), Levels(labels)
    places = [each.below(weights) for each in levels]
    gradient = _pearson_gradient(metric, places[0], places[1], weights)
    x, y = (_standardised(each, weights) for each in places)
    score = _mean_product(x, y, weights)
    # A row's weight also lifts the ranks of all the rows above it.
    for order, rank, own, other in zip(levels, places, (x, y), (y, x), strict=True):
        if spread := _mean_product(rank, own, weights):
            gradient -= order.below(weights * (other - score * own)) / spread / weights.sum()
    return gradient


register(Definition(name="mae", title="MAE", takes="number", row_loss=_absolute_errors))
_MSE = register(Definition(name="mse", title="MSE", takes="number", row_loss=_squared_errors))
register(replace(_MSE, name="rmse", title="RMSE", scale="mse", root_of="mean squared error"))
register(
    Definition(
        name="rmsle",
        title="RMSLE",
        takes="number",
        row_loss=_squared_log_errors,
        scale="msle",
        root_of="mean squared log error",
        above=-1,
    )
)
register(Definition(name="mape", title="MAPE", takes="number", row_loss=_relative_errors))
register(
    Definition(
        name="r2",
        title="R²",
        takes="number",
        higher_is_better=True,
        whole_score=_r2,
        gradient=_r2_gradient,
        blamed_as="mse",
    )
)
_PEARSON = register(
    Definition(
        name="pearson",
        title="Pearson correlation",
        takes="number",
        higher_is_better=True,
        whole_score=_pearson,
        gradient=_pearson_gradient,
        blamed_as="spearman",
        largest_loss=2,
    )
)
register(
    replace(
        _PEARSON,
        name="spearman",
        title="Spearman correlation",
        whole_score=_spearman,
        gradient=_spearman_gradient,
        blamed_as=None,
        is_by_rank=True,
    )
)
