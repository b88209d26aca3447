"""Checked scores: an exact score at once on the live rows, and checks that score the board on fresh folds.

Feedback comes from rows whose scores are out already, and proof from rows that nobody has heard of.
docs/research/checks.md has the argument.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import chain, count
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from trueboard.core import estimates
from trueboard.core.answer_key import Evaluation
from trueboard.core.certificate import BETA
from trueboard.core.errors import ParameterError
from trueboard.core.mechanisms.base import Entrant, FoldScore, Guarantee, Released, Terms, Turn, Verdict
from trueboard.core.mechanisms.folded import USUAL_ROUNDS, Folded, FoldedSpec
from trueboard.core.mechanisms.registry import register
from trueboard.core.metrics import Interval
from trueboard.core.notices import Notice
from trueboard.core.statistics import verdicts
from trueboard.core.statistics.hypergeometric import mistakes_elsewhere
from trueboard.core.statistics.verdicts import Evidence

MOST_CHECKS = 52  # every submission is measured for each of them
_MOST_USEFUL_FRACTION = 0.6
_WEEK = 7 * 86_400
_LEAST_FOLD = 200  # units; with fewer, a check often misses even a perfect live score


@register
class CheckedSpec(FoldedSpec):
    kind: Literal["checked"] = "checked"
    may_show_live_rows = True
    rounds: int = Field(
        default=USUAL_ROUNDS,
        ge=0,
        le=MOST_CHECKS,
        title="Checks",
        description="Empty: as many, up to four, as there are rows for.",
    )
    live_fraction: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        title="Share that is live at first",
        description="Of the rows that are not held back. Empty: from 0.4 for many rows to 0.6 for few.",
    )
    summary = (
        "Each submission gets an exact score at once, and checks test the board's entries on fresh rows."
    )

    @property
    def in_words(self) -> str:
        if self.rounds:
            return self.summary
        return "Each submission gets an exact score at once, and no check comes before the close."

    def build(self, terms: Terms) -> "Checked":
        return Checked(self.fitted(terms), terms)

    def fitted(self, terms: Terms) -> Self:
        size = terms.test_size
        # A small class needs most of its rows to rank at all. A large one can spare more for the checks.
        fraction = self.live_fraction or (
            0.4 if size >= 5000 else 0.5 if size >= 2000 else _MOST_USEFUL_FRACTION
        )
        rounds = self.rounds
        if "rounds" not in self.model_fields_set:
            room = round(size * (1 - fraction)) // _LEAST_FOLD
            rounds = min(max(room, int(terms.is_solo)), rounds, size - 1)
        return self.model_copy(update={"rounds": rounds, "live_fraction": fraction})

    def without_fresh_rows(self) -> Self:
        return self if "rounds" in self.model_fields_set else type(self)(rounds=0)

    @classmethod
    def planned(cls, terms: Terms, given: Mapping[str, Any]) -> Self:
        if "rounds" in given:
            given = {**given, "rounds": min(given["rounds"], MOST_CHECKS, terms.test_size - 1)}
        return super().planned(terms, given)


class Checked(Folded):
    covers = "checked_scores"
    score_word = "checked"
    release_noun = "check"

    def __init__(self, spec: CheckedSpec, terms: Terms) -> None:
        assert spec.live_fraction is not None
        size = terms.test_size
        if spec.rounds >= size:
            raise ParameterError(f"rounds ({spec.rounds}) must be less than the test size ({size}).")
        unseen = min(round(size * (1 - spec.live_fraction)), size - 1)
        fold_size = max(1, unseen // spec.rounds) if spec.rounds else 0
        # Rows left over are live, so that after the last check the board is that of `exact`.
        self._first_live = size - spec.rounds * fold_size
        self._fraction = spec.live_fraction
        super().__init__(spec, terms, self._first_live, fold_size)

    def live_rows(self, released: int) -> slice:
        """A lone caller's stay as they are, so that every score that it holds can be compared with the next."""
        return slice(0, self._first_live + (0 if self.terms.is_solo else released * self.fold_size))

    def open_rows(self, released: int) -> slice:
        return self.live_rows(released)

    def rows_behind(self, answered: int, released: int, scored_at: int | None = None) -> slice:
        return self.live_rows(released)

    def answer(self, evaluations: Sequence[Evaluation], turn: Turn) -> list[Released]:
        return [Released(each.loss(self.live_rows(turn.released))) for each in evaluations]

    def measure_fold(self, evaluation: Evaluation, fold: int) -> FoldScore:
        live, fresh = self.live_rows(fold), self.folds[fold]
        return FoldScore(
            evaluation.loss(fresh),
            evaluation.loss(live),
            evaluation.loss(self.live_rows(fold + 1)),
            verdicts.p_value_of_drop(evaluation, live, fresh),
            verdicts.confirms(evaluation, live, fresh, evaluation.loss(live)),
        )

    def release(self, fold: int, entries: Sequence[Entrant]) -> list[Verdict]:
        return [
            Verdict(submission_id, self.shown(measured.loss, interval), self._held_up(measured, picks))
            for (submission_id, measured, picks), interval in zip(
                entries, self._intervals(entries), strict=True
            )
        ]

    def next_release(
        self, time: float, deadline: float | None, released: int, started: float | None = None
    ) -> float | None:
        """The checks that are left are spread evenly up to the deadline, since the close is one too.

        With no deadline they fall 1, 2, 4 and 8 weeks after play has `started`, and then every 8 weeks. Counting
        submissions in place of time would let someone with many accounts use them up.
        """
        left = len(self.folds) - released
        if left > 0 and deadline is not None and time < deadline:
            # Just before the deadline the step rounds to nothing, and the same check would be due for ever.
            return max(time + (deadline - time) / (left + 1), math.nextafter(time, deadline))
        if left > 0 and deadline is None and started is not None:
            weeks = chain((1, 2, 4), count(8, 8))
            return next(at for each in weeks if (at := started + each * _WEEK) > time)
        return None

    def _held_up(self, measured: FoldScore, picks: int) -> bool | None:
        evidence = Evidence(1 if measured.p_value is None else measured.p_value, bool(measured.is_confirmed))
        return evidence.held_up(self.terms.mark_level(picks))

    def _intervals(self, entries: Sequence[Entrant]) -> list[Interval | None]:
        """An exact one lies inside Hoeffding's of the same level, so the certified width holds for it too."""
        losses, width = [each.measured.loss for each in entries], self.release_width(len(entries))
        if width is None or not self.terms.metric.is_zero_one:
            return [self._around(loss, width) for loss in losses]
        heldback, level = self.terms.heldback_size, BETA / (2 * len(self.folds) * len(entries))
        fewest, most = mistakes_elsewhere(
            np.rint(np.multiply(losses, self.fold_size)), self.fold_size, heldback, level
        )
        return list(zip((fewest / heldback).tolist(), (most / heldback).tolist(), strict=True))

    def detectable_gain(self, picks: int) -> float | None:
        """About how much a good model must gain on the live rows, under a 0-1 loss, for the first test to mark it."""
        live, fresh = self._first_live, self.fold_size or self.terms.heldback_size
        for gain in np.linspace(0, estimates.GOOD_ERROR, 101).tolist():
            counts = (
                round((estimates.GOOD_ERROR - gain) * live),
                live,
                round(estimates.GOOD_ERROR * fresh),
                fresh,
            )
            if verdicts.p_value_of_counts(*counts) < self.terms.mark_level(picks):
                return float(gain)
        return None

    def guarantee_for(self, most_entries: int | None) -> Guarantee:
        if self.folds:
            return super().guarantee_for(most_entries)
        closing = "The close is the only check." if self.terms.random_split else "Nothing checks them."
        return Guarantee(f"Live scores are exact and come at once, so they can be overfitted. {closing}")

    def cautions(self) -> list[Notice]:
        if self._fraction <= _MOST_USEFUL_FRACTION:
            return []
        text = f"With a live_fraction above {_MOST_USEFUL_FRACTION}, few rows are left for checks, and they see little."
        return [Notice("few_fresh_rows", text)]

    @property
    def scored_size(self) -> int:
        return self._first_live

    @property
    def _how(self) -> str:
        checks = "One check" if len(self.folds) == 1 else f"Each of {len(self.folds)} checks"
        return (
            "Live scores are exact and come at once, so they can be overfitted and have no margin. "
            f"They start on {self._first_live:,} {self.terms.metric.unit}s. "
            f"{checks} scores every team's entry on "
            f"{self.fold_size:,} fresh {self.terms.metric.unit}s."
        )
