"""One labelled table, divided into train.csv, test.csv and a pool."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trueboard.core.noise import random_order
from trueboard.errors import InvalidFile
from trueboard.files.cells import Cells, matches, quoted
from trueboard.files.doubts import about_swallowed_rows
from trueboard.files.headings import names_an_id
from trueboard.files.ids import Ids
from trueboard.files.layout import heading_key
from trueboard.files.solution import (
    TARGET_NAMES,
    Solution,
    SolutionOptions,
    labels_digest,
    named_column,
    notes_on_reading,
    read_labels,
    require_pool_size,
    table_with_header,
)
from trueboard.files.tables import Table
from trueboard.files.writing import data_csv


@dataclass(frozen=True)
class LabelledTable:
    table: Table
    target: int
    features: list[int]


@dataclass(frozen=True)
class Division:
    """The table's rows for train.csv and for the pool, in any order, and its columns to publish."""

    train: NDArray[Any]
    pool: NDArray[Any]
    features: list[int]
    notes: list[str] = field(default_factory=list)


Divider = Callable[[LabelledTable, float], Division]


def at_random(labelled: LabelledTable, train_fraction: float) -> Division:
    order = random_order(len(labelled.table))
    train_size = round(len(order) * train_fraction)
    return Division(order[:train_size], order[train_size:], labelled.features)


def read_labelled_table(
    content: bytes, options: SolutionOptions, train_fraction: float, divide: Divider = at_random
) -> Solution:
    """Shuffle the rows and number them afresh, so that neither an id nor the order tells of a label."""
    table = table_with_header(content, replace(options, train_fraction=train_fraction))
    target_index = (
        named_column(table, options.target, "--target") if options.target else table.find(*TARGET_NAMES)
    )
    if target_index is None:
        raise InvalidFile(f"Name the label column with target (--target). The file has {table.listing}.")
    old_ids = [
        named_column(table, options.id_column, "--id-column") if options.id_column else None,
        table.find("id"),
    ]
    if target_index in old_ids:
        raise InvalidFile("The target cannot be the id column.")
    features = table.named(besides=[target_index, *old_ids])
    require_pool_size(len(table) - round(len(table) * train_fraction))
    labels, classes = read_labels(table, target_index, options, np.zeros(len(table), bool))
    notes = _about_old_ids(table, features, target_index)
    serious = about_swallowed_rows(table, target_index, classes)

    division = divide(LabelledTable(table, target_index, features), train_fraction)
    require_pool_size(len(division.pool))
    features, train_size = division.features, len(division.train)
    order = np.concatenate([rows[random_order(len(rows))] for rows in (division.train, division.pool)])
    fresh_ids = pa.array(np.arange(len(order)))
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
    notes += [*division.notes, *notes_on_reading(table, classes)]
    ids = Ids(fresh_ids[train_size:])
    hidden, digests = labels[order[train_size:]], {labels_digest(labels)}
    return Solution(ids, hidden, classes, "id", target, None, files, digests, notes, serious)


def _about_old_ids(table: Table, features: list[int], target_index: int) -> list[str]:
    dropped = [
        name or "the unnamed one" for i, name in enumerate(table.names) if i not in (target_index, *features)
    ]
    # These stay, since participants may need them to find a row's image or text.
    kept = [
        name
        for index in features
        if (
            names_an_id(name := table.names[index]) or heading_key(name) in ("index", "level_0", "row", "key")
        )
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
