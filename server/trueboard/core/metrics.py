"""What a competition measures. Mechanisms work on a loss, where lower is better; people see the score."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

from trueboard.core import losses
from trueboard.core.errors import ParameterError
from trueboard.core.losses import Array

MetricName = Literal[
    "error",
    "accuracy",
    "top_k_error",
    "log_loss",
    "brier",
    "mae",
    "mse",
    "rmse",
    "roc_auc",
    "f1",
    "balanced_accuracy",
]

PredictionKind = Literal["class", "probabilities", "scores", "number"]
"""What a submission holds for each row. Probabilities and scores have one column for each class."""


class Traits(NamedTuple):
    takes: PredictionKind
    scale: str | None  # the per-row loss that the metric is a mean of
    higher_is_better: bool = False


TRAITS: dict[MetricName, Traits] = {
    "error": Traits("class", "error"),
    "accuracy": Traits("class", "error", higher_is_better=True),
    "top_k_error": Traits("scores", "top_k_error"),
    "log_loss": Traits("probabilities", "log_loss"),
    "brier": Traits("probabilities", "brier"),
    "mae": Traits("number", "mae"),
    "mse": Traits("number", "mse"),
    "rmse": Traits("number", "mse"),
    "roc_auc": Traits("scores", None, higher_is_better=True),
    "f1": Traits("class", None, higher_is_better=True),
    "balanced_accuracy": Traits("class", None, higher_is_better=True),
}

Interval = tuple[float | None, float | None]


@dataclass(frozen=True)
class Metric:
    name: MetricName = "error"
    class_count: int = 2
    loss_bound: float | None = None  # the host's cap on one row's loss
    top_k: int | None = None
    positive: int = 1

    def __post_init__(self) -> None:
        if self.loss_bound is not None and (self.is_zero_one or not self.is_mean):
            raise ParameterError(f"loss_bound has no meaning for {self.name}. Leave it out.")
        if self.name != "top_k_error" and self.top_k is not None:
            raise ParameterError("top_k goes only with the metric top_k_error.")
        if self.name == "top_k_error" and not 1 <= (self.top_k or 0) < self.class_count:
            raise ParameterError(f"top_k_error needs top_k (--top-k) from 1 to {self.class_count - 1}.")

    @property
    def takes(self) -> PredictionKind:
        return TRAITS[self.name].takes

    @property
    def takes_bits(self) -> bool:
        return self.takes == "class" and self.class_count == 2

    @property
    def scale(self) -> str | None:
        return TRAITS[self.name].scale

    @property
    def higher_is_better(self) -> bool:
        return TRAITS[self.name].higher_is_better

    @property
    def is_mean(self) -> bool:
        return self.scale is not None

    @property
    def is_zero_one(self) -> bool:
        return self.scale in ("error", "top_k_error")

    @property
    def bound(self) -> float | None:
        """The most that one row can lose. It is public or stated by the host, never read from the labels."""
        if self.is_zero_one:
            return 1.0
        if self.name == "brier" and self.loss_bound is None:
            return 1.0 if self.class_count == 2 else 2.0
        return self.loss_bound

    @property
    def why_unbounded(self) -> str:
        if not self.is_mean:
            return f"{self.name} is not a mean of per-row losses"
        return f"{self.name} has no bound on one row's loss; state one with loss_bound (--loss-bound)"

    def row_losses(self, predictions: Array, labels: Array) -> Array:
        """Each row's loss, before clipping, for a metric that is a mean."""
        match self.scale:
            case "error":
                return losses.mistakes(predictions, labels)
            case "top_k_error":
                return losses.top_k_mistakes(predictions, labels, self.top_k or 1)
            case "log_loss":
                return losses.log_losses(predictions, labels)
            case "brier":
                return losses.brier_losses(predictions, labels)
            case "mae":
                return losses.absolute_errors(predictions, labels)
            case _:
                return losses.squared_errors(predictions, labels)

    def whole_loss(self, predictions: Array, labels: Array) -> float:
        """One less the score, for a metric that is not a mean."""
        match self.name:
            case "roc_auc":
                return 1 - losses.roc_auc(predictions, labels, self.positive)
            case "f1":
                return 1 - losses.f1(predictions, labels, self.class_count, self.positive)
            case _:
                return 1 - losses.balanced_accuracy(predictions, labels)

    def score(self, loss: float) -> float:
        if self.higher_is_better:
            return round(1 - loss, 15)  # so that 1 − 0.7 reads 0.3
        return math.sqrt(loss) if self.name == "rmse" else loss

    def interval(self, losses: Interval) -> Interval:
        """An interval of losses as an interval of scores."""
        low, high = (None if end is None else self.score(end) for end in losses)
        return (high, low) if self.higher_is_better else (low, high)

    def rank_key(self, score: float) -> float:
        """Sorts the best score first."""
        return -score if self.higher_is_better else score
