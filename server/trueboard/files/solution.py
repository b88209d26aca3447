"""A host's file as a pool: a solution in Kaggle's form."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trueboard.errors import InvalidFile, TooLarge
from trueboard.files.cells import Cells, complaint, matches, quoted, require_short_text, to_numbers
from trueboard.files.classes import Classes, sorted_classes
from trueboard.files.columns import likeliest_ids
from trueboard.files.ids import Ids, sorted_ids
from trueboard.files.layout import NUMBER
from trueboard.files.tables import Table, read_table
from trueboard.sizes import LARGEST_BODY, MOST_CLASSES, MOST_ROWS

TARGET_NAMES = ("label", "target")
_USAGES = ["public", "publictest", "private", "privatetest", "ignored"]


@dataclass(frozen=True)
class SolutionOptions:
    """How the host wants the file read."""

    regression: bool = False
    id_column: str | None = None
    target: str | None = None
    classes: Sequence[str] | None = None
    train_fraction: float | None = None


@dataclass
class Solution:
    ids: Ids
    labels: NDArray[Any]  # in pool order
    classes: list[str] | None
    id_column: str = "id"
    target: str = "prediction"
    is_public: NDArray[np.bool_] | None = None  # from a Usage column
    files: dict[str, bytes] = field(default_factory=dict)
    fingerprints: set[bytes] = field(default_factory=set)
    notes: list[str] = field(default_factory=list)


def read_solution(content: bytes, options: SolutionOptions) -> Solution:
    if options.train_fraction is not None:
        from trueboard.files.labelled import read_labelled_table

        return read_labelled_table(content, options, options.train_fraction)
    return _from_solution(table_with_header(content, options), options)


def table_with_header(content: bytes, options: SolutionOptions) -> Table:
    given = [name for name in (options.id_column, options.target) if name]
    table = read_table(content, LARGEST_BODY, [*given, "id", "usage", *TARGET_NAMES])
    if table.find(*given, "id", "usage") is None and _header_is_data(table):
        raise InvalidFile(f"The first row ({table.listing}) looks like data. Add a header, such as id,label.")
    return table


def _header_is_data(table: Table) -> bool:
    if table.is_unnamed(0):
        return False
    return any(
        NUMBER.fullmatch(name) or pc.any(pc.equal(column, name)).as_py()
        for name, column in zip(table.names, table.columns, strict=True)
    )


def _from_solution(table: Table, options: SolutionOptions) -> Solution:
    usage_index = table.find("usage")
    id_index, target_index = _id_and_target(table, options, usage_index)
    usage = np.zeros(len(table), int) if usage_index is None else _usage(table.columns[usage_index])
    ignored = usage == _USAGES.index("ignored")
    require_pool_size(len(table) - int(ignored.sum()))
    ids, order = sorted_ids(table.columns[id_index], ignored)
    if not ids.are_integers and matches(table.columns[id_index][1:], r"^\d+$").all() and len(table) > 10:
        _refuse_second_header(table, id_index)
    labels, classes = read_labels(table, target_index, options, ignored)
    return Solution(
        ids,
        labels[order],
        classes,
        id_column="id" if table.is_unnamed(id_index) else table.names[id_index],
        target=table.names[target_index],
        is_public=None if usage_index is None else usage[order] < _USAGES.index("private"),
        fingerprints={labels_digest(labels[~ignored]), labels_digest(labels[order])},
    )


def _refuse_second_header(table: Table, id_index: int) -> None:
    if not table.columns[id_index][0].as_py().isdigit():
        first = quoted([column[0].as_py() for column in table.columns])
        raise InvalidFile(
            f"Both {table.listing} and {first} look like the header. Name the id column with --id-column."
        )


def _id_and_target(table: Table, options: SolutionOptions, usage_index: int | None) -> tuple[int, int]:
    target = named_column(table, options.target, "--target") if options.target else None
    ids = named_column(table, options.id_column, "--id-column") if options.id_column else table.find("id")
    spare = table.named(besides=[ids, target, usage_index])
    if target is None and (usual := table.find(*TARGET_NAMES)) in spare:
        target = usual
        spare = table.named(besides=[ids, target, usage_index])
    if ids is None:
        if len(spare) == (1 if target is not None else 2):
            ids = likeliest_ids(table, spare)
            spare.remove(ids)
        elif table.is_unnamed(0):
            ids = 0
    if target is None and len(spare) == 1:
        target = spare[0]
    if ids is None:
        raise InvalidFile(
            f"Name the id column with id_column (--id-column), or give train_fraction (--train-fraction) to "
            f"get fresh ids. The file has {table.listing}."
        )
    if target is None or target == ids:
        raise InvalidFile(f"Name the label column with target (--target). The file has {table.listing}.")
    return ids, target


def named_column(table: Table, name: str, flag: str) -> int:
    if (index := table.find(name)) is None:
        raise InvalidFile(f"There is no column {name!r} ({flag}). The file has {table.listing}.")
    return index


def _usage(cells: Cells) -> NDArray[Any]:
    usage = np.asarray(pc.index_in(pc.utf8_lower(cells), pa.array(_USAGES)).fill_null(-1))
    if (usage < 0).any():
        raise InvalidFile(complaint("a Usage other than Public, Private or Ignored", cells, usage < 0))
    return usage


def require_pool_size(rows: int) -> None:
    if rows > MOST_ROWS:
        raise TooLarge(f"A pool may have at most {MOST_ROWS:,} rows, and this one would have {rows:,}.")
    if rows < 2:
        raise InvalidFile("A pool needs at least two rows: one to test on and one to hold back.")


def read_labels(
    table: Table, index: int, options: SolutionOptions, ignored: NDArray[np.bool_]
) -> tuple[NDArray[Any], list[str] | None]:
    cells = table.columns[index]
    if ignored.any():  # their labels may be anything, so they borrow a real one
        cells = pc.if_else(ignored, cells[int(ignored.argmin())], cells)
    if options.regression:
        return to_numbers(cells, "label", table.delimiter), None
    require_short_text(cells, "label")
    seen = pc.unique(cells)
    names = sorted_classes(options.classes or seen[: 2 * MOST_CLASSES + 1].to_pylist())
    if len(names) > MOST_CLASSES:
        raise InvalidFile(
            f"There are over {MOST_CLASSES:,} classes. For numbers, choose the metric mae, mse or rmse."
        )
    if len(names) < 2:
        raise InvalidFile(f"There is only one class, {names[0]!r}. List them all with classes (--classes).")
    return Classes(names).indices(cells, "label"), names


def labels_digest(labels: NDArray[Any]) -> bytes:
    return hashlib.sha256(labels.astype("<f8").tobytes()).digest()
