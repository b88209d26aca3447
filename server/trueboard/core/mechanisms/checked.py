"""Checked scores: an exact score at once on the live rows, and checks that score the board on fresh folds.

Feedback comes from rows whose scores are out already, and proof from rows that nobody has heard of.
docs/checks.md has the argument.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from trueboard.core import estimates
from trueboard.core.answer_key import Evaluation
from trueboard.core.certificate import BETA
from trueboard.core.errors import ParameterError
from trueboard.core.mechanisms.base import Answer, Entry, FoldScore, Terms, Turn, Verdict
from trueboard.core.mechanisms.folded import USUAL_ROUNDS, Folded, FoldedSpec
from trueboard.core.mechanisms.registry import register
from trueboard.core.metrics import Interval
from trueboard.core.statistics import drops
from trueboard.core.statistics.hypergeometric import mistakes_elsewhere

MOST_CHECKS = 52  # every submission is measured for each of them
_MOST_USEFUL_FRACTION = 0.6


@register
class CheckedSpec(FoldedSpec):
    kind: Literal["checked"] = "checked"
    rounds: int = Field(default=USUAL_ROUNDS, ge=0, le=MOST_CHECKS, title="Checks")
    live_fraction: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        title="Share of the test set that is live at first",
        description="Empty: from 0.4 for a large test set to 0.6 for a small one.",
    )
    summary = (
        "Each submission gets an exact score at once, and checks test the board's entries on fresh rows."
    )

    def build(self, terms: Terms) -> "Checked":
        return Checked(self.fitted(terms), terms)

    def fitted(self, terms: Terms) -> Self:
        size = terms.test_size
        # A small class needs most of its rows to rank at all. A large one can spare more for the checks.
        fraction = self.live_fraction or (
            0.4 if size >= 5000 else 0.5 if size >= 2000 else _MOST_USEFUL_FRACTION
        )
        rounds = self.rounds if "rounds" in self.model_fields_set else min(self.rounds, size - 1)
        return self.model_copy(update={"rounds": rounds, "live_fraction": fraction})

    @classmethod
    def planned(cls, terms: Terms, given: Mapping[str, Any]) -> Self:
        rounds = min(given.get("rounds", USUAL_ROUNDS), MOST_CHECKS, terms.test_size - 1)
        return super().planned(terms, {**given, "rounds": rounds})


class Checked(Folded):
    covers = "checked_scores"
    score_word = "checked"
    release_noun = "check"
    runs_itself = True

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
        return slice(0, self._first_live + released * self.fold_size)

    def open_rows(self, released: int) -> slice:
        return self.live_rows(released)

    def rows_to_rescore(self, answered: int, released: int) -> slice:
        return self.live_rows(released)

    def answer(self, evaluations: Sequence[Evaluation], turn: Turn) -> list[Answer]:
        return [Answer(each.loss(self.live_rows(turn.released))) for each in evaluations]

    def measure(self, evaluation: Evaluation) -> list[FoldScore]:
        live = [evaluation.loss(self.live_rows(at)) for at in range(len(self.folds) + 1)]
        scores = []
        for at, fold in enumerate(self.folds):
            loss = evaluation.loss(fold)
            drop = drops.measure_drop(evaluation, self.live_rows(at), fold, live[at], loss)
            scores.append(FoldScore(loss, live[at], live[at + 1], *drop))
        return scores

    def release(self, fold: int, entries: Sequence[Entry]) -> list[Verdict]:
        levels = [drops.level_for(each.picks) for each in entries]
        p_values = [each.measured.p_value for each in entries]
        held_up = [None if p is None else p >= level for p, level in zip(p_values, levels, strict=True)]
        sizes = self.live_rows(fold).stop, self.fold_size
        verdicts = super().release(fold, entries)
        intervals = [each.interval for each in verdicts]
        if self.terms.metric.is_zero_one:
            detectable = drops.detectable_counts(
                [each.measured.live_before or 0 for each in entries], levels, *sizes
            )
            if not self.terms.why_uncertified:
                intervals = self._exact_intervals(verdicts)
        else:
            detectable = [
                drops.detectable_rise(each.measured.spread, level, *sizes)
                for each, level in zip(entries, levels, strict=True)
            ]
        return [
            Verdict(verdict.submission_id, verdict.loss, interval, passed, rise)
            for verdict, interval, passed, rise in zip(verdicts, intervals, held_up, detectable, strict=True)
        ]

    def _exact_intervals(self, verdicts: Sequence[Verdict]) -> list[Interval | None]:
        """Each lies inside Hoeffding's interval of the same level, so the certified width holds for it too."""
        heldback = self.terms.heldback_size
        seen = np.rint([each.loss * self.fold_size for each in verdicts])
        level = BETA / (2 * len(self.folds) * len(verdicts))
        fewest, most = mistakes_elsewhere(seen, self.fold_size, heldback, level)
        return list(zip((fewest / heldback).tolist(), (most / heldback).tolist(), strict=True))

    def detectable_gain(self, picks: int) -> float | None:
        """About how much a good model must gain on the live rows, under a 0-1 loss, for the first check to mark it."""
        live, level = self._first_live, drops.level_for(picks)
        errors = np.linspace(estimates.GOOD_ERROR, 0, 101).tolist()
        rises = drops.detectable_counts(errors, [level] * len(errors), live, self.fold_size)
        gains = (estimates.GOOD_ERROR - error for error in errors)
        return next((gain for gain, rise in zip(gains, rises, strict=True) if rise and rise <= gain), None)

    def cautions(self) -> list[str]:
        if self._fraction <= _MOST_USEFUL_FRACTION:
            return []
        return [
            f"With a live_fraction above {_MOST_USEFUL_FRACTION}, few rows are left for checks, and they see little."
        ]

    @property
    def scored_size(self) -> int:
        return self._first_live

    @property
    def _how(self) -> str:
        return (
            "Live scores are exact and come at once, so they can be overfitted and have no certificate. "
            f"They start on {self._first_live:,} {self.terms.metric.unit}s. "
            f"Each of {len(self.folds)} checks scores every team's entry on "
            f"{self.fold_size:,} fresh {self.terms.metric.unit}s."
        )
