"""A competition's secrets, and a submission measured against them."""

import hashlib
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from trueboard.core.accounting import RESOLUTION
from trueboard.core.arrays import Array
from trueboard.core.errors import Unreadable
from trueboard.core.metrics import Metric, forms
from trueboard.core.scorer import Blame, Scorer
from trueboard.core.units import PLAIN, RowFacts

_MOST_MASKS = 128


@dataclass(frozen=True)
class Packed:
    """Two-class predictions as `numpy.packbits` writes them."""

    bits: NDArray[np.uint8]


@dataclass(frozen=True)
class Partial:
    """Predictions with gaps. An `unanswered` row holds any valid value, and gets the worst loss."""

    values: Array | Packed
    unanswered: Array


Predictions = Array | Packed | Partial
"""In pool order, as metrics/forms.py describes."""


class _Heldback(Enum):
    HELDBACK = "heldback"


HELDBACK = _Heldback.HELDBACK
TEST = slice(None)

Part = slice | _Heldback
"""A stretch of the test set's units in their secret order, such as a fold, or else the held-back set."""


class AnswerKey:
    """`labels` are in pool order. The test set's units are in a random order, so any slice is a random fold.

    A unit is a row, or a group, whose rows then follow each other in `test_rows`. Sizes count units.
    """

    def __init__(self, metric: Metric, labels: Array, test_rows: Array, facts: RowFacts = PLAIN) -> None:
        self.metric = metric
        self.labels = labels
        self.test_rows = test_rows
        self.facts = facts
        self.is_heldback = np.ones(len(labels), bool)
        self.is_heldback[test_rows] = False
        self._starts = facts.unit_starts(test_rows)
        self.test_size = len(test_rows) if self._starts is None else max(len(self._starts) - 1, 0)
        self.heldback_size = facts.unit_count(len(labels)) - self.test_size
        self._masks: dict[range, NDArray[np.uint64]] = {}

    def evaluate(self, predictions: Predictions) -> "Evaluation":
        """Predictions must be valid already. Equal ones get one digest, whatever form they come in."""
        metric, unanswered = self.metric, None
        if isinstance(predictions, Partial):
            unanswered = predictions.unanswered if predictions.unanswered.any() else None
            predictions = predictions.values
        if isinstance(predictions, Packed) or metric.takes_bits:
            bits = predictions.bits if isinstance(predictions, Packed) else np.packbits(predictions)
            canonical: Array = _words(bits, len(self.labels))
        else:
            canonical = forms.canonical(metric, predictions)
        if metric.is_zero_one:
            return _CountEvaluation(self, canonical, unanswered)
        return (_MeanEvaluation if metric.is_mean else _WholeEvaluation)(self, canonical, unanswered)

    def vet(self, predictions: Predictions) -> None:
        """Let each metric refuse what it cannot read. It is shown the answers of the whole pool, and no label."""
        metric = self.metric
        for each in (metric, *metric.extras):
            if vet := each.definition.vet:
                rows, values = self._answers(predictions)
                values = forms.for_extra(metric, each, values)
                try:
                    for target in values.swapaxes(0, 1) if metric.target_count > 1 else [values]:
                        vet(each, target)
                except Unreadable as error:
                    row = None if error.row is None else int(rows[error.row])
                    raise Unreadable(f"{each.definition.title} refuses this: {error}", row) from error

    def _answers(self, predictions: Predictions) -> tuple[Array, Array]:
        """The rows that are answered, and their values."""
        rows = np.arange(len(self.labels))
        if isinstance(predictions, Partial):
            rows, predictions = rows[~predictions.unanswered], predictions.values
        values = np.unpackbits(predictions.bits) if isinstance(predictions, Packed) else predictions
        return rows, values[rows]

    def restore(self, content: bytes) -> Predictions:
        """The predictions that `Evaluation.as_bytes` wrote."""
        if not self.metric.allows_unanswered:
            return self._values(content)
        end = len(content) - (len(self.labels) + 7) // 8
        gaps = np.unpackbits(np.frombuffer(content[end:], np.uint8), count=len(self.labels))
        return Partial(self._values(content[:end]), gaps.view(bool))

    def _values(self, content: bytes) -> Array | Packed:
        if self.metric.takes_bits:
            return Packed(np.frombuffer(content, np.uint8))
        return forms.from_bytes(self.metric, content, len(self.labels))

    def rows(self, *parts: Part) -> Array:
        """Unit by unit."""
        found = [self._rows(part) for part in parts]
        return found[0] if len(found) == 1 else np.concatenate(found)

    def resolve(self, part: Part) -> Part:
        """Where one side has every row, the other side's name stands for it too."""
        if not self.test_size:
            return HELDBACK
        return TEST if part is HELDBACK and not self.heldback_size else part

    def _rows(self, part: Part) -> Array:
        part = self.resolve(part)
        if part is HELDBACK:
            return self.facts.by_unit(np.flatnonzero(self.is_heldback))
        if self._starts is None:
            return self.test_rows[part]
        start, stop, _ = part.indices(self.test_size)
        return self.test_rows[self._starts[start] : self._starts[stop]]

    def size(self, part: Part) -> int:
        part = self.resolve(part)
        return self.heldback_size if part is HELDBACK else len(range(self.test_size)[part])

    @cached_property
    def label_words(self) -> NDArray[np.uint64]:
        return _words(np.packbits(self.labels), len(self.labels))

    def words(self, rows: Array) -> NDArray[np.uint64]:
        """A bit for each row of the pool, set for these."""
        chosen = np.zeros(len(self.labels), bool)
        chosen[rows] = True
        return _words(np.packbits(chosen), len(chosen))

    def mask(self, fold: slice) -> NDArray[np.uint64]:
        """`words` of a fold. Every submission is scored on the same few, so they are kept."""
        stretch = range(self.test_size)[fold]
        if (mask := self._masks.get(stretch)) is None:
            mask = self.words(self.test_rows[fold])
            if len(self._masks) < _MOST_MASKS:
                self._masks[stretch] = mask
        return mask


