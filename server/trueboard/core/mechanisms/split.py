"""Split holdouts: the test set is cut into k folds, and each submission is scored on a fresh one."""

import math
from collections.abc import Sequence
from typing import Literal

from trueboard.core.certificate import union_width
from trueboard.core.errors import ParameterError
from trueboard.core.holdout import Evaluation
from trueboard.core.mechanisms.base import Answer, Guarantee, Mechanism, Setting, Spec, Turn


class SplitSpec(Spec):
    kind: Literal["split"] = "split"

    def build(self, setting: Setting) -> "Split":
        return Split(self, setting)


class Split(Mechanism):
    default_rank_by = "latest"

    def __init__(self, spec: SplitSpec, setting: Setting) -> None:
        super().__init__(spec, setting)
        self._folds = setting.required_budget("split")
        self.fold_size = setting.test_size // self._folds
        if self.fold_size == 0:
            raise ParameterError(
                f"split gives each submission its own test rows, so max_submissions ({self._folds:,}) "
                f"cannot exceed the test size ({setting.test_size:,})."
            )
        if reason := setting.why_uncertified:
            self.guarantee = Guarantee(reason)
        else:
            width = self._bound * union_width(self.fold_size, setting.heldback_size, math.log(self._folds))
            note = f"Each submission is scored on {self.fold_size:,} fresh rows. {self._promise(width)}"
            self.guarantee = self._certify(width, note)

    def answer(self, evaluations: Sequence[Evaluation], turn: Turn) -> list[Answer]:
        if turn.answered + len(evaluations) > self._folds:
            raise ValueError("No fresh fold is left.")
        answers = []
        for fold, evaluation in enumerate(evaluations, turn.answered):
            loss = evaluation.fold_loss(slice(fold * self.fold_size, (fold + 1) * self.fold_size))
            answers.append(Answer(loss, self._around(loss, self.guarantee.width)))
        return answers
