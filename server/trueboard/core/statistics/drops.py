"""Whether a submission does worse on fresh rows than chance can explain.

If it was made without the live scores, then which of the rows are live and which are fresh is a uniformly random
choice, whatever its losses are. Only its own losses are used, so no other team can get it marked.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar

from trueboard.core.answer_key import Evaluation, Part
from trueboard.core.arrays import Array
from trueboard.core.statistics.hypergeometric import first_true, upper_tail

MARK_LEVEL = 1e-5
_WORTH_TESTING = 1.5  # standard errors; a smaller drop cannot come near the level


class Drop(NamedTuple):
    """What a test found. The p-value is None where the metric allows no test."""

    p_value: float | None
    spread: float | None  # the standard deviation of one row's influence


def level_for(picks: int) -> float:
    """A team that enters the best of so many submissions has had that many tries at a lucky live score."""
    return MARK_LEVEL / max(picks, 1)


def measure_drop(
    evaluation: Evaluation, live: Part, fresh: Part, live_loss: float, fresh_loss: float
) -> Drop:
    key = evaluation.key
    live_size, fresh_size = key.size(live), key.size(fresh)
    if key.metric.is_zero_one:
        seen, size = round(fresh_loss * fresh_size), live_size + fresh_size
        mistakes = seen + round(live_loss * live_size)
        spread = math.sqrt(mistakes * (size - mistakes)) / size
    elif (values := evaluation.influence(fresh)) is not None:
        spread = _spread(values)
    else:
        return Drop(None, None)
    if fresh_loss - live_loss <= _WORTH_TESTING * spread * math.sqrt(1 / live_size + 1 / fresh_size):
        return Drop(1.0, spread)
    if key.metric.is_zero_one:  # Fisher's exact test
        return Drop(float(upper_tail(seen, mistakes, size, fresh_size)[0]), spread)
    values = evaluation.influence(live, fresh)
    assert values is not None
    return Drop(_chernoff(values, live_size), _spread(values))


def judge(evaluation: Evaluation, live: Part, fresh: Part, picks: int) -> tuple[bool | None, float | None]:
    """Whether one entry has held up, and the least rise in its loss that would have been marked."""
    live_loss, level = evaluation.loss(live), level_for(picks)
    drop = measure_drop(evaluation, live, fresh, live_loss, evaluation.loss(fresh))
    sizes = evaluation.key.size(live), evaluation.key.size(fresh)
    held_up = None if drop.p_value is None else drop.p_value >= level
    if evaluation.key.metric.is_zero_one:
        return held_up, _detectable_count(live_loss, level, *sizes)
    return held_up, detectable_rise(drop.spread, level, *sizes)


@lru_cache(maxsize=4096)
def _detectable_count(live_loss: float, level: float, live: int, fresh: int) -> float | None:
    return detectable_counts([live_loss], [level], live, fresh)[0]


def _spread(values: Array) -> float:
    largest = float(np.abs(values).max())  # squaring a huge loss would overflow
    return largest * float((values / largest).std()) if largest else 0.0


def _chernoff(values: Array, live_size: int) -> float:
    """Bounds the chance that a random choice of fresh rows has a sum as high as the last rows have.

    Drawing without replacement is no more spread out than drawing with it (Hoeffding, 1963, Theorem 4).
    That loses least on the smaller side, and a high sum on one side is a low sum on the other.
    """
    spread = _spread(values)
    if not spread:
        return 1.0
    values = (values - values.mean()) / spread
    if 2 * live_size < len(values):
        values, drawn = -values, -values[:live_size]
    else:
        drawn = values[live_size:]
    seen, top = float(drawn.mean()), float(values.max())
    if seen <= 0:
        return 1.0
    below_top = values - top

    def exponent(log_tilt: float) -> float:
        tilt = math.exp(log_tilt)
        return math.log(np.exp(tilt * below_top).mean()) + tilt * (top - seen)

    # Every tilt gives a valid bound, so an inexact optimum costs power and never validity.
    around = math.log(seen)
    best = minimize_scalar(exponent, bounds=(around - 6, around + 4), options={"xatol": 0.02})
    return math.exp(min(0.0, len(drawn) * float(best.fun)))


def detectable_counts(
    live_losses: Sequence[float], levels: Sequence[float], live: int, fresh: int
) -> list[float | None]:
    """Under a 0-1 loss, the smallest rise from each live loss that would be marked. None if no rise would."""
    cases, back = np.unique(np.column_stack([live_losses, levels]), axis=0, return_inverse=True)
    mistakes = np.rint(cases[:, 0] * live)
    least = first_true(
        lambda seen: upper_tail(seen, seen + mistakes, live + fresh, fresh) < cases[:, 1],
        len(cases),
        fresh + 1,
    )
    return [None if least[at] > fresh else float(least[at] / fresh - cases[at, 0]) for at in back.ravel()]


def detectable_rise(spread: float | None, level: float, live: int, fresh: int) -> float | None:
    """For any other loss, about the smallest rise that would be marked. None if no rise would."""
    fewer = min(live, fresh)
    least_p_value = (fewer / (live + fresh)) ** fewer  # of `_chernoff`, whatever the losses
    if not spread or least_p_value >= level:
        return None
    return spread * math.sqrt(2 * math.log(1 / level) / fewer) * (live + fresh) / max(live, fresh)
