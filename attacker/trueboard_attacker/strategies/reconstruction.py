"""Infer the test labels from all the scores at once, without knowing which rows are scored.

Flipping a row of a model removes one test mistake, adds one, or does nothing because the row is held back.
So each probe's score is a signed sum of unknowns that are 1, −1 or 0, and `hadamard` solves for them.
"""

import numpy as np

from trueboard_attacker.board import Array, Board
from trueboard_attacker.errors import AttackError
from trueboard_attacker.strategies.hadamard import Design
from trueboard_attacker.strategies.near_copies import draw_lots
from trueboard_attacker.strategies.shared import (
    batch_size,
    most_doubtful_first,
    noise,
    require_metric,
    starting_point,
)

_SHARE_FOR_LOTS = 0.15
_MOST_ROWS_FOR_A_PROBE = 64


def reconstruct(board: Board, rng: np.random.Generator) -> Array:
    """Decode every row, or with a real model to start from, as many of its doubtful rows as pays best."""
    require_two_classes(board, "reconstruct")
    model, doubt = starting_point(board, rng)
    probes = board.remaining - (int(board.remaining * _SHARE_FOR_LOTS) if board.sigma else 0)
    model ^= worth_of_flips(board, model, doubt, probes, rng) > 0
    # On a noisy board, the rest of the budget harvests luck on top of what was learnt.
    return draw_lots(board, model, np.zeros(board.pool_size), rng) if board.remaining else model


def require_two_classes(board: Board, attack: str) -> None:
    require_metric(board, attack, "error", "accuracy")
    if len(board.classes) != 2:
        raise AttackError(f"{attack} needs two classes, not {len(board.classes)}. Use weighted or climb.")


def worth_of_flips(
    board: Board, model: Array, doubt: Array, probes: int, rng: np.random.Generator, rows: Array | None = None
) -> Array:
    """Spend the probes, and give how many scored mistakes each row's flip should remove: 0 if it was not probed."""
    if rows is None and board.start is None:
        rows = np.arange(board.pool_size)
    elif rows is None:
        order = most_doubtful_first(doubt, rng)
        rows = order[: _best_focus(board, doubt[order], probes, rng)]
    design = Design.draw(rng, probes, len(rows))
    sums = 2 * board.live_size * _probe(board, model, rows, design)
    worth = np.zeros(board.pool_size)
    worth[rows] = design.decode(sums, *_prior(board, doubt[rows]))
    return worth


def _probe(board: Board, model: Array, rows: Array, design: Design) -> Array:
    losses = np.full(len(design.rows), np.nan)
    position = np.zeros(board.pool_size, np.intp)  # 0 for a row that never flips
    position[rows] = 1 + np.arange(len(rows))
    is_every_row = np.array_equal(rows, np.arange(board.pool_size))
    first = 0
    while first < len(losses) and board.remaining:
        flips = design.negatives(first, batch_size(board))
        if not is_every_row:
            flips = np.pad(flips, ((0, 0), (1, 0))).take(position, axis=1)
        losses[first : first + len(flips)] = board.probe(model ^ flips)
        first += len(flips)
    return losses


def _prior(board: Board, doubt: Array) -> tuple[Array, Array]:
    """The chances that a flip removes a test mistake, and that it adds one."""
    scored = board.live_size / board.pool_size
    return scored * doubt, scored * (1 - doubt)


def _best_focus(board: Board, doubts: Array, probes: int, rng: np.random.Generator) -> int:
    """Rehearse on made-up labels, with ever more rows, until three tries in a row do no better."""
    plus, minus = _prior(board, doubts)
    luck = rng.random(len(doubts))
    truth = (luck < plus).astype(float) - (luck > 1 - minus)
    probes = max(2, int(probes * 0.95))  # decoding fails abruptly, so keep a margin
    gains: dict[int, float] = {}
    size = min(probes, len(doubts))
    while size not in gains and not any(gain == max(gains.values()) for gain in list(gains.values())[:-3]):
        design = Design.draw(rng, probes, size)
        sums = design.measure(truth[:size]) + rng.normal(0, 2 * board.live_size * noise(board), probes)
        gains[size] = truth[:size][design.decode(sums, plus[:size], minus[:size]) > 0].sum()
        size = min(int(size * 1.2) + 1, len(doubts), probes * _MOST_ROWS_FOR_A_PROBE)
    return max(gains, key=gains.__getitem__)
