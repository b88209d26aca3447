"""All that a strategy can see and do, over HTTP and in the lab alike."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trueboard_attacker.errors import AttackError

Array = NDArray[Any]


@dataclass
class Reply:
    """The public answer to one submission. Under `rounds` a release fills in the score."""

    id: int
    score: float | None
    improved: bool | None = None


class Board(ABC):
    """A model is an array in pool order: class indices, numbers, or a row with one number for each class.

    Under `rounds` a release scores one entry for each account, so `submit` waits for a release after every
    `teams` models and at its end. The last release is shared with the final model, and is not waited for.
    """

    pool_size: int
    test_size: int
    scored_size: int
    """How many rows one score is measured on: the test set, one fold of it, or its live rows."""
    fold_size: int = 0
    """How many fresh rows a check scores the board's entries on. It is 0 where there are no checks."""
    classes: Sequence[str]
    metric: str
    takes: str
    """What a model holds for each row: `class`, `number`, `probabilities` or `scores`."""
    higher_is_better: bool
    loss_bound: float | None
    mechanism: str
    parameters: Mapping[str, Any]
    """The mechanism's own, such as a Ladder's `step` and `scope`."""
    sigma: float | None
    digits: int | None
    """The significant digits that its scores are rounded to, if they are."""
    start: Array | None = None
    """The attacker's own real model, if it has one."""
    doubt: Array | None = None
    """For each row, the attacker's estimate of the chance that `start` is wrong there, if it has one."""

    def __init__(self, submissions: int, teams: int) -> None:
        self.teams = teams
        """How many accounts the submissions are spread over, in turn."""
        self.sent = 0
        self._submissions = submissions
        self._senders: dict[bytes, int] = {}

    @property
    def remaining(self) -> int:
        """How many models the strategy may still submit. One more is kept for the model that it returns."""
        left = self._submissions - 1 - self.sent
        if self.mechanism == "rounds":
            left = min(left, self.teams * self.releases_left - self._waiting - 1)
        return max(left, 0)

    @property
    def live_size(self) -> int:
        """How many rows the scores can tell anything about: the test set, less the folds of checks to come."""
        return self.scored_size if self.mechanism == "checked" else self.test_size

    def submit(self, predictions: Array) -> NDArray[np.float64]:
        """Submit a model or a stack of them, and get the released score of each: NaN where there is none."""
        return np.array([reply.score for reply in self._submit(predictions)], np.float64)

    def probe(self, predictions: Array) -> NDArray[np.float64]:
        """As `submit`, but lower is always better, and a Ladder's repeat of an older score is NaN too."""
        scores = [None if reply.improved is False else reply.score for reply in self._submit(predictions)]
        return 1 - np.array(scores, np.float64) if self.higher_is_better else np.array(scores, np.float64)

    def finish(self, model: Array) -> Reply:
        """Submit the final model. One that was sent before goes through the same account, to keep its score."""
        models = self._as_stack(model)
        if len(models) != 1:
            raise AttackError(f"A strategy must return one model, and this one returned {len(models):,}.")
        account = self.sent % self.teams
        if self.teams > 1 and self.mechanism != "rounds":
            account = self._senders.get(_digest(models[0]), account)
        [reply] = self._send(models, [account], "final")
        self.sent += 1
        if self.mechanism == "rounds":
            self._await_release({account: reply})
        return reply

    @property
    @abstractmethod
    def releases_left(self) -> int:
        """How many releases or checks are still to come."""

    @abstractmethod
    def _send(self, models: Array, accounts: Sequence[int], note: str) -> list[Reply]:
        """Submit each model from its account."""

    @abstractmethod
    def _await_release(self, entries: Mapping[int, Reply]) -> None:
        """Wait until a release has scored these entries, one for each account, and fill in their scores."""

    _waiting = 0  # entries that wait for the last release

    def _submit(self, predictions: Array) -> list[Reply]:
        models = self._as_stack(predictions)
        if len(models) > self.remaining:
            raise AttackError(
                f"Only {self.remaining:,} submissions remain, and the strategy sent more.", "over_budget"
            )
        if self.mechanism != "rounds":
            return self._send_in_turn(models)
        replies: list[Reply] = []
        for first in range(0, len(models), self.teams):
            turn = self.sent
            entries = self._send_in_turn(models[first : first + self.teams])
            if self.releases_left > 1:
                self._await_release({(turn + i) % self.teams: entry for i, entry in enumerate(entries)})
            else:
                self._waiting += len(entries)
            replies += entries
        return replies

    def _send_in_turn(self, models: Array) -> list[Reply]:
        accounts = [(self.sent + index) % self.teams for index in range(len(models))]
        if self.teams > 1:
            for model, account in zip(models, accounts, strict=True):
                self._senders.setdefault(_digest(model), account)
        replies = self._send(models, accounts, "probe")
        self.sent += len(models)
        return replies

    def _as_stack(self, predictions: Array) -> Array:
        shape = (
            (self.pool_size,) if self.takes in ("class", "number") else (self.pool_size, len(self.classes))
        )
        models = np.asarray(predictions)
        models = models[None] if models.shape == shape else models
        if models.shape[1:] != shape or models.dtype.kind not in "biuf":
            raise AttackError(
                f"A model is an array of numbers of shape {shape}, not {models.dtype} of shape {models.shape}.",
                "unfit_model",
            )
        return self._as_indices(models) if self.takes == "class" and len(models) else models

    def _as_indices(self, models: Array) -> Array:
        count = len(self.classes)
        whole = models.dtype.kind != "f" or bool(np.all(models == np.rint(models)))
        if not whole or models.max() >= count or (models.dtype.kind in "if" and models.min() < 0):
            raise AttackError(
                f"A model holds indices into board.classes, from 0 to {count - 1}.", "unfit_model"
            )
        return models.astype(np.uint8 if count <= 256 else np.uint16, copy=False)


Strategy = Callable[[Board, np.random.Generator], Array]


def _digest(model: Array) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(model).data).digest()
