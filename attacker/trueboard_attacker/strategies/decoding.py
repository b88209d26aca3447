"""Read labels out of the digits of an exact log loss.

A probe predicts every class alike, except on a few rows. Each of those tilts its probabilities a few times
less than the one before, so it writes its label, or the fact that it is not scored, in its own digit.
A board that rounds its scores leaves room for only a few such rows in each.
"""

import math

import numpy as np

from trueboard_attacker.board import Array, Board
from trueboard_attacker.strategies.shared import batch_size, require_metric

_TILTS = np.geomspace(1e-15, 15, 2000)
_LAST_BITS = 32 * float(np.finfo(np.float64).eps)  # a generous bound on a score's relative error
_SURE = 1 - 1e-9


def logloss(board: Board, rng: np.random.Generator) -> Array:
    """Decode a block of rows from each score, then predict every decoded label with confidence."""
    require_metric(board, "logloss", "log_loss")
    class_count = len(board.classes)
    even_loss = math.log(class_count)
    half_a_digit = 10.0 ** (math.floor(math.log10(even_loss)) + 1 - board.digits) / 2 if board.digits else 0
    tolerance = (half_a_digit + _LAST_BITS * even_loss) * board.scored_size
    tilted = _tilted_rows(class_count, tolerance, board.loss_bound or math.inf)
    even = np.full((board.pool_size, class_count), 1 / class_count)
    if not len(tilted):  # the rounding hides all that one row can do to a score
        return even

    digits = np.pad(-np.log(tilted * class_count), ((0, 0), (0, 1)))  # the last, 0, is a row not scored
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


def _tilted_rows(class_count: int, tolerance: float, loss_bound: float) -> Array:
    """Probabilities for the rows of a block: as many rows as the precision of a score can tell apart."""
    classes = np.arange(class_count)
    tilts = classes + (classes >= class_count // 2) * 1.0  # the gap keeps every class away from 0
    tilts -= tilts.mean()
    odds = np.exp(-np.outer(_TILTS, tilts / np.abs(tilts).max()))
    rows, blur = [], tolerance  # what rounding and the finer digits can add up to
    for row in odds / odds.sum(axis=1, keepdims=True):
        values = np.sort(np.append(-np.log(row * class_count), 0))
        if np.diff(values).min() > 2 * blur and -math.log(row.min()) <= loss_bound:
            rows.append(row)
            blur += np.abs(values).max()
    return np.array(rows[::-1])


def _read(excess: float, digits: Array, tolerance: float) -> list[int]:
    """Each row's digit, or none at all if they do not add up to the score, as under noise."""
    labels = []
    for values in digits:
        labels.append(int(np.argmin(np.abs(values - excess))))
        excess -= values[labels[-1]]
    return labels if abs(excess) <= tolerance else []
