"""Sums over the rows that rank below each row, for the metrics that are made from an order."""

import numpy as np

from trueboard.core.arrays import Array


class Levels:
    """The distinct values in rising order. `of_row` is each row's place among them."""

    def __init__(self, values: Array) -> None:
        self.of_row = np.unique(values, return_inverse=True)[1]

    def sums(self, weights: Array) -> Array:
        return np.bincount(self.of_row, weights)

    def below(self, weights: Array) -> Array:
        """For each row, the weight of the rows below it. One that ties counts half."""
        sums = self.sums(weights)
        return np.asarray((np.cumsum(sums) - sums / 2)[self.of_row])


def ranks(values: Array) -> Array:
    """`Levels.below` for equal weights, which is quicker."""
    order = np.argsort(values)
    in_order = values[order]
    edges = np.flatnonzero(np.concatenate([[True], in_order[1:] != in_order[:-1], [True]]))
    found = np.empty(len(values))
    found[order] = ((edges[:-1] + edges[1:]) / 2).repeat(np.diff(edges))
    return found
