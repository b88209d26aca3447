import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from trueboard.core.answer_key import Evaluation
from trueboard.core.gate import Gate
from trueboard.core.metrics import DEFAULT_METRIC
from trueboard.holdout import opening
from trueboard.holdout.answers import Answer, HoldoutError
from trueboard.holdout.converting import read_predictions
from trueboard.holdout.keeping import NOT_SHARED, InMemory, Keeper
from trueboard.holdout.session import Session


class Holdout:
    """Test labels that a loop can ask again and again, and that tell you when you have overfitted them.

    >>> labels = ["cat", "dog"] * 500
    >>> holdout = Holdout(labels, metric="accuracy", budget=10)
    >>> holdout.score(labels).score
    1.0
    >>> holdout.remaining
    9

    `metric` and `mechanism` are any of the server's: a name, or for a mechanism a dictionary such as
    `{"kind": "gaussian", "sigma": 0.01}`. The mechanism "gate" answers only `beats`. `budget` is how many different
    predictions get an answer. With `path`, the split, the budget and the answers are kept in that file, which
    processes may share. Further settings are `test_fraction`, `classes`, `positive_class`, `top_k`, `loss_bound`,
    `average`, `beta` and `multilabel`, and `weights`, `groups` and `tasks` with a value for each row.

    It guards against fooling yourself, not against code that reads the labels. docs/holdout.md is the guide.
    """

    def __init__(
        self,
        labels: Any,
        *,
        metric: str = DEFAULT_METRIC,
        mechanism: str | Mapping[str, Any] = "checked",
        budget: int | None = None,
        path: str | os.PathLike[str] | None = None,
        **settings: Any,
    ) -> None:
        settings |= {"metric": metric, "mechanism": mechanism, "budget": budget}
        planned = opening.plan(labels, settings)
        self._labels, self._budget = planned.labels, planned.budget
        self._path = None if path is None else Path(path).expanduser().resolve()
        self._given = labels, settings
        self._keeper: Keeper = InMemory()
        if self._path:
            from trueboard.holdout.on_disk import OnDisk

            self._keeper = OnDisk(self._path)
        with self._keeper.locked() as values:
            self._key, self._mechanism, self._identity = opening.open_in(values, planned, self._path)

    def score(self, predictions: Any) -> Answer:
        """Score predictions, given in the labels' order. A repeat is free, and gets the same answer.

        >>> holdout = Holdout([2.0, 4.0] * 50, metric="mae", budget=10)
        >>> float(holdout.score([3.0] * 100)), float(holdout.score([3.0] * 100)), holdout.remaining
        (1.0, 1.0, 9)
        """
        self._refuse_for_gate("score")
        evaluation = self._evaluate(predictions)
        with self._session() as session:
            return session.score(evaluation)

    def check(self, predictions: Any) -> Answer:
        """Score a favourite on fresh rows, which no earlier answer has used. By default there are up to four checks.

        >>> labels = [0, 1] * 5000
        >>> holdout = Holdout(labels, metric="accuracy")
        >>> answer = holdout.check(labels)
        >>> answer.score, round(answer.interval[0], 2), holdout.checks_left
        (1.0, 0.99, 3)
        """
        self._refuse_for_gate("check")
        if not self._mechanism.folds:
            raise HoldoutError("This mechanism keeps no fresh rows for a check. checked and rounds do.")
        evaluation = self._evaluate(predictions)
        with self._session() as session:
            return session.check(evaluation)

    def close(self, predictions: Any) -> Answer:
        """Score the final model on the held-back rows. It can be done once, and no new answer follows it.

        >>> holdout = Holdout([2.0, 4.0] * 50, metric="mae")
        >>> holdout.close([3.0] * 100).score, holdout.remaining
        (1.0, 0)
        """
        self._refuse_for_gate("close")
        evaluation = self._evaluate(predictions)
        with self._session() as session:
            return session.close(evaluation)

    def beats(self, candidate: Any) -> bool:
        """Under "gate": is this better than the champion? The first model is, and one that passes replaces it.

        A repeat gets the verdict that it got before, even if it has been beaten since. `is_champion` tells.

        >>> labels = [0, 1] * 500
        >>> gate = Holdout(labels, metric="accuracy", mechanism="gate", budget=20)
        >>> gate.beats([0] * 1000), gate.beats([1] * 1000), gate.beats(labels), gate.remaining
        (True, False, True, 18)
        """
        self._require_gate()
        evaluation = self._evaluate(candidate)
        with self._session() as session:
            return bool(session.score(evaluation).improved)

    def is_champion(self, candidate: Any) -> bool:
        """Under "gate": are these the predictions that passed last? It is free, since it reads no label."""
        self._require_gate()
        evaluation = self._evaluate(candidate)
        with self._session() as session:
            return session.leads(evaluation)

    @property
    def remaining(self) -> int | None:
        """How many more new predictions get an answer. None if there is no budget."""
        with self._session() as session:
            left = 0 if session.store.is_closed else session.board.remaining
        return left and self._budget and min(left, self._budget)  # a gate's first model is free

    @property
    def checks_left(self) -> int:
        with self._session() as session:
            return 0 if session.store.is_closed else session.board.checks_left

    @property
    def guarantee(self) -> str:
        """What is proved of the answers, in words."""
        return self._mechanism.guarantee_for(1).note

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the same file. It keeps this identity, so it refuses a new file at that path."""
        if not self._path:
            raise HoldoutError(NOT_SHARED)
        labels, settings = self._given
        return partial(Holdout, path=self._path, **settings), (labels,), {"_identity": self._identity}

    def _evaluate(self, predictions: Any) -> Evaluation:
        return self._key.evaluate(read_predictions(predictions, self._labels, self._key.metric))

    @contextmanager
    def _session(self) -> Iterator[Session]:
        """An answer leaves this block only after it has been saved."""
        with self._keeper.locked() as values:
            if values.get("identity") != self._identity:
                raise HoldoutError(
                    f"{self._path} is not the file that this holdout opened. It has been replaced, "
                    "or is on another machine."
                )
            session = Session(values, self._mechanism)
            yield session
            session.store.save()

    def _refuse_for_gate(self, call: str) -> None:
        if isinstance(self._mechanism, Gate):
            raise HoldoutError(f"A gate answers only beats(candidate). {call} would void its guarantee.")

    def _require_gate(self) -> None:
        if not isinstance(self._mechanism, Gate):
            raise HoldoutError('Only a holdout made with mechanism="gate" has a champion.')
