"""Where a holdout's losses come from: predictions beside labels, or a grader."""

import copy
import inspect
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from trueboard.core import grades
from trueboard.core.answer_key import AnswerKey, Evaluation, Part
from trueboard.core.arrays import Array
from trueboard.core.errors import Unreadable
from trueboard.core.mechanisms.base import Mechanism
from trueboard.core.statistics import versus
from trueboard.holdout.answers import HoldoutError
from trueboard.holdout.converting import GivenLabels, read_predictions
from trueboard.holdout.fingerprints import fingerprint, survives_json
from trueboard.holdout.store import HoldoutStore, Values
from trueboard.sizes import LARGEST_NUMBER

Grader = Callable[[Any, Any], Any]


class Candidate(NamedTuple):
    digest: bytes
    name: str | None = None
    value: Any = ...  # what the grader is given, or the predictions' evaluation, unless only the store has it


class Source(ABC):
    noun: str

    def __init__(self, key: AnswerKey, mechanism: Mechanism) -> None:
        self.key, self.mechanism = key, mechanism

    @abstractmethod
    def identify(self, given: Any, name: str | None) -> Candidate: ...

    @abstractmethod
    def evaluation(self, store: HoldoutStore, candidate: Candidate) -> Evaluation: ...

    @abstractmethod
    def remember(self, store: HoldoutStore, candidate: Candidate, is_first: bool) -> None:
        """Keep what a later comparison will need of a candidate that was answered."""

    def refresh(self, store: HoldoutStore) -> None:  # noqa: B027
        """Called before each question, under the lock."""

    def compare(self, a: Evaluation, b: Evaluation, part: Part) -> versus.Comparison:
        return versus.compare(a, b, part)


class Labelled(Source):
    noun = "row"

    def __init__(self, key: AnswerKey, mechanism: Mechanism, labels: GivenLabels) -> None:
        super().__init__(key, mechanism)
        self._labels = labels

    def identify(self, given: Any, name: str | None) -> Candidate:
        try:
            self.key.vet(predictions := read_predictions(given, self._labels, self.key.metric))
            evaluation = self.key.evaluate(predictions)
        except Unreadable as error:
            raise HoldoutError(f"The metric {error}", "invalid_predictions") from error
        except HoldoutError as error:
            error.code = "invalid_predictions"
            raise
        return Candidate(evaluation.digest, name, evaluation)

    def evaluation(self, store: HoldoutStore, candidate: Candidate) -> Evaluation:
        if isinstance(candidate.value, Evaluation):
            return candidate.value
        return self.key.evaluate(self.key.restore(store.get(f"predictions {candidate.digest.hex()}") or b""))

    def remember(self, store: HoldoutStore, candidate: Candidate, is_first: bool) -> None:
        place = f"predictions {candidate.digest.hex()}"
        if (is_first or candidate.name is not None) and store.get(place) is None:
            store.put(place, candidate.value.as_bytes())


