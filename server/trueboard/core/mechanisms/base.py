"""What every mechanism shares. Losses, σ, steps and widths are in the units of the metric's `scale`."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict

from trueboard.core.certificate import CONFIDENCE
from trueboard.core.errors import ParameterError
from trueboard.core.holdout import Evaluation
from trueboard.core.metrics import Interval, Metric
from trueboard.core.noise import Sampler
from trueboard.core.parameters import Parameters

Coverage = Literal["all_answers", "best_score"]


@dataclass(frozen=True)
class Setting:
    """The public facts that a mechanism is built from. No label can reach a parameter through them."""

    test_size: int
    heldback_size: int
    budget: int | None = None
    metric: Metric = field(default_factory=Metric)
    random_split: bool = True

    @property
    def why_uncertified(self) -> str | None:
        """What rules out a certificate whatever the mechanism."""
        if self.metric.bound is None:
            return f"No certificate: {self.metric.why_unbounded}."
        if not self.random_split:
            return (
                "No certificate: the host chose the split, so the test rows need not resemble the held-back "
                "rows. Creating the competition with resplit (--resplit) gets one."
            )
        return None

    def required_budget(self, kind: str) -> int:
        if self.budget is None:
            raise ParameterError(f"{kind} needs a budget. Set max_submissions (--submissions).")
        return self.budget


@dataclass(frozen=True)
class Guarantee:
    """A field is null unless it is proved, and `note` says why."""

    note: str
    sigma: float | None = None
    epsilon: float | None = None
    delta: float | None = None
    width: float | None = None
    confidence: float | None = None
    covers: Coverage | None = None
    scale: str | None = None


class Answer(NamedTuple):
    loss: float | None
    interval: Interval | None = None
    improved: bool | None = None  # a Ladder's verdict
    sealed: NDArray[np.float64] | None = None  # secret: kept until `rounds` releases one of its values


@dataclass
class Turn:
    """Where the competition stands when a batch is answered. A mechanism replaces `state` to change it."""

    answered: int
    sampler: Sampler
    state: NDArray[np.float64] | None = None


class Spec(Parameters):
    """A mechanism's parameters, as a host writes them."""

    model_config = ConfigDict(frozen=True)

    def build(self, setting: Setting) -> "Mechanism":
        raise NotImplementedError


class Mechanism(ABC):
    """Knows how it answers and what it guarantees, and refuses at once a setting that it cannot serve."""

    default_rank_by: ClassVar[Literal["best", "latest"]] = "best"
    state_scope: Literal["team", "global"] | None = None
    guarantee: Guarantee

    def __init__(self, spec: Spec, setting: Setting) -> None:
        self.spec = spec
        """Builds this same mechanism again, with nothing left to a default or an optimiser."""
        self.setting = setting

    @abstractmethod
    def answer(self, evaluations: Sequence[Evaluation], turn: Turn) -> list[Answer]:
        """Answer in order. The caller has charged the budget for all of them."""

    def _around(self, loss: float, width: float | None) -> Interval | None:
        if width is None:
            return None
        return max(loss - width, 0.0), min(loss + width, self._bound)

    @property
    def _bound(self) -> float:
        assert self.setting.metric.bound is not None
        return self.setting.metric.bound

    def _certify(self, width: float, note: str, covers: Coverage = "all_answers") -> Guarantee:
        if width >= self._bound:
            note += " That spans every possible score, so it says nothing."
        return Guarantee(
            note, width=width, confidence=CONFIDENCE, covers=covers, scale=self.setting.metric.scale
        )

    def _promise(self, width: float) -> str:
        metric = self.setting.metric
        units = ", measured as mean squared error" if metric.name == "rmse" else ""
        clipped = f" Each row's loss is clipped at {metric.loss_bound:g}." if metric.loss_bound else ""
        return (
            f"With {CONFIDENCE:.0%} confidence, every released score is within {rounded_up(width)} of its "
            f"held-back score{units}, whatever the participants do.{clipped}"
        )


def rounded_up(value: float) -> str:
    """Three significant digits, never below the value: a rounded promise must still be true."""
    nearest = float(f"{value:.3g}")
    if nearest < value:
        nearest += 10.0 ** (int(f"{value:e}".partition("e")[2]) - 2)
    return f"{nearest:,.0f}" if 1000 <= nearest < 1e12 else f"{nearest:.3g}"
