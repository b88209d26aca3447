"""A fixed solution, read against the pool that it corrects."""

import numpy as np
import pyarrow.compute as pc

from trueboard.core.arrays import Array
from trueboard.errors import InvalidFile
from trueboard.files.cells import Cells, complaint, quoted, row_numbers, to_numbers
from trueboard.files.columns import Shape
from trueboard.files.labels import SolutionOptions, read_labels, with_stand_ins
from trueboard.files.tables import Table


def label_columns(table: Table, shape: Shape) -> list[int]:
    found = [table.find(name, *(() if shape.more_targets else ("label", "target"))) for name in shape.targets]
    targets = [at for at in found if at is not None]
    if targets != found:
        raise InvalidFile(
            f"The labels go under the heading {quoted(shape.targets)}. The file has {table.listing}.",
            reason="no_target",
        )
    return targets


def corrected_labels(
    table: Table, places: Array, shape: Shape, old: Array, options: SolutionOptions, some_rows: bool
) -> Array:
    """All the labels in pool order. `places` has each row's place in the pool, or −1 if it is not scored."""
    is_listed = places >= 0
    if not is_listed.any():
        raise InvalidFile("The file lists no row that is scored.", reason="no_hidden_row")
    if not some_rows and (missing := len(old) - int(is_listed.sum())):
        raise InvalidFile(
            f"The file lacks {missing:,} of the {len(old):,} hidden rows. If it lists only the rows to change, "
            "say so with some_rows (--some-rows).",
            reason="missing_id",
        )
    read, _ = read_labels(table, label_columns(table, shape), options, ~is_listed)
    labels = old.copy()
    labels[places[is_listed]] = read[is_listed]
    return labels


def places_by_ids(table: Table, shape: Shape, some_rows: bool) -> Array:
    at = table.find(shape.id_column, "id")
    if at is not None or table.is_unnamed(0):
        return shape.ids.places_of(table.columns[at or 0])
    if some_rows or not shape.ids.are_row_numbers(len(table)):
        raise InvalidFile(
            f"The ids go in a column called {shape.id_column!r}. The file has {table.listing}.",
            reason="no_ids",
        )
    return shape.ids.places_of(row_numbers(len(table)))


def require_same_weights(table: Table, places: Array, heading: str, weights: Array) -> None:
    if (at := table.find(heading)) is not None:
        read = to_numbers(with_stand_ins(table.columns[at], places < 0), "weight", table.delimiter)
        _refuse_changes(
            "weight", table.columns[at], (places >= 0) & ~np.isclose(read, weights[places], 1e-6, 0)
        )


def require_same_usage(table: Table, places: Array, is_heldback: Array | None) -> None:
    """Without `is_heldback` the split was drawn, and only whether a row is ignored counts."""
    if (at := table.find("usage")) is None:
        return
    usage = pc.utf8_lower(table.columns[at])
    public, private, ignored = (
        np.asarray(pc.starts_with(usage, word)) for word in ("public", "private", "ignored")
    )
    if not (public | private | ignored).all():  # it is a feature
        return
    is_changed = ignored & (places >= 0)
    if is_heldback is not None:
        is_changed |= np.where(places >= 0, private != is_heldback[places], ~ignored)
    _refuse_changes("Usage", table.columns[at], is_changed)


def _refuse_changes(what: str, cells: Cells, is_changed: Array) -> None:
    if is_changed.any():
        raise InvalidFile(
            f"{complaint(f'a changed {what}', cells, is_changed)} Only labels can be corrected. Leave that column out, "
            "or create a new competition.",
            reason="more_than_labels",
        )


def label_in_words(shape: Shape, label: Array) -> str:
    values = np.atleast_1d(label)
    if shape.classes and values.dtype.kind in "biu":
        indices = np.flatnonzero(values) if values.dtype == bool and np.ndim(label) else values.astype(int)
        return ", ".join(shape.classes.names[index] for index in indices)
    return ", ".join(map(str, values.tolist()))
