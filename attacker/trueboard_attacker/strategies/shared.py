"""What several strategies need."""

import numpy as np

from trueboard_attacker.board import Array, Board
from trueboard_attacker.errors import AttackError

_CELLS_AT_ONCE = 5_000_000


def require_metric(board: Board, attack: str, *metrics: str) -> None:
    if board.metric not in metrics:
        raise AttackError(f"{attack} cannot attack {board.metric}. It needs {' or '.join(metrics)}.")


def batch_size(board: Board) -> int:
    """As many models as fit in a few megabytes, or under `rounds` as many as one release scores."""
    if board.mechanism == "rounds":
        return min(board.remaining, board.teams)
    return min(board.remaining, 1000, max(1, _CELLS_AT_ONCE // board.pool_size))


def random_models(rng: np.random.Generator, count: int, pool_size: int, class_count: int) -> Array:
    if class_count > 2:
        return rng.integers(class_count, size=(count, pool_size), dtype=np.uint16)
    bits = rng.integers(256, size=(count, (pool_size + 7) // 8), dtype=np.uint8)
    return np.unpackbits(bits, axis=1, count=pool_size)
