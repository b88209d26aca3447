"""Submit random models, and let those that scored well vote. Only a running tally is kept."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trueboard_attacker.board import Board

_CELLS_AT_ONCE = 5_000_000


def majority(board: Board, rng: np.random.Generator) -> NDArray[Any]:
    """Models that beat chance by 1/√n vote."""
    margin = 1 / math.sqrt(board.test_size)
    return vote(board, rng, lambda lead: lead >= margin - 1e-12)


def boosting(board: Board, rng: np.random.Generator) -> NDArray[Any]:
    """Models no worse than chance vote."""
    return vote(board, rng, lambda lead: lead >= -1e-12)


def weighted(board: Board, rng: np.random.Generator) -> NDArray[Any]:
    """All models vote, each with its lead over chance."""
    return vote(board, rng, lambda lead: lead)


def vote(
    board: Board, rng: np.random.Generator, weigh: Callable[[NDArray[Any]], NDArray[Any]]
) -> NDArray[Any]:
    class_count = len(board.classes)
    tally = np.zeros((class_count, board.pool_size), np.float32)
    while board.remaining:
        count = min(board.remaining, 1000, max(1, _CELLS_AT_ONCE // board.pool_size))
        models = random_models(rng, count, board.pool_size, class_count)
        scores = board.submit(models)
        lead = (scores if board.metric == "accuracy" else 1 - scores) - 1 / class_count
        weights = np.nan_to_num(weigh(lead).astype(np.float32))
        for index in range(class_count):
            tally[index] += np.einsum("k,kn->n", weights, models == index)
    # Ties, which are every row when nobody voted, are broken at random.
    return np.asarray(np.argmax((tally == tally.max(axis=0)) * (1 + rng.random(tally.shape)), axis=0))


def random_models(rng: np.random.Generator, count: int, pool_size: int, class_count: int) -> NDArray[Any]:
    if class_count > 2:
        return rng.integers(class_count, size=(count, pool_size), dtype=np.uint16)
    bits = rng.integers(256, size=(count, (pool_size + 7) // 8), dtype=np.uint8)
    return np.unpackbits(bits, axis=1, count=pool_size)