class Evaluation(ABC):
    """One submission's exact losses. They are secret until a mechanism answers or the competition closes."""

    def __init__(self, key: AnswerKey, canonical: Array, unanswered: Array | None = None) -> None:
        self.key = key
        self._canonical = canonical
        self.unanswered = unanswered  # true for each such row of the pool; None if there is none
        self._losses: dict[range | None, float] = {}
        self.has_failed = (
            False  # the metric failed on a row or a set, which got the worst loss. It is secret.
        )

    @cached_property
    def digest(self) -> bytes:
        """Covers every row of the pool: agreeing on the test rows alone would reveal them."""
        is_plain = self._canonical.dtype != object and self.unanswered is None
        return hashlib.sha256(
            np.ascontiguousarray(self._canonical).data if is_plain else self.as_bytes()
        ).digest()

    @property
    def predictions(self) -> Array:
        """In pool order. Two classes stay packed between uses, or a batch would take many times its size."""
        if self.key.metric.takes_bits:
            return np.unpackbits(self._canonical.view(np.uint8), count=len(self.key.labels))
        return self._canonical

    def as_bytes(self) -> bytes:
        """Stored predictions have this form, so it never changes."""
        metric = self.key.metric
        content = self._canonical.tobytes() if metric.takes_bits else forms.to_bytes(metric, self._canonical)
        if not metric.allows_unanswered:
            return content
        gaps = np.zeros(len(self.key.labels), bool) if self.unanswered is None else self.unanswered
        return content + np.packbits(gaps).tobytes()

    @property
    def unanswered_count(self) -> int:
        return 0 if self.unanswered is None else int(np.count_nonzero(self.unanswered))

    def scorer(self, metric: Metric | None = None) -> Scorer:
        """For any rows, by the competition's metric or one of its `extras`."""
        key, metric = self.key, metric or self.key.metric
        predictions = forms.for_extra(key.metric, metric, self.predictions)
        return Scorer(metric, predictions, key.labels, key.facts, self.unanswered)

    @property
    def test_loss(self) -> float:
        return self.loss(TEST)

    @property
    def heldback_loss(self) -> float:
        return self.loss(HELDBACK)

    @property
    def unclipped(self) -> tuple[float, float] | None:
        """Those two before the host's bound clips them, where there is one."""
        return None

    def loss(self, part: Part) -> float:
        """It is remembered, so a caller can work it out before taking a lock."""
        part = self.key.resolve(part)
        stretch = None if part is HELDBACK else range(self.key.test_size)[part]
        if (loss := self._losses.get(stretch)) is None:
            loss = self._losses[stretch] = self._loss(part)
        return loss

    @abstractmethod
    def _loss(self, part: Part) -> float: ...

    @abstractmethod
    def row_losses(self, part: Part = TEST) -> Array:
        """The clipped loss of each unit."""

    def influence(self, *parts: Part) -> Array | None:
        """How much each of these units raises their joint loss. The values sum to zero, and ignore their order.

        Error bars and comparisons are made from them. None where the metric has no such values.
        """
        losses = np.concatenate([self.row_losses(part) for part in parts], dtype=np.float64)
        return np.asarray(losses - losses.mean())

    def blame(self, *parts: Part) -> Blame:
        return Blame([np.concatenate([self.row_losses(part) for part in parts])])

    def test_units(self) -> int:
        """The exact sum of the test losses, each scaled to a whole number from 0 to RESOLUTION."""
        metric = self.key.metric
        assert metric.bound is not None
        if metric.is_zero_one:
            return round(self.test_loss * self.key.test_size) * RESOLUTION
        return int(np.rint(self.row_losses() / metric.bound * RESOLUTION).astype(np.int64).sum())

    def as_rival(self) -> "Rival":
        return Rival(self.key, self.row_losses)

    def standard_error_against(self, rival: "Rival") -> float:
        """Of the difference between its test loss and another submission's."""
        differences = self.row_losses() - rival.losses
        return float(differences.std(ddof=1)) / math.sqrt(len(differences)) if len(differences) > 1 else 0.0


