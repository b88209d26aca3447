import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from trueboard.core.arrays import Array
from trueboard.core.grades import Ungraded
from trueboard.holdout.answers import Answer, BudgetSpent, HoldoutError, PairedDifference, Try
from trueboard.holdout.in_memory import InMemory, not_shared
from trueboard.holdout.session import Session
from trueboard.holdout.settings import open_in, set_up
from trueboard.holdout.sources import Candidate, Graded, Grader
from trueboard.holdout.store import Values

if TYPE_CHECKING:
    from trueboard.holdout.on_disk import OnDisk

T = TypeVar("T")


class Holdout:
    """Test labels or items that a loop can ask again and again, and that tell you when you have overfitted them.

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
    `average`, `beta` and `multilabel`, and `weights`, `groups`, `tasks` and `ids` with a value for each row.

    With a `grader`, give items in place of labels. `grader(candidate, item)` gives a number, and higher is better.
    It may be async. Its further settings are `concurrency`, `grade_range`, `groups` and `test_fraction`.

    >>> holdout = Holdout(range(500), grader=lambda limit, item: item < limit)
    >>> first, best = holdout.score(100), holdout.score(400)
    >>> holdout.close(400).gain_is_real
    True

    It guards against fooling yourself, not against code that reads the labels. docs/holdout.md is the guide.
    """

    def __init__(
        self,
        labels: Any,
        *,
        grader: Grader | None = None,
        metric: str | None = None,
        mechanism: str | Mapping[str, Any] = "checked",
        budget: int | None = None,
        path: str | os.PathLike[str] | None = None,
        **settings: Any,
    ) -> None:
        settings |= {"mechanism": mechanism, "budget": budget}
        settings |= {
            name: each for name, each in {"grader": grader, "metric": metric}.items() if each is not None
        }
        setup = set_up(labels, settings)
        self._budget, self._concurrency = setup.budget, getattr(setup.settings, "concurrency", 1)
        self._path = None if path is None else Path(path).expanduser().resolve()
        self._given = labels if setup.rows.items is None else setup.rows.items, settings
        self._keeper: InMemory | OnDisk = InMemory()
        if self._path:
            from trueboard.holdout import on_disk

            self._keeper = on_disk.OnDisk(self._path)
        with self._keeper.locked() as values:
            self._source, self._identity = open_in(values, setup, self._path), values.get("identity")
        self._key = self._source.key

    def score(self, predictions: Any, name: str | None = None) -> Answer:
        """Score predictions in the labels' order, or a candidate for the grader. A repeat is free.

        >>> holdout = Holdout([2.0, 4.0] * 50, metric="mae", budget=10)
        >>> float(holdout.score([3.0] * 100)), float(holdout.score([3.0] * 100)), holdout.remaining
        (1.0, 1.0, 9)
        """
        self._require("score")
        return self._ask(Session.score, self._identify(predictions, name))

    def check(self, predictions: Any, name: str | None = None) -> Answer:
        """Score a favourite on fresh rows, which no earlier answer has used. By default there are up to four checks.

        >>> labels = [0, 1] * 5000
        >>> holdout = Holdout(labels, metric="accuracy")
        >>> answer = holdout.check(labels)
        >>> answer.score, round(answer.interval[0], 2), holdout.checks_left
        (1.0, 0.99, 3)
        """
        self._require("check")
        return self._ask(Session.check, self._identify(predictions, name))

    def close(self, predictions: Any, name: str | None = None) -> Answer:
        """Score the final model on the held-back rows. It can be done once, and no new answer follows it.

        >>> holdout = Holdout([2.0, 4.0] * 50, metric="mae")
        >>> holdout.close([3.0] * 100).score, holdout.remaining
        (1.0, 0)
        """
        self._require("close")
        return self._ask(Session.close, self._identify(predictions, name))

    def versus(self, a: Any, b: Any) -> PairedDifference:
        """Compare two tries on the live rows. Each is a name, or what `score` takes. A new one is scored first."""
        self._require("versus")
        with self._session() as session:
            known = [session.named(each) for each in (a, b)]
        pair = [found or self._identify(each, None) for found, each in zip(known, (a, b), strict=True)]
        return self._ask(Session.versus, *pair)

    def history(self) -> list[Try]:
        """Every try, in order, with its answers."""
        with self._session() as session:
            return session.history()

    @property
    def live_items(self) -> list[Any]:
        """With a grader: the items that a search may study."""
        return [self._graded.items[row] for row in self._live_rows.tolist()]

    def grades(self, candidate: Any, name: str | None = None, at: Sequence[int] | None = None) -> list[float]:
        """Its grade on each of `live_items`, which scores it. With `at`, only on those at these positions."""
        chosen, rows = self._identify(candidate, name), self._live_rows
        if at is not None:
            if not all(isinstance(each, int | np.integer) and 0 <= each < len(rows) for each in at):
                raise HoldoutError(f"The live items have the positions 0 to {len(rows) - 1}.", "not_live")
            rows = rows[list(at)]
        if len(set(rows.tolist())) == len(self._live_rows):
            self._ask(Session.score, chosen)
        while True:
            with self._values() as values:
                found = self._graded.stored(values, chosen.digest)[rows]
            if not np.isnan(found).any():
                return list(found.tolist())
            if self.remaining == 0:
                raise BudgetSpent("The holdout is closed or its budget is spent.", "budget_spent")
            self._grade(chosen.digest, candidate, np.unique(rows[np.isnan(found)]))

    def beats(self, candidate: Any) -> bool:
        """Under "gate": is this better than the champion? The first model is, and one that passes replaces it.

        A repeat gets the verdict that it got before, even if it has been beaten since. `is_champion` tells.

        >>> labels = [0, 1] * 500
        >>> gate = Holdout(labels, metric="accuracy", mechanism="gate", budget=20)
        >>> gate.beats([0] * 1000), gate.beats([1] * 1000), gate.beats(labels), gate.remaining
        (True, False, True, 18)
        """
        self._require("beats")
        return bool(self._ask(Session.score, self._identify(candidate, None)).improved)

    def is_champion(self, candidate: Any) -> bool:
        """Under "gate": are these the predictions that passed last? It is free, since it reads no label."""
        self._require("beats")
        return self._ask(Session.leads, self._identify(candidate, None))

    @property
    def has_champion(self) -> bool:
        """Under "gate": false for a new file, where any model would pass untested."""
        self._require("beats")
        with self._session() as session:
            return session.store.progress.answered > 0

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
        return self._source.mechanism.guarantee_for(1).note

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens the same file. It keeps this identity, so it refuses a new file at that path."""
        if not self._path:
            raise not_shared()
        labels, settings = self._given
        return partial(Holdout, path=self._path, **settings), (labels,), {"_identity": self._identity}

    def _repr_svg_(self) -> str | None:
        """A notebook shows this."""
        from trueboard.holdout.plot import history_as_svg

        tries = self.history()
        return (
            history_as_svg(tries, self._key.metric) if any(each.score is not None for each in tries) else None
        )

    def _identify(self, given: Any, name: str | None) -> Candidate:
        if not isinstance(name, str | None):
            raise HoldoutError(f"A name is text, not a {type(name).__name__}.", "needs_name")
        return self._source.identify(given, name)

    def _ask(self, question: Callable[..., T], *candidates: Candidate) -> T:
        """A question that lacks grades changes nothing. They are fetched without the lock, and it is asked again."""
        while True:
            try:
                with self._session() as session:
                    return question(session, *candidates)
            except Ungraded as lack:
                digest, rows = lack.digest, lack.rows
            given = [each.value for each in candidates if each.digest == digest]
            with self._values() as values:
                candidate = given[0] if given else self._graded.recall(values, digest)
            self._grade(digest, candidate, rows)

    def _grade(self, digest: bytes, candidate: Any, rows: Array) -> None:
        from trueboard.holdout.calling import awaited, for_each

        source, arrived, lock = self._graded, dict[int, float](), threading.Lock()

        def save() -> None:
            with lock:
                if new := arrived.copy():
                    with self._values() as values:
                        source.store(values, digest, new)
                    for row in new:
                        del arrived[row]

        def grade(row: int) -> None:
            arrived[row] = source.grade(candidate, row, awaited)
            if self._path:  # what is in memory cannot outlive a crash anyway
                save()

        try:
            for_each(rows.tolist(), grade, self._concurrency)
        finally:
            save()

    @property
    def _graded(self) -> Graded:
        if not isinstance(self._source, Graded):
            raise HoldoutError("Only a holdout with a grader has items and grades.", "not_offered")
        return self._source

    @property
    def _live_rows(self) -> Array:
        return self._key.rows(self._graded.mechanism.rows_behind(0, 0))

    @contextmanager
    def _values(self) -> Iterator[Values]:
        with self._keeper.locked() as values:
            if values.get("identity") != self._identity:
                raise HoldoutError(
                    f"{self._path} is not the file that this holdout opened. It has been replaced, "
                    "or is on another machine.",
                    "file_replaced",
                )
            yield values

    @contextmanager
    def _session(self) -> Iterator[Session]:
        """An answer leaves this block only after it has been saved."""
        with self._values() as values:
            session = Session(values, self._source)
            yield session
            session.store.save()

    def _require(self, call: str) -> None:
        if why := self._source.mechanism.why_not_offered(call):
            raise HoldoutError(why, "not_offered")
