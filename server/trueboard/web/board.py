"""What the live board draws beside each score. It is worked out from released scores alone."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from trueboard.core.estimates import noise_gap
from trueboard.core.metrics import Metric
from trueboard.leaderboard.schemas import Standing


class Closeness:
    """Which ranks a score cannot be told from: by the noise if there is any, or else by the intervals.

    An interval holds against any attack, so beside the noise it says little of honest teams' order.
    """

    def __init__(self, standings: Sequence[Standing], metric: Metric, sigma: float | None) -> None:
        self._metric = metric
        self.gap = noise_gap(sigma or 0)
        self.has_intervals = bool(standings) and all(each.interval for each in standings)
        self.basis: Literal["intervals", "noise"] | None = None
        if standings and sigma:
            self.basis = "noise"
        elif self.has_intervals:
            self.basis = "intervals"
        spans = [self._span(each) for each in standings]
        self._best_ends = sorted(best for best, _ in spans)
        self._worst_ends = sorted(worst for _, worst in spans)
        if self.basis == "intervals" and self._best_ends[-1] <= self._worst_ends[0]:
            self.basis = None  # all overlap, so every line would say the same

    def ranks(self, standing: Standing) -> tuple[int, int]:
        """The first and last rank that are not clearly ahead of it or behind it."""
        best, worst = self._span(standing)
        return bisect_left(self._worst_ends, best) + 1, bisect_right(self._best_ends, worst)

    def _span(self, standing: Standing) -> tuple[float, float]:
        """Its best and worst end, on a scale where lower is better."""
        key = self._metric.rank_key
        if self.basis == "intervals" and standing.interval:
            low, high = standing.interval
            ends = key(-math.inf if low is None else low), key(math.inf if high is None else high)
            return min(ends), max(ends)
        centre = self._metric.loss(standing.score)  # σ is measured in the loss
        return centre - self.gap / 2, centre + self.gap / 2


@dataclass(frozen=True)
class Axis:
    """The range of scores that a page's bars are drawn across."""

    low: float
    high: float

    def percent(self, value: float | None, open_end: float = 0) -> float:
        if value is None:
            return open_end
        return round(100 * (value - self.low) / (self.high - self.low), 2) if self.high > self.low else 50


def axis_for(standings: Sequence[Standing]) -> Axis:
    values = [
        value for each in standings for value in (each.score, *(each.interval or ())) if value is not None
    ]
    return Axis(min(values, default=0), max(values, default=0))
