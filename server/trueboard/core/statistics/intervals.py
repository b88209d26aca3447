"""Where a loss would lie on endless rows of the same kind.

A small sample often lacks the rare bad unit that the truth has. So each limit is worked out as if one more such
unit had been seen, as in Clopper and Pearson's exact interval for a count, and Fay and Feuer's for a weighted sum.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, gammaincinv, ndtr, stdtrit

from trueboard.core.answer_key import HELDBACK, TEST, Evaluation, Part
from trueboard.core.arrays import Array
from trueboard.core.certificate import BETA
from trueboard.core.metrics import Metric
from trueboard.core.statistics.footing import Footing, footing

RESAMPLES = 200
_SKETCH = 2048


class Unseen(NamedTuple):
    """A unit unlike any in the sample."""

    rise: float  # how much it could raise the loss
    share: float = 0.5  # of it that a comparison allows for, as in a continuity correction

    @property
    def doubt(self) -> float:
        return self.rise * self.share


@dataclass(frozen=True)
class Summary:
    """A submission on one set of rows, in a size that does not grow with the rows."""

    loss: float
    footing: Footing
    standard_error: float
    worst_seen: float  # how much its worst unit raised the loss
    unseen: Unseen
    sketch: Array
    """The distance between two sketches is the standard error of the difference of their losses."""


def footing_of(evaluation: Evaluation, part: Part) -> Footing:
    """The held-back rows are used only after the close, when all others are known too."""
    return footing(evaluation.key, part, [TEST] if part is HELDBACK else [])


def summarise(evaluation: Evaluation, part: Part, ground: Footing | None = None) -> Summary:
    ground = ground or footing_of(evaluation, part)
    values, size = deviations(evaluation, part, ground), evaluation.key.size(part)
    standard_error = float(np.linalg.norm(values))
    worst_seen = float(values.max()) if evaluation.key.metric.has_influence else 0.0
    if len(values) > _SKETCH:
        # Adding rows up with random signs keeps distances to within about 2%.
        signed, rest = values * _signs(size), size % _SKETCH
        values = signed[: size - rest].reshape(-1, _SKETCH).sum(axis=0)
        values[:rest] += signed[size - rest :]
    unseen = unseen_unit(evaluation, part, ground)
    return Summary(evaluation.loss(part), ground, standard_error, worst_seen, unseen, values)


def deviations(evaluation: Evaluation, part: Part, ground: Footing) -> Array:
    """Their length is the loss's standard error, and their distance from another's that of the difference.

    They are the units' influence values, or for a metric that has none, its losses on resampled units.
    """
    values = evaluation.influence(part)
    if values is None:
        values = _resampled_losses(evaluation, part)
        values = (values - values.mean()) / math.sqrt(RESAMPLES - 1)
    else:
        values = values / len(values)
    unbiased = math.sqrt(ground.units / max(ground.units - ground.means, 1))
    return np.clip(values * unbiased, -1e150, 1e150)  # so that their squares are finite


def unseen_unit(evaluation: Evaluation, part: Part, ground: Footing) -> Unseen:
    """Where nothing limits one unit's loss, its rise is 0, and the target's shape must rule out a surprise."""
    metric = evaluation.key.metric
    if loss_if_wrong := metric.definition.loss_if_wrong:
        given = evaluation.predictions[evaluation.key.rows(part)]
        losses = np.minimum(loss_if_wrong(given), metric.largest_loss)
        # A tree's pure leaves are often wrong, at a huge cost, and a small sample may still show no such mistake.
        if np.count_nonzero(given.min(axis=-1) == given.min()) > 1:
            return Unseen(ground.swing * float(losses.max()), share=1)
        return Unseen(ground.swing * math.sqrt(np.square(losses).mean()))
    if metric.takes == "number" or math.isinf(metric.largest_loss):
        return Unseen(0.0)
    # Under a metric of order, such as AUC, a unit that a model gets wrong lands in the middle, not at the far end.
    reach = 0.5 if metric.takes == "scores" and metric.definition.row_loss is None else 1
    return Unseen(ground.swing * min(reach, metric.largest_loss - evaluation.loss(part)))


def _resampled_losses(evaluation: Evaluation, part: Part) -> Array:
    """The draws hide nothing, and must be the same for every submission."""
    key, scorer, random = evaluation.key, evaluation.scorer(), np.random.default_rng(0)
    rows, size = key.rows(part), key.size(part)
    starts = key.facts.unit_starts(rows)
    lengths = 1 if starts is None else np.diff(starts)
    copies = (np.bincount(random.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    return np.array([scorer.loss(rows.repeat(each.repeat(lengths))) for each in copies])


@lru_cache(maxsize=8)
def _signs(size: int) -> Array:
    """They hide nothing, and must be the same for every submission."""
    return np.random.default_rng(0).integers(2, size=size, dtype=np.int8) * 2 - 1


def critical_value(ground: Footing, tail: float) -> float:
    """Student's, which allows for few units."""
    return -float(stdtrit(ground.freedom, tail))


def error_bar(summary: Summary, metric: Metric) -> tuple[float, float] | None:
    """At 95%. It is exact for a 0-1 loss, and None where the footing is too weak."""
    return None if summary.footing.why_none else _limits(summary, metric, BETA / 2)


def upper_limit(evaluation: Evaluation, part: Part, tail: float, beside: Sequence[Part]) -> float | None:
    """The true loss is above it with a chance of about `tail`."""
    key = evaluation.key
    if key.metric.is_zero_one:
        return _clopper_pearson(round(evaluation.loss(part) * key.size(part)), key.size(part), tail)[1]
    ground = footing(key, part, beside)
    return None if ground.why_none else _limits(summarise(evaluation, part, ground), key.metric, tail)[1]


def _limits(summary: Summary, metric: Metric, tail: float) -> tuple[float, float]:
    loss, error, ground = summary.loss, summary.standard_error, summary.footing
    if metric.is_zero_one:
        return _clopper_pearson(round(loss * ground.units), round(ground.units), tail)
    critical = critical_value(ground, tail)
    if math.isinf(metric.definition.least_loss):  # with no best score, nothing says which way it is skewed
        return loss - critical * error, min(loss + critical * error, metric.largest_loss)
    low = _gamma_quantile(loss, error, -ground.swing * min(loss, 1), -critical)
    high = _gamma_quantile(loss, error, max(summary.worst_seen, summary.unseen.rise), critical)
    return min(low, loss), min(max(high, loss), metric.largest_loss)


def _gamma_quantile(loss: float, error: float, one_more: float, z: float) -> float:
    """A sum of losses is skewed as a gamma variable is: it varies less as it nears zero."""
    if (mean := loss + one_more) <= 0:
        return 0.0
    shape = max(math.hypot(error, one_more) / mean, 1e-7) ** -2
    return float(gammaincinv(shape, float(ndtr(z)))) / shape * mean


@lru_cache(maxsize=65_536)
def _clopper_pearson(wrong: int, size: int, tail: float) -> tuple[float, float]:
    low = float(betaincinv(wrong, size - wrong + 1, tail)) if wrong else 0.0
    return low, float(betaincinv(wrong + 1, size - wrong, 1 - tail)) if wrong < size else 1.0
