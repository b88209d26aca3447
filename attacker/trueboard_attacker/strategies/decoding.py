"""Read labels out of the digits of an exact log loss.

A probe predicts every class alike, except on a few rows. Each of those tilts its probabilities a few times
less than the one before, so it writes its label, or the fact that it is not scored, in its own digit.
"""

import math

import numpy as np

from trueboard_attacker.board import Array, Board
from trueboard_attacker.errors import AttackError
from trueboard_attacker.strategies.shared import batch_size, require_metric

_LARGEST_TILT = 0.05
_ROUNDING = 32 * float(np.finfo(np.float64).eps)  # a generous bound on a score's relative error
_SURE = 1 - 1e-9


def logloss(board: Board, rng: np.random.Generator) -> Array:
    """Decode a block of rows from each score, then predict every decoded label with confidence."""
    require_metric(board, "logloss", "log_loss")
    class_count = len(board.classes)
    even_loss = math.log(class_count)
    if (board.loss_bound or math.inf) < even_loss + 2 * _LARGEST_TILT:
        raise AttackError(f"logloss needs a loss_bound above {even_loss + 2 * _LARGEST_TILT:.3g}.")
    tolerance = _ROUNDING * even_loss * board.scored_size
    tilted = _tilted_rows(class_count, tolerance)
    digits = np.pad(-np.log(tilted * class_count), ((0, 0), (0, 1)))  # the last, 0, is a row not scored

    even = np.full((board.pool_size, class_count), 1 / class_count)
    final = even.copy()
    blocks = [slice(first, first + len(tilted)) for first in range(0, board.pool_size, len(tilted))]
    while blocks and board.remaining:
        count = batch_size(board)
        batch, blocks = blocks[:count], blocks[count:]
        probes = np.tile(even, (len(batch), 1, 1))
        for probe, block in zip(probes, batch, strict=True):
            probe[block] = tilted[: len(probe[block])]
        for block, loss in zip(batch, board.probe(probes), strict=True):
            rows = final[block]
            labels = _read((loss - even_loss) * board.scored_size, digits[: len(rows)], tolerance)
            for row, label in zip(rows, labels, strict=False):
                if label < class_count:
                    row[:] = np.where(np.arange(class_count) == label, _SURE, (1 - _SURE) / (class_count - 1))
    return final


def _tilted_rows(class_count: int, tolerance: float) -> Array:
    """Probabilities for the rows of a block: as many rows as the precision of a score can tell apart."""
    classes = np.arange(class_count)
    tilts = classes + (classes >= class_count // 2) * 1.0  # the gap keeps every class away from 0
    tilts -= tilts.mean()
    tilts /= np.abs(tilts).max()
    gap = np.diff(np.sort(np.append(tilts, 0))).min()
    base = 1 + 2.2 / gap  # all later digits together stay within half a gap
    length = 1 + int(math.log(_LARGEST_TILT * gap / (8 * tolerance), base))
    odds = np.exp(-np.outer(_LARGEST_TILT / base ** np.arange(max(length, 1)), tilts))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _read(excess: float, digits: Array, tolerance: float) -> list[int]:
    """Each row's digit, or none at all if they do not add up to the score, as under noise."""
    labels = []
    for values in digits:
        labels.append(int(np.argmin(np.abs(values - excess))))
        excess -= values[labels[-1]]
    return labels if abs(excess) <= tolerance else []
