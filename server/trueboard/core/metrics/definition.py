"""What is particular to one metric, and the metrics that this process knows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from trueboard.core.arrays import Array
from trueboard.core.errors import ParameterError

PredictionKind = Literal["class", "probabilities", "scores", "number", "labels", "ranking", "text"]
"""What a submission holds for each row. forms.py says how each kind is held in an array."""

Average = Literal["macro", "micro", "weighted", "samples"]
Weights = Array | None

DEFAULT_METRIC = "error"
WORST_LOSS = 1e100  # of a failure, where the metric states none


@dataclass(frozen=True)
class MetricOptions:
    """One competition's settings, as a definition's functions read them."""

    name: str = DEFAULT_METRIC
    class_count: int = 2
    loss_bound: float | None = None  # the host's cap on one row's loss
    top_k: int | None = None
    positive: int = 1
    average: Average | None = None
    beta: float | None = None
    multilabel: bool = False
    target_count: int = 1
    also: tuple[str, ...] = ()
    classes: tuple[str, ...] = ()  # their names, which only a plug-in is given


@dataclass(frozen=True, kw_only=True)
class Definition:
    """It has either a `row_loss` or a `whole_score`.

    Its functions take the options, the predictions and the labels of one target. They give NaN
    where they fail.
    """

    name: str
    title: str
    takes: PredictionKind
    higher_is_better: bool = False  # the score is then one less the loss

    row_loss: Callable[[MetricOptions, Array, Array], Array] | None = None
    bound: Callable[[MetricOptions], float | None] = lambda _: None
    is_zero_one: bool = False
    scale: str | None = None  # the name of the row's loss, where it is not the metric's own
    root_of: str | None = None  # the mean loss in words, where the score is its square root

    whole_score: Callable[[MetricOptions, Array, Array, Weights], float] | None = None
    gradient: Callable[[MetricOptions, Array, Array, Array], Array] | None = None
    """How fast the whole score rises with each row's weight. Error bars and marks are made from it."""
    blamed_as: str | None = None
    """The metric whose rows a mark counts, where one huge prediction would sway these."""
    loss_if_wrong: Callable[[Array], Array] | None = None  # from the predictions alone, where they limit it
    is_by_class: bool = False  # unless `average` says otherwise, each class counts the same
    is_by_rank: bool = False  # only the order of the labels counts
    least_loss: float = 0.0
    largest_loss: float = math.inf

    has_positive_class: bool = False
    other_class: Callable[[Array], Array] = lambda lone: 1 - lone  # of two classes, from a lone column
    has_ordered_classes: bool = False
    above: float = -math.inf  # every label and prediction must be greater
    longest_text: float = math.inf  # in characters
    takes_label_sets: bool = False
    takes_weights: bool = True
    default_top_k: int | None = None  # only a metric that has one takes top_k
    default_beta: float | None = None
    averages: tuple[Average, ...] = ()
    by_samples: "Definition | None" = None  # its form under the average `samples`
    is_plugin: bool = False
    check: Callable[[MetricOptions], None] = lambda _: None
    vet: Callable[[MetricOptions, Array], None] | None = None
    """It raises `Unreadable` for predictions that it cannot score."""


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
        raise ParameterError(
            f"There is no metric {name[:60]!r}. Choose one of {', '.join(METRICS)}.", "unknown_metric"
        )
    return definition


MetricName = Annotated[
    str,
    AfterValidator(lambda name: definition_of(name).name),
    Field(json_schema_extra=lambda schema: schema.update(enum=list(METRICS))),
]
"""A name as someone typed it, checked against the metrics that this process knows."""
