"""Labels and predictions, as arrays, lists or Series, in the form that an `AnswerKey` takes."""

import unicodedata
from collections.abc import Iterable, Set
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Any

import numpy as np

from trueboard.core.arrays import Array
from trueboard.core.metrics import Metric, PredictionKind
from trueboard.core.metrics.class_columns import OutsideZeroToOne, SumIsNotOne, for_every_class
from trueboard.core.metrics.texts import accepted_answers
from trueboard.core.units import RowFacts
from trueboard.holdout.answers import HoldoutError
from trueboard.sizes import LARGEST_NUMBER, MOST_CLASSES


@dataclass(frozen=True)
class GivenLabels:
    values: Array  # as core/metrics/forms.py describes
    classes: list[Any] | None
    index: Any = None  # of a Series
    columns: Any = None  # of a data frame
    name_their_classes: bool = False  # sets of labels that did not come as a table


def read_labels(given: Any, takes: PredictionKind, classes: Any = None) -> GivenLabels:
    """A table of labels has a column for each target, or for label sets a 0 or a 1 for each class."""
    about = _index_of(given), getattr(given, "columns", None)
    if takes in ("text", "ranking"):
        return GivenLabels(_texts(given, takes, "label"), None, *about)
    if takes == "labels":
        rows = [] if _is_matrix(given) else _collections(given, "label")
        is_table = _is_matrix(given) or _is_table_of_flags(rows)
        if classes is not None:
            names = _array(classes, "classes").tolist()
        elif is_table:
            width = len(rows[0]) if rows else given.shape[1]
            names = list(range(width) if about[1] is None else about[1])
        else:
            names = _classes_in(np.array([*chain.from_iterable(rows)], object))
        return GivenLabels(_sets(given, _checked(names), "label"), names, *about, not is_table)
    values = _array(given, "labels")
    values = values if values.ndim == 2 and values.shape[1] > 1 else _column(values, "label")
    if takes == "number":
        return GivenLabels(_numbers(values, "label").copy(), None, *about)
    names = _checked(_classes_in(values.ravel()) if classes is None else _array(classes, "classes").tolist())
    return GivenLabels(class_indices(values.ravel(), names, "label").reshape(values.shape), names, *about)


def read_facts(size: int, **given: Any) -> RowFacts:
    """From `weights`, `groups` and `tasks`, each None or with a value for every row."""
    facts = {}
    for name, values in given.items():
        if values is None:
            continue
        column = _column(_array(values, name), what := name.removesuffix("s"))
        if len(column) != size:
            raise HoldoutError(f"There are {len(column):,} {name} for {size:,} labels.")
        if name == "weights":
            facts[name] = column = _numbers(column, what).copy()
            is_odd = (column != 0) & ((column < 1e-15) | (column > 1e15))
            _refuse(
                is_odd | ~column.any(), column, what, "must be from 1e-15 to 1e15, or 0 on some rows only"
            )
            continue
        _refuse(np.asarray(column != column), column, what, "is missing")
        try:
            facts[name] = np.unique(column, return_inverse=True)[1]
        except TypeError as error:
            raise HoldoutError(
                f"Some {name} are missing, or they mix text with other values.", reason="missing_values"
            ) from error
    return RowFacts(**facts)


def _checked(names: list[Any]) -> list[Any]:
    if not 2 <= len(set(names)) == len(names) <= MOST_CLASSES:
        raise HoldoutError(
            f"There must be 2 to {MOST_CLASSES:,} different classes, and there are {_some(names)}. "
            "If the labels lack some, list them all with classes=[…].",
            reason="class_count",
        )
    return names


def read_predictions(given: Any, labels: GivenLabels, metric: Metric) -> Array:
    if metric.takes in ("text", "ranking"):
        values = _texts(given, metric.takes, "prediction")
    elif metric.takes == "labels":
        values = _sets(given, labels.classes or [], "prediction", labels.name_their_classes)
    else:
        values = _array(given, "predictions")
    if len(values) != len(labels.values):
        raise HoldoutError(
            f"There are {len(values):,} predictions for {len(labels.values):,} labels.", reason="wrong_length"
        )
    _require_same_rows(_index_of(given), labels.index)
    if metric.takes in ("text", "ranking", "labels"):
        return values
    if metric.target_count == 1:
        if metric.has_class_columns:
            values = _in_order_of(labels.classes, given, values)
        return _one_target(values, labels, metric)
    if values.shape != labels.values.shape:
        raise HoldoutError(
            f"The predictions have the shape {values.shape}, and the labels {labels.values.shape}.",
            reason="wrong_shape",
        )
    columns = _in_order_of(labels.columns, given, values).T
    return np.stack([_one_target(each, labels, metric) for each in columns], axis=1)


