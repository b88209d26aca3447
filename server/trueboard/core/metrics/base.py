"""A metric and its settings. Mechanisms work on a loss, where lower is better; people see the score."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from trueboard.core.arrays import Array
from trueboard.core.errors import ParameterError
from trueboard.core.metrics.definition import (
    METRICS,
    WORST_LOSS,
    Definition,
    MetricOptions,
    PredictionKind,
    Weights,
    definition_of,
)

Interval = tuple[float | None, float | None]

_USES: dict[str, Callable[[Definition], object]] = {
    "top_k": lambda each: each.default_top_k,
    "beta": lambda each: each.default_beta,
    "average": lambda each: each.averages,
}


@dataclass(frozen=True)
class Metric(MetricOptions):
    """A definition with one competition's settings."""

    # What the pool has beside its labels:
    has_weights: bool = False
    has_groups: bool = False
    has_tasks: bool = False
    has_equal_units: bool = True  # every row, or every group, weighs the same
    allows_unanswered: bool = False
    stand_ins: tuple[Definition, ...] = field(default=(), compare=False)  # for plug-ins that are missing

    def __post_init__(self) -> None:
        definition, all_used = self.definition, [self._find(name) for name in (self.name, *self.also)]
        if self.loss_bound is not None and (definition.is_zero_one or definition.row_loss is None):
            raise ParameterError(f"loss_bound has no meaning for {self.name}. Leave it out.")
        for setting, uses in _USES.items():
            if getattr(self, setting) is not None and not any(map(uses, all_used)):
                raise ParameterError(f"{setting} goes only with the metric {_names(uses)}.")
        if self.multilabel and not definition.takes_label_sets:
            raise ParameterError(
                f"multilabel goes only with the metric {_names(lambda each: each.takes_label_sets)}. "
                "With a column of 0 and 1 for each label, name those columns as targets (--target)."
            )
        if self.has_weights and not definition.takes_weights:
            raise ParameterError(f"{self.name} takes no sample_weight, so leave out the weights.")
        if self.allows_unanswered and self.row_bound is None and not self.takes_bits:
            remedy = (
                "State one with loss_bound (--loss-bound)" if definition.row_loss else "Use another metric"
            )
            raise ParameterError(
                f"allow_unanswered needs a worst answer for one row, and {self.name} has none. {remedy}."
            )
        self._check_average()
        self._check_targets()
        definition.check(self)
        for extra in self.extras:
            self._check_beside(extra)

    def _check_average(self) -> None:
        averages = self._find(self.name).averages
        if self.average and averages and self.average not in averages:
            raise ParameterError(f"The average of {self.name} is one of {', '.join(averages)}.")
        if self.average == "samples" and not self.multilabel:
            raise ParameterError("The average samples goes only with multilabel (--multilabel).")

    def _check_targets(self) -> None:
        if self.target_count > 1 and self.takes not in ("class", "number", "probabilities", "scores"):
            raise ParameterError("Label sets, ranked lists and text come in one column. Name one target.")
        if self.target_count > 1 and self.has_class_columns and self.class_count != 2:
            raise ParameterError(f"With several targets, {self.name} needs the same two classes in each.")

    def _check_beside(self, extra: "Metric") -> None:
        if extra.takes != self.takes and not (self.takes == "probabilities" and extra.is_about_one_class):
            raise ParameterError(
                f"{extra.name} cannot be worked out from the predictions that {self.name} takes ({self.takes})."
            )
        reads_alike = extra.definition.other_class is self.definition.other_class
        if self.takes == "scores" and self.class_count == 2 and not reads_alike:
            raise ParameterError(f"{extra.name} and {self.name} read a score of two classes differently.")

    def _find(self, name: str) -> Definition:
        return next((each for each in self.stand_ins if each.name == name), None) or definition_of(name)

    @classmethod
    def for_planning(cls, name: str, class_count: int, loss_bound: float | None) -> "Metric":
        """With any value for the settings that no guarantee depends on."""
        definition = definition_of(name)
        return cls(name, class_count, loss_bound, definition.default_top_k, beta=definition.default_beta)

    @cached_property
    def definition(self) -> Definition:
        definition = self._find(self.name)
        return (definition.by_samples or definition) if self.average == "samples" else definition

    @cached_property
    def extras(self) -> list["Metric"]:
        """The metrics of `also`, each with the settings that it has a use for."""
        return [
            replace(
                self,
                name=name,
                also=(),
                loss_bound=None,
                **{setting: None for setting, uses in _USES.items() if not uses(self._find(name))},  # type: ignore[arg-type]
            )
            for name in self.also
        ]

    @property
    def takes(self) -> PredictionKind:
        return "labels" if self.multilabel else self.definition.takes

    @property
    def takes_bits(self) -> bool:
        return self.takes == "class" and self.class_count == 2 and self.target_count == 1

    @property
    def has_class_columns(self) -> bool:
        return self.takes in ("probabilities", "scores")

    @property
    def is_about_one_class(self) -> bool:
        """Each row's label is one class."""
        return self.takes == "class" or self.has_class_columns

    @property
    def above(self) -> float:
        return max(each.definition.above for each in (self, *self.extras))

    @property
    def unit(self) -> str:
        """What is split, resampled and counted."""
        return "group" if self.has_groups else "row"

    @property
    def scale(self) -> str | None:
        """The per-row loss that the metric is a mean of. Widths and noise are measured in it."""
        return (self.definition.scale or self.name) if self.is_mean else None

    @property
    def higher_is_better(self) -> bool:
        return self.definition.higher_is_better

    @cached_property
    def is_mean(self) -> bool:
        """The loss is the plain mean of one loss for each unit. Every certificate rests on that."""
        return self._why_no_mean is None

    @property
    def _why_no_mean(self) -> str | None:
        if self.definition.row_loss is None or (self.definition.root_of and self.target_count > 1):
            return f"{self.name} is not a mean of per-row losses"
        if self.has_tasks:
            return "a mean over tasks is not a mean of per-row losses"
        if not self.has_equal_units:
            differ = "weight" if self.has_weights else "size"
            return f"the {self.unit}s differ in {differ}, so the score is not a plain mean over them"
        return None

    @property
    def has_influence(self) -> bool:
        return self.definition.row_loss is not None or self.definition.gradient is not None

    @cached_property
    def is_zero_one(self) -> bool:
        """The loss counts the rows that are wrong, so exact tests and intervals apply."""
        return self.definition.is_zero_one and self.is_mean and not self.has_groups and self.target_count == 1

    @property
    def row_bound(self) -> float | None:
        """The most that one row can lose. It is public or stated by the host, never read from the labels."""
        return 1.0 if self.definition.is_zero_one else self.loss_bound or self.definition.bound(self)

    @cached_property
    def bound(self) -> float | None:
        """The same, where a guarantee can be built on it."""
        return self.row_bound if self.is_mean else None

    @property
    def largest_loss(self) -> float:
        return self.row_bound or self.definition.largest_loss

    @property
    def worst_loss(self) -> float:
        """What a failure of the metric costs."""
        return min(self.largest_loss, WORST_LOSS)

    @property
    def other_units(self) -> str | None:
        """The name of the units of widths and noise, where those are not the score's own."""
        return self.definition.root_of

    @property
    def why_unbounded(self) -> str:
        return (
            self._why_no_mean
            or f"{self.name} has no bound on one row's loss; state one with loss_bound (--loss-bound)"
        )

    def row_losses(self, predictions: Array, labels: Array) -> Array:
        """Each row's loss before clipping. Several targets have a column each."""
        row_loss = self.definition.row_loss
        if row_loss is None:
            raise TypeError(self.why_unbounded)
        if self.target_count == 1:
            return np.asarray(row_loss(self, predictions, labels))
        return np.column_stack(
            [row_loss(self, predictions[:, at], labels[:, at]) for at in range(self.target_count)]
        )

    def whole_loss(self, predictions: Array, labels: Array, weights: Weights = None) -> float:
        """Of one target."""
        assert self.definition.whole_score is not None
        return self.loss(self.definition.whole_score(self, predictions, labels, weights))

    def whole_influence(self, predictions: Array, labels: Array, weights: Weights = None) -> Array | None:
        """How much each row raises `whole_loss`: a sample's loss moves by about the mean of its rows' values."""
        if self.definition.gradient is None:
            return None
        weights = np.ones(len(labels)) if weights is None else weights
        values = self.definition.gradient(self, predictions, labels, weights) * weights
        return values * (-len(labels) if self.higher_is_better else len(labels))

    def score(self, loss: float) -> float:
        if self.higher_is_better:
            return round(1 - loss, 15)  # so that 1 − 0.7 reads 0.3
        return math.sqrt(loss) if self.definition.root_of else loss

    def loss(self, score: float) -> float:
        if self.higher_is_better:
            return 1 - score
        return score**2 if self.definition.root_of else score

    def slope(self, loss: float) -> float:
        """How fast the score rises with the loss."""
        if self.definition.root_of:
            return 0.5 / math.sqrt(loss) if loss else 0.0
        return -1.0 if self.higher_is_better else 1.0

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


def _names(has: Callable[[Definition], object]) -> str:
    return " or ".join(name for name, each in METRICS.items() if has(each))
