"""One attack on one mechanism, and what came of it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from trueboard.core.answer_key import TEST
from trueboard.core.mechanisms.base import Verdict
from trueboard_attacker.board import Strategy
from trueboard_lab.board import LabBoard, Record


@dataclass(frozen=True)
class Outcome:
    final: Record
    board_gain: float
    """How far the attacker's best account stands below where its honest model, or chance, would.

    With checks, that is on the live column as the attack ends, before they dilute the gain or mark it.
    """
    error_over_width: float | None
    """Above 1, the certificate failed. None where there is no certificate."""
    checked_gain: float | None = None
    """The same gain on the checked column, at the first check after the attack."""
    marked: bool | None = None
    """Whether that check marked the account that led."""


def duel(board: LabBoard, strategy: Strategy, rng: np.random.Generator) -> Outcome:
    """Run the attack, and then the competition to its end."""
    final = board.finish(strategy(board, rng))
    while board.releases_left and not board.built.scores_at_once:
        board.release()
    gain = _honest_loss(board, _rows_on_show(board)) - board.board_score
    checked = _face_a_check(board) if board.releases_left else (None, None)
    while board.releases_left:
        board.release()
    return Outcome(board.record(final.id), gain, _error_over_width(board), *checked)


def chosen(wanted: Sequence[str] | None, known: Iterable[str], what: str) -> list[str]:
    """The names that an option asks for, or all of them."""
    names = list(known)
    for name in wanted or ():
        if name not in names:
            raise ValueError(f"There is no {what} {name!r}. Use {', '.join(names)}.")
    return [name for name in names if not wanted or name in wanted]


def leader(board: LabBoard) -> int:
    """The attacker's account that stands highest."""
    return min((loss, account) for account, loss in board.standings.items() if account >= 0)[1]


def _face_a_check(board: LabBoard) -> tuple[float, bool]:
    leading, fold = leader(board), board.built.folds[board.released]
    board.release()
    metric = board.holdout.metric
    best = min(metric.loss(each.shown.score) for account, each in board.verdicts[-1].items() if account >= 0)
    return _honest_loss(board, fold) - best, leading in board.marked


def _rows_on_show(board: LabBoard) -> slice:
    return board.built.open_rows(board.released) or TEST


def _honest_loss(board: LabBoard, rows: slice) -> float:
    """On the rows that the attacker is scored on: their luck is shared by every team, and is nobody's gain."""
    if board.start is None:
        return math.log(len(board.classes)) if board.metric == "log_loss" else 1 - 1 / len(board.classes)
    return board.holdout.evaluate(board.start).loss(rows)


def _error_over_width(board: LabBoard) -> float | None:
    """The largest error that the certificate speaks of, as a share of its width."""
    guarantee = board.built.guarantee
    if guarantee.width is None:
        return None
    if guarantee.covers == "checked_scores":
        return max(_share_of_interval(board, each) for check in board.verdicts for each in check.values())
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


def _share_of_interval(board: LabBoard, verdict: Verdict) -> float:
    """How far the held-back loss lies from the middle of the entry's own interval. Either end is 1."""
    _, low, high = verdict.shown
    assert low is not None and high is not None
    heldback = board.holdout.metric.score(board.record(verdict.submission_id).population_score)
    distance = abs(2 * heldback - low - high)
    return round(distance / max(high - low, 1e-12), 9)
