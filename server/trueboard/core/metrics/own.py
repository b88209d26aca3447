"""A metric of one's own: a Python function, which `trueboard.metric` makes into a definition."""

import inspect
import logging
import math
import re
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar, get_args

import numpy as np

from trueboard.core.arrays import Array
from trueboard.core.errors import ParameterError, Unreadable
from trueboard.core.metrics.definition import (
    WORST_LOSS,
    Definition,
    MetricOptions,
    PredictionKind,
    Weights,
    register,
)

Function = TypeVar("Function", bound=Callable[..., Any])

_ROWS_AT_ONCE = 10_000  # as Python's own values, which take many times the room
_LONGEST_MESSAGE = 500
_log = logging.getLogger("trueboard.metrics")


def metric(
    *,
    takes: PredictionKind,
    per_row: bool = True,
    bound: float | None = None,
    higher_is_better: bool = False,
    worst: float | None = None,
    check: Callable[[Any], object] | None = None,
    name: str | None = None,
    title: str | None = None,
) -> Callable[[Function], Function]:
    """Register a function as a metric, under its own name.

    By default it takes one row's label and prediction, and returns a loss of 0 or more. With a `bound` it is
    clipped there, and gets every mechanism and certificate. With `higher_is_better`, it returns 0 to 1.

    With `per_row=False` it takes arrays of labels and predictions, and `sample_weight` if it has that
    parameter, and returns the score. `worst` is the score of a set of rows on which it fails.

    `check` gets the predictions as the function does, and no label. It raises ValueError to refuse a submission,
    whose sender then reads its message.
    """
    if takes not in get_args(PredictionKind):
        raise ParameterError(f"takes must be one of {', '.join(get_args(PredictionKind))}.")
    if bound is not None and not (per_row and 1e-9 <= bound <= WORST_LOSS):
        raise ParameterError("bound is the most that one row can lose, so it is above 0 and needs per_row.")
    if per_row and higher_is_better and bound not in (None, 1):
        raise ParameterError("A score for each row lies from 0 to 1. For another range, return a loss.")
    if worst is not None and (per_row or not abs(worst) <= WORST_LOSS):
        raise ParameterError(
            "worst is a finite score, and goes with per_row=False. For one row, state a bound."
        )

    def decorate(function: Function) -> Function:
        called = name or function.__name__
        if not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", called):
            raise ParameterError(f"Name the metric {called!r} with lower-case letters, digits and _ only.")
        facts = Declaration(
            name=called,
            title=title or called.replace("_", " "),
            takes=takes,
            per_row=per_row,
            higher_is_better=higher_is_better,
            bound=1.0 if per_row and higher_is_better else bound,
            worst_loss=None if worst is None else 1 - worst if higher_is_better else worst,
            takes_weights=per_row or "sample_weight" in inspect.signature(function).parameters,
        )
        register(replace(facts.definition(function), vet=check and partial(_vet, facts, check)))
        DECLARED[called] = facts
        return function

    return decorate


@dataclass(frozen=True)
class Declaration:
    """What a plug-in says of itself. A competition keeps it, since its guarantee rests on it."""

    name: str
    title: str
    takes: PredictionKind
    per_row: bool
    higher_is_better: bool
    bound: float | None
    worst_loss: float | None
    takes_weights: bool

    @property
    def is_installed(self) -> bool:
        """A plug-in that now says something else of itself is another metric."""
        now = DECLARED.get(self.name)
        return now is not None and replace(now, title=self.title) == self

    def definition(self, function: Callable[..., Any] | None) -> Definition:
        """Without the function it stands in for a missing plug-in: it can show scores, and not work one out."""

        def row_loss(metric: MetricOptions, predicted: Array, labels: Array) -> Array:
            assert function is not None
            return _on_each_row(self, function, metric, predicted, labels)

        def whole_score(metric: MetricOptions, predicted: Array, labels: Array, weights: Weights) -> float:
            assert function is not None
            return _on_all_rows(self, function, metric, predicted, labels, weights)

        return Definition(
            name=self.name,
            title=self.title,
            takes=self.takes,
            higher_is_better=self.higher_is_better,
            row_loss=row_loss if self.per_row else None,
            whole_score=None if self.per_row else whole_score,
            bound=lambda _: self.bound,
            least_loss=0.0 if self.per_row else -math.inf,
            largest_loss=math.inf if self.worst_loss is None else self.worst_loss,
            has_positive_class=self.takes in ("probabilities", "scores"),
            takes_label_sets=self.takes == "labels",
            takes_weights=self.takes_weights,
            is_plugin=True,
        )


