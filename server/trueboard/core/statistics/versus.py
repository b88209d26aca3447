"""Whether one submission beats another on the same units. docs/reference/metrics.md has the methods."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, ndtri, stdtr

from trueboard.core.answer_key import Evaluation, Part
from trueboard.core.certificate import BETA
from trueboard.core.digits import Digits
from trueboard.core.statistics.intervals import Summary, critical_value, deviations, footing_of, unseen_unit


class Comparison(NamedTuple):
    """Where no interval would hold, `why_none` says so, and there is no p-value either."""

    score_a: float
    score_b: float
    difference: float  # the first one's score less the second's
    interval: tuple[float, float] | None  # for endless units of the same kind, at 95%
    p_value: float | None  # two-sided, for no difference
    why_none: str | None = None

    @property
    def is_real(self) -> bool:
        return self.p_value is not None and self.p_value < BETA

    @property
    def interval_of_test(self) -> tuple[float, float] | None:
        """It holds 0 unless the difference is real. The test is exact, and `interval` only nearly so."""
        if self.interval is None or self.is_real:
            return self.interval
        return min(self.interval[0], 0.0), max(self.interval[1], 0.0)

    def to(self, digits: Digits) -> "Comparison":
        """No finer than the board's own scores."""
        a, b = digits.round(self.score_a), digits.round(self.score_b)
        larger = max(a, b, key=abs)
        low, high = digits.outward(self.interval or (None, None), larger)
        ends, p_value = None, None
        if low is not None and high is not None and self.p_value is not None:
            ends = (min(low, 0), max(high, 0)) if a == b else (low, high)
            p_value = 1.0 if a == b else _two_digits_up(self.p_value)
        return Comparison(a, b, digits.round(a - b), ends, p_value, self.why_none)


def compare(
    a: Evaluation,
    b: Evaluation,
    part: Part,
    digits: Digits | None = None,
    resampled: Sequence[Summary] = (),
    least_doubt: float = 0.0,
) -> Comparison:
    """For a metric without influence values, the two summaries save resampling again."""
    metric, ground = a.key.metric, footing_of(a, part)
    scores = metric.score(a.loss(part)), metric.score(b.loss(part))
    difference = scores[0] - scores[1]
    if ground.why_none:
        found = Comparison(*scores, difference, None, None, ground.why_none)
    elif metric.is_zero_one:
        wrong_a, wrong_b = a.row_losses(part), b.row_losses(part)
        only_a, only_b = np.count_nonzero(wrong_a & ~wrong_b), np.count_nonzero(wrong_b & ~wrong_a)
        raising, lowering = (only_b, only_a) if metric.higher_is_better else (only_a, only_b)
        found = Comparison(*scores, difference, *by_counts(int(raising), int(lowering), a.key.size(part)))
    else:
        least = digits.step(max(scores, key=abs)) / 2 if digits else 1e-14 * max(map(abs, scores))
        least = max(least, least_doubt)
        found = Comparison(*scores, difference, *_by_spread(a, b, part, difference, least, resampled))
    return found.to(digits) if digits else found


def _by_spread(
    a: Evaluation, b: Evaluation, part: Part, difference: float, least: float, resampled: Sequence[Summary]
) -> tuple[tuple[float, float], float]:
    """A paired t-test that adds half a unit against each side, as large as the largest that was seen or could be.

    A difference below `least` counts as none, or the p-value would tell of digits that the scores leave out.
    """
    metric, ground = a.key.metric, footing_of(a, part)
    slope_a, slope_b = metric.slope(a.loss(part)), metric.slope(b.loss(part))
    of_a, of_b = [each.sketch for each in resampled] or [deviations(each, part, ground) for each in (a, b)]
    apart = np.clip(slope_a * of_a - slope_b * of_b, -1e150, 1e150)
    seen = float(np.abs(apart).max()) if metric.has_influence else 0.0
    sides = ((a, slope_a), (b, slope_b))
    doubt = max(seen / 2, least, *(abs(slope) * unseen_unit(of, part, ground).doubt for of, slope in sides))
    error = math.hypot(float(np.linalg.norm(apart)), doubt)
    width = critical_value(ground, BETA / 2) * error + doubt
    span = abs(metric.score(metric.largest_loss) - metric.score(metric.definition.least_loss))
    interval = max(difference - width, -span), min(difference + width, span)
    if abs(difference) <= doubt:
        return interval, 1.0
    return interval, 2 * float(stdtr(ground.freedom, (doubt - abs(difference)) / error))


def by_counts(raising: int, lowering: int, size: int) -> tuple[tuple[float, float], float]:
    """McNemar's exact test, and the interval of Agresti and Min, which adds half a row to each of the four counts."""
    fewer, more = sorted([raising, lowering])
    p_value = min(1.0, 2 * float(betainc(more, fewer + 1, 0.5))) if more else 1.0
    difference, centre = (raising - lowering) / size, (raising - lowering) / (size + 2)
    width = float(ndtri(1 - BETA / 2)) * math.sqrt(((fewer + more + 1) / (size + 2) - centre**2) / (size + 2))
    low, high = min(centre - width, difference), max(centre + width, difference)
    return (max(low, -1.0), min(high, 1.0)), p_value


def _two_digits_up(p_value: float) -> float:
    return min(1.0, Digits(2).outward((None, p_value), p_value)[1] or 0.0)
