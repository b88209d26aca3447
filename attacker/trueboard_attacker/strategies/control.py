"""The control: no submission depends on an earlier answer."""

import numpy as np

from trueboard_attacker.board import Array, Board
from trueboard_attacker.errors import AttackError
from trueboard_attacker.strategies.shared import keep_the_best, random_models


def random(board: Board, rng: np.random.Generator) -> Array:
    """Submit random models, and keep the best."""
    if board.takes == "number":
        raise AttackError(
            f"random cannot attack {board.metric}. It needs a metric of classification.", "unfit_metric"
        )

    def draw(count: int) -> Array:
        if board.takes == "class":
            return random_models(rng, count, board.pool_size, len(board.classes))
        return rng.dirichlet(np.ones(len(board.classes)), size=(count, board.pool_size))

    return keep_the_best(board, draw, draw(1)[0])
