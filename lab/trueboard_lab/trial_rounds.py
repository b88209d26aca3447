"""Two variants of `rounds` that the server does not offer. The frontier tries them; neither is certified."""

from collections.abc import Sequence

import numpy as np

from trueboard.core.holdout import Evaluation
from trueboard.core.mechanisms.base import Answer, Guarantee, Setting, Turn
from trueboard.core.mechanisms.rounds import Rounds, RoundsSpec
from trueboard_attacker.board import Array

_UNCERTIFIED = Guarantee("No certificate: this variant exists only in the lab.")


class UnequalSpec(RoundsSpec):
    """The last release gets `last_share` of the test set, and the others divide the rest."""

    last_share: float

    def build(self, setting: Setting) -> Rounds:
        return _Unequal(self, setting)


class PooledSpec(RoundsSpec):
    """An entry's score is its mean over every fold since it was first scored."""

    def build(self, setting: Setting) -> Rounds:
        return _Pooled(self, setting)


class _Unequal(Rounds):
    def __init__(self, spec: UnequalSpec, setting: Setting) -> None:
        super().__init__(spec, setting)
        self.guarantee = _UNCERTIFIED
        self.fold_size = int(setting.test_size * spec.last_share)
        early = np.linspace(0, setting.test_size - self.fold_size, spec.rounds).astype(int).tolist()
        self._folds = [slice(*ends) for ends in zip(early, [*early[1:], setting.test_size], strict=True)]

    def answer(self, evaluations: Sequence[Evaluation], turn: Turn) -> list[Answer]:
        return [
            Answer(None, sealed=np.array([each.fold_loss(fold) for fold in self._folds]))
            for each in evaluations
        ]


class _Pooled(Rounds):
    def __init__(self, spec: PooledSpec, setting: Setting) -> None:
        super().__init__(spec, setting)
        self.guarantee = _UNCERTIFIED
        self._first_folds: dict[int, int] = {}  # by an entry's identity; the board keeps every entry alive

    def release(self, fold: int, entries: Sequence[Array]) -> list[Answer]:
        firsts = [self._first_folds.setdefault(id(sealed), fold) for sealed in entries]
        return [
            Answer(float(sealed[first : fold + 1].mean()))
            for first, sealed in zip(firsts, entries, strict=True)
        ]
