"""The Ladder of Blum and Hardt (2015): a new score is released only when it clearly beats the best so far."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field

from trueboard.core import estimates
from trueboard.core.answer_key import Evaluation, Rival
from trueboard.core.certificate import CONFIDENCE, ladder_width
from trueboard.core.errors import ParameterError
from trueboard.core.mechanisms.base import Guarantee, Mechanism, Released, Spec, Terms, Turn, rounded_up
from trueboard.core.mechanisms.registry import register


@register
class LadderSpec(Spec):
    """Without `step` it is the parameter-free Ladder."""

    kind: Literal["ladder"] = "ladder"
    step: float | None = Field(
        default=None,
        ge=1e-9,
        le=1e100,
        title="Step",
        description="The least gain that counts. Empty: parameter-free.",
    )
    scope: Literal["team", "global"] = Field(
        default="team", title="One Ladder for each team, or a global one"
    )
    summary = "A new score is released only when it clearly beats the best so far."

    @classmethod
    def planned(cls, terms: Terms, given: Mapping[str, Any]) -> Self:
        """Its only certified form, with a step of about one standard error."""
        step = float(f"{(terms.metric.bound or 1) / math.sqrt(4 * terms.test_size):.1g}")
        return cls(step=max(step, 1e-9), scope="global")

    @property
    def label(self) -> str:
        return f"ladder ({self.scope}, step {self.step:g})" if self.step else f"ladder ({self.scope})"

    def build(self, terms: Terms) -> "Ladder":
        return Ladder(self, terms)


class Ladder(Mechanism):
    """Its state is the best released loss, followed in the parameter-free form by the leader's row losses."""

    is_exact = False

    def __init__(self, spec: LadderSpec, terms: Terms) -> None:
        super().__init__(spec, terms)
        if spec.step is None and not terms.metric.is_mean:
            raise ParameterError(f"{terms.metric.why_unbounded}, so its Ladder needs a fixed step (--step).")
        if spec.step is not None and spec.step > (terms.metric.bound or math.inf):
            raise ParameterError(f"step cannot exceed the largest loss, {terms.metric.bound:g}.")
        self.step = spec.step
        self.state_scope = spec.scope
        self.lists_every_team = spec.scope == "team"
        self.guarantee = self._guarantee()

    def answer(self, evaluations: Sequence[Evaluation], turn: Turn) -> list[Released]:
        state = turn.state
        best = math.inf if state is None else float(state[0])
        leader = None if state is None else Rival(evaluations[0].key, lambda: state[1:])
        answers = []
        for evaluation in evaluations:
            loss = self._rounded(evaluation.test_loss)
            # A lead of exactly one step must not count as more, whichever way the floats round.
            if loss < best and best - evaluation.test_loss > self._margin(evaluation, leader) * (1 + 1e-9):
                best, leader = loss, evaluation.as_rival()
                answers.append(Released(loss, self._around(loss, self.guarantee.width), improved=True))
            else:
                interval = self._around(best, self.guarantee.width)
                answers.append(Released(best, interval and (interval[0], None), improved=False))
        if leader and any(each.improved for each in answers):
            turn.state = np.concatenate([[best], [] if self.step else leader.losses])
        return answers

    def _rounded(self, loss: float) -> float:
        size = self.terms.test_size
        loss = (
            float(f"{round(loss / self.step) * self.step:.15g}") if self.step else round(loss * size) / size
        )
        return min(loss, self.terms.metric.largest_loss)

    def _margin(self, evaluation: Evaluation, leader: Rival | None) -> float:
        return self.step or (evaluation.standard_error_against(leader) if leader else 0.0)

    def resolvable_gap(self) -> float:
        return min(1.0, (self.step or 0) / (self.terms.metric.bound or 1) + super().resolvable_gap())

    def attack_gain(self, budget: int) -> float:
        size = self.terms.test_size
        return max(estimates.lucky_gain(size, budget), estimates.climbing_gain(size, budget, self.step or 1))

    def _guarantee(self) -> Guarantee:
        terms = self.terms
        if self.state_scope == "team":
            return Guarantee("No margin: many accounts defeat a Ladder for each team.")
        if self.step is None:
            return Guarantee("No margin: none is proved for the parameter-free Ladder. Give it a step.")
        if reason := terms.why_uncertified:
            return Guarantee(reason)
        if terms.budget is None:
            return Guarantee("No margin: the Ladder's bound needs a budget (max_submissions).")
        step = self.step / self._bound
        width = self._bound * ladder_width(
            terms.test_size, terms.heldback_size, terms.budget, step * (1 + 1e-9)
        )
        note = (
            f"With {CONFIDENCE:.0%} confidence, the best released score is within {rounded_up(width)} (in "
            f"{terms.metric.scale}) of the best held-back score among the submissions that were not blind; "
            "one that does not improve on it learns only that it is not much better."
        )
        return self._certify(width, note, "best_score")
