"""What one competition hid and what it published, as hashes."""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trueboard.competitions.pools import Pool
from trueboard.competitions.publishing.sheets import BLANK, Hashes, Rows, Sheet, hashes_of
from trueboard.files.cells import Cells
from trueboard.files.stored import target_columns


@dataclass(frozen=True)
class Record:
    """The hidden rows come first, in pool order, and then those that were published with their labels."""

    target: str
    ids: Hashes  # of the hidden rows
    labels: Hashes
    features: Sheet  # it has no columns where no data file describes the pool
    more_targets: Sheet = field(default_factory=lambda: Sheet([], []))
    group: str = ""  # the name of the feature that holds the groups

    def by_target(self) -> list["Record"]:
        """As if each target had been a competition."""
        others = zip(self.more_targets.names, self.more_targets.columns, strict=True)
        return [self, *(replace(self, target=name, labels=labels) for name, labels in others)]

    @property
    def hidden(self) -> int:
        return len(self.ids)

    def to_bytes(self) -> bytes:
        ids = np.concatenate([self.ids, np.zeros(len(self.labels) - self.hidden, np.uint32)])
        names = ["id", self.target, *self.more_targets.names, *self.features.names]
        facts = {"hidden": self.hidden, "more_targets": len(self.more_targets.names), "group": self.group}
        columns = [ids, self.labels, *self.more_targets.columns, *self.features.columns]
        table = pa.table(columns, names, metadata={name: str(value) for name, value in facts.items()})
        sink = io.BytesIO()
        with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as out:
            out.write_table(table)
        return sink.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Record":
        table = pa.ipc.open_stream(content).read_all()
        ids, labels, *features = (column.to_numpy() for column in table.columns)
        _, target, *names = table.column_names
        facts = table.schema.metadata
        more = int(facts.get(b"more_targets", 0))
        return cls(
            target,
            ids[: int(facts[b"hidden"])],
            labels,
            Sheet(names[more:], features[more:]),
            Sheet(names[:more], features[:more]),
            facts.get(b"group", b"").decode(),
        )


def record_of(pool: Pool, sheets: Sequence[Sheet], written: Cells | None = None, group: str = "") -> Record:
    """`sheets` are the tables in the competition's data files. `written` are the labels as the host wrote them."""
    shape, labels = pool.shape, pool.holdout.labels
    ids = hashes_of(shape.ids.values)
    if written is not None:
        hidden = [hashes_of(written)]
    elif shape.classes and shape.metric.is_about_one_class:
        hidden = list(hashes_of(pa.array(shape.classes.names))[labels.reshape(len(labels), -1).T])
    else:
        hidden = list(map(hashes_of, target_columns(shape, labels)))
    described = [_pool_features(sheet, ids, shape.id_column, shape.targets) for sheet in sheets]

    def with_labels(features: Sheet) -> list[tuple[Sheet, int]]:
        """The sheets that have these features and the label, as train.csv does."""
        fitting = [
            sheet for sheet in sheets if features.columns and features.places.keys() <= sheet.places.keys()
        ]
        return [(sheet, label) for sheet in fitting if (label := sheet.find(shape.target)) is not None]

    # A wider file about the pool alone would make the record forget the published rows.
    features = max(
        described, key=lambda sheet: (bool(with_labels(sheet)), len(sheet.columns)), default=Sheet([], [])
    )
    parts = [[*hidden, *features.columns]]
    for sheet, label in with_labels(features):
        labelled = (sheet.columns[label] != BLANK) | (BLANK in hidden[0])
        targets = [label if (at := sheet.find(name)) is None else at for name in shape.targets]
        wanted = [*targets, *(sheet.places[key] for key in features.places)]
        parts.append([sheet.columns[index][labelled] for index in wanted])
    all_labels, *columns = map(np.concatenate, zip(*parts, strict=True))
    more = Sheet(list(shape.more_targets), columns[: len(shape.more_targets)])
    return Record(
        shape.target, ids, all_labels, Sheet(features.names, columns[len(more.names) :]), more, group
    )


def places_in(known: Rows, wanted: Rows) -> Rows:
    """For each of `wanted`, its first place in `known`, or −1."""
    if len(known) > 16 * len(wanted):  # a table of the few is far quicker than one of the many
        near = np.flatnonzero(_may_be_among(known, wanted))
        places = pc.index_in(pa.array(wanted), pa.array(known[near])).fill_null(-1)
        return np.asarray(np.append(near, -1)[np.asarray(places)])
    if len(known) and (past := int(known.max()) + 1) <= 4 * len(known):  # row numbers need no hash table
        table = np.full(past + 1, -1, np.int32)
        table[known[::-1]] = np.arange(len(known), dtype=np.int32)[::-1]
        return np.asarray(table[np.minimum(wanted, past)])
    return np.asarray(pc.index_in(pa.array(wanted), pa.array(known)).fill_null(-1))


def _may_be_among(many: Rows, few: Rows) -> Rows:
    """True for each that is, and for about one in a hundred of the others."""
    mask = many.dtype.type(2 ** min(26, (100 * len(few)).bit_length()) - 1)
    is_taken = np.zeros(int(mask) + 1, bool)
    is_taken[few & mask] = True
    return np.asarray(is_taken[many & mask])


def _pool_features(sheet: Sheet, ids: Hashes, id_column: str, targets: list[str]) -> Sheet:
    """The sheet's other columns in pool order, if it lists the whole pool without labels, as test.csv does."""
    id_index, target_index = sheet.find(id_column) or 0, sheet.find(targets[0])
    if target_index is not None:
        sheet = sheet.take(sheet.columns[target_index] == BLANK)
    if len(sheet) < len(ids) or (rows := places_in(sheet.columns[id_index], ids)).min() < 0:
        has_no_ids = len(sheet) == len(ids) and sheet.find(id_column) is None and target_index is None
        return sheet if has_no_ids else Sheet([], [])
    taken = {id_index, *map(sheet.find, targets)}
    others = [i for i, name in enumerate(sheet.names) if name and i not in taken]
    return sheet.select(others).take(rows)
