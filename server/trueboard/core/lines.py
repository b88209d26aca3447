"""A line on the live board, and its finals. Only released scores change them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Protocol

from trueboard.core.metrics import Metric

RankBy = Literal["best", "latest"]

HOST = 0  # in place of a team's id


class Shown(NamedTuple):
    """A score and the ends of its interval, as they are released."""

    score: float
    low: float | None = None
    high: float | None = None


@dataclass
class Line:
    """Ids are those of submissions. A key sorts the best score first, whichever way the metric runs."""

    team_id: int = HOST
    latest_id: int | None = None
    entry_id: int | None = None  # what the next release will score, where scores wait for one
    best_id: int | None = None
    best_key: float | None = None
    shown_id: int | None = None
    shown_score: float | None = None
    shown_low: float | None = None
    shown_high: float | None = None
    # What the latest check of the line found:
    checked_id: int | None = None
    checked_score: float | None = None
    checked_low: float | None = None
    checked_high: float | None = None
    held_up: bool | None = None  # while it is false, no line of the team has a rank
    marked_id: int | None = None  # the latest entry to be marked. From then on, only newer work counts.

    def record(self, metric: Metric, rank_by: RankBy, submission_id: int, shown: Shown) -> None:
        key = metric.rank_key(shown.score)
        is_best = self.best_key is None or key < self.best_key
        if is_best:
            self.best_id, self.best_key = submission_id, key
        if is_best or rank_by == "latest":
            self._show(submission_id, shown)

    def _show(self, submission_id: int, shown: Shown) -> None:
        self.shown_id = submission_id
        self.shown_score, self.shown_low, self.shown_high = shown

    def record_check(self, submission_id: int, shown: Shown, held_up: bool | None) -> None:
        self.checked_id, self.held_up = submission_id, held_up
        self.checked_score, self.checked_low, self.checked_high = shown

    def mark(self, metric: Metric, others: Sequence[int], scores: Mapping[int, Shown]) -> None:
        """The checked entry is no default final while the line has `others`."""
        self.marked_id = self.checked_id
        if others and self.latest_id not in others:
            self.latest_id = max(others)
        scored = {each: scores[each] for each in others if each in scores}
        self.best_id = _best(metric, scored) if scored else self.latest_id

    def rescore(self, metric: Metric, rank_by: RankBy, scores: Mapping[int, Shown]) -> None:
        """Work the line out again from the scores of all its scored submissions."""
        self.best_key = None
        if newer := {at: each for at, each in scores.items() if at > (self.marked_id or 0)}:
            for submission_id in (_best(metric, newer), max(newer)):
                self.record(metric, rank_by, submission_id, newer[submission_id])
        elif self.marked_id:
            self._show(self.marked_id, scores[self.marked_id])


def _best(metric: Metric, scores: Mapping[int, Shown]) -> int:
    """Of those that look equal, the earliest."""
    return min(scores, key=lambda each: (metric.rank_key(scores[each].score), each))


def owner_of(line_id: int, team_id: int) -> int:
    """It is the same for the lines that answer for each other: a team's. Each of the host's stands alone."""
    return -line_id if team_id == HOST else team_id


class Markable(Protocol):
    id: int
    team_id: int
    held_up: bool | None


def marked(lines: Iterable[Markable]) -> set[int]:
    """Their ids. A mark falls on all of a team's lines, also on one that is begun later."""
    owners = {line.id: (owner_of(line.id, line.team_id), line.held_up) for line in lines}
    at_fault = {owner for owner, held_up in owners.values() if held_up is False}
    return {line_id for line_id, (owner, _) in owners.items() if owner in at_fault}


class Choices(Protocol):
    latest_id: int | None
    best_id: int | None
    first_pick: int | None
    second_pick: int | None
    admitted_id: int | None  # a late submission that the host let in


def finals(line: Choices) -> list[int]:
    """The submissions of which the better decides a line's final rank."""
    chosen = (line.first_pick, line.second_pick) if line.first_pick else (line.latest_id, line.best_id)
    return [line.admitted_id] if line.admitted_id else sorted({each for each in chosen if each})
