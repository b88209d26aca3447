"""The ranks that a set of rows cannot rule out."""

import math
from collections.abc import Sequence

import numpy as np

from trueboard.core.certificate import BETA
from trueboard.core.statistics.intervals import Summary, critical_value

_AT_ONCE = 256  # entries compared with all the others; it bounds the memory
_CANCELLATION = 1e-12  # of two squared lengths. A squared distance is known no better.


def possible_ranks(
    entries: Sequence[Summary | None], wanted: Sequence[int], least_gaps: Sequence[float] | None = None
) -> list[tuple[int, int] | None]:
    """The best and worst rank, at 95%, of the entries at the `wanted` places.

    An entry gives up a rank only to one that beats it in a paired test, and its tests share the 5%. An entry
    that is None could lie anywhere. Each wanted entry's `least_gaps` is a difference too fine for the board to show.
    """
    known = [each for each in entries if each is not None]
    asked = [
        (at, each, least)
        for at, least in zip(wanted, least_gaps or [0.0] * len(wanted), strict=True)
        if (each := entries[at]) is not None
    ]
    if not asked or known[0].footing.why_none:
        return [None] * len(wanted)
    ground, ranks = known[0].footing, dict[int, tuple[int, int]]()
    losses, sketches = np.array([each.loss for each in known]), np.array([each.sketch for each in known])
    doubts = np.array([each.unseen.doubt for each in known])
    lengths = np.einsum("ij,ij->i", sketches, sketches)
    critical = critical_value(ground, BETA / 2 / max(len(entries) - 1, 1))
    for start in range(0, len(asked), _AT_ONCE):
        places, own, least = zip(*asked[start : start + _AT_ONCE], strict=True)
        mine = np.array([each.sketch for each in own])
        gaps = np.array([each.loss for each in own])[:, None] - losses
        squares = np.einsum("ij,ij->i", mine, mine)[:, None] + lengths
        variance = np.maximum(squares - 2 * mine @ sketches.T, 0) + _CANCELLATION * squares
        # The leader is charged for an unseen unit that goes against it.
        doubt = np.where(gaps > 0, doubts, np.array([each.unseen.doubt for each in own])[:, None])
        # Measuring the spread around no difference, as McNemar's test does, keeps a few rows from deciding.
        error = np.hypot(np.hypot(np.sqrt(variance), doubt), gaps / math.sqrt(ground.units))
        needed = critical * error + np.maximum(doubt, np.array(least)[:, None])
        best, worst = 1 + (gaps > needed).sum(axis=1), len(entries) - (-gaps > needed).sum(axis=1)
        ranks.update(zip(places, zip(best.tolist(), worst.tolist(), strict=True), strict=True))
    return [ranks.get(at) for at in wanted]
