"""Boards with no split: every hidden row is held back, or every one is live. The sizes choose these two."""

from collections.abc import Sequence
from typing import Literal

from trueboard.core.answer_key import TEST, Evaluation
from trueboard.core.errors import ParameterError
from trueboard.core.mechanisms.base import Guarantee, Mechanism, Released, Spec, Terms, Turn
from trueboard.core.mechanisms.registry import register


@register
class BlindSpec(Spec):
    kind: Literal["blind"] = "blind"
    summary = "A submission is checked for its format, and gets no score before the close."
    needs_split = False

    def build(self, terms: Terms) -> "Blind":
        if terms.test_size or terms.budget:
            raise ParameterError("A blind phase has a test_fraction of 0, and no budget (--submissions).")
        return Blind(self, terms)


class Blind(Mechanism):
    gives_scores = False
    guarantee = Guarantee("No score is given before the close, so nobody can overfit the hidden rows.")

    def answer(self, evaluations: Sequence[Evaluation], turn: Turn) -> list[Released]:
        raise TypeError("A blind phase gives no answer.")

    @property
    def scored_size(self) -> int:
        return self.terms.heldback_size

    @property
    def effect_of_correction(self) -> str:
        return "The final board uses the new labels."


@register
class PracticeSpec(Spec):
    kind: Literal["practice"] = "practice"
    summary = "Each submission gets its exact score on all the hidden rows."
    needs_split = False

    def build(self, terms: Terms) -> "Practice":
        if terms.heldback_size:
            raise ParameterError("A practice board has a test_fraction of 1.")
        return Practice(self, terms)


class Practice(Mechanism):
    rescores = True
    has_final_score = False
    why_no_final_interval = "teams could tune on these very rows"
    guarantee = Guarantee(
        "This is a practice board, and nothing checks it. Its scores can be overfitted, and can give the labels "
        "away. There is no separate final score."
    )

    def answer(self, evaluations: Sequence[Evaluation], turn: Turn) -> list[Released]:
        return [Released(each.test_loss) for each in evaluations]

    def open_rows(self, released: int) -> slice:
        return TEST


def spec_without_split(terms: Terms) -> Spec | None:
    """The only one that these sizes allow, if a side is empty."""
    if not terms.test_size:
        return BlindSpec()
    return None if terms.heldback_size else PracticeSpec()
