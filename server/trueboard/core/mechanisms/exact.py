"""The test loss itself, as other leaderboards release it."""

from collections.abc import Sequence
from typing import Literal

from trueboard.core.answer_key import Evaluation
from trueboard.core.certificate import exact_width
from trueboard.core.mechanisms.base import Guarantee, Mechanism, Released, Spec, Terms, Turn
from trueboard.core.mechanisms.registry import register


@register
class ExactSpec(Spec):
    kind: Literal["exact"] = "exact"
    summary = "Each score is the exact score on the live rows."

    def build(self, terms: Terms) -> "Exact":
        return Exact(self, terms)


class Exact(Mechanism):
    rescores = True

    def __init__(self, spec: ExactSpec, terms: Terms) -> None:
        super().__init__(spec, terms)
        self.guarantee = self._guarantee()

    def answer(self, evaluations: Sequence[Evaluation], turn: Turn) -> list[Released]:
        width = None if turn.corrections else self.guarantee.width
        return [Released(each.test_loss, self._around(each.test_loss, width)) for each in evaluations]

    def after_correction(self, guarantee: Guarantee) -> Guarantee:
        """The width counts on one exact score for each submission, and a correction gives a second."""
        note = "No margin: the labels have been corrected, which gave out more exact scores than it allows."
        return guarantee if guarantee.width is None else Guarantee(note)

    def _guarantee(self) -> Guarantee:
        terms = self.terms
        if not terms.metric.is_zero_one:
            return Guarantee("No margin: one exact real-valued score can reveal many labels.")
        if terms.budget is not None:
            width = exact_width(terms.test_size, terms.heldback_size, terms.budget)
            if width < 1:
                reason = terms.why_uncertified
                return Guarantee(reason) if reason else self._certify(width, self._promise(width))
        return Guarantee("No margin: this many exact scores let a participant overfit the live rows.")
