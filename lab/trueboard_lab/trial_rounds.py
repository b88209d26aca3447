"""Two variants of `rounds` that the server does not offer. The frontier tries them; neither is certified."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from trueboard.core.mechanisms.base import Entry, Guarantee, Terms, Verdict
from trueboard.core.mechanisms.rounds import Rounds, RoundsSpec

_UNCERTIFIED = Guarantee("No certificate: this variant exists only in the lab.")


class UnequalSpec(RoundsSpec):
    """The last release gets `last_share` of the test set, and the others divide the rest."""

    last_share: float

    def build(self, setting: Terms) -> Rounds:
        return _Unequal(self, setting)


class PooledSpec(RoundsSpec):
    """An entry's score is its mean over every fold since it was first scored."""

    def build(self, setting: Terms) -> Rounds:
        return _Pooled(self, setting)


class _Unequal(Rounds):
    def __init__(self, spec: UnequalSpec, setting: Terms) -> None:
        super().__init__(spec, setting)
        self.guarantee = _UNCERTIFIED
        self.fold_size = int(setting.test_size * spec.last_share)
        early = np.linspace(0, setting.test_size - self.fold_size, spec.rounds).astype(int).tolist()
        self.folds = [slice(*ends) for ends in zip(early, [*early[1:], setting.test_size], strict=True)]


class _Pooled(Rounds):
    def __init__(self, spec: PooledSpec, setting: Terms) -> None:
        super().__init__(spec, setting)
        self.guarantee = _UNCERTIFIED
        self._losses: dict[int, list[float]] = defaultdict(list)

    def release(self, fold: int, entries: Sequence[Entry]) -> list[Verdict]:
        for each in entries:
            self._losses[each.submission_id].append(each.measured.loss)
        return [
            Verdict(each.submission_id, float(np.mean(self._losses[each.submission_id]))) for each in entries
        ]
