"""A host's file as a pool: a solution in Kaggle's form."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trueboard.core.units import PLAIN, RowFacts
from trueboard.errors import InvalidFile, TooLarge
from trueboard.files import facts
from trueboard.files.bounds import TooManyRows
from trueboard.files.cells import (
    Cells,
    complaint,
    matches,
    quoted,
    row_numbers,
)
from trueboard.files.columns import likeliest_ids
from trueboard.files.doubts import about_classes, about_rows, about_swallowed_rows
from trueboard.files.headings import names_an_id
from trueboard.files.ids import WAYS_TO_CONFIRM_ORDER, Ids, sorted_ids
from trueboard.files.labels import SolutionOptions as SolutionOptions
from trueboard.files.labels import labels_digest, named_column, read_labels
from trueboard.files.layout import NUMBER
from trueboard.files.tables import Table, read_table
from trueboard.sizes import LARGEST_BODY, LONGEST_CELL, MOST_ROWS

TARGET_NAMES = ("label", "target")
_USAGES = ["public", "publictest", "private", "privatetest", "ignored"]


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
    serious_notes: list[str] = field(default_factory=list)
    more_targets: list[str] = field(default_factory=list)
    facts: RowFacts = PLAIN
    tasks: list[str] = field(default_factory=list)
    written_labels: Cells | None = None  # a list or a text as the file has it, to look for in other files


def read_solution(content: bytes, options: SolutionOptions) -> Solution:
    return _from_solution(table_with_header(content, options), options)


def table_with_header(content: bytes, options: SolutionOptions) -> Table:
    given = [name for name in (options.id_column, options.target, *options.more_targets) if name]
    # Rows that are ignored or go to train.csv are no part of the pool.
    most_rows = round(MOST_ROWS / min(0.5, 1 - (options.train_fraction or 0)))
    try:
        table = read_table(content, LARGEST_BODY, [*given, "id", "usage", *TARGET_NAMES], most_rows)
    except TooManyRows as error:
        raise TooLarge(
            f"A pool may have at most {MOST_ROWS:,} rows, and the file has over {most_rows:,}."
        ) from error
    if table.find(*given, "id", "usage", *TARGET_NAMES) is None and _header_is_data(table):
        raise InvalidFile(f"The first row ({table.listing}) looks like data. Add a header, such as id,label.")
    _refuse_repeated_header(table)
    if options.train_fraction is not None and _sets_the_split(table):
        raise InvalidFile(
            "The Usage column divides the rows already. Leave out train_fraction (--train-fraction), or that column."
        )
    return table


def _refuse_repeated_header(table: Table) -> None:
    """Files that were joined end to end have one, and it would count as a row and as a class."""
    if len(table.names) == 1:  # a class may have its column's name
        return
    repeats = np.ones(len(table), bool)
    for name, cells in zip(table.names, table.columns, strict=True):
        repeats &= np.asarray(pc.equal(cells, name))
        if not repeats.any():
            return
    raise InvalidFile(f"Row {repeats.argmax() + 1:,} repeats the header. Take it out.")


def _sets_the_split(table: Table) -> bool:
    index = table.find("usage")
    return (
        index is not None and pc.all(pc.is_in(pc.utf8_lower(table.columns[index]), pa.array(_USAGES))).as_py()
    )


def _header_is_data(table: Table) -> bool:
    if table.is_unnamed(0):
        return False
    return any(
        NUMBER.fullmatch(name) or pc.any(pc.equal(column, name)).as_py()
        for name, column in zip(table.names, table.columns, strict=True)
    )


def _from_solution(table: Table, options: SolutionOptions) -> Solution:
    usage_index = table.find("usage")
    declared = facts.find_columns(table, options)
    more_targets = [named_column(table, name, "--target") for name in options.more_targets]
    taken = [usage_index, *declared, *more_targets]
    id_index, target_index = _id_and_target(table, options, taken)
    facts.require_one_use(table, id_index, target_index, *taken)
    usage = np.zeros(len(table), int) if usage_index is None else _usage(table.columns[usage_index])
    ignored = usage == _USAGES.index("ignored")
    require_pool_size(len(table) - int(ignored.sum()))
    ids, order = sorted_ids(row_numbers(len(table)) if id_index is None else table.columns[id_index], ignored)
    if id_index is not None and not ids.are_integers:
        _refuse_second_header(table, id_index)
    labels, classes = read_labels(table, [target_index, *more_targets], options, ignored)
    row_facts, tasks = facts.read_facts(table, declared, ignored)
    spare = table.named(besides=[id_index, target_index, *taken])
    return Solution(
        ids,
        labels[order],
        classes,
        id_column="id" if id_index is None or table.is_unnamed(id_index) else table.names[id_index],
        target=table.names[target_index],
        is_public=None if usage_index is None else usage[order] < _USAGES.index("private"),
        fingerprints={labels_digest(labels[~ignored]), labels_digest(labels[order])},
        notes=[
            *_about_columns(table, id_index, [target_index, *taken]),
            *notes_on_reading(table, classes, options),
            *facts.about_undeclared(table, spare, target_index, declared),
            *facts.about_group_spellings(table, declared),
        ],
        serious_notes=about_swallowed_rows(table, target_index, classes),
        more_targets=[table.names[index] for index in more_targets],
        facts=row_facts.take(order),
        tasks=facts.tasks_among(row_facts, tasks, order),
        written_labels=table.columns[target_index].take(order) if options.has_free_form else None,
    )


def notes_on_reading(table: Table, classes: list[str] | None, options: SolutionOptions) -> list[str]:
    return [*about_rows(table), *about_classes(classes or [], are_in_sets=options.takes == "labels")]


def _about_columns(table: Table, id_index: int | None, others_used: list[int | None]) -> Iterator[str]:
    if id_index is None:
        yield (
            f"The solution has no ids, so its rows that are not blank got the ids 0 to {len(table) - 1} in order. "
            f"Whoever sends predictions without ids must confirm their order {WAYS_TO_CONFIRM_ORDER}."
        )
    if unused := [table.names[index] for index in table.named(besides=[id_index, *others_used])]:
        yield f"These columns of the solution play no part in the scores, and are not published: {quoted(unused)}."


def _refuse_second_header(table: Table, id_index: int) -> None:
    cells = table.columns[id_index]
    if len(table) > 10 and not cells[0].as_py().isdigit() and matches(cells[1:], r"^\d+$").all():
        first = quoted([column[0].as_py() for column in table.columns])
        raise InvalidFile(
            f"Both {table.listing} and {first} look like the header. Name the id column with id_column (--id-column)."
        )


def _id_and_target(table: Table, options: SolutionOptions, taken: list[int | None]) -> tuple[int | None, int]:
    target = named_column(table, options.target, "--target") if options.target else None
    ids = named_column(table, options.id_column, "--id-column") if options.id_column else table.find("id")
    spare = table.named(besides=[ids, target, *taken])
    if target is None and (usual := table.find(*TARGET_NAMES)) in spare:
        target = usual
        spare = table.named(besides=[ids, target, *taken])
    if ids is None and len(spare) == (1 if target is not None else 2):
        likeliest = likeliest_ids(table, spare)
        if _is_meant_as_ids(table, likeliest):
            ids = likeliest
            spare.remove(ids)
    if ids is None and table.is_unnamed(0):
        ids = 0
    if target is None and len(spare) == 1:
        target = spare[0]
    if target is None or target == ids:
        raise InvalidFile(f"Name the label column with target (--target). The file has {table.listing}.")
    if ids is None and any(names_an_id(table.names[index]) for index in spare):
        raise InvalidFile(f"Name the id column with id_column (--id-column). The file has {table.listing}.")
    return ids, target


def _is_meant_as_ids(table: Table, index: int) -> bool:
    """Ids with a few repeats are a mistake to point out. Prose, or a few values over and over, is a feature."""
    cells = table.columns[index]
    if names_an_id(table.names[index]):
        return True
    distinct = pc.count_distinct(cells).as_py()
    if matches(cells, r"\s").any():
        is_short = pc.max(pc.binary_length(cells)).as_py() <= LONGEST_CELL
        return bool(distinct == len(table) and is_short and not matches(cells, r"[\x00-\x1f]").any())
    return bool(distinct > len(table) / 2)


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
