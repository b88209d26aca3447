"""What `rounds` and `checked` share: releases that score every team's entry exactly, on one fresh fold."""

import math
from collections.abc import Sequence
from typing import ClassVar, Self

from trueboard.core.certificate import CONFIDENCE, union_width
from trueboard.core.mechanisms.base import (
    Coverage,
    Entrant,
    Guarantee,
    Mechanism,
    Spec,
    Terms,
    Verdict,
    rounded_up,
)

MOST_ROUNDS = 366
USUAL_ROUNDS = 4
_USUAL_ENTRIES = 100


class FoldedSpec(Spec):
    rounds: int
    has_releases = True
    narrows_with_size = True

    @property
    def release_count(self) -> int:
        return self.rounds

    def scheduled(self, releases: int) -> Self:
        if "rounds" in self.model_fields_set:
            return self
        return self.model_validate({**self.model_dump(exclude_unset=True), "rounds": releases})


class Folded(Mechanism):
    """The folds are equal, and follow each other in the test set's secret order from `start` on."""

    rescores = True
    covers: ClassVar[Coverage] = "all_answers"
    score_word: ClassVar[str] = "released"

    def __init__(self, spec: FoldedSpec, terms: Terms, start: int, fold_size: int) -> None:
        super().__init__(spec, terms)
        self.fold_size = fold_size
        self.folds = [
            slice(start + at * fold_size, start + (at + 1) * fold_size) for at in range(spec.rounds)
        ]
        self.guarantee = self.guarantee_for(terms.budget)

    def release(self, fold: int, entries: Sequence[Entrant]) -> list[Verdict]:
        width = self.release_width(len(entries))
        return [
            Verdict(submission_id, self.shown(measured.loss, self._around(measured.loss, width)))
            for submission_id, measured, _ in entries
        ]

    def release_width(self, entries: int) -> float | None:
        """The entries, and their number, are fixed before the fold is used. So a union bound covers them."""
        if self.terms.why_uncertified or not entries or not self.folds:
            return None
        return self._bound * union_width(
            self.fold_size, self.terms.heldback_size, math.log(len(self.folds) * entries)
        )

    def guarantee_for(self, most_entries: int | None) -> Guarantee:
        width = self.release_width(most_entries or _USUAL_ENTRIES)
        if width is None:
            return Guarantee(
                f"{self._how} {self.terms.why_uncertified or 'No margin: there are no fresh rows.'}"
            )
        if most_entries:
            return self._certify(width, f"{self._how} {self._promise(width, self.score_word)}", self.covers)
        return Guarantee(
            f"{self._how} The margin grows with the number of entries in a {self.release_noun}. "
            f"With {_USUAL_ENTRIES} entries, it is ±{rounded_up(width)} at {CONFIDENCE:.0%} confidence.",
            covers=self.covers if self.has_checks else None,
            scale=self.terms.metric.scale,
        )

    @property
    def _how(self) -> str:
        raise NotImplementedError
