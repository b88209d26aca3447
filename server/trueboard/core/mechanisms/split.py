"""Split holdouts: the test set is cut into k folds, and each submission is scored on a fresh one."""

import math
from collections.abc import Sequence
from typing import Literal

from trueboard.core import estimates
from trueboard.core.answer_key import Evaluation
from trueboard.core.certificate import union_width
from trueboard.core.errors import OverBudget, ParameterError
from trueboard.core.mechanisms.base import USUAL_BUDGET, Guarantee, Mechanism, Released, Spec, Terms, Turn
from trueboard.core.mechanisms.registry import register


@register
class SplitSpec(Spec):
    kind: Literal["split"] = "split"
    summary = "Each submission is scored on fresh rows of its own."
    usual_budget = USUAL_BUDGET
    narrows_with_size = True

    def build(self, terms: Terms) -> "Split":
        return Split(self, terms)


class Split(Mechanism):
    default_rank_by = "latest"
    rescores = True

    def __init__(self, spec: SplitSpec, terms: Terms) -> None:
        super().__init__(spec, terms)
        self._count = terms.required_budget("split")
        self.fold_size = terms.test_size // self._count
        if self.fold_size == 0:
            raise ParameterError(
                f"split gives each submission its own fresh rows, so max_submissions ({self._count:,}) "
                f"cannot exceed the test size ({terms.test_size:,}).",
                "too_few_rows",
            )
        if reason := terms.why_uncertified:
            self.guarantee = Guarantee(reason)
        else:
            width = self._bound * union_width(self.fold_size, terms.heldback_size, math.log(self._count))
            fold = f"{self.fold_size:,} fresh {terms.metric.unit}s"
            note = f"Each submission is scored on {fold}. {self._promise(width)}"
            self.guarantee = self._certify(width, note)

    def answer(self, evaluations: Sequence[Evaluation], turn: Turn) -> list[Released]:
        if turn.answered + len(evaluations) > self._count:
            raise OverBudget(self._count - turn.answered, len(evaluations))
        answers = []
        for fold, evaluation in enumerate(evaluations, turn.answered):
            loss = evaluation.loss(self._fold(fold))
            answers.append(Released(loss, self._around(loss, self.guarantee.width)))
        return answers

    def rows_behind(self, answered: int, released: int, scored_at: int | None = None) -> slice:
        return self._fold(answered)

    def reused_rows(self, released: int) -> None:
        return None

    def _fold(self, number: int) -> slice:
        return slice(number * self.fold_size, (number + 1) * self.fold_size)

    @property
    def scored_size(self) -> int:
        return self.fold_size

    def resolvable_gap(self) -> float:
        return estimates.unpaired_gap(self.fold_size)

    def attack_gain(self, budget: int) -> float:
        return estimates.lucky_gain(self.fold_size, budget)
