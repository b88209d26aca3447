"""Rounds: entries wait unscored, and each release scores all of them exactly on one fresh fold."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import Field

from trueboard.core import estimates
from trueboard.core.answer_key import Evaluation
from trueboard.core.errors import ParameterError
from trueboard.core.mechanisms.base import Released, Terms, Turn
from trueboard.core.mechanisms.folded import MOST_ROUNDS, USUAL_ROUNDS, Folded, FoldedSpec
from trueboard.core.mechanisms.registry import register


@register
class RoundsSpec(FoldedSpec):
    kind: Literal["rounds"] = "rounds"
    rounds: int = Field(default=USUAL_ROUNDS, ge=1, le=MOST_ROUNDS, title="Releases")
    summary = "Entries wait, and each release scores them all on fresh rows."

    def build(self, terms: Terms) -> "Rounds":
        return Rounds(self, terms)

    @classmethod
    def planned(cls, terms: Terms, given: Mapping[str, Any]) -> Self:
        return cls(rounds=min(given.get("rounds", USUAL_ROUNDS), terms.test_size))


class Rounds(Folded):
    default_rank_by = "latest"
    scores_at_once = False

    def __init__(self, spec: RoundsSpec, terms: Terms) -> None:
        if spec.rounds > terms.test_size:
            raise ParameterError(f"rounds ({spec.rounds}) cannot exceed the test size ({terms.test_size}).")
        super().__init__(spec, terms, 0, terms.test_size // spec.rounds)

    def answer(self, evaluations: Sequence[Evaluation], turn: Turn) -> list[Released]:
        return [Released(None)] * len(evaluations)

    def open_rows(self, released: int) -> slice | None:
        return self.folds[released - 1] if released else None

    def rows_behind(self, answered: int, released: int, scored_at: int | None = None) -> slice:
        return self.folds[(scored_at or released) - 1]

    @property
    def scored_size(self) -> int:
        return self.fold_size

    def attack_gain(self, budget: int) -> float:
        return estimates.lucky_gain(self.fold_size, budget)

    @property
    def _how(self) -> str:
        return (
            f"Each of {len(self.folds)} releases scores every team's latest entry on "
            f"{self.fold_size:,} fresh {self.terms.metric.unit}s."
        )
