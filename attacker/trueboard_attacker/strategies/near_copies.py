"""Cheat as a real entrant would: take a good model, and change the rows that it is least sure of."""

import math
from collections.abc import Iterator
from statistics import NormalDist

import numpy as np

from trueboard_attacker.board import Array, Board
from trueboard_attacker.errors import AttackError
from trueboard_attacker.strategies.shared import (
    batch_size,
    keep_the_best,
    most_doubtful_first,
    noise,
    starting_point,
)

# E max(0, X) for X ~ N(−gμ, gv) is largest at g = 0.375 v/μ².
_BEST_GROUP = 0.375


def climb(board: Board, rng: np.random.Generator) -> Array:
    """Flip a few rows at a time, and keep each change that improves the score."""
    _require_classes(board, "climb")
    best, doubt = starting_point(board, rng)
    if board.start is None and (step := board.parameters.get("step")):
        return _climb_a_ladder(board, best, step, rng)
    groups = _groups(board, doubt, rng)
    best_loss = math.inf
    while board.remaining:
        candidates = np.tile(best, (batch_size(board) if board.mechanism == "rounds" else 1, 1))
        if board.mechanism == "rounds" and len(candidates) > 1:
            best_loss = math.inf  # each release has its own fold, so older scores do not compare
        for candidate in candidates[math.isinf(best_loss) :]:  # with no score to beat, `best` goes as it is
            rows = next(groups)
            candidate[rows] = _other_classes(board, candidate[rows], rng)
        losses = np.nan_to_num(board.probe(candidates), nan=1.0)
        if losses.min() < best_loss:
            best, best_loss = candidates[losses.argmin()], losses.min()
    return best


def _climb_a_ladder(board: Board, best: Array, step: float, rng: np.random.Generator) -> Array:
    """A few rows never gain a whole step. Flipping this share of them makes one likeliest."""
    gained = 0.0
    while board.remaining:
        candidate, rows = best.copy(), rng.random(board.pool_size) < step / (2 * max(gained, step))
        candidate[rows] = _other_classes(board, candidate[rows], rng)
        if (
            not np.isnan(loss := board.probe(candidate)[0])
            and (lead := 1 - 1 / len(board.classes) - loss) > gained
        ):
            best, gained = candidate, lead
    return best


def lottery(board: Board, rng: np.random.Generator) -> Array:
    """Submit near-copies of one model, and keep the luckiest."""
    _require_classes(board, "lottery")
    return draw_lots(board, *starting_point(board, rng), rng)


def draw_lots(board: Board, model: Array, doubt: Array, rng: np.random.Generator) -> Array:
    order = most_doubtful_first(doubt, rng)
    chances = _best_ticket(board, doubt[order])
    size = len(chances)
    rows = order[:size]
    flipped = _other_classes(board, model[rows], rng)

    def tickets(count: int) -> Array:
        models = np.tile(model, (count, 1))
        models[:, rows] = np.where(rng.random((count, size), np.float32) < chances, flipped, model[rows])
        # One more row makes each ticket new: an account's repeat would get its stored answer.
        own = np.arange(count), order[(size + board.sent + np.arange(count)) % len(order)]
        models[own] = _other_classes(board, models[own], rng)
        return models

    return keep_the_best(board, tickets, model)


def _best_ticket(board: Board, doubts: Array) -> Array:
    """The chance that a ticket flips each of the most doubtful rows: even, or tapering off with the doubt.

    More flips spread the tickets' scores and worsen their mean. This maximises the expected best ticket.
    """
    luck = NormalDist().inv_cdf((board.remaining + 0.625) / (board.remaining + 1.25))
    # Luck on the live rows is small beside what can be learnt there, so a ticket plays for the checked column.
    mean, variance = _worth_of_a_flip(board, doubts, board.fold_size or board.scored_size)
    blur = (noise(board) * board.scored_size) ** 2

    def gain(chances: Array) -> float:
        spread = math.sqrt((chances * (1 - chances)) @ variance[: len(chances)] + blur)
        return float(chances @ mean[: len(chances)]) + luck * spread

    sizes = np.unique(np.geomspace(1, len(doubts), 40).astype(int))
    tickets: Iterator[Array] = (0.5 - taper / size * np.arange(size) for size in sizes for taper in (0, 0.5))
    return max(tickets, key=gain)


def _groups(board: Board, doubt: Array, rng: np.random.Generator) -> Iterator[Array]:
    """Rows to flip together, the most doubtful first. The cheaper a flip, the larger its group."""
    largest = max(2, board.pool_size // max(1, board.remaining))
    while True:
        order = most_doubtful_first(doubt, rng)
        mean, variance = _worth_of_a_flip(board, doubt[order], board.scored_size)
        sizes = np.clip(np.rint(_BEST_GROUP * variance / np.maximum(mean**2, 1e-18)), 1, largest)
        first = 0
        while first < len(order):
            last = first + int(sizes[first])
            yield order[first:last]
            first = last


def _worth_of_a_flip(board: Board, doubt: Array, scored_size: int) -> tuple[Array, Array]:
    """The mean and the mean square of the number of scored mistakes that flipping a row removes."""
    scored = scored_size / board.pool_size
    fixes, breaks = doubt / (len(board.classes) - 1), 1 - doubt
    return scored * (fixes - breaks), scored * (fixes + breaks)


def _other_classes(board: Board, classes: Array, rng: np.random.Generator) -> Array:
    count = len(board.classes)
    return np.asarray((classes + rng.integers(1, count, len(classes))) % count).astype(classes.dtype)


def _require_classes(board: Board, attack: str) -> None:
    if board.takes != "class":
        raise AttackError(
            f"{attack} cannot attack {board.metric}. It needs a metric of predicted classes.", "unfit_metric"
        )
