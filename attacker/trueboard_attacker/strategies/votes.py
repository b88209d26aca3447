"""Submit random models, and let those that scored well vote. Only a running tally is kept.

Under a Ladder only the models that lowered the released score can vote, as Blum and Hardt have it.
"""

import math
from collections.abc import Callable

import numpy as np

from trueboard_attacker.board import Array, Board
from trueboard_attacker.strategies.shared import batch_size, random_models, require_metric

__all__ = ["boosting", "majority", "random_models", "vote", "weighted"]


def majority(board: Board, rng: np.random.Generator) -> Array:
    """Models that beat chance by 1/√n vote."""
    margin = 1 / math.sqrt(board.live_size)
    return vote(board, rng, lambda lead: lead >= margin - 1e-12)


def boosting(board: Board, rng: np.random.Generator) -> Array:
    """Models no worse than chance vote. On a Ladder, a first score must beat chance, and a later one need not."""
    if board.mechanism != "ladder":
        return vote(board, rng, lambda lead: lead >= -1e-12)
    ladders = board.teams if board.parameters["scope"] == "team" else 1

    def lowered_the_score(lead: Array) -> Array:
        is_first = np.arange(board.sent - len(lead), board.sent) < ladders
        return np.where(is_first, lead > 1e-12, ~np.isnan(lead))

    return vote(board, rng, lowered_the_score)


def weighted(board: Board, rng: np.random.Generator) -> Array:
    """All models vote, each with its lead over chance."""
    return vote(board, rng, lambda lead: lead)


def vote(board: Board, rng: np.random.Generator, weigh: Callable[[Array], Array]) -> Array:
    """`weigh` turns leads over chance, which are NaN where no score came, into weights."""
    require_metric(board, "A vote", "error", "accuracy", "balanced_accuracy")
    class_count = len(board.classes)
    tally = np.zeros((class_count, board.pool_size), np.float32)
    while board.remaining:
        models = random_models(rng, batch_size(board), board.pool_size, class_count)
        lead = 1 - 1 / class_count - board.probe(models)
        weights = np.nan_to_num(weigh(lead).astype(np.float32))
        votes = [np.einsum("k,kn->n", weights, models == index) for index in range(1, class_count)]
        tally += [weights.sum() - sum(votes), *votes]
    # Ties, which are every row when nobody voted, are broken at random.
    return np.asarray(np.argmax((tally == tally.max(axis=0)) * (1 + rng.random(tally.shape)), axis=0))
