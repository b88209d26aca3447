"""A competition's secrets, and a submission measured against them."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from trueboard.core.accounting import RESOLUTION
from trueboard.core.losses import Array
from trueboard.core.metrics import Metric


@dataclass(frozen=True)
class Packed:
    """Two-class predictions as `numpy.packbits` writes them."""

    bits: NDArray[np.uint8]


Predictions = Array | Packed
"""In pool order: class indices, numbers, or one column for each class."""


class Evaluation(ABC):
    """One submission's exact losses. They are secret until a mechanism answers or the competition closes."""

    test_loss: float
    heldback_loss: float
    unclipped: tuple[float, float] | None = None  # the same two, where the host's bound clips them

    def __init__(self, holdout: "Holdout", predictions: Array) -> None:
        self._holdout = holdout
        self._predictions = predictions
        self._folds: dict[int, NDArray[np.float64]] = {}

    @cached_property
    def digest(self) -> bytes:
        """Covers every row of the pool: agreeing on the test rows alone would reveal them."""
        return hashlib.sha256(np.ascontiguousarray(self._predictions).data).digest()

    @abstractmethod
    def row_losses(self, fold: slice = slice(None)) -> Array:
        """The clipped loss of each test row, in the test set's secret order."""

    def fold_loss(self, fold: slice) -> float:
        return float(self.row_losses(fold).mean())

    def fold_losses(self, count: int) -> NDArray[np.float64]:
        """The loss on each of so many equal folds. It is worked out once."""
        if count not in self._folds:
            size = self._holdout.test_size // count
            self._folds[count] = np.array(
                [self.fold_loss(slice(at * size, (at + 1) * size)) for at in range(count)]
            )
        return self._folds[count]

    def test_units(self) -> int:
        """The exact sum of the test losses, each scaled to a whole number from 0 to RESOLUTION."""
        bound = self._holdout.metric.bound
        assert bound is not None
        return int(np.rint(self.row_losses() / bound * RESOLUTION).astype(np.int64).sum())


class Holdout:
    """`labels` are in pool order. `test_rows` are in a random order, so any slice of them is a random fold."""

    def __init__(self, metric: Metric, labels: Array, test_rows: Array) -> None:
        self.metric = metric
        self.labels = labels
        self.test_rows = test_rows
        self.is_heldback = np.ones(len(labels), bool)
        self.is_heldback[test_rows] = False
        self.test_size = len(test_rows)
        self.heldback_size = len(labels) - len(test_rows)

    def evaluate(self, predictions: Predictions) -> Evaluation:
        """Predictions must be valid already. Equal ones get one digest, whatever form they come in."""
        metric = self.metric
        if isinstance(predictions, Packed) or metric.takes_bits:
            bits = predictions.bits if isinstance(predictions, Packed) else np.packbits(predictions)
            return (_BitEvaluation if metric.is_mean else _WholeEvaluation)(
                self, _words(bits, len(self.labels))
            )
        if metric.takes == "class":
            canonical: Array = predictions.astype("<u2", copy=False)
        else:
            canonical = np.add(predictions, 0.0, dtype=np.float64)  # adding turns −0.0 into 0.0
        if metric.is_zero_one:
            return _CountEvaluation(self, canonical)
        return (_MeanEvaluation if metric.is_mean else _WholeEvaluation)(self, canonical)

    @cached_property
    def label_words(self) -> NDArray[np.uint64]:
        return _words(np.packbits(self.labels), len(self.labels))

    @cached_property
    def test_words(self) -> NDArray[np.uint64]:
        return _words(np.packbits(~self.is_heldback), len(self.labels))


class _BitEvaluation(Evaluation):
    """The 0-1 loss of two classes, 64 rows at a time."""

    def __init__(self, holdout: Holdout, words: NDArray[np.uint64]) -> None:
        super().__init__(holdout, words)
        wrong = words ^ holdout.label_words
        self._test_mistakes = int(np.bitwise_count(wrong & holdout.test_words).sum())
        self.test_loss = self._test_mistakes / holdout.test_size
        self.heldback_loss = (
            int(np.bitwise_count(wrong).sum()) - self._test_mistakes
        ) / holdout.heldback_size

    def row_losses(self, fold: slice = slice(None)) -> Array:
        rows = self._holdout.test_rows[fold]
        predicted = (self._predictions.view(np.uint8)[rows >> 3] >> (7 - (rows & 7))) & 1
        return np.asarray(predicted != self._holdout.labels[rows])

    def test_units(self) -> int:
        return self._test_mistakes * RESOLUTION


class _CountEvaluation(Evaluation):
    """Any other 0-1 loss. Counting under a mask is far quicker than gathering the test rows."""

    def __init__(self, holdout: Holdout, predictions: Array) -> None:
        super().__init__(holdout, predictions)
        self._wrong = holdout.metric.row_losses(predictions, holdout.labels)
        heldback_mistakes = int(np.count_nonzero(self._wrong & holdout.is_heldback))
        self._test_mistakes = int(np.count_nonzero(self._wrong)) - heldback_mistakes
        self.test_loss = self._test_mistakes / holdout.test_size
        self.heldback_loss = heldback_mistakes / holdout.heldback_size

    def row_losses(self, fold: slice = slice(None)) -> Array:
        return np.asarray(self._wrong[self._holdout.test_rows[fold]])

    def test_units(self) -> int:
        return self._test_mistakes * RESOLUTION


class _MeanEvaluation(Evaluation):
    def __init__(self, holdout: Holdout, predictions: Array) -> None:
        super().__init__(holdout, predictions)
        metric = holdout.metric
        losses = metric.row_losses(predictions, holdout.labels)
        if metric.loss_bound is not None:
            self.unclipped = (
                float(losses[holdout.test_rows].mean()),
                float(losses[holdout.is_heldback].mean()),
            )
        if metric.bound is not None:
            losses = np.clip(losses, 0, metric.bound)
        self._test_losses = losses[holdout.test_rows]
        self.test_loss = float(self._test_losses.mean())
        self.heldback_loss = float(losses[holdout.is_heldback].mean())

    def row_losses(self, fold: slice = slice(None)) -> Array:
        return np.asarray(self._test_losses[fold])


class _WholeEvaluation(Evaluation):
    """A metric such as AUC, which exists for a set of rows and not for one."""

    def __init__(self, holdout: Holdout, predictions: Array) -> None:
        super().__init__(holdout, predictions)
        self.test_loss = self._loss_on(holdout.test_rows)
        self.heldback_loss = self._loss_on(holdout.is_heldback)

    def row_losses(self, fold: slice = slice(None)) -> Array:
        raise TypeError(self._holdout.metric.why_unbounded)

    def fold_loss(self, fold: slice) -> float:
        return self._loss_on(self._holdout.test_rows[fold])

    def _loss_on(self, rows: Array) -> float:
        holdout, predictions = self._holdout, self._predictions
        if holdout.metric.takes_bits:  # they stay packed, or a batch would take many times its size
            predictions = np.unpackbits(predictions.view(np.uint8), count=len(holdout.labels))
        return holdout.metric.whole_loss(predictions[rows], holdout.labels[rows])


def _words(bits: NDArray[np.uint8], size: int) -> NDArray[np.uint64]:
    """Packed bits as 64-bit words, with every bit past `size` cleared."""
    words = np.zeros((size + 63) // 64, np.uint64)
    as_bytes = words.view(np.uint8)
    as_bytes[: len(bits)] = bits
    if size % 8:
        as_bytes[size // 8] &= (0xFF00 >> (size % 8)) & 0xFF
    return words
