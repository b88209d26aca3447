"""Error bars, and the ranks that a set of rows cannot rule out. Both rest on a normal approximation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import betaincinv, expit, logit, ndtri, stdtrit

from trueboard.core.answer_key import AnswerKey, Evaluation, Part
from trueboard.core.arrays import Array
from trueboard.core.certificate import BETA
from trueboard.core.metrics import Metric

RESAMPLES = 200
_SKETCH = 2048
_FAR = 1e100  # one unit says nothing of the spread
_AT_ONCE = 256  # entries compared with all the others; it bounds the memory


@dataclass(frozen=True)
class Summary:
    """A submission on one set of rows, in a size that does not grow with the rows."""

    loss: float
    size: float  # see `effective_size`
    standard_error: float
    sketch: Array
    """The distance between two sketches is the standard error of the difference of their losses."""


def effective_size(key: AnswerKey, part: Part) -> float:
    """How many equal units would say as much about the spread.

    A few heavy units count as a few (Kish's formula). A score such as AUC rests on the rarer of two classes.
    """
    metric = key.metric
    if metric.is_mean:
        return key.size(part)
    rows = key.rows(part)
    weights = np.ones(len(rows))
    if key.facts.weights is not None and (given := key.facts.weights[rows]).any():
        weights = given
    sides = [weights]
    is_about_two_classes = metric.is_about_one_class and metric.class_count == 2 and metric.target_count == 1
    if is_about_two_classes and metric.definition.row_loss is None:
        sides = [weights * (key.labels[rows] == each) for each in (0, 1)]
    totals = (key.facts.unit_sums(rows, each) for each in sides)
    return min(float(each.sum() ** 2 / (each @ each)) if each.any() else 1.0 for each in totals)


def deviations(evaluation: Evaluation, part: Part) -> Array:
    """Their length is the loss's standard error, and their distance from another's that of the difference.

    They are the units' influence values, or for a metric that has none, its losses on resampled units.
    """
    values = evaluation.influence(part)
    if values is None:
        values = _resampled_losses(evaluation, part)
        values = (values - values.mean()) / math.sqrt(RESAMPLES - 1)
    else:
        values = values / len(values)
    return np.clip(values, -1e150, 1e150)  # so that their squares are finite


def _resampled_losses(evaluation: Evaluation, part: Part) -> Array:
    """The draws hide nothing, and must be the same for every submission."""
    key, scorer, random = evaluation.key, evaluation.scorer(), np.random.default_rng(0)
    rows, size = key.rows(part), key.size(part)
    starts = key.facts.unit_starts(rows)
    lengths = 1 if starts is None else np.diff(starts)
    copies = (np.bincount(random.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    return np.array([scorer.loss(rows.repeat(each.repeat(lengths))) for each in copies])


def summarise(evaluation: Evaluation, part: Part) -> Summary:
    values, size = deviations(evaluation, part), evaluation.key.size(part)
    standard_error = float(np.linalg.norm(values))
    if len(values) > _SKETCH:
        # Adding rows up with random signs keeps distances to within about 2%.
        values = np.pad(values * _signs(size), (0, -size % _SKETCH)).reshape(-1, _SKETCH).sum(axis=0)
    return Summary(evaluation.loss(part), effective_size(evaluation.key, part), standard_error, values)


@lru_cache(maxsize=8)
def _signs(size: int) -> Array:
    """They hide nothing, and must be the same for every submission."""
    return np.random.default_rng(0).integers(2, size=size, dtype=np.int8) * 2 - 1


def reach(standard_error: float, size: float) -> float:
    """Half of Student's 95% interval, which allows for few units."""
    if size < 2:
        return _FAR
    return float(stdtrit(size - 1, 1 - BETA / 2)) * standard_error * math.sqrt(size / (size - 1))


def error_bar(summary: Summary, metric: Metric) -> tuple[float, float]:
    """Where the loss would lie on endless units of the same kind, at 95%. It is exact for a 0-1 loss."""
    loss, size = summary.loss, summary.size
    least, largest = metric.definition.least_loss, metric.largest_loss
    width, span = reach(summary.standard_error, size), largest - least
    if metric.is_zero_one:
        return _clopper_pearson(round(loss * size), size)
    if not least < loss < largest or math.isinf(least):
        if math.isfinite(span):  # a perfect score has no spread, and is still no proof
            width = max(width, span * _clopper_pearson(0, size)[1])
        return max(loss - width, least), min(loss + width, largest)
    # A loss varies less near its limits, so the bar is symmetric on a scale that stretches them.
    if math.isinf(largest):
        stretch = math.exp(min(width / (loss - least), 10))
        return least + (loss - least) / stretch, least + (loss - least) * stretch
    share = (loss - least) / span
    step = width / span / max(share * (1 - share), 1e-100)
    low, high = least + span * expit(logit(share) + np.array([-step, step]))
    return min(float(low), loss), max(float(high), loss)


def _clopper_pearson(wrong: int, size: float) -> tuple[float, float]:
    low = float(betaincinv(wrong, size - wrong + 1, BETA / 2)) if wrong else 0.0
    return low, float(betaincinv(wrong + 1, size - wrong, 1 - BETA / 2)) if wrong < size else 1.0


def possible_ranks(entries: Sequence[Summary | None], wanted: Sequence[int]) -> list[tuple[int, int] | None]:
    """The best and worst rank, at 95%, of the entries at the `wanted` places.

    An entry gives up a rank only to one that beats it in a paired test, and its tests share the 5%. An entry
    that is None could lie anywhere.
    """
    known = [each for each in entries if each is not None]
    ranks: dict[int, tuple[int, int]] = {}
    asked = [(at, each) for at in wanted if (each := entries[at]) is not None]
    if asked:
        losses, sketches = np.array([each.loss for each in known]), np.array([each.sketch for each in known])
        lengths = np.einsum("ij,ij->i", sketches, sketches)
        critical = float(ndtri(1 - BETA / 2 / max(len(entries) - 1, 1)))
    for start in range(0, len(asked), _AT_ONCE):
        places, own = zip(*asked[start : start + _AT_ONCE], strict=True)
        mine = np.array([each.sketch for each in own])
        gaps = np.array([each.loss for each in own])[:, None] - losses
        variance = np.einsum("ij,ij->i", mine, mine)[:, None] + lengths - 2 * mine @ sketches.T
        # Measuring the spread around no difference, as McNemar's test does, keeps a few rows from deciding.
        error = np.hypot(np.sqrt(np.maximum(variance, 0)), gaps / math.sqrt(own[0].size))
        ahead, behind = (gaps > critical * error).sum(axis=1), (-gaps > critical * error).sum(axis=1)
        ranks.update(
            zip(places, zip((1 + ahead).tolist(), (len(entries) - behind).tolist(), strict=True), strict=True)
        )
    return [ranks.get(at) for at in wanted]
