"""A fixed solution, read against the pool that it corrects."""

import numpy as np

from trueboard.core.arrays import Array
from trueboard.errors import InvalidFile
from trueboard.files.cells import Cells, quoted, row_numbers
from trueboard.files.columns import Shape
from trueboard.files.labels import SolutionOptions, read_labels
from trueboard.files.solution import table_with_header
from trueboard.files.tables import Table


def corrected_labels(
    content: bytes, shape: Shape, old: Array, options: SolutionOptions, some_rows: bool
) -> Array:
    """All the labels in pool order. Only ids and labels are read, so nothing else of the pool can change."""
    table = table_with_header(content, options)
    found = [table.find(name, *(() if shape.more_targets else ("label", "target"))) for name in shape.targets]
    targets = [at for at in found if at is not None]
    if targets != found:
        raise InvalidFile(
            f"The labels go under the heading {quoted(shape.targets)}. The file has {table.listing}."
        )
    places = shape.ids.places_of(_ids(table, shape, some_rows))
    is_listed = places >= 0
    if not is_listed.any():
        raise InvalidFile("The file lists no row that is scored.")
    if not some_rows and (missing := len(old) - int(is_listed.sum())):
        raise InvalidFile(
            f"The file lacks {missing:,} of the {len(old):,} ids. If it is meant to list only the rows to change, "
            "say so with some_rows (--some-rows)."
        )
    read, _ = read_labels(table, targets, options, ~is_listed)
    labels = old.copy()
    labels[places[is_listed]] = read[is_listed]
    return labels


def _ids(table: Table, shape: Shape, some_rows: bool) -> Cells:
    at = table.find(shape.id_column, "id")
    if at is not None or table.is_unnamed(0):
        return table.columns[at or 0]
    if some_rows or not shape.ids.are_row_numbers(len(table)):
        raise InvalidFile(
            f"The ids go in a column called {shape.id_column!r}, as the sample submission has them. "
            f"The file has {table.listing}."
        )
    return row_numbers(len(table))


def label_in_words(shape: Shape, label: Array) -> str:
    values = np.atleast_1d(label)
    if shape.classes and values.dtype.kind in "biu":
        indices = np.flatnonzero(values) if values.dtype == bool and np.ndim(label) else values.astype(int)
        return ", ".join(shape.classes.names[index] for index in indices)
    return ", ".join(map(str, values.tolist()))
