"""Finding a competition's hidden rows in the table that its host has corrected."""

from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from trueboard.datasets.comparing import Kinds, named_alike
from trueboard.datasets.hashing import HashedTable, Rows, hashed, places_in, sampled
from trueboard.datasets.matching import match_rows
from trueboard.datasets.store import SourceTable
from trueboard.datasets.tables import HostTable, are_hidden
from trueboard.errors import InvalidFile
from trueboard.files.cells import Cells, complaint, without_zero_fraction
from trueboard.files.columns import Shape
from trueboard.files.corrections import label_columns
from trueboard.files.tables import Table


class OwnRows(NamedTuple):
    rows: Rows  # for each of the file's rows, that of the stored table or −1
    ids: Cells | None  # as the host knows them


def own_rows(source: SourceTable, table: Table, shape: Shape, some_rows: bool) -> OwnRows | None:
    """By the host's ids, or else by the features. None where the file has the ids that participants have."""
    known, hashes = source.table, hashed(table)
    features = hashes.select([at for _, at in named_alike(known.features, hashes)])
    at = table.find(known.id_column, "id") if known.id_column else None
    if at is None and known.written_ids is not None and table.is_unnamed(0):
        at = 0
    if at is not None and known.written_ids is not None:
        cells = table.columns[at]
        rows = np.asarray(pc.index_in(*map(without_zero_fraction, (cells, known.written_ids))).fill_null(-1))
        if (rows >= 0).any() and _features_fit(known, features, rows):
            # A row that was added since has features, while a mistyped id comes alone.
            if (rows < 0).any() and (some_rows or not features.columns):
                raise InvalidFile(complaint("an unknown id", cells, rows < 0), reason="unknown_id")
            if (repeated := (rows >= 0) & (np.bincount(rows + 1)[rows + 1] > 1)).any():
                raise InvalidFile(complaint("an id that is repeated", cells, repeated), reason="repeated_id")
            return OwnRows(rows, cells)
    if not features.columns:
        return None
    if (at := table.find(shape.id_column, "id")) is not None:
        places = shape.ids.positions(table.columns[at])
        if (places >= 0).any() and _features_fit(
            known, features, np.where(places < 0, -1, source.pool_rows[places].astype(int))
        ):
            return None
    targets = hashes.select(label_columns(table, shape))
    new = HostTable(np.arange(len(table), dtype=np.uint32), targets, features)
    return OwnRows(rows_by_features(source, new, some_rows), None)


def rows_by_features(source: SourceTable, new: HostTable, some_rows: bool) -> Rows:
    known = source.table
    pairs = [
        (known.features.columns[at], new.features.columns[own])
        for at, own in named_alike(known.features, new.features)
    ]
    if not pairs:
        raise InvalidFile("The file has none of the competition's features.", reason="unknown_rows")
    kinds = Kinds.by(pairs)
    if np.array_equal(kinds.known, kinds.new):
        return np.arange(len(new))
    if some_rows:
        if (unclear := kinds.sizes(kinds.known)[kinds.new] != 1).any():
            raise InvalidFile(
                f"The features of row {unclear.argmax() + 1:,} fit no row, or several. Send the whole table.",
                reason="unknown_rows",
            )
        return places_in(kinds.known, kinds.new)
    if (match := match_rows(known, new, source.use.roles, np.zeros(len(new), np.uint8))) is None:
        raise InvalidFile("The file's rows are not those of this competition's table.", reason="unknown_rows")
    # Where one of several equal rows has changed, only its place could have told which.
    exact = Kinds.by([*pairs, (known.labels, new.labels)])
    changed = np.flatnonzero((match.same >= 0) & (known.labels[match.same] != new.labels))
    old = match.same[changed]
    if (unclear := are_hidden(source.use.roles)[old] & exact.is_in_new[old]).any():
        raise InvalidFile(
            f"Row {changed[unclear.argmax()] + 1:,} has the same features as others, so it is not clear whose label "
            "has changed. Send the rows in their first order, or some_rows (--some-rows) with the ids of test.csv.",
            reason="unclear_rows",
        )
    return match.same


def _features_fit(known: HostTable, features: HashedTable, rows: Rows) -> bool:
    """Rows that were numbered anew have ids that fit, and other rows' features."""
    found = sampled(np.flatnonzero(rows >= 0))
    alike = [
        known.features.columns[at][rows[found]] == features.columns[own][found]
        for at, own in named_alike(known.features, features)
    ]
    return not alike or bool(np.mean(np.mean(alike, axis=1) > 0.9) > 0.5)
