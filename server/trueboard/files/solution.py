"""A host's file as a pool: a solution in Kaggle's form, or one labelled table to divide."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trueboard.core.noise import random_order
from trueboard.errors import InvalidFile, TooLarge
from trueboard.files.cells import Cells, complaint, matches, quoted, require_short_text, to_numbers
from trueboard.files.classes import Classes, sorted_classes
from trueboard.files.columns import likeliest_ids
from trueboard.files.headings import names_an_id
from trueboard.files.ids import Ids, sorted_ids
from trueboard.files.layout import NUMBER, name_key
from trueboard.files.tables import Table, read_table
from trueboard.files.writing import data_csv
from trueboard.sizes import LARGEST_BODY, MOST_CLASSES, MOST_ROWS

_TARGET_NAMES = ("label", "target")
_USAGES = ["public", "publictest", "private", "privatetest", "ignored"]


@dataclass(frozen=True)
class Reading:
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


def read_solution(content: bytes, reading: Reading) -> Solution:
    given = [name for name in (reading.id_column, reading.target) if name]
    table = read_table(content, LARGEST_BODY, [*given, "id", "usage", *_TARGET_NAMES])
    if table.find(*given, "id", "usage") is None and _header_is_data(table):
        raise InvalidFile(f"The first row ({table.listing}) looks like data. Add a header, such as id,label.")
    if reading.train_fraction is None:
        return _from_solution(table, reading)
    return _from_labelled_table(table, reading, reading.train_fraction)


def _header_is_data(table: Table) -> bool:
    if table.is_unnamed(0):
        return False
    return any(
        NUMBER.fullmatch(name) or pc.any(pc.equal(column, name)).as_py()
        for name, column in zip(table.names, table.columns, strict=True)
    )


def _from_solution(table: Table, reading: Reading) -> Solution:
    usage_index = table.find("usage")
    id_index, target_index = _id_and_target(table, reading, usage_index)
    usage = np.zeros(len(table), int) if usage_index is None else _usage(table.columns[usage_index])
    ignored = usage == _USAGES.index("ignored")
    _require_size(len(table) - int(ignored.sum()))
    ids, order = sorted_ids(table.columns[id_index], ignored)
    if not ids.are_integers and matches(table.columns[id_index][1:], r"^\d+$").all() and len(table) > 10:
        _refuse_second_header(table, id_index)
    labels, classes = _labels(table, target_index, reading, ignored)
    return Solution(
        ids,
        labels[order],
        classes,
        id_column="id" if table.is_unnamed(id_index) else table.names[id_index],
        target=table.names[target_index],
        is_public=None if usage_index is None else usage[order] < _USAGES.index("private"),
        fingerprints={_fingerprint(labels[~ignored]), _fingerprint(labels[order])},
    )


def _refuse_second_header(table: Table, id_index: int) -> None:
    if not table.columns[id_index][0].as_py().isdigit():
        first = quoted([column[0].as_py() for column in table.columns])
        raise InvalidFile(
            f"Both {table.listing} and {first} look like the header. Name the id column with --id-column."
        )


def _from_labelled_table(table: Table, reading: Reading, train_fraction: float) -> Solution:
    """Shuffle the rows and number them afresh, so that neither an id nor the order tells of a label."""
    target_index = _named(table, reading.target, "--target") if reading.target else table.find(*_TARGET_NAMES)
    if target_index is None:
        raise InvalidFile(f"Name the label column with target (--target). The file has {table.listing}.")
    old_ids = [
        _named(table, reading.id_column, "--id-column") if reading.id_column else None,
        table.find("id"),
    ]
    if target_index in old_ids:
        raise InvalidFile("The target cannot be the id column.")
    features = table.named(besides=[target_index, *old_ids])
    train_size = round(len(table) * train_fraction)
    _require_size(len(table) - train_size)
    labels, classes = _labels(table, target_index, reading, np.zeros(len(table), bool))

    order = random_order(len(table))
    fresh_ids = pa.array(np.arange(len(table)))
    names = ["id", *(table.names[index] for index in features)]
    columns = [
        fresh_ids,
        *(_with_points(table.columns[index], table.delimiter).take(order) for index in features),
    ]
    target = table.names[target_index]
    files = {"test.csv": data_csv(names, [column[train_size:] for column in columns])}
    if train_size:
        shown = labels[order[:train_size]]
        known = pa.array(shown) if classes is None else pa.array(classes).take(shown)
        files = {
            "train.csv": data_csv([*names, target], [*(c[:train_size] for c in columns), known]),
            **files,
        }
    notes = _about_old_ids(table, features, target_index)
    ids = Ids(pa.array(np.arange(train_size, len(table))))
    return Solution(
        ids, labels[order[train_size:]], classes, "id", target, None, files, {_fingerprint(labels)}, notes
    )


def _about_old_ids(table: Table, features: list[int], target_index: int) -> list[str]:
    dropped = [
        name or "the unnamed one" for i, name in enumerate(table.names) if i not in (target_index, *features)
    ]
    # These stay, since participants may need them to find a row's image or text.
    kept = [
        name
        for index in features
        if (names_an_id(name := table.names[index]) or name_key(name) in ("index", "level_0", "row", "key"))
        and pc.count_distinct(table.columns[index]).as_py() == len(table)
    ]
    notes = []
    if dropped:
        notes.append(
            f"Columns left out of the data, since old ids could give labels away: {quoted(dropped)}."
        )
    if kept:
        notes.append(
            f"Published columns that look like old ids, which could give labels away: {quoted(kept)}. To leave "
            "one out, name it with id_column (--id-column)."
        )
    return notes


def _with_points(cells: Cells, delimiter: str) -> Cells:
    """A feature with decimal commas, rewritten for the comma-separated files that participants get."""
    if delimiter == ";" and matches(cells, r"^([+-]?\d+(,\d+)?([eE][+-]?\d+)?|NA|)$").all():
        return pc.replace_substring(cells, ",", ".")
    return cells


def _id_and_target(table: Table, reading: Reading, usage_index: int | None) -> tuple[int, int]:
    target = _named(table, reading.target, "--target") if reading.target else None
    ids = _named(table, reading.id_column, "--id-column") if reading.id_column else table.find("id")
    spare = table.named(besides=[ids, target, usage_index])
    if target is None and (usual := table.find(*_TARGET_NAMES)) in spare:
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


def _named(table: Table, name: str, flag: str) -> int:
    if (index := table.find(name)) is None:
        raise InvalidFile(f"There is no column {name!r} ({flag}). The file has {table.listing}.")
    return index


def _usage(cells: Cells) -> NDArray[Any]:
    usage = np.asarray(pc.index_in(pc.utf8_lower(cells), pa.array(_USAGES)).fill_null(-1))
    if (usage < 0).any():
        raise InvalidFile(complaint("a Usage other than Public, Private or Ignored", cells, usage < 0))
    return usage


def _require_size(rows: int) -> None:
    if rows > MOST_ROWS:
        raise TooLarge(f"A pool may have at most {MOST_ROWS:,} rows, and this one would have {rows:,}.")
    if rows < 2:
        raise InvalidFile("A pool needs at least two rows: one to test on and one to hold back.")


def _labels(
    table: Table, index: int, reading: Reading, ignored: NDArray[np.bool_]
) -> tuple[NDArray[Any], list[str] | None]:
    cells = table.columns[index]
    if ignored.any():  # their labels may be anything, so they borrow a real one
        cells = pc.if_else(ignored, cells[int(ignored.argmin())], cells)
    if reading.regression:
        return to_numbers(cells, "label", table.delimiter), None
    require_short_text(cells, "label")
    seen = pc.unique(cells)
    names = sorted_classes(reading.classes or seen[: 2 * MOST_CLASSES + 1].to_pylist())
    if len(names) > MOST_CLASSES:
        raise InvalidFile(
            f"There are over {MOST_CLASSES:,} classes. For numbers, choose the metric mae, mse or rmse."
        )
    if len(names) < 2:
        raise InvalidFile(f"There is only one class, {names[0]!r}. List them all with classes (--classes).")
    return Classes(names).indices(cells, "label"), names


def _fingerprint(labels: NDArray[Any]) -> bytes:
    return hashlib.sha256(labels.astype("<f8").tobytes()).digest()
