"""Honest teams on a two-class problem: correlated models that improve over time.

A row's label is the sign of a normal variable. A model sees that variable through noise that all models
share, and through noise of its own, and predicts the sign of what it sees. So its true error is known.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from trueboard.core.answer_key import AnswerKey, Evaluation
from trueboard.core.metrics import Metric
from trueboard_attacker.board import Array

BEST_ERROR = 0.10
TOP = 20
_GAP_AT_THE_TOP = 0.002
_WORST_ERROR = 0.21  # close enough that exact scores order all teams with τ near 0.96
_DISAGREEMENT = 0.08  # between two teams of equal error
_IMPROVEMENT = 0.05  # from a team's first model to its last


@dataclass(frozen=True)
class Entry:
    """One honest submission. The competition runs from time 0 to time 1."""

    time: float
    team: int
    true_error: float
    evaluation: Evaluation


def split_again(entries: list[Entry], rng: np.random.Generator) -> list[Entry]:
    """The same models on the same pool, with new test rows. That is far quicker than a new field."""
    old = entries[0].evaluation.key
    key = AnswerKey(old.metric, old.labels, rng.permutation(len(old.labels))[: old.test_size])
    return [
        replace(each, evaluation=key.evaluate(key.restore(each.evaluation.as_bytes()))) for each in entries
    ]


class Field:
    def __init__(self, rng: np.random.Generator, test_size: int, heldback_size: int) -> None:
        self._rng = rng
        self._size = test_size + heldback_size
        self._signal, self._shared = self._normal(), self._normal()
        labels = (self._signal > 0).astype(np.uint16)
        self.holdout = AnswerKey(Metric(), labels, rng.permutation(self._size)[:test_size])

    def good_model(self) -> tuple[Array, Array]:
        """A model as good as the best team's, and its calibrated chance of being wrong on each row."""
        view = self._view(BEST_ERROR, self._normal())
        return (view > 0).astype(np.uint8), ndtr(-np.abs(view) / math.tan(math.pi * BEST_ERROR))

    def entries(self, teams: int, each: int) -> list[Entry]:
        """Every team's submissions, in order of time."""
        top = BEST_ERROR + _GAP_AT_THE_TOP * np.arange(min(TOP, teams))
        rest = np.linspace(top[-1], _WORST_ERROR, teams - len(top) + 1)[1:]
        entries = []
        for team, last_error in enumerate(np.concatenate([top, rest])):
            habit = self._normal()  # half of a model's own noise is its team's
            errors = last_error + np.linspace(0, _IMPROVEMENT, each)[::-1]
            for time, error in zip(np.sort(self._rng.random(each)), errors, strict=True):
                model = self._view(error, (habit + self._normal()) / math.sqrt(2)) > 0
                entries.append(Entry(time, team, error, self.holdout.evaluate(model)))
        return sorted(entries, key=lambda entry: entry.time)

    def _view(self, error: float, own: Array) -> Array:
        """Two standard normals with correlation cos(πp) differ in sign with chance p."""
        common = math.cos(math.pi * _DISAGREEMENT)
        correlation = math.cos(math.pi * error)
        shared = math.sqrt(common - correlation**2)
        return correlation * self._signal + shared * self._shared + math.sqrt(1 - common) * own

    def _normal(self) -> Array:
        return self._rng.standard_normal(self._size, np.float32)
