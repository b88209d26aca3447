"""The Ladder of Blum and Hardt (2015): a new score is released only when it clearly beats the best so far."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from trueboard.core.certificate import CONFIDENCE, ladder_width
from trueboard.core.errors import ParameterError
from trueboard.core.holdout import Evaluation
from trueboard.core.mechanisms.base import Answer, Guarantee, Mechanism, Setting, Spec, Turn, rounded_up


class LadderSpec(Spec):
    """Without `step` it is the parameter-free Ladder."""

    kind: Literal["ladder"] = "ladder"
    step: float | None = Field(default=None, ge=1e-9, le=1e100)
    scope: Literal["team", "global"] = "team"

    def build(self, setting: Setting) -> "Ladder":
        return Ladder(self, setting)


class Ladder(Mechanism):
    """Its state is the best released loss, followed in the parameter-free form by the leader's row losses."""

    def __init__(self, spec: LadderSpec, setting: Setting) -> None:
        super().__init__(spec, setting)
        if spec.step is None and not setting.metric.is_mean:
            raise ParameterError(
                f"{setting.metric.why_unbounded}, so its Ladder needs a fixed step (--step)."
            )
        if spec.step is not None and spec.step > (setting.metric.bound or math.inf):
            raise ParameterError(f"step cannot exceed the largest loss, {setting.metric.bound:g}.")
        self.step = spec.step
        self.state_scope = spec.scope
        self.guarantee = self._guarantee()

    def answer(self, evaluations: Sequence[Evaluation], turn: Turn) -> list[Answer]:
        return [self._answer_one(evaluation, turn) for evaluation in evaluations]

    def _answer_one(self, evaluation: Evaluation, turn: Turn) -> Answer:
        size = self.setting.test_size
        best = math.inf if turn.state is None else float(turn.state[0])
        if self.step is None:
            rows = evaluation.row_losses().astype(np.float64)
            margin = 0.0 if turn.state is None else _standard_error(rows - turn.state[1:])
            loss = round(evaluation.test_loss * size) / size
        else:
            rows, margin = np.empty(0), self.step
            loss = float(f"{round(evaluation.test_loss / self.step) * self.step:.15g}")
        loss = min(loss, self.setting.metric.bound or (math.inf if self.setting.metric.is_mean else 1.0))
        # A lead of exactly one step must not count as more, whichever way the floats round.
        if best - evaluation.test_loss > margin * (1 + 1e-9) and loss < best:
            turn.state = np.concatenate([[loss], rows])
            return Answer(loss, self._around(loss, self.guarantee.width), improved=True)
        interval = self._around(best, self.guarantee.width)
        return Answer(best, interval and (interval[0], None), improved=False)

    def _guarantee(self) -> Guarantee:
        setting = self.setting
        if self.state_scope == "team":
            return Guarantee("No certificate: many accounts defeat a Ladder for each team.")
        if self.step is None:
            return Guarantee("No certificate: none is proved for the parameter-free Ladder. Give it a step.")
        if reason := setting.why_uncertified:
            return Guarantee(reason)
        if setting.budget is None:
            return Guarantee("No certificate: the Ladder's bound needs a budget (max_submissions).")
        step = self.step / self._bound
        width = self._bound * ladder_width(
            setting.test_size, setting.heldback_size, setting.budget, step * (1 + 1e-9)
        )
        note = (
            f"With {CONFIDENCE:.0%} confidence, the best released score is within {rounded_up(width)} (in "
            f"{setting.metric.scale}) of the best held-back score among the submissions that were not blind; "
            "one that does not improve on it learns only that it is not much better."
        )
        return self._certify(width, note, "best_score")


def _standard_error(differences: NDArray[np.float64]) -> float:
    return float(differences.std(ddof=1)) / math.sqrt(len(differences)) if len(differences) > 1 else 0.0