class Graded(Source):
    noun = "item"

    def __init__(
        self,
        key: AnswerKey,
        mechanism: Mechanism,
        items: list[Any],
        grader: Grader,
        stated: grades.Range | None,
    ) -> None:
        super().__init__(key, mechanism)
        self.items, self._grader, self._stated = items, grader, stated
        self._landmarks: bytes | None = None
        self._first: Candidate | None = None

    def identify(self, given: Any, name: str | None) -> Candidate:
        if digest := fingerprint(given, in_order=True):
            return Candidate(digest, name, given)
        if name is None:
            raise HoldoutError(
                f"A {type(given).__name__} cannot be told from another by its content. Give each version of it a "
                "name of its own: name='v1'.",
                "needs_name",
            )
        if (
            self._first
            and given is self._first.value
            and name != self._first.name
            and not inspect.isfunction(given)
        ):
            raise HoldoutError(
                f"This is the object that was tried as {self._first.name!r}, and it cannot be copied. The gain is "
                "measured from that one, so leave it as it was, and try a new object.",
                "first_candidate_changed",
            )
        return Candidate(b"name " + (fingerprint(name) or b""), name, given)

    def refresh(self, store: HoldoutStore) -> None:
        """The statistics must suit every grade that has been seen."""
        if (seen := store.get("landmarks")) != self._landmarks:
            for grade in (landmarks := _numbers(seen)).tolist():
                self._require_in_range(grade, "A stored grade is")
            key, metric = self.key, grades.metric_for(landmarks, self._stated, self.key.facts)
            self.key = AnswerKey(metric, key.labels, key.test_rows, key.facts)
            self.mechanism = self.mechanism.spec.build(replace(self.mechanism.terms, metric=metric))
            self._landmarks = seen

    def evaluation(self, store: HoldoutStore, candidate: Candidate) -> grades.Grades:
        return grades.Grades(self.key, self.stored(store, candidate.digest), candidate.digest)

    def compare(self, a: Evaluation, b: Evaluation, part: Part) -> versus.Comparison:
        assert isinstance(a, grades.Grades) and isinstance(b, grades.Grades)
        found = grades.compare(a, b, part)
        advice = " (state that with grade_range)" * (found.why_none == grades.LONG_TAIL)
        return found._replace(why_none=found.why_none and found.why_none + advice)

    def remember(self, store: HoldoutStore, candidate: Candidate, is_first: bool) -> None:
        place = f"candidate {candidate.digest.hex()}"
        if candidate.value is not ... and store.get(place) is None and survives_json(candidate.value):
            store.write(place, candidate.value)
        if (
            is_first
            and candidate.value is not ...
            and (not self._first or self._first.digest != candidate.digest)
        ):
            self._first = candidate
            with suppress(TypeError, copy.Error):  # a search may go on to change it in place
                self._first = candidate._replace(value=copy.deepcopy(candidate.value))

    def recall(self, values: Values, digest: bytes) -> Any:
        """An earlier candidate that must be graded on more items."""
        if self._first and self._first.digest == digest:
            return self._first.value
        if (kept := values.get(f"candidate {digest.hex()}")) is None:
            raise HoldoutError(
                "The gain is measured from the first candidate, which the file cannot hold. Pass it to score again, "
                "with its name if it had one. That is free.",
                "needs_first_candidate",
            )
        return json.loads(kept)

    def grade(self, candidate: Any, row: int, awaited: Callable[[Any], Any]) -> float:
        try:
            given = awaited(self._grader(candidate, self.items[row]))
        except Exception as error:
            error.add_note(f"The grader failed on item {row:,}. Other grades are kept: call again to go on.")
            raise
        grade = math.nan
        if not isinstance(given, str | bytes):
            with suppress(TypeError, ValueError, OverflowError):
                grade = float(given)
        if not abs(grade) <= LARGEST_NUMBER:
            raise HoldoutError(
                f"The grader gave {given!r:.60} for item {row:,}, and a grade must be a finite number. "
                "Other grades are kept: call again to go on.",
                "invalid_grade",
            )
        self._require_in_range(grade, f"The grade of item {row:,} is")
        return grade

    def _require_in_range(self, grade: float, which: str) -> None:
        if self._stated and not self._stated[0] <= grade <= self._stated[1]:
            raise HoldoutError(f"{which} {grade:g}, outside grade_range {self._stated}.", "invalid_grade")

    def stored(self, values: Values | HoldoutStore, digest: bytes) -> Array:
        kept = values.get(f"grades {digest.hex()}")
        return np.full(len(self.items), np.nan) if kept is None else _numbers(kept)

    def store(self, values: Values, digest: bytes, new: dict[int, float]) -> None:
        """Where two processes graded the same item, the first grade stands."""
        known, rows = self.stored(values, digest).copy(), list(new)
        known[rows] = np.where(np.isnan(known[rows]), list(new.values()), known[rows])
        seen = grades.landmarks(np.concatenate([_numbers(values.get("landmarks")), known[rows]]))
        values.update(
            {
                f"grades {digest.hex()}": known.astype("<f8").tobytes(),
                "landmarks": seen.astype("<f8").tobytes(),
            }
        )


def _numbers(kept: bytes | None) -> Array:
    return np.frombuffer(kept or b"", "<f8")
