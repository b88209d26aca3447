"""Whether one submission beats another on the same units. docs/metrics.md has the methods."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betainc, ndtri, stdtr

from trueboard.core.answer_key import Evaluation, Part
from trueboard.core.certificate import BETA
from trueboard.core.statistics.ranks import Summary, deviations, effective_size, reach


class Comparison(NamedTuple):
    difference: float  # the first one's score less the second's
    interval: tuple[float, float]  # for endless units of the same kind, at about 95%
    p_value: float  # two-sided, for no difference


def compare(a: Evaluation, b: Evaluation, part: Part, resampled: Sequence[Summary] = ()) -> Comparison:
    """For a metric without influence values, the two summaries save resampling again."""
    metric = a.key.metric
    loss_a, loss_b = a.loss(part), b.loss(part)
    difference = metric.score(loss_a) - metric.score(loss_b)
    if metric.is_zero_one:
        wrong_a, wrong_b = a.row_losses(part), b.row_losses(part)
        only_a, only_b = np.count_nonzero(wrong_a & ~wrong_b), np.count_nonzero(wrong_b & ~wrong_a)
        raising, lowering = (only_b, only_a) if metric.higher_is_better else (only_a, only_b)
        return _by_counts(int(raising), int(lowering), a.key.size(part))
    of_a, of_b = [each.sketch for each in resampled] or [deviations(each, part) for each in (a, b)]
    apart = metric.slope(loss_a) * of_a - metric.slope(loss_b) * of_b
    error = float(np.linalg.norm(np.clip(apart, -1e150, 1e150)))
    size = effective_size(a.key, part)
    width = reach(error, size)
    span = abs(metric.score(metric.largest_loss) - metric.score(metric.definition.least_loss))
    interval = max(difference - width, -span), min(difference + width, span)
    if size < 2 or math.isclose(loss_a, loss_b, rel_tol=1e-14):
        return Comparison(difference, interval, 1.0)
    ratio = abs(difference) / error * math.sqrt(1 - 1 / size) if error else math.inf
    # Even if every unit favours one side, so many tosses of a coin could have.
    return Comparison(difference, interval, max(2 * float(stdtr(size - 1, -ratio)), 2.0 ** (1 - size)))


def _by_counts(raising: int, lowering: int, size: int) -> Comparison:
    """McNemar's exact test, and the interval of Agresti and Min, which adds half a row to each of the four counts."""
    fewer, more = sorted([raising, lowering])
    p_value = min(1.0, 2 * float(betainc(more, fewer + 1, 0.5))) if more else 1.0
    difference, centre = (raising - lowering) / size, (raising - lowering) / (size + 2)
    width = float(ndtri(1 - BETA / 2)) * math.sqrt(((fewer + more + 1) / (size + 2) - centre**2) / (size + 2))
    low, high = min(centre - width, difference), max(centre + width, difference)
    return Comparison(difference, (max(low, -1.0), min(high, 1.0)), p_value)
