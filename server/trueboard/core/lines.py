"""A team's line on the live board. Only released scores change it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from trueboard.core.metrics import Interval, Metric

RankBy = Literal["best", "latest"]


@dataclass
class Line:
    """Ids are those of submissions. A key sorts the best score first, whichever way the metric runs."""

    entry_id: int | None = None  # what the next release will score
    best_id: int | None = None
    best_key: float | None = None
    shown_id: int | None = None
    shown_key: float | None = None  # the board's order
    shown_score: float | None = None
    shown_low: float | None = None
    shown_high: float | None = None
    # What the latest check found:
    checked_id: int | None = None
    checked_score: float | None = None
    checked_low: float | None = None
    checked_high: float | None = None
    held_up: bool | None = None  # once false, it stays so

    def record(
        self,
        metric: Metric,
        rank_by: RankBy,
        submission_id: int,
        loss: float,
        interval: Interval | None = None,
    ) -> None:
        score = metric.score(loss)
        key = metric.rank_key(score)
        is_best = self.best_key is None or key < self.best_key
        if is_best:
            self.best_id, self.best_key = submission_id, key
        if is_best or rank_by == "latest":
            self.shown_id, self.shown_score = submission_id, score
            self.shown_low, self.shown_high = metric.interval(interval or (None, None))
            is_marked = self.held_up is False and self.checked_score is not None
            self.shown_key = metric.rank_key(self.checked_score or 0.0) if is_marked else key

    def record_check(
        self, metric: Metric, submission_id: int, loss: float, interval: Interval | None, held_up: bool | None
    ) -> None:
        self.checked_id, self.checked_score = submission_id, metric.score(loss)
        self.checked_low, self.checked_high = metric.interval(interval or (None, None))
        self.held_up = False if self.held_up is False else held_up

    def rescore(self, metric: Metric, rank_by: RankBy, losses: Mapping[int, float]) -> None:
        """Work the line out again from the losses of all the team's scored submissions."""
        self.best_key = None
        if losses:
            best = min(losses, key=lambda each: (losses[each], each))
            for submission_id in (best, max(losses)):
                self.record(metric, rank_by, submission_id, losses[submission_id])
