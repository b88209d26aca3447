"""Labels and predictions, as arrays, lists or Series, in the form that an `AnswerKey` takes."""

from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from trueboard.core.arrays import Array
from trueboard.core.metrics import Metric, PredictionKind
from trueboard.holdout.answers import HoldoutError
from trueboard.sizes import LARGEST_NUMBER, MOST_CLASSES

_SUM_TOLERANCE = 0.05  # as for a file: room for rounded probabilities


@dataclass(frozen=True)
class Labels:
    values: Array  # class indices, or numbers
    classes: list[Any] | None
    index: Any = None  # of a Series


def read_labels(given: Any, takes: PredictionKind, classes: Any = None) -> Labels:
    column = _column(_array(given, "labels"), "label")
    if takes == "number":
        if classes is not None:
            raise HoldoutError("This metric is for numbers, so leave out classes.")
        return Labels(_numbers(column, "label").copy(), None, _index_of(given))
    names = _classes_in(column) if classes is None else _array(classes, "classes").tolist()
    if not 2 <= len(set(names)) == len(names) <= MOST_CLASSES:
        raise HoldoutError(
            f"There must be 2 to {MOST_CLASSES:,} different classes, and there are {_some(names)}. "
            "If the labels lack some, list them all with classes=[…]."
        )
    return Labels(class_indices(column, names, "label"), names, _index_of(given))


def read_predictions(given: Any, labels: Labels, metric: Metric) -> Array:
    values = _array(given, "predictions")
    if len(values) != len(labels.values):
        raise HoldoutError(f"There are {len(values):,} predictions for {len(labels.values):,} labels.")
    _require_same_rows(_index_of(given), labels.index)
    if labels.classes is None:
        return _numbers(_column(values, "prediction"), "prediction")
    if metric.takes == "class":
        return class_indices(_column(values, "prediction"), labels.classes, "prediction")
    if set(names := list(getattr(given, "columns", ()))) == set(labels.classes):
        values = values[:, [names.index(each) for each in labels.classes]]
    return class_columns(values, metric)


def class_indices(column: Array, classes: list[Any], what: str) -> Array:
    known = np.asarray(classes)
    if column.dtype.kind in "biuf" and known.dtype.kind in "biuf":
        order = np.argsort(known)
        found = order[np.searchsorted(known[order][:-1], column)]
        unknown = known[found] != column
    else:
        places = {name: at for at, name in enumerate(classes)}
        try:
            found = np.fromiter(map(places.get, column.tolist(), repeat(-1)), np.intp, len(column))
        except TypeError as error:
            raise HoldoutError(f"Each {what} must be one class, such as {classes[0]!r}.") from error
        unknown = found < 0
    _refuse(unknown, column, what, f"is not one of the classes {_some(classes)}")
    return np.asarray(found, np.uint16)


def class_columns(values: Array, metric: Metric) -> Array:
    """A probability or a score for each class. Of two classes, the positive one's is enough."""
    values, count = _numbers(values, "prediction"), metric.class_count
    if metric.takes == "probabilities":
        _refuse((values < 0) | (values > 1 + 1e-6), values, "prediction", "is no probability from 0 to 1")
        values = np.minimum(values, 1)
    if count == 2 and values.shape[1:] in ((), (1,)):
        lone = values.ravel()
        pair = [metric.definition.other_class(lone), lone]
        values = np.column_stack(pair if metric.positive else pair[::-1])
    if values.shape[1:] != (count,):
        raise HoldoutError(
            f"{metric.name} takes a column for each of the {count} classes, as predict_proba gives, "
            f"and the predictions have the shape {values.shape}."
        )
    if metric.takes != "probabilities":
        return values
    sums = values.sum(axis=1)
    _refuse(np.abs(sums - 1) > _SUM_TOLERANCE, sums, "sum of probabilities", "is not 1")
    return np.asarray(values / np.where(np.abs(sums - 1) > 1e-12, sums, 1)[:, None])


def _array(given: Any, what: str) -> Array:
    try:
        values = np.asarray(given)
    except ValueError as error:
        raise HoldoutError(f"The rows of the {what} differ in length.") from error
    if not values.ndim:
        raise HoldoutError(f"The {what} must be an array, a list or a Series, not a {type(given).__name__}.")
    if np.ma.is_masked(given):
        raise HoldoutError(f"Some of the {what} are masked. Give a value for every row.")
    # Among text, NumPy would turn a missing value into the word "nan".
    return np.array(given, object) if values.dtype.kind == "U" and values is not given else values


def _column(values: Array, what: str) -> Array:
    if values.shape[1:] not in ((), (1,)):
        raise HoldoutError(f"This metric takes one {what} for each row, not the shape {values.shape}.")
    return values.ravel()


def _numbers(values: Array, what: str) -> Array:
    try:
        numbers = values.astype(
            np.float64, copy=False, casting="unsafe" if values.dtype == "O" else "same_kind"
        )
    except (TypeError, ValueError, OverflowError) as error:
        raise HoldoutError(f"This metric takes numbers, and not every {what} is one.") from error
    _refuse(~(np.abs(numbers) <= LARGEST_NUMBER), numbers, what, "is missing or too large")
    return numbers


def _classes_in(column: Array) -> list[Any]:
    try:
        names = sorted(set(column.tolist()))
    except TypeError as error:
        raise HoldoutError("Some labels are missing, or they mix text with other values.") from error
    if odd := [each for each in names if isinstance(each, float) and not each.is_integer()]:
        raise HoldoutError(
            f"The label {odd[0]} is not a class. Drop rows with no label, choose a metric for numbers such as "
            "rmse, or list the classes with classes=[…]."
        )
    return [each.item() if isinstance(each, np.generic) else each for each in names]


def _index_of(given: Any) -> Any:
    index = getattr(given, "index", None)
    return index if hasattr(index, "equals") else None


def _require_same_rows(own: Any, labels: Any) -> None:
    """Rows are matched by position. Two indexes that say otherwise are refused, since either may be meant."""
    if own is None or labels is None or own.equals(labels):
        return
    only_counts = any(np.array_equal(each, np.arange(len(each))) for each in (own, labels))
    if not only_counts or own.isin(labels).all():
        raise HoldoutError(
            "The predictions' index differs from the labels'. Pass predictions.loc[labels.index] to match rows "
            "by index, or predictions.to_numpy() to match them by position."
        )


def _refuse(bad: Array, values: Array, what: str, why: str) -> None:
    if bad.any():
        at = np.unravel_index(bad.argmax(), bad.shape)
        raise HoldoutError(f"The {what} {values.item(at)!r:.60} at position {at[0]:,} {why}.")


def _some(names: list[Any]) -> str:
    return ", ".join(f"{each!r:.40}" for each in names[:8]) + (", …" if len(names) > 8 else "") or "none"
