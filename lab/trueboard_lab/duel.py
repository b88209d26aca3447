"""One attack on one mechanism, and what came of it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from trueboard_attacker.board import Strategy
from trueboard_lab.board import LabBoard, Record


@dataclass(frozen=True)
class Outcome:
    final: Record
    board_gain: float
    """How far the attacker's best account stands below where its honest model, or chance, would."""
    error_over_width: float | None
    """Above 1, the certificate failed. None where there is no certificate."""


def duel(board: LabBoard, strategy: Strategy, rng: np.random.Generator) -> Outcome:
    """Run the attack, and then the competition to its end."""
    final = board.finish(strategy(board, rng))
    while board.releases_left:
        board.release()
    return Outcome(board.records[final.id], _honest_loss(board) - board.board_score, _error_over_width(board))


def chosen(wanted: Sequence[str] | None, known: Iterable[str], what: str) -> list[str]:
    """The names that an option asks for, or all of them."""
    names = list(known)
    for name in wanted or ():
        if name not in names:
            raise ValueError(f"There is no {what} {name!r}. Use {', '.join(names)}.")
    return [name for name in names if not wanted or name in wanted]


def _honest_loss(board: LabBoard) -> float:
    if board.start is None:
        return math.log(len(board.classes)) if board.metric == "log_loss" else 1 - 1 / len(board.classes)
    honest = board.holdout.evaluate(board.start)
    if not board.built.scores_at_once:  # a fold's luck is shared by every team, and is nobody's gain
        return honest.loss(board.built.folds[board.track.progress.released_rounds - 1])
    return honest.test_loss


def _error_over_width(board: LabBoard) -> float | None:
    """The largest error that the certificate speaks of, as a share of its width."""
    guarantee = board.built.guarantee
    if guarantee.width is None:
        return None
    if board.built.folds:  # each release has a width of its own, narrower than the guarantee's
        return max(
            max(abs(each.score - each.population_score) for each in release) / width
            for release in board.releases
            if release and (width := board.built.release_width(len(release)))
        )
    if guarantee.covers == "best_score":
        best_so_far = np.minimum.accumulate([(each.score, each.population_score) for each in board.records])
        return float(np.abs(np.diff(best_so_far)).max()) / guarantee.width
    return board.max_gap / guarantee.width
