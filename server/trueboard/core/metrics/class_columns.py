"""Probabilities or scores as they were given, checked and put in the form that forms.py describes."""

import numpy as np

from trueboard.core.arrays import Array
from trueboard.core.metrics.base import Metric

_ROUNDING = 1e-6  # a 32-bit probability of 1 may be a little more
_SUM_TOLERANCE = 0.05  # room for probabilities that were rounded when they were saved


class OutsideZeroToOne(Exception):
    def __init__(self, at_fault: Array) -> None:
        self.at_fault = at_fault  # for each cell


class SumIsNotOne(Exception):
    def __init__(self, sums: Array, at_fault: Array) -> None:
        self.sums, self.at_fault = sums, at_fault  # for each row


def for_every_class(metric: Metric, columns: Array, lone_class: int | None = None) -> Array:
    """Of two classes, one column is enough: `lone_class`'s, or else the positive one's. `columns` is not changed."""
    are_probabilities = metric.takes == "probabilities"
    if are_probabilities:
        if (outside := (columns < 0) | (columns > 1 + _ROUNDING)).any():
            raise OutsideZeroToOne(outside)
        columns = np.minimum(columns, 1)
    if columns.shape[1] == 1:
        pair = [metric.definition.other_class(columns[:, 0]), columns[:, 0]]
        is_second = metric.positive if lone_class is None else lone_class
        columns = np.column_stack(pair if is_second else pair[::-1])
    if are_probabilities:
        sums = columns.sum(axis=1)
        off = np.abs(sums - 1)
        if (far := off > _SUM_TOLERANCE).any():
            raise SumIsNotOne(sums, far)
        columns /= np.where(off > 1e-12, sums, 1)[:, None]
    return columns
