"""The test loss itself, as other leaderboards release it."""

from collections.abc import Sequence
from typing import Literal

from trueboard.core.certificate import exact_width
from trueboard.core.holdout import Evaluation
from trueboard.core.mechanisms.base import Answer, Guarantee, Mechanism, Setting, Spec, Turn


class ExactSpec(Spec):
    kind: Literal["exact"] = "exact"

    def build(self, setting: Setting) -> "Exact":
        return Exact(self, setting)


class Exact(Mechanism):
    def __init__(self, spec: ExactSpec, setting: Setting) -> None:
        super().__init__(spec, setting)
        self.guarantee = self._guarantee()

    def answer(self, evaluations: Sequence[Evaluation], turn: Turn) -> list[Answer]:
        return [
            Answer(each.test_loss, self._around(each.test_loss, self.guarantee.width)) for each in evaluations
        ]

    def _guarantee(self) -> Guarantee:
        setting = self.setting
        if not setting.metric.is_zero_one:
            return Guarantee("No certificate: one exact real-valued score can reveal many test labels.")
        if setting.budget is not None:
            width = exact_width(setting.test_size, setting.heldback_size, setting.budget)
            if width < 1:
                reason = setting.why_uncertified
                return Guarantee(reason) if reason else self._certify(width, self._promise(width))
        return Guarantee("No certificate: this many exact scores let a participant overfit the test set.")
