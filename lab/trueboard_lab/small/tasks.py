"""Simulated tables of the kinds that teachers have, with models of a known quality.

A row has a hidden signal, which decides its label. A model sees that signal through noise, half of it shared with
other models. So all of a task's models are equally good, and a large sample gives their true score.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import ndtr, ndtri

from trueboard.core.answer_key import AnswerKey
from trueboard.core.metrics import Metric
from trueboard.core.units import RowFacts
from trueboard_attacker.board import Array

Shape = Literal["balanced classes", "a 5% class", "a light tail", "a log-normal target", "rows in groups"]

_CORRELATION = math.cos(math.pi * 0.15)  # with the signal: wrong on 15% of balanced rows
_UNSEEN = math.sqrt(1 - _CORRELATION**2)
_LARGEST_GROUP = 9
_ROWS_FOR_THE_TRUTH = 1_000_000
_HUGE = 1e9


@dataclass(frozen=True)
class Task:
    name: str  # of the metric
    shape: Shape

    @property
    def is_grouped(self) -> bool:
        return self.shape == "rows in groups"

    def metric(self, facts: RowFacts) -> Metric:
        return Metric(self.name, average="macro" if self.name == "f1" else None, **facts.for_metric)

    @cached_property
    def true_loss(self) -> float:
        table = HiddenRows(self, _ROWS_FOR_THE_TRUTH, np.random.default_rng(0))
        return table.key.evaluate(table.model()).scorer().loss(table.key.facts.by_unit(np.arange(table.rows)))


class HiddenRows:
    """Its hidden rows, split as the server splits them. A group has 1 to 9 rows, which share half of each noise."""

    def __init__(self, task: Task, rows: int, rng: np.random.Generator) -> None:
        self.task, self.rows, self._rng = task, rows, rng
        self._groups = None
        if task.is_grouped:
            self._groups = np.arange(rows).repeat(rng.integers(1, _LARGEST_GROUP + 1, rows))[:rows]
        facts = RowFacts(groups=self._groups)
        self.units, metric = facts.unit_count(rows), task.metric(facts)
        self._signal, self._shared = self._noise(), self._noise()
        self._threshold = ndtri(0.95) if task.shape == "a 5% class" else 0.0
        labels = self._signal
        if metric.takes != "number":
            labels = (self._signal > self._threshold).astype(np.uint8)
        elif task.shape == "a log-normal target":
            labels = np.exp(self._signal)
        test_rows = facts.rows_of(rng.permutation(self.units)[: self.units // 2])
        self.key = AnswerKey(metric, labels, test_rows, facts)

    def _noise(self) -> Array:
        own = self._rng.standard_normal(self.rows)
        if self._groups is None:
            return own
        return np.asarray(
            (own + self._rng.standard_normal(self._groups[-1] + 1)[self._groups]) / math.sqrt(2)
        )

    def model(self) -> Array:
        """The best predictions that its view of the signal allows."""
        view = _CORRELATION * self._signal + _UNSEEN * (self._shared + self._noise()) / math.sqrt(2)
        expected, takes = _CORRELATION * view, self.key.metric.takes
        if takes == "number":
            return np.asarray(
                np.exp(expected + _UNSEEN**2 / 2) if self.task.shape == "a log-normal target" else expected
            )
        chance = ndtr((expected - self._threshold) / _UNSEEN)
        return (chance > 0.5).astype(np.uint8) if takes == "class" else np.column_stack([1 - chance, chance])

    def mended(self, model: Array, rows: Array, share: float = 1.0) -> Array:
        """With these rows' predictions moved so much of the way to their labels. A class moves whole or not at all."""
        model, labels, takes = model.copy(), self.key.labels[rows], self.key.metric.takes
        if takes == "class":
            model[rows] = labels
        else:
            model[rows] += share * ((labels if takes == "number" else np.eye(2)[labels]) - model[rows])
        return model

    def planted(self, model: Array, live: Array) -> Array:
        """As a cheat who wants to blind the test would: the worst predictions, on 1% of the other rows."""
        others = np.setdiff1d(np.arange(self.rows), live)
        rows, model, takes = (
            self._rng.choice(others, max(3, len(others) // 100), replace=False),
            model.copy(),
            self.key.metric.takes,
        )
        if takes == "number":
            model[rows] = _HUGE
        else:
            wrong = 1 - self.key.labels[rows]
            model[rows] = wrong if takes == "class" else np.eye(2)[wrong]
        if takes == "scores":  # only the order within a set counts, so this leaves the live score as it is
            model[live] += _HUGE**0.25
        return model


def tasks() -> list[Task]:
    of_classes: list[Shape] = ["balanced classes", "a 5% class", "rows in groups"]
    of_numbers: list[Shape] = ["a light tail", "a log-normal target", "rows in groups"]
    return [
        *(Task(name, shape) for name in ("accuracy", "roc_auc", "f1", "log_loss") for shape in of_classes),
        *(Task(name, shape) for name in ("rmse", "mae") for shape in of_numbers),
    ]
