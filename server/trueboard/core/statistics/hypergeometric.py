"""Exact statements about a count of mistakes in a random part of a set of rows."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from trueboard.core.arrays import Array


def upper_tail(seen: ArrayLike, marked: ArrayLike, size: int, drawn: int) -> Array:
    """At least the chance that `drawn` of `size` rows hold `seen` or more of the `marked` ones.

    A small chance is exact to several digits. At or below the mean, where nothing needs it, this gives 1.
    SciPy's takes a millisecond for each value at usual sizes, and a check needs tens of thousands.
    """
    seen, marked = np.broadcast_arrays(np.atleast_1d(seen).astype(float), np.atleast_1d(marked).astype(float))
    tail = np.where(seen > np.minimum(marked, drawn), 0.0, 1.0)
    wanted = (seen * size > marked * drawn) & (tail > 0)
    x, k = seen[wanted], marked[wanted]
    first = np.exp(_log_choose(k, x) + _log_choose(size - k, drawn - x) - _log_choose(size, drawn))
    at = x[:, None] + np.arange(2 * math.isqrt(min(drawn, size - drawn)) + 16)
    ratios = np.maximum(k[:, None] - at, 0) * np.maximum(drawn - at, 0)
    ratios /= (at + 1) * (size - k[:, None] - drawn + at + 1)
    terms = np.cumprod(ratios, axis=1)
    # The ratios only fall, so a geometric series bounds all the later terms.
    rest = terms[:, -1] * ratios[:, -1] / (1 - ratios[:, -1])
    tail[wanted] = np.minimum(first * (1 + terms.sum(axis=1) + rest) * (1 + 1e-6), 1)
    return tail


def mistakes_elsewhere(seen: Array, drawn: int, others: int, level: float) -> tuple[Array, Array]:
    """The fewest and most mistakes among the `others`, given `seen` in a random fold.

    Each end errs with a chance of at most `level`.
    """
    counts, back = np.unique(seen, return_inverse=True)

    def fewest(seen: Array) -> Array:
        return first_true(
            lambda rest: upper_tail(seen, seen + rest, drawn + others, drawn) > level, len(seen), others
        )

    return fewest(counts)[back], (others - fewest(drawn - counts))[back]


def first_true(holds: Callable[[Array], Array], count: int, most: int) -> Array:
    """For so many rising conditions at once, the least whole number up to `most` that meets each, or else `most`."""
    low, high = np.zeros(count, np.int64), np.full(count, most, np.int64)
    while (low < high).any():
        middle = (low + high) // 2
        met = holds(middle)
        low, high = np.where(met, low, np.minimum(middle + 1, high)), np.where(met, middle, high)
    return high


def _log_choose(n: Array | int, k: Array | int) -> Array:
    return np.asarray(gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1))
