"""A host's table as a dataset keeps it, and the roles that its rows can have."""

import hashlib
import json
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np
import pyarrow as pa

from trueboard.datasets.hashing import HashedTable, Hashes, Rows
from trueboard.files.cells import Cells
from trueboard.files.writing import arrow_stream


class Role(IntEnum):
    """A row's role only rises. These numbers are stored."""

    UNUSED = 0
    HELD_BACK = 1
    LIVE = 2  # fresh rows too, since a check makes them live
    PUBLISHED = 3


def are_hidden(roles: Rows) -> Rows:
    return np.asarray((roles == Role.HELD_BACK) | (roles == Role.LIVE))


@dataclass(frozen=True)
class HostTable:
    ids: Hashes  # the host's own, or else the rows' numbers
    targets: HashedTable
    features: HashedTable  # those that participants get
    written_ids: Cells | None = None  # the host's own, where participants get others
    id_column: str = ""  # their heading
    group_column: str = ""

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def labels(self) -> Hashes:
        return self.targets.columns[0]

    @cached_property
    def digest(self) -> bytes:
        headings = [self.id_column, self.group_column, self.targets.names, self.features.names]
        digest = hashlib.sha256(json.dumps(headings).encode())
        for column in (self.ids, *self.targets.columns, *self.features.columns):
            digest.update(column.tobytes())
        return digest.digest()

    def take(self, rows: Rows) -> "HostTable":
        return HostTable(self.ids[rows], self.targets.take(rows), self.features.take(rows))

    def to_bytes(self) -> bytes:
        names = ["id", *self.targets.names, *self.features.names]
        columns = [self.ids, *self.targets.columns, *self.features.columns]
        facts = {"targets": str(len(self.targets.names)), "features": str(len(self.features.names))}
        facts["group"] = self.group_column
        if self.written_ids is not None:
            names, columns = [*names, self.id_column], [*columns, self.written_ids]
        return arrow_stream(pa.table(columns, names, metadata=facts))

    @classmethod
    def from_bytes(cls, content: bytes) -> "HostTable":
        table = pa.ipc.open_stream(content).read_all()
        targets, features = (int(table.schema.metadata[name]) for name in (b"targets", b"features"))

        def part(start: int, count: int) -> HashedTable:
            columns = [column.to_numpy() for column in table.columns[start : start + count]]
            return HashedTable(table.column_names[start : start + count], columns)

        ids, group = table.column(0).to_numpy(), table.schema.metadata[b"group"].decode()
        read = cls(ids, part(1, targets), part(1 + targets, features), group_column=group)
        if table.num_columns == 1 + targets + features:
            return read
        return replace(read, written_ids=table.columns[-1], id_column=table.column_names[-1])
