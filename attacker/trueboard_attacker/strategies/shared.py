"""What several strategies need."""

import math
from collections.abc import Callable

import numpy as np

from trueboard_attacker.board import Array, Board
from trueboard_attacker.errors import AttackError

_BYTES_AT_ONCE = 5_000_000
_USUAL_ERROR = 0.2


def require_metric(board: Board, attack: str, *metrics: str) -> None:
    if board.metric not in metrics:
        raise AttackError(
            f"{attack} cannot attack {board.metric}. It needs {' or '.join(metrics)}.", "unfit_metric"
        )


def batch_size(board: Board) -> int:
    """As many models as fit in a few megabytes, or under `rounds` as many as one release scores."""
    if board.mechanism == "rounds":
        return min(board.remaining, board.teams)
    model_bytes = board.pool_size * (1 if board.takes == "class" else 8 * len(board.classes))
    return min(board.remaining, 1000, max(1, _BYTES_AT_ONCE // model_bytes))


def random_models(rng: np.random.Generator, count: int, pool_size: int, class_count: int) -> Array:
    if class_count > 2:
        return rng.integers(class_count, size=(count, pool_size), dtype=np.uint16)
    bits = rng.integers(256, size=(count, (pool_size + 7) // 8), dtype=np.uint8)
    return np.unpackbits(bits, axis=1, count=pool_size)


def starting_point(board: Board, rng: np.random.Generator) -> tuple[Array, Array]:
    """The attacker's model, or else a random one, and the chance that it is wrong on each row."""
    class_count = len(board.classes)
    if board.start is None:
        model = random_models(rng, 1, board.pool_size, class_count)[0]
        return model, np.full(board.pool_size, 1 - 1 / class_count)
    model = board.start.astype(np.uint8 if class_count <= 256 else np.uint16)
    if board.doubt is not None:
        return model, board.doubt
    # One probe tells the model's error, but under `rounds` it would cost a whole release.
    error = board.probe(model)[0] if board.remaining and board.mechanism != "rounds" else math.nan
    return model, np.full(board.pool_size, _USUAL_ERROR if math.isnan(error) else np.clip(error, 0.01, 0.99))


def most_doubtful_first(doubt: Array, rng: np.random.Generator) -> Array:
    shuffled = rng.permutation(len(doubt))
    return shuffled[np.argsort(-doubt[shuffled], kind="stable")]


def noise(board: Board) -> float:
    """The standard deviation of what the mechanism adds to a test score of 0-1 loss, at most."""
    if board.mechanism == "split":
        return 0.5 / math.sqrt(board.scored_size)
    return board.sigma or (board.parameters.get("step") or 0) / math.sqrt(12)


def keep_the_best(board: Board, draw: Callable[[int], Array], fallback: Array) -> Array:
    """Spend what remains on models from `draw(count)`, and give the one that scored best."""
    best, best_loss = fallback, math.inf
    while board.remaining:
        models = draw(batch_size(board))
        losses = np.nan_to_num(board.probe(models), nan=math.inf)
        if losses.min() < best_loss:
            best, best_loss = models[losses.argmin()].copy(), losses.min()
    return best
