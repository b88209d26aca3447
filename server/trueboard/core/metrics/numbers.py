"""Metrics that take a number for each row."""

import numpy as np

from trueboard.core.arrays import Array
from trueboard.core.metrics.base import Definition, Metric, register


def _absolute_errors(_: Metric, predicted: Array, labels: Array) -> Array:
    return np.asarray(np.abs(predicted - labels))


def _squared_errors(_: Metric, predicted: Array, labels: Array) -> Array:
    return np.asarray(np.square(predicted - labels))


register(Definition(name="mae", title="MAE", takes="number", row_loss=_absolute_errors))
register(Definition(name="mse", title="MSE", takes="number", row_loss=_squared_errors))
register(
    Definition(
        name="rmse",
        title="RMSE",
        takes="number",
        row_loss=_squared_errors,
        scale="mse",
        root_of="mean squared error",
    )
)
