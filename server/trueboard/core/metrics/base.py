"""A metric and its settings. Mechanisms work on a loss, where lower is better; people see the score."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

import numpy as np
from pydantic import AfterValidator, Field

from trueboard.core.arrays import Array
from trueboard.core.errors import ParameterError

PredictionKind = Literal["class", "probabilities", "scores", "number"]
"""What a submission holds for each row. Probabilities and scores have one column for each class."""

Interval = tuple[float | None, float | None]

DEFAULT_METRIC = "error"


@dataclass(frozen=True, kw_only=True)
class Definition:
    """All that is particular to one metric. It has either a `row_loss` or a `whole_score`.

    Its functions take the metric with its settings, the predictions, and the labels as class indices or numbers.
    """

    name: str
    title: str
    takes: PredictionKind
    higher_is_better: bool = False  # the score is then one less the loss

    row_loss: Callable[["Metric", Array, Array], Array] | None = None
    bound: Callable[["Metric"], float | None] = lambda _: None
    is_zero_one: bool = False
    scale: str | None = None  # the name of the row's loss, where it is not the metric's own
    root_of: str | None = None  # the mean loss in words, where the score is its square root

    whole_score: Callable[["Metric", Array, Array], float] | None = None
    influence: Callable[["Metric", Array, Array], Array] | None = None
    """How much each row raises the whole score: a sample's score moves by about the mean of its rows' values."""
    largest_loss: float = math.inf

    has_positive_class: bool = False
    other_class: Callable[[Array], Array] = lambda lone: 1 - lone  # of two classes, from a lone column
    default_top_k: int | None = None  # only a metric that has one takes top_k
    check: Callable[["Metric"], None] = lambda _: None


METRICS: dict[str, Definition] = {}


def register(definition: Definition) -> Definition:
    if (definition.row_loss is None) == (definition.whole_score is None):
        raise ParameterError(
            f"The metric {definition.name} needs a loss for each row or a score for all, not both."
        )
    if definition.name in METRICS:
        raise ParameterError(f"There is a metric called {definition.name} already.")
    METRICS[definition.name] = definition
    return definition


def definition_of(name: str) -> Definition:
    """`log-loss` and `Log_Loss` both find `log_loss`."""
    definition = METRICS.get(name.strip().replace("-", "_").lower())
    if definition is None:
        raise ParameterError(f"There is no metric {name[:60]!r}. Choose one of {', '.join(METRICS)}.")
    return definition


MetricName = Annotated[
    str,
    AfterValidator(lambda name: definition_of(name).name),
    Field(json_schema_extra=lambda schema: schema.update(enum=list(METRICS))),
]
"""A name as someone typed it, checked against the metrics that this process knows."""


@dataclass(frozen=True)
class Metric:
    """A definition with one competition's settings."""

    name: str = DEFAULT_METRIC
    class_count: int = 2
    loss_bound: float | None = None  # the host's cap on one row's loss
    top_k: int | None = None
    positive: int = 1

    def __post_init__(self) -> None:
        if self.loss_bound is not None and (self.is_zero_one or not self.is_mean):
            raise ParameterError(f"loss_bound has no meaning for {self.name}. Leave it out.")
        if self.top_k is not None and self.definition.default_top_k is None:
            names = [name for name, each in METRICS.items() if each.default_top_k]
            raise ParameterError(f"top_k goes only with the metric {' or '.join(names)}.")
        self.definition.check(self)

    @cached_property
    def definition(self) -> Definition:
        return definition_of(self.name)

    @property
    def takes(self) -> PredictionKind:
        return self.definition.takes

    @property
    def takes_bits(self) -> bool:
        return self.takes == "class" and self.class_count == 2

    @property
    def scale(self) -> str | None:
        """The per-row loss that the metric is a mean of. Widths and noise are measured in it."""
        return (self.definition.scale or self.name) if self.is_mean else None

    @property
    def higher_is_better(self) -> bool:
        return self.definition.higher_is_better

    @property
    def is_mean(self) -> bool:
        return self.definition.row_loss is not None

    @property
    def has_influence(self) -> bool:
        return self.is_mean or self.definition.influence is not None

    @property
    def is_zero_one(self) -> bool:
        return self.definition.is_zero_one

    @property
    def bound(self) -> float | None:
        """The most that one row can lose. It is public or stated by the host, never read from the labels."""
        return 1.0 if self.is_zero_one else self.loss_bound or self.definition.bound(self)

    @property
    def largest_loss(self) -> float:
        return self.bound or self.definition.largest_loss

    @property
    def other_units(self) -> str | None:
        """The name of the units of widths and noise, where those are not the score's own."""
        return self.definition.root_of

    @property
    def why_unbounded(self) -> str:
        if not self.is_mean:
            return f"{self.name} is not a mean of per-row losses"
        return f"{self.name} has no bound on one row's loss; state one with loss_bound (--loss-bound)"

    def row_losses(self, predictions: Array, labels: Array) -> Array:
        """Each row's loss, before clipping, for a metric that is a mean."""
        if self.definition.row_loss is None:
            raise TypeError(self.why_unbounded)
        return np.asarray(self.definition.row_loss(self, predictions, labels))

    def whole_loss(self, predictions: Array, labels: Array) -> float:
        assert self.definition.whole_score is not None
        return self.loss(self.definition.whole_score(self, predictions, labels))

    def whole_influence(self, predictions: Array, labels: Array) -> Array | None:
        """How much each row raises `whole_loss`, for a metric that can say."""
        if self.definition.influence is None:
            return None
        values = self.definition.influence(self, predictions, labels)
        return -values if self.higher_is_better else values

    def score(self, loss: float) -> float:
        if self.higher_is_better:
            return round(1 - loss, 15)  # so that 1 − 0.7 reads 0.3
        return math.sqrt(loss) if self.definition.root_of else loss

    def loss(self, score: float) -> float:
        if self.higher_is_better:
            return 1 - score
        return score**2 if self.definition.root_of else score

    def interval(self, losses: Interval) -> Interval:
        """An interval of losses as an interval of scores."""
        low, high = (None if end is None else self.score(end) for end in losses)
        return (high, low) if self.higher_is_better else (low, high)

    def around(self, score: float, width: float) -> Interval:
        """The scores whose loss lies within a width of this one's."""
        loss = self.loss(score)
        return self.interval((max(loss - width, 0), min(loss + width, self.largest_loss)))

    def rank_key(self, score: float) -> float:
        """Sorts the best score first."""
        return -score if self.higher_is_better else score