def _in_order_of(wanted: Any, given: Any, values: Array) -> Array:
    """A data frame's columns are matched by name, where it has the very names."""
    names = list(getattr(given, "columns", ()))
    if wanted is None or set(names) != set(wanted):
        return values
    return values[:, [names.index(each) for each in wanted]]


def _one_target(values: Array, labels: GivenLabels, metric: Metric) -> Array:
    if labels.classes is None:
        return require_above(_numbers(_column(values, "prediction"), "prediction"), metric, "prediction")
    if metric.takes == "class":
        return class_indices(_column(values, "prediction"), labels.classes, "prediction")
    return class_columns(values, metric)


def require_above(numbers: Array, metric: Metric, what: str) -> Array:
    _refuse(numbers <= metric.above, numbers, what, f"must be above {metric.above:g} for this metric")
    return numbers


def _is_matrix(given: Any) -> bool:
    return getattr(given, "ndim", 1) == 2


def _rows(given: Any, what: str) -> list[Any]:
    if isinstance(given, str | set | dict) or not isinstance(given, Iterable):
        raise HoldoutError(
            f"The {what}s must be an array, a list or a Series, not a {type(given).__name__}.",
            reason="not_an_array",
        )
    return list(np.asarray(given) if _is_matrix(given) else given)


def _collections(given: Any, what: str) -> list[list[Any] | Set[Any]]:
    rows = _rows(given, what)
    if any(isinstance(row, str) or not isinstance(row, Iterable) for row in rows):
        raise HoldoutError(
            f"Each {what} must be a list of items, such as ['cat', 'dog'].", reason="not_a_list"
        )
    return [row if isinstance(row, Set) else list(row) for row in rows]


def _sets(given: Any, classes: list[Any], what: str, prefers_names: bool = False) -> Array:
    """Rows that are all [0, 1] or [1, 0] may be a table, or name the classes 0 and 1. `prefers_names` settles it."""
    if _is_matrix(given):
        flags = _numbers(_array(given, f"{what}s"), what)
        if flags.shape[1] != len(classes) or not np.isin(flags, (0, 1)).all():
            raise HoldoutError(f"A table of {what}s needs a 0 or a 1 for each of the {len(classes)} classes.")
        return _in_order_of(classes, given, flags).astype(bool)
    rows = _collections(given, what)
    is_table = _is_table_of_flags(rows) and len(rows[0]) == len(classes)
    if is_table and not (prefers_names and all(set(row) == set(classes) for row in rows)):
        return np.array(rows, bool)
    items = np.fromiter(chain.from_iterable(rows), object)
    chosen = np.zeros((len(rows), len(classes)), bool)
    chosen[np.arange(len(rows)).repeat(list(map(len, rows))), class_indices(items, classes, what)] = True
    return chosen


def _is_table_of_flags(rows: list[list[Any] | Set[Any]]) -> bool:
    """Equally long lists, with a 0 or a 1 for each class."""
    are_flags = all(isinstance(row, list) and set(row) <= {0, 1} for row in rows)
    return are_flags and len(set(map(len, rows))) == 1 and len(rows[0]) > 1


def _texts(given: Any, takes: PredictionKind, what: str) -> Array:
    rows = _rows(given, what)
    if takes == "ranking":
        rows = [_as_ranking(row, what) for row in rows]
    elif what == "label":
        rows = [accepted_answers(row) if _lists_texts(row) else row for row in rows]
    if not all(isinstance(row, str) for row in rows):
        raise HoldoutError(f"This metric takes text, and not every {what} is a str.", reason="not_text")
    return np.array([unicodedata.normalize("NFC", row.strip()) for row in rows], object)


def _lists_texts(row: Any) -> bool:
    is_list = isinstance(row, list | tuple | np.ndarray) and len(row) > 0
    return is_list and all(isinstance(each, str) for each in row)