DECLARED: dict[str, Declaration] = {}


def _on_each_row(
    declared: Declaration,
    function: Callable[..., Any],
    metric: MetricOptions,
    predicted: Array,
    labels: Array,
) -> Array:
    """One row at a time, so that no row's loss depends on another's label, and a failure stays on its row."""
    values, failure = np.full(len(labels), math.nan), None
    for start in range(0, len(labels), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        given = (each.tolist() for each in _arguments(declared.takes, metric, predicted[rows], labels[rows]))
        for row, (label, prediction) in enumerate(zip(*given, strict=True), start):
            try:
                values[row] = float(function(label, prediction))
            except (Exception, SystemExit) as error:
                failure = failure or error
    _report(metric, failure)
    values[np.isinf(values)] = math.nan
    losses = 1 - values if declared.higher_is_better else values
    if (losses < -1e-9).any():
        past = "a score above 1" if declared.higher_is_better else "a loss below 0"
        _log.warning("The metric %s returned %s, which counts as perfect", metric.name, past)
    return np.asarray(np.clip(losses, 0, WORST_LOSS))


def _on_all_rows(
    declared: Declaration,
    function: Callable[..., Any],
    metric: MetricOptions,
    predicted: Array,
    labels: Array,
    weights: Weights,
) -> float:
    options = {} if weights is None else {"sample_weight": weights.copy()}
    try:
        score = float(function(*_arguments(declared.takes, metric, predicted, labels), **options))
    except (Exception, SystemExit) as error:
        _report(metric, error)
        return math.nan
    return min(max(score, -WORST_LOSS), WORST_LOSS) if math.isfinite(score) else math.nan


def _vet(
    declared: Declaration, check: Callable[[Any], object], metric: MetricOptions, predicted: Array
) -> None:
    def ask(given: object, row: int | None) -> None:
        try:
            check(given)
        except ValueError as error:
            raise Unreadable(str(error)[:_LONGEST_MESSAGE], row) from error
        except (Exception, SystemExit) as error:  # its message was not written for participants
            _report(metric, error)
            raise Unreadable(f"its check raised {type(error).__name__}.", row) from error

    if not declared.per_row:
        return ask(_predictions(declared.takes, metric, predicted).copy(), None)
    for start in range(0, len(predicted), _ROWS_AT_ONCE):
        given = _predictions(declared.takes, metric, predicted[start : start + _ROWS_AT_ONCE])
        for row, each in enumerate(given.tolist(), start):
            ask(each, row)
    return None


def _report(metric: MetricOptions, error: BaseException | None) -> None:
    """Without its message, which may quote a label."""
    if error is not None:
        frames = traceback.extract_tb(error.__traceback__)
        place = frames[min(1, len(frames) - 1)]
        _log.warning(
            "The metric %s raised %s at %s:%s",
            metric.name,
            type(error).__name__,
            place.filename,
            place.lineno,
        )


def _arguments(
    takes: PredictionKind, metric: MetricOptions, predicted: Array, labels: Array
) -> tuple[Array, Array]:
    """The labels and the predictions, as their author thinks of them."""
    if takes == "ranking":
        true = _objects([set(each.split()) for each in labels])
    elif takes in ("probabilities", "scores"):
        true = (labels == metric.positive if metric.class_count == 2 else labels).astype(int)
    else:
        true = _predictions(takes, metric, labels)
    return true, _predictions(takes, metric, predicted)


def _predictions(takes: PredictionKind, metric: MetricOptions, values: Array) -> Array:
    if takes == "ranking":
        return _objects([each.split() for each in values])
    if takes == "labels":
        names = _class_names(metric)
        return _objects([set(names[row].tolist()) for row in values])
    if takes == "class":
        return np.asarray(_class_names(metric)[values])
    is_one_of_two = takes in ("probabilities", "scores") and metric.class_count == 2
    return values[:, metric.positive] if is_one_of_two else values


def _class_names(metric: MetricOptions) -> Array:
    names = metric.classes or tuple(map(str, range(metric.class_count)))
    are_whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names)
    return np.array(list(map(int, names)) if are_whole else names)


def _objects(values: list[Any]) -> Array:
    return np.fromiter(values, object, len(values))
