"""Stored predictions as a file that can be submitted again."""

from collections.abc import Iterator

import pyarrow as pa

from trueboard.core.arrays import Array
from trueboard.files.columns import Shape
from trueboard.files.writing import data_csv

_CELLS_AT_ONCE = 200_000


def predictions_csv(shape: Shape, predictions: Array) -> Iterator[bytes]:
    classes = shape.classes.names if shape.classes else None
    prefix = "prob" if shape.metric.takes == "probabilities" else "score"
    names = (
        [f"{prefix}_{name}" for name in classes] if classes and shape.has_class_columns else [shape.target]
    )
    header = data_csv([shape.id_column, *names], [[]] * (len(names) + 1))
    yield header
    step = max(1, _CELLS_AT_ONCE // len(names))
    for start in range(0, len(predictions), step):
        values = predictions[start : start + step]
        if shape.has_class_columns:
            columns = list(map(pa.array, values.T))
        else:
            columns = [pa.array(values) if classes is None else pa.array(classes).take(values)]
        yield data_csv([shape.id_column, *names], [shape.ids.values[start : start + step], *columns])[
            len(header) :
        ]
