"""Rounds: entries wait unscored, and each release scores all of them exactly on one fresh fold."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from trueboard.core.certificate import CONFIDENCE, union_width
from trueboard.core.errors import ParameterError
from trueboard.core.holdout import Evaluation
from trueboard.core.mechanisms.base import Answer, Guarantee, Mechanism, Setting, Spec, Turn, rounded_up

MOST_ROUNDS = 366


class RoundsSpec(Spec):
    kind: Literal["rounds"] = "rounds"
    rounds: int = Field(default=4, ge=1, le=MOST_ROUNDS)

    def build(self, setting: Setting) -> "Rounds":
        return Rounds(self, setting)


class Rounds(Mechanism):
    default_rank_by = "latest"

    def __init__(self, spec: RoundsSpec, setting: Setting) -> None:
        super().__init__(spec, setting)
        self.rounds = spec.rounds
        self.fold_size = setting.test_size // spec.rounds
        if self.fold_size == 0:
            raise ParameterError(f"rounds ({spec.rounds}) cannot exceed the test size ({setting.test_size}).")
        self.guarantee = self.guarantee_for(setting.budget)

    def answer(self, evaluations: Sequence[Evaluation], turn: Turn) -> list[Answer]:
        """Accept entries with no score. Each one's loss on every fold is sealed, so no prediction is kept."""
        return [Answer(None, sealed=each.fold_losses(self.rounds)) for each in evaluations]

    def release(self, fold: int, entries: Sequence[NDArray[np.float64]]) -> list[Answer]:
        """Score sealed entries on a fold, counted from 0. The caller uses each fold once."""
        width = self.width(len(entries)) if entries else None
        return [Answer(float(sealed[fold]), self._around(float(sealed[fold]), width)) for sealed in entries]

    def width(self, entries: int) -> float | None:
        """The width of a release that scores this many entries."""
        if self.setting.why_uncertified:
            return None
        return self._bound * union_width(
            self.fold_size, self.setting.heldback_size, math.log(self.rounds * entries)
        )

    def guarantee_for(self, most_entries: int | None) -> Guarantee:
        """What holds for every release that scores at most this many entries."""
        how = f"Each of {self.rounds} releases scores every team's latest entry on {self.fold_size:,} fresh rows."
        width = self.width(most_entries or 100)
        if width is None:
            return Guarantee(f"{how} {self.setting.why_uncertified}")
        if most_entries:
            return self._certify(width, f"{how} {self._promise(width)}")
        return Guarantee(
            f"{how} The certified width is set at each release by its number of entries: with 100, it is "
            f"{rounded_up(width)} at {CONFIDENCE:.0%} confidence.",
            scale=self.setting.metric.scale,
        )
