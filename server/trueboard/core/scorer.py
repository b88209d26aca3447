"""One submission's loss on any rows: with their weights, and as the mean over tasks and over targets."""

import copy
import math
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trueboard.core.arrays import Array
from trueboard.core.metrics import Metric
from trueboard.core.units import RowFacts

# A plug-in that scores only whole sets says nothing of one unit, so the usual metric for its predictions does.
_USUAL_METRICS = {
    "class": "error",
    "labels": "error",
    "probabilities": "log_loss",
    "scores": "roc_auc",
    "number": "mae",
    "ranking": "map_at_k",
    "text": "exact_match",
}
_USUAL_DEPTH = 10


class Blame(NamedTuple):
    """What the test for a mark counts: one or more values for each unit, of which the higher is the worse.

    Where a unit's value depends on the other rows, as under AUC, a team that knows the live rows can move the
    blame onto them. That shows just as well that it knows them, so then a lean `either_way` counts.
    """

    values: list[Array]
    either_way: bool = False


class _Cell(NamedTuple):
    """One target on one task's rows. The metric's own definition applies to it."""

    task: int
    target: int
    places: Array | slice  # among the rows that were asked about
    rows: Array
    weights: Array | None


class Scorer:
    """Where the metric fails, that row or that set gets the worst loss, and nothing is raised."""

    def __init__(
        self,
        metric: Metric,
        predictions: Array,
        labels: Array,
        facts: RowFacts,
        unanswered: Array | None = None,
    ) -> None:
        self.metric, self.facts = metric, facts
        if unanswered is not None and metric.row_bound is None:  # of two classes, one is the wrong answer
            predictions, unanswered = np.where(unanswered, labels == 0, predictions).astype(np.uint8), None
        self._predictions, self._labels, self._unanswered = predictions, labels, unanswered
        self.has_failed = False

    @cached_property
    def _raw_losses(self) -> Array:
        losses = self.metric.row_losses(self._predictions, self._labels).astype(np.float64, copy=False)
        if self._unanswered is not None:
            losses = np.where(self._unanswered, self.metric.worst_loss, losses.T).T
        if self.metric.definition.is_plugin and (failed := np.isnan(losses)).any():
            self.has_failed = True
            return np.where(failed, self.metric.worst_loss, losses)
        return losses

    @cached_property
    def _row_losses(self) -> Array:
        bound = self.metric.row_bound
        return self._raw_losses if bound is None else np.clip(self._raw_losses, 0, bound)

    @property
    def unclipped(self) -> "Scorer":
        other = copy.copy(self)
        other._row_losses = self._raw_losses
        return other

    def unit_losses(self, rows: Array) -> Array:
        """For a metric that is a mean over units."""
        losses = self._row_losses[rows]
        if self.metric.target_count > 1:
            losses = losses.mean(axis=1)
        if self.facts.groups is not None:
            weights = np.ones(len(rows)) if self.facts.weights is None else self.facts.weights[rows]
            losses = self.facts.unit_sums(rows, losses * weights) / self.facts.unit_sums(rows, weights)
        elif self.metric.target_count == 1:
            return losses
        return np.asarray(np.minimum(losses, self.metric.largest_loss))  # a rounded mean can pass the bound

    def loss(self, rows: Array) -> float:
        return self._mean([self._loss(cell) for cell in self._cells(rows)])

    def losses_by_part(self, rows: Array) -> tuple[dict[int, float], dict[int, float]]:
        """For each task that these rows have, and for each target."""
        by_task: dict[int, list[float]] = {}
        by_target: dict[int, list[float]] = {}
        for cell in self._cells(rows):
            by_task.setdefault(cell.task, []).append(loss := self._loss(cell))
            by_target.setdefault(cell.target, []).append(loss)
        tasks, targets = ({at: self._mean(each) for at, each in by.items()} for by in (by_task, by_target))
        return tasks, targets

    def influence(self, rows: Array) -> Array | None:
        """For each unit. The rows must come unit by unit."""
        if not self.metric.has_influence:
            return None
        cells, values = list(self._cells(rows)), np.zeros(len(rows))
        slopes = np.ones(len(cells))
        if len(cells) > 1 and self.metric.definition.root_of:  # the roots are averaged, not the losses
            losses = [self._loss(cell) for cell in cells]
            slopes = np.array(list(map(self.metric.slope, losses))) * 2 * math.sqrt(self._mean(losses))
        for cell, slope in zip(cells, slopes, strict=True):
            values[cell.places] += self._influence(cell) * (slope / len(cells) / len(cell.rows))
        values = self.facts.unit_sums(rows, values)
        return values * len(values)

    def blame(self, rows: Array, is_relative: bool = False) -> Blame:
        """No single huge prediction on one unit can put the others out of order.

        Under a score that `is_relative` to the labels' variance, as R² is, a target's scale must not count.
        """
        metric = self.metric
        if metric.definition.row_loss is not None:
            values = np.zeros(len(rows))
            for cell in self._cells(rows):
                weights = np.ones(len(cell.rows)) if cell.weights is None else cell.weights
                spread = (self._of(self._labels, cell).var() or 1) if is_relative else 1
                values[cell.places] += self._of(self._row_losses, cell) * (weights / weights.sum() / spread)
            return Blame([self.facts.unit_sums(rows, values)])
        if name := metric.definition.blamed_as or (not metric.has_influence and _USUAL_METRICS[metric.takes]):
            depth = _USUAL_DEPTH if metric.takes == "ranking" else None
            usual = replace(metric, name=name, also=(), top_k=depth, average=None, beta=None)
            found = Scorer(usual, self._predictions, self._labels, self.facts).blame(
                rows, is_relative=name == "mse"
            )
            return Blame(found.values, found.either_way or metric.definition.is_plugin)
        influence = self.influence(rows)
        assert influence is not None
        if metric.takes not in ("scores", "number"):
            return Blame([influence], either_way=True)
        # Such a score ignores a shift of all the live predictions, which would scramble the blame. So test for it.
        levels = (
            self._predictions[rows][..., 1]
            if metric.takes == "scores" and metric.class_count == 2
            else self._predictions[rows]
        )
        sizes = self.facts.unit_sums(rows, np.ones(len(rows)))
        means = [self.facts.unit_sums(rows, each) / sizes for each in levels.reshape(len(rows), -1).T]
        return Blame([influence, *means], either_way=True)

    def _mean(self, losses: list[float]) -> float:
        if len(losses) > 1 and self.metric.definition.root_of:
            return float(np.sqrt(losses).mean() ** 2)
        return sum(losses) / len(losses)

    def _cells(self, rows: Array) -> Iterator[_Cell]:
        stretches: dict[int, Array | slice] = {0: slice(None)}
        if self.facts.tasks is not None:
            tasks = self.facts.tasks[rows]
            order = np.argsort(tasks.astype(np.uint16), kind="stable")
            pieces = np.split(order, np.cumsum(np.bincount(tasks))[:-1])
            stretches = {task: places for task, places in enumerate(pieces) if len(places)}
        for task, places in stretches.items():
            own, weights = rows[places], None
            # Rows that all weigh nothing count alike, or their score would not exist.
            if self.facts.weights is not None and (given := self.facts.weights[own]).any():
                weights = given / given.max()
            for target in range(self.metric.target_count):
                yield _Cell(task, target, places, own, weights)

    def _of(self, values: Array, cell: _Cell) -> Array:
        if self.metric.target_count > 1:
            return np.asarray(values[cell.rows, cell.target])
        return np.asarray(values.take(cell.rows, axis=0))

    def _loss(self, cell: _Cell) -> float:
        metric = self.metric
        if metric.definition.row_loss is not None:
            return float(np.average(self._of(self._row_losses, cell), weights=cell.weights))
        loss = metric.whole_loss(
            self._of(self._predictions, cell), self._of(self._labels, cell), cell.weights
        )
        if math.isnan(loss):
            self.has_failed = True
            return metric.worst_loss
        return min(max(loss, metric.definition.least_loss), metric.largest_loss)

    def _influence(self, cell: _Cell) -> Array:
        if self.metric.definition.row_loss is not None:
            losses = self._of(self._row_losses, cell)
            losses = losses - np.average(losses, weights=cell.weights)
            return np.asarray(
                losses if cell.weights is None else losses * (cell.weights / cell.weights.mean())
            )
        values = self.metric.whole_influence(
            self._of(self._predictions, cell), self._of(self._labels, cell), cell.weights
        )
        assert values is not None
        return values
