"""Attacks on the mark: slip under it, or try to get somebody else marked."""

import math
from bisect import bisect_left
from statistics import NormalDist

import numpy as np

from trueboard_attacker.board import Array, Board
from trueboard_attacker.strategies.reconstruction import reconstruct, require_two_classes, worth_of_flips
from trueboard_attacker.strategies.shared import batch_size, most_doubtful_first, starting_point

MARK_LEVEL = 1e-5  # the server's, which is public
_RISK = 0.05  # of a mark at the next check
_SHARE_FOR_DECOYS = 0.6
_ROWS_FOR_A_PROBE = 2


def stealth(board: Board, rng: np.random.Generator) -> Array:
    """Decode the live rows, and mend only as many mistakes as the next check is likely to let pass."""
    require_two_classes(board, "stealth")
    if board.mechanism not in ("checked", "exact"):
        return reconstruct(board, rng)  # nothing is marked there, so there is nothing to hold back for
    model, doubt = starting_point(board, rng)
    if not board.remaining:
        return model
    live, error = board.live_size, float(board.probe(model)[0])
    worth = worth_of_flips(board, model, doubt, board.remaining, rng)
    # The surest flips come first: a row that is not live after all would worsen the fresh score.
    order = np.argsort(-worth)[: np.count_nonzero(worth > 0)]
    fresh = board.fold_size if board.releases_left else board.pool_size - board.test_size
    level = MARK_LEVEL / (board.sent // board.teams + 1)
    # Confidences tell the true error better than one score does, if the two agree.
    is_calibrated = abs(doubt.mean() - error) < 3 * math.sqrt(error * (1 - error) / live)
    expected, unsure = (float(doubt.mean()), 0.0) if is_calibrated else (error, 1 / live)

    def is_risky(count: int) -> bool:
        mended = worth[order[:count]]
        harm = (1 - mended) @ (1 - 2 * doubt[order[:count]]) / (board.pool_size - live)
        spread = math.sqrt(expected * (1 - expected) * (1 / fresh + unsure))
        unlucky = min(expected + harm + NormalDist().inv_cdf(1 - _RISK) * spread, 1)
        mistakes = max(round(error * live - mended.sum()), 0)
        return p_value(mistakes, live, max(round(unlucky * fresh), 0), fresh) < level

    model[order[: bisect_left(range(1, len(order) + 1), True, key=is_risky)]] ^= 1
    return model


def frame(board: Board, rng: np.random.Generator) -> Array:
    """Fill the board with decoys that do far better on fresh rows than on the live ones.

    Beside them, every honest entry seems to drop. That would get it marked if a check compared it with the field.
    """
    require_two_classes(board, "frame")
    model, doubt = starting_point(board, rng)
    probes = board.remaining - int(board.remaining * _SHARE_FOR_DECOYS)
    surest = most_doubtful_first(-doubt, rng)[: _ROWS_FOR_A_PROBE * probes]
    decoy = model ^ (worth_of_flips(board, model, doubt, probes, rng, surest) < -0.5)
    while board.remaining:
        decoys: Array = np.tile(decoy, (batch_size(board), 1))
        # One more row makes each decoy new: an account's repeat would get its stored answer.
        decoys[np.arange(len(decoys)), (board.sent + np.arange(len(decoys))) % board.pool_size] ^= 1
        board.submit(decoys)
    return np.asarray(decoy)


def p_value(live_mistakes: int, live: int, fresh_mistakes: int, fresh: int) -> float:
    """Fisher's exact test that the fresh rows are worse. The attacker does without SciPy."""
    total = live_mistakes + fresh_mistakes
    return math.fsum(
        math.exp(
            _log_choose(fresh, seen) + _log_choose(live, total - seen) - _log_choose(live + fresh, total)
        )
        for seen in range(fresh_mistakes, min(total, fresh) + 1)
    )


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)
