"""An attacker that knows every label, and lacks only the split. It can give any row any loss."""

import math

import numpy as np

from trueboard_attacker.board import Array, Board, Strategy
from trueboard_attacker.strategies.shared import batch_size

_SHARE_FOR_LUCK = 0.2
_LOWEST_RUNG = 0.4


def knowing(labels: Array) -> Strategy:
    """Learn which rows are scored, then be right on those and wrong on the others, and try for lucky noise."""

    def attack(board: Board, rng: np.random.Generator) -> Array:
        on_ladder = board.mechanism == "ladder"
        evidence, level = (_descend if on_ladder else _survey)(board, labels, rng)
        order = np.argsort(evidence + 1e-9 * rng.random(len(labels)))  # the least likely test rows first

        def guess() -> Array:
            wrong = np.zeros(len(labels), bool)
            wrong[order[: int(level * len(labels))]] = True
            wrong[rng.integers(len(labels), size=2)] ^= True  # a repeat would get its stored answer
            return np.asarray(labels ^ wrong)

        while board.remaining:
            board.submit(np.array([guess() for _ in range(batch_size(board))]))
        return guess()

    return attack


def _survey(board: Board, labels: Array, rng: np.random.Generator) -> tuple[Array, float]:
    """Be wrong on a random half. A score below the pool's mean loss points to the other half."""
    evidence = np.zeros(len(labels))
    kept = int(board.remaining * _SHARE_FOR_LUCK) if board.sigma else 0
    while board.remaining > kept:
        count = min(batch_size(board), board.remaining - kept)
        wrong = rng.integers(2, size=(count, len(labels)), dtype=np.uint8)
        evidence += np.nan_to_num(board.probe(labels ^ wrong) - wrong.mean(axis=1)) @ (wrong - 0.5)
    return evidence, 0.5


def _descend(board: Board, labels: Array, rng: np.random.Generator) -> tuple[Array, float]:
    """Start nearly all wrong, and aim each probe at the next rung, so that every answer tells something."""
    evidence = np.zeros(len(labels))
    step, level = board.parameters["step"] or 0, 0.95
    spread = 0.5 * math.sqrt(1 / board.test_size - 1 / board.pool_size)
    while board.remaining and level > _LOWEST_RUNG:
        wrong = rng.random(len(labels)) < level
        [loss] = board.probe(labels ^ wrong)
        evidence += (spread if math.isnan(loss) else -spread) * (wrong - level) * (board.sent > 1)
        if not math.isnan(loss):
            level = loss - step
    return evidence, max(level, 0)
