"""A solution and the host's own data files as one table: the hidden rows, and then those published with labels."""

from collections.abc import Sequence

import numpy as np

from trueboard.datasets.hashing import BLANK, HashedTable, Hashes, places_in
from trueboard.datasets.tables import HostTable

_NOTHING = HashedTable([], [])


def described(ids: Hashes, targets: HashedTable, id_column: str, tables: Sequence[HashedTable]) -> HostTable:
    def with_labels(features: HashedTable) -> list[HashedTable]:
        """The tables that have these features and the labels, as train.csv does."""
        wanted = features.places.keys() | targets.places.keys()
        return [table for table in tables if features.columns and wanted <= table.places.keys()]

    # A wider file about the hidden rows alone would make it forget the published ones.
    features = max(
        (_features_of(ids, table, id_column, targets.names) for table in tables),
        key=lambda each: (bool(with_labels(each)), len(each.columns)),
        default=_NOTHING,
    )
    parts = [[ids, *targets.columns, *features.columns]]
    for table in with_labels(features):
        cells = [table.columns[table.places[key]] for key in (*targets.places, *features.places)]
        is_labelled = (cells[0] != BLANK) | (BLANK in targets.columns[0])
        own_ids = None if (at := table.find(id_column)) is None else table.columns[at]
        if own_ids is None or np.isin(own_ids[is_labelled], ids).any():  # it counts from 0 too
            own_ids = np.full(len(table), BLANK, np.uint32)
        parts.append([column[is_labelled] for column in (own_ids, *cells)])
    all_ids, *columns = map(np.concatenate, zip(*parts, strict=True))
    count = len(targets.names)
    return HostTable(
        all_ids, HashedTable(targets.names, columns[:count]), HashedTable(features.names, columns[count:])
    )


def _features_of(ids: Hashes, table: HashedTable, id_column: str, targets: list[str]) -> HashedTable:
    """The table's other columns in the order of the ids, if it lists them all without labels, as test.csv does."""
    id_at, target_at = table.find(id_column) or 0, table.find(targets[0])
    if target_at is not None:
        table = table.take(table.columns[target_at] == BLANK)
    if len(table) < len(ids) or (rows := places_in(table.columns[id_at], ids)).min() < 0:
        has_no_ids = len(table) == len(ids) and table.find(id_column) is None and target_at is None
        return table if has_no_ids else _NOTHING
    taken = {id_at, *map(table.find, targets)}
    return table.select([at for at, name in enumerate(table.names) if name and at not in taken]).take(rows)
