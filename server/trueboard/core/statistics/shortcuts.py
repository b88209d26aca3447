"""How well a lazy participant does: sort the rows by one thing, and guess each label from its neighbour.

For numbers the statistic is Chatterjee's ξ. For classes it is one less the ratio of neighbours' disagreement to
strangers'. docs/reference/publishing.md has the levels at which `create` asks.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from trueboard.core.arrays import Array

GIVES_AWAY = 0.9
_FALSE_ALARM = 1e-4  # a bound, which is over ten times the rate seen
_LEAST_EFFECT = 0.02  # in a huge table, a pattern can be certain and still useless
_BANDS = 4


@dataclass(frozen=True)
class Likeness:
    """Of neighbours' labels: 0 for no relation, and 1 where sorting by the labels themselves does no better."""

    strength: float
    is_beyond_chance: bool

    @property
    def predicts(self) -> bool:
        """Neighbours that differ too often, as when two classes take turns, tell as much as those that agree."""
        return self.is_beyond_chance and abs(self.strength) >= _LEAST_EFFECT

    @property
    def gives_away(self) -> bool:
        return self.is_beyond_chance and self.strength >= GIVES_AWAY


class Labels:
    """One target. Floats are numbers, which lie as far apart as their ranks. Anything else names classes."""

    def __init__(self, values: Array) -> None:
        self.are_numbers = values.dtype.kind == "f"
        _, self.codes, self._counts = np.unique(values, return_inverse=True, return_counts=True)
        self._shares = self._counts / max(1, len(values))
        self._ranks = np.cumsum(self._shares) - self._shares / 2

    def __len__(self) -> int:
        return len(self.codes)

    def along(self, order: Array, lag: int = 1) -> Likeness:
        """With the rows in this order."""
        codes = self.codes[order]
        steps = self._between(codes[:-lag], codes[lag:])
        least = self._between(np.arange(len(self._counts) - 1), np.arange(1, len(self._counts))).sum()
        return self._likeness(steps, float(least))

    def sorted_by(self, keys: Array) -> Likeness:
        return self.along(order_of(keys))

    def within_ties(self, keys: Array) -> Likeness:
        """Of rows that share a key, such as a patient's."""
        order = order_of(keys)
        codes, is_tie = self.codes[order], keys[order][1:] == keys[order][:-1]
        return self._likeness(self._between(codes[:-1][is_tie], codes[1:][is_tie]), 0)

    def follow(self, order: Array) -> bool:
        """Whether this order tells anything of the labels, from one row to the next or over the whole table."""
        return self.along(order).predicts or self._drift(order)

    def _between(self, one: Array, other: Array) -> Array:
        return np.asarray(np.abs(self._ranks[one] - self._ranks[other]) if self.are_numbers else one != other)

    @cached_property
    def _strangers(self) -> tuple[float, float, float]:
        """The mean distance of two rows, the variance of a step of a random order, and the most that one step gains."""
        shares, ranks = self._shares, self._ranks
        if self.are_numbers:
            below, weighted = np.cumsum(shares), np.cumsum(shares * ranks)
            from_each = ranks * (2 * below - 1) + weighted[-1] - 2 * weighted
            square = 2 * float(shares @ (ranks - weighted[-1]) ** 2)
        else:
            from_each = 1 - shares
            square = float(shares @ from_each)
        mean = float(shares @ from_each)
        variance = square - 2 * float(shares @ from_each**2) + mean**2
        return mean, variance, float(2 * from_each.max() - mean)

    def _likeness(self, steps: Array, least: float) -> Likeness:
        if len(self._counts) < 2 or not len(steps):
            return Likeness(0, False)
        mean, variance, largest_gain = self._strangers
        expected = mean * len(steps) * len(self) / (len(self) - 1)
        gain, variance = expected - float(steps.sum()), variance * len(steps)
        if expected - least < 1e-9 or variance <= 0:  # classes that never repeat
            return Likeness(0, False)
        # Bennett's tail, since a rare class makes the sum far from normal.
        ratio = largest_gain * abs(gain) / variance
        surprise = variance / largest_gain**2 * ((1 + ratio) * math.log1p(ratio) - ratio)
        return Likeness(gain / (expected - least), surprise > -math.log(_FALSE_ALARM))

    def _drift(self, order: Array) -> bool:
        """A slow change leaves neighbours barely alike. Labels go in a few bands, so that no expected count is tiny."""
        few = len(self._counts) <= _BANDS
        bands = (self.codes if few else (self._ranks * _BANDS).astype(np.intp)[self.codes])[order]
        totals = np.bincount(bands, minlength=_BANDS)
        if np.count_nonzero(totals) < 2:
            return False
        parts = np.array_split(bands, int(np.clip(totals[totals > 0].min() // 10, 2, 10)))
        table = np.array([np.bincount(part, minlength=_BANDS) for part in parts])[:, totals > 0]
        expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(bands)
        statistic = float(((table - expected) ** 2 / expected).sum())
        chance = chdtrc((len(parts) - 1) * (table.shape[1] - 1), statistic)
        return bool(chance < _FALSE_ALARM / 100 and statistic / len(bands) > _LEAST_EFFECT**2)


def order_of(keys: Array) -> Array:
    """Ties are shuffled, or the table's own order would speak for them. The same table always gets the same answer."""
    shuffled = np.random.default_rng(0).permutation(len(keys))
    return shuffled[np.argsort(keys[shuffled], kind="stable")]
