"""Error bars, and the ranks that a set of rows cannot rule out. Both rest on a normal approximation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import betaincinv, ndtri

from trueboard.core.answer_key import Evaluation, Part
from trueboard.core.arrays import Array
from trueboard.core.certificate import BETA
from trueboard.core.metrics import Metric

_SKETCH = 2048
_AT_ONCE = 256  # entries compared with all the others; it bounds the memory


@dataclass(frozen=True)
class Summary:
    """A submission on one set of rows, in a size that does not grow with the rows."""

    loss: float
    size: int
    standard_error: float
    sketch: Array
    """The distance between two sketches is the standard error of the difference of their losses."""


def summarise(evaluation: Evaluation, part: Part) -> Summary | None:
    """None where the metric has no value for each row."""
    values = evaluation.influence(part)
    if values is None:
        return None
    size = len(values)
    values = np.clip(values / size, -1e150, 1e150)  # so that their squares are finite
    standard_error = float(np.linalg.norm(values))
    if size > _SKETCH:
        # Adding rows up with random signs keeps distances to within about 2%.
        values = np.pad(values * _signs(size), (0, -size % _SKETCH)).reshape(-1, _SKETCH).sum(axis=0)
    return Summary(evaluation.loss(part), size, standard_error, values)


@lru_cache(maxsize=8)
def _signs(size: int) -> Array:
    """They hide nothing, and must be the same for every submission."""
    return np.random.default_rng(0).integers(2, size=size, dtype=np.int8) * 2 - 1


def error_bar(summary: Summary, metric: Metric) -> tuple[float, float]:
    """Where the loss would lie on endless rows of the same kind, at 95%. It is exact for a 0-1 loss."""
    if metric.is_zero_one:
        wrong, size = round(summary.loss * summary.size), summary.size
        low = float(betaincinv(wrong, size - wrong + 1, BETA / 2)) if wrong else 0.0
        return low, float(betaincinv(wrong + 1, size - wrong, 1 - BETA / 2)) if wrong < size else 1.0
    width = float(ndtri(1 - BETA / 2)) * summary.standard_error
    return max(summary.loss - width, min(summary.loss, 0.0)), min(summary.loss + width, metric.largest_loss)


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