class Rival:
    """Another submission's loss on each test row, worked out only when it is needed."""

    def __init__(self, key: AnswerKey, losses: Callable[[], Array]) -> None:
        self._key, self._load = key, losses

    @cached_property
    def losses(self) -> NDArray[np.float64]:
        return self._load().astype(np.float64, copy=False)

    @cached_property
    def mistakes(self) -> NDArray[np.uint64]:
        return self._key.words(self._key.test_rows[self.losses > 0])


class _CountEvaluation(Evaluation):
    """A 0-1 loss, kept as a bit for each row. Counting under a mask is far quicker than gathering rows."""

    def __init__(self, key: AnswerKey, canonical: Array, unanswered: Array | None = None) -> None:
        super().__init__(key, canonical, unanswered)
        if key.metric.takes_bits and key.metric.scale == "error":
            self._wrong = canonical ^ key.label_words
        else:
            self._wrong = _words(
                np.packbits(key.metric.row_losses(self.predictions, key.labels)), len(key.labels)
            )
        if unanswered is not None:
            self._wrong |= _words(np.packbits(unanswered), len(unanswered))

    def _loss(self, part: Part) -> float:
        key, size = self.key, self.key.size(part)
        if part is HELDBACK:
            return _count(self._wrong & ~key.mask(TEST)) / size
        if size * _MOST_MASKS < len(key.labels):  # one of many small folds
            return float(self.row_losses(part).mean())
        return _count(self._wrong & key.mask(part)) / size

    def row_losses(self, part: Part = TEST) -> Array:
        rows = self.key.rows(part)
        return np.asarray((self._wrong.view(np.uint8)[rows >> 3] >> (7 - (rows & 7))) & 1, bool)

    def as_rival(self) -> Rival:
        rival = super().as_rival()
        rival.mistakes = self._wrong & self.key.mask(TEST)
        return rival

    def standard_error_against(self, rival: Rival) -> float:
        own, size = self._wrong & self.key.mask(TEST), self.key.test_size
        squares = _count(own ^ rival.mistakes) - (_count(own) - _count(rival.mistakes)) ** 2 / size
        return math.sqrt(max(squares, 0) / (size - 1) / size) if size > 1 else 0.0


class _MeanEvaluation(Evaluation):
    def __init__(self, key: AnswerKey, canonical: Array, unanswered: Array | None = None) -> None:
        super().__init__(key, canonical, unanswered)
        scorer, sides = self.scorer(), (key.rows(TEST), key.rows(HELDBACK))
        self._test, self._heldback = (scorer.unit_losses(rows) for rows in sides)
        self._unclipped = None
        if key.metric.loss_bound is not None:
            self._unclipped = scorer.unclipped.loss(sides[0]), scorer.unclipped.loss(sides[1])
        self.has_failed = scorer.has_failed

    @property
    def unclipped(self) -> tuple[float, float] | None:
        return self._unclipped

    def _loss(self, part: Part) -> float:
        return float(self.row_losses(part).mean())

    def row_losses(self, part: Part = TEST) -> Array:
        return np.asarray(self._heldback if part is HELDBACK else self._test[part])


class _WholeEvaluation(Evaluation):
    """A loss that exists for a set of units and not for one, such as AUC or a mean with unequal weights."""

    _kept: Scorer | None = None

    @property
    def _scorer(self) -> Scorer:
        scorer = self._kept or self.scorer()
        if not self.key.metric.takes_bits:  # those stay packed
            self._kept = scorer
        return scorer

    @property
    def unclipped(self) -> tuple[float, float] | None:
        if self.key.metric.loss_bound is None:
            return None
        loss = self._scorer.unclipped.loss
        return loss(self.key.rows(TEST)), loss(self.key.rows(HELDBACK))

    def _loss(self, part: Part) -> float:
        scorer = self._scorer
        loss = scorer.loss(self.key.rows(part))
        self.has_failed |= scorer.has_failed
        return loss

    def row_losses(self, part: Part = TEST) -> Array:
        raise TypeError(self.key.metric.why_unbounded)

    def influence(self, *parts: Part) -> Array | None:
        return self._scorer.influence(self.key.rows(*parts))

    def blame(self, *parts: Part) -> Blame:
        return self._scorer.blame(self.key.rows(*parts))


def _count(words: NDArray[np.uint64]) -> int:
    return int(np.bitwise_count(words).sum())


def _words(bits: NDArray[np.uint8], size: int) -> NDArray[np.uint64]:
    """Packed bits as 64-bit words, with every bit past `size` cleared."""
    words = np.zeros((size + 63) // 64, np.uint64)
    as_bytes = words.view(np.uint8)
    as_bytes[: len(bits)] = bits
    if size % 8:
        as_bytes[size // 8] &= (0xFF00 >> (size % 8)) & 0xFF
    return words
