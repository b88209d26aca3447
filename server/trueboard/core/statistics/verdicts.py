"""Whether a live score holds up on fresh rows: it does, it does not, or the rows cannot tell.

If a submission was made without the live scores, then which units are live and which are fresh is a uniformly
random choice, whatever its losses are. Only its own losses are used, so no other team can get it marked.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from trueboard.core.answer_key import Evaluation, Part
from trueboard.core.arrays import Array
from trueboard.core.certificate import BETA
from trueboard.core.statistics import intervals
from trueboard.core.statistics.hypergeometric import upper_tail

MARK_LEVEL = 1e-5
_FEWEST_IN_A_CUT = 8
_TOLERATED = 1.5  # a pass rules out a true loss of so many times the live one


class Evidence(NamedTuple):
    """What fresh rows say of a live score."""

    p_value: float  # for a drop
    is_confirmed: bool

    def held_up(self, level: float) -> bool | None:
        return False if self.p_value < level else self.is_confirmed or None


def level_for(picks: int) -> float:
    """A team that enters the best of so many submissions has had that many tries at a lucky live score."""
    return MARK_LEVEL / max(picks, 1)


def p_value_of_drop(evaluation: Evaluation, live: Part, fresh: Part) -> float:
    """The exact chance that luck puts so many of the worst units among the fresh ones."""
    key, live_loss, fresh_loss = evaluation.key, evaluation.loss(live), evaluation.loss(fresh)
    live_size, fresh_size = key.size(live), key.size(fresh)
    if fresh_loss <= live_loss:
        return 1.0
    if key.metric.is_zero_one:  # the only cut is between right and wrong, so two counts are enough
        return p_value_of_counts(
            round(live_loss * live_size), live_size, round(fresh_loss * fresh_size), fresh_size
        )
    values, either_way = evaluation.blame(live, fresh)
    return min(1.0, len(values) * min(_p_value_of_cuts(each, fresh_size, either_way) for each in values))


@lru_cache(maxsize=65_536)
def p_value_of_counts(live_mistakes: int, live: int, fresh_mistakes: int, fresh: int) -> float:
    """It gives 1 within a standard deviation of the mean. Most honest entries lie there, far from any level."""
    mistakes, size = live_mistakes + fresh_mistakes, live + fresh
    mean = mistakes * fresh / size
    if fresh_mistakes - mean < math.sqrt(mean * (1 - mistakes / size) * live / size):
        return 1.0
    return float(upper_tail(fresh_mistakes, mistakes, size, fresh)[0])


def _p_value_of_cuts(blame: Array, fresh_size: int, either_way: bool) -> float:
    """Fisher's test on the worst half, quarter and so on. It counts units, so no huge loss can blunt it."""
    ordered, size = np.sort(blame), len(blame)
    starts = np.flatnonzero(ordered[1:] != ordered[:-1]) + 1  # no cut parts equal values
    if not len(starts):
        return 1.0
    wanted = size / 2 ** np.arange(1, max(1, int(math.log2(size / _FEWEST_IN_A_CUT))) + 1)
    above = np.minimum(np.searchsorted(starts, size - wanted), len(starts) - 1)
    smaller, larger = size - starts[above], size - starts[np.maximum(above - 1, 0)]
    cuts = np.unique(np.where(wanted**2 < smaller * larger, smaller, larger))
    fresh = fresh_size - np.searchsorted(np.sort(blame[-fresh_size:]), ordered[size - cuts])
    tails = [upper_tail(fresh, cuts, size, fresh_size)]
    if either_way:
        tails.append(upper_tail(cuts - fresh, cuts, size, size - fresh_size))
    return min(1.0, float(np.min(tails)) * np.size(tails))


def confirms(evaluation: Evaluation, live: Part, fresh: Part, live_loss: float) -> bool:
    """Whether the fresh rows rule out, at 95%, that the live loss is a third or more below the true one.

    A loss is here a score's distance from the best one.
    """
    key, definition = evaluation.key, evaluation.key.metric.definition
    tolerated = _TOLERATED**2 if definition.root_of else _TOLERATED
    loss = evaluation.loss(fresh)
    if math.isinf(definition.least_loss) or loss >= tolerated * live_loss:
        return False
    if (high := intervals.upper_limit(evaluation, fresh, BETA, [live])) is None:
        return False
    # The live loss has luck of its own. Its spread follows from the fresh rows', as it would at the limit.
    both = math.sqrt(1 + tolerated * key.size(fresh) / key.size(live))
    return loss + (high - loss) * both < tolerated * live_loss