def _as_ranking(row: Any, what: str) -> str:
    items = row.split() if isinstance(row, str) else row if isinstance(row, Iterable) else [row]
    words = [str(int(each) if isinstance(each, float) and each.is_integer() else each) for each in items]
    if any(len(word.split()) != 1 for word in words):
        raise HoldoutError(f"An item of a {what} is empty or has a space in it. Write new_york.")
    return " ".join(words)


def class_indices(column: Array, classes: list[Any], what: str) -> Array:
    known = np.asarray(classes)
    if column.dtype.kind in "iu" and classes == list(range(len(classes))):
        found, unknown = column, (column < 0) | (column >= len(classes))
    elif column.dtype.kind in "biuf" and known.dtype.kind in "biuf":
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
    return found.astype(np.uint16)


def class_columns(values: Array, metric: Metric) -> Array:
    """A probability or a score for each class. Of two classes, the positive one's is enough."""
    values, count = _numbers(values, "prediction"), metric.class_count
    is_lone = count == 2 and values.shape[1:] in ((), (1,))
    if not is_lone and values.shape[1:] != (count,):
        raise HoldoutError(
            f"{metric.name} takes a column for each of the {count} classes, as predict_proba gives, "
            f"and the predictions have the shape {values.shape}.",
            reason="wrong_shape",
        )
    columns = values.reshape(len(values), -1)
    try:
        return for_every_class(metric, columns)
    except OutsideZeroToOne as error:
        raise _refusal(error.at_fault, columns, "prediction", "is no probability from 0 to 1") from None
    except SumIsNotOne as error:
        raise _refusal(error.at_fault, error.sums, "sum of probabilities", "is not 1") from None


def _array(given: Any, what: str) -> Array:
    try:
        values = np.asarray(given)
    except ValueError as error:
        raise HoldoutError(f"The rows of the {what} differ in length.") from error
    if not values.ndim:
        raise HoldoutError(
            f"The {what} must be an array, a list or a Series, not a {type(given).__name__}.",
            reason="not_an_array",
        )
    if np.ma.is_masked(given):
        raise HoldoutError(f"Some of the {what} are masked. Give a value for every row.")
    # Among text, NumPy would turn a missing value into the word "nan".
    return np.array(given, object) if values.dtype.kind == "U" and values is not given else values


def _column(values: Array, what: str) -> Array:
    if values.shape[1:] not in ((), (1,)):
        raise HoldoutError(
            f"This metric takes one {what} for each row, not the shape {values.shape}.", reason="wrong_shape"
        )
    return values.ravel()


def _numbers(values: Array, what: str) -> Array:
    try:
        numbers = values.astype(
            np.float64, copy=False, casting="unsafe" if values.dtype == "O" else "same_kind"
        )
    except (TypeError, ValueError, OverflowError) as error:
        raise HoldoutError(
            f"This metric takes numbers, and not every {what} is one.", reason="not_a_number"
        ) from error
    _refuse(~(np.abs(numbers) <= LARGEST_NUMBER), numbers, what, "is missing or too large")
    return numbers


def _classes_in(column: Array) -> list[Any]:
    try:
        names = sorted(set(column.tolist()))
    except TypeError as error:
        raise HoldoutError(
            "Some labels are missing, or they mix text with other values.", reason="missing_values"
        ) from error
    if odd := [each for each in names if isinstance(each, float) and not each.is_integer()]:
        raise HoldoutError(
            f"The label {odd[0]} is not a class. Drop rows with no label, choose a metric for numbers such as "
            "rmse, or list the classes with classes=[…].",
            reason="not_a_class",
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
            "by index, or predictions.to_numpy() to match them by position.",
            reason="other_index",
        )


def _refuse(bad: Array, values: Array, what: str, why: str) -> None:
    if bad.any():
        raise _refusal(bad, values, what, why)


def _refusal(bad: Array, values: Array, what: str, why: str) -> HoldoutError:
    at = np.unravel_index(bad.argmax(), bad.shape)
    return HoldoutError(
        f"The {what} {values.item(at)!r:.60} at position {at[0]:,} {why}.", reason="bad_value"
    )


def _some(names: list[Any]) -> str:
    return ", ".join(f"{each!r:.40}" for each in names[:8]) + (", …" if len(names) > 8 else "") or "none"
