"""Stored predictions as a file that can be submitted again."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from trueboard.core.arrays import Array
from trueboard.files.columns import Shape
from trueboard.files.lists import sets_as_cells
from trueboard.files.writing import data_csv

_CELLS_AT_ONCE = 200_000


def predictions_csv(shape: Shape, predictions: Array, unanswered: Array | None = None) -> Iterator[bytes]:
    ids = shape.ids.values
    if unanswered is not None:
        ids, predictions = ids.filter(~unanswered), predictions[~unanswered]
    classes = shape.classes.names if shape.classes else None
    prefix = "prob" if shape.metric.takes == "probabilities" else "score"
    names = [f"{prefix}_{name}" for name in classes] if classes and shape.has_class_columns else shape.targets
    header = data_csv([shape.id_column, *names], [[]] * (len(names) + 1))
    yield header
    step = max(1, min(5000, _CELLS_AT_ONCE // len(names)))
    for start in range(0, len(predictions), step):
        values = predictions[start : start + step]
        columns = list(map(pa.array, values.T)) if shape.has_class_columns else target_columns(shape, values)
        yield data_csv([shape.id_column, *names], [ids[start : start + step], *columns])[len(header) :]


def target_columns(shape: Shape, values: Array) -> list[Any]:
    """Labels, or predictions that take one column for each target, as Arrow arrays."""
    if shape.classes and shape.metric.takes == "labels":
        return [sets_as_cells(values, shape.classes)]
    if values.ndim == 3:
        values = values[:, :, shape.metric.positive]
    columns = values.T if shape.more_targets else [values]
    if shape.classes and values.dtype.kind != "f":
        return [pa.array(shape.classes.names).take(each) for each in columns]
    return list(map(pa.array, columns))
