from typing import Literal

from pydantic import Field

from trueboard.core.mechanisms import register
from trueboard.core.mechanisms.base import Guarantee, Mechanism, Released, Spec


@register
class CoarseSpec(Spec):
    kind: Literal["coarse"] = "coarse"
    digits: int = Field(default=2, ge=0, le=9, title="Decimals kept")
    summary = "Each score is rounded."

    def build(self, terms):
        return Coarse(self, terms)


class Coarse(Mechanism):
    guarantee = Guarantee("No margin: rounding proves nothing.")

    def answer(self, evaluations, turn):
        return [Released(round(each.test_loss, self.spec.digits)) for each in evaluations]
