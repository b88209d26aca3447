"""A host's file as a pool: a solution in Kaggle's form."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trueboard.core.notices import Notice
from trueboard.core.units import PLAIN, RowFacts
from trueboard.errors import InvalidFile, TooLarge
from trueboard.files import weights_and_groups
from trueboard.files.bounds import TooManyRows
from trueboard.files.cells import FRACTION, Cells, complaint, could_be_ids, matches, quoted, row_numbers
from trueboard.files.columns import likeliest_ids
from trueboard.files.headings import names_an_id
from trueboard.files.ids import WAYS_TO_CONFIRM_ORDER, Ids, sorted_ids
from trueboard.files.labels import SolutionOptions as SolutionOptions
from trueboard.files.labels import named_column, read_labels
from trueboard.files.layout import NUMBER
from trueboard.files.lists import one_hot_names
from trueboard.files.reading_notes import about_rows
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
    notes: list[Notice] = field(default_factory=list)
    more_targets: list[str] = field(default_factory=list)
    facts: RowFacts = PLAIN
    tasks: list[str] = field(default_factory=list)


class SolutionPlaces(NamedTuple):
    """Where a solution lies in its table."""

    rows: NDArray[Any]  # in pool order
    targets: list[int]
    declared: weights_and_groups.DeclaredColumns
    spare: list[int]


def table_with_header(content: bytes, options: SolutionOptions) -> Table:
    given = [name for name in (options.id_column, options.target, *options.more_targets) if name]
    # Rows that are ignored or go to train.csv are no part of the pool.
    most_rows = round(MOST_ROWS / min(0.5, 1 - (options.train_fraction or 0)))
    try:
        table = read_table(content, LARGEST_BODY, [*given, "id", "usage", *TARGET_NAMES], most_rows)
    except TooManyRows as error:
        raise TooLarge(
            f"A competition may hide at most {MOST_ROWS:,} rows, and the file has over {most_rows:,}."
        ) from error
    if table.find(*given, "id", "usage", *TARGET_NAMES) is None and _header_is_data(table):
        if len(table.names) > 1 or not options.numbers_the_rows:
            raise InvalidFile(
                f"The first row ({table.listing}) looks like data. Add a header, such as id,label. For a bare "
                "column of labels, set id_column to none (--id-column none).",
                reason="no_header",
            )
        table = replace(table.with_header_as_row(), names=[options.target or "label"])
    _refuse_repeated_header(table)
    if options.train_fraction is not None and _sets_the_split(table):
        raise InvalidFile(
            "The Usage column divides the rows already. Leave out train_fraction (--train-fraction), or that column.",
            reason="conflicting_settings",
        )
    return table if options.train_fraction is not None else _with_one_label_column(table, options)


def _with_one_label_column(table: Table, options: SolutionOptions) -> Table:
    """In place of a column of 0 and 1 for each class, where the table has no other labels."""
    if (
        options.takes == "number"
        or options.has_free_form
        or table.find(options.target or "label", *TARGET_NAMES) is not None
    ):
        return table
    others = table.named(besides=[table.find("usage"), *weights_and_groups.find_columns(table, options)])
    for flags in (others, others[1:]):  # the first may be the ids
        if chosen := one_hot_names([table.columns[at] for at in flags], [table.names[at] for at in flags]):
            kept = table.select([at for at in range(len(table.names)) if at not in flags])
            return replace(kept, names=[*kept.names, "label"], columns=[*kept.columns, chosen])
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
    raise InvalidFile(
        f"Row {repeats.argmax() + 1:,} repeats the header. Take it out.", reason="repeated_header"
    )


def _sets_the_split(table: Table) -> bool:
    index = table.find("usage")
    return (
        index is not None and pc.all(pc.is_in(pc.utf8_lower(table.columns[index]), pa.array(_USAGES))).as_py()
    )


def _header_is_data(table: Table) -> bool:
    if table.is_unnamed(0) or not table.has_header:
        return False
    return any(
        NUMBER.fullmatch(name) or pc.any(pc.equal(column, name)).as_py()
        for name, column in zip(table.names, table.columns, strict=True)
    )


def read_solution(content: bytes, options: SolutionOptions) -> Solution:
    return solution_from(table_with_header(content, options), options)[0]


def solution_from(
    table: Table, options: SolutionOptions, also_used: Sequence[int] = ()
) -> tuple[Solution, SolutionPlaces]:
    usage_index = table.find("usage")
    declared = weights_and_groups.find_columns(table, options)
    more_targets = [named_column(table, name, "--target") for name in options.more_targets]
    taken = [usage_index, *declared, *more_targets]
    id_index, target_index = _id_and_target(table, options, [*taken, *also_used])
    weights_and_groups.require_one_use(table, id_index, target_index, *taken)
    usage = np.zeros(len(table), int) if usage_index is None else _usage(table.columns[usage_index])
    ignored = usage == _USAGES.index("ignored")
    require_pool_size(len(table) - int(ignored.sum()))
    ids, order = sorted_ids(row_numbers(len(table)) if id_index is None else table.columns[id_index], ignored)
    if id_index is not None and not ids.are_integers:
        _refuse_second_header(table, id_index)
    labels, classes = read_labels(table, [target_index, *more_targets], options, ignored)
    row_facts, tasks = weights_and_groups.read_columns(table, declared, ignored)
    spare = table.named(besides=[id_index, target_index, *taken, *also_used])
    solution = Solution(
        ids,
        labels[order],
        classes,
        id_column="id" if id_index is None or table.is_unnamed(id_index) else table.names[id_index],
        target=table.names[target_index],
        is_public=None if usage_index is None else usage[order] < _USAGES.index("private"),
        notes=[*_about_columns(table, id_index, spare), *about_rows(table)],
        more_targets=[table.names[index] for index in more_targets],
        facts=row_facts.take(order),
        tasks=weights_and_groups.tasks_among(row_facts, tasks, order),
    )
    return solution, SolutionPlaces(order, [target_index, *more_targets], declared, spare)


def _about_columns(table: Table, id_index: int | None, spare: list[int]) -> Iterator[Notice]:
    if id_index is None:
        yield Notice(
            "rows_numbered",
            f"The solution has no ids, so its rows that are not blank got the ids 0 to {len(table) - 1} in order. "
            f"Whoever sends predictions without ids must confirm their order {WAYS_TO_CONFIRM_ORDER}.",
        )
    if unused := quoted([table.names[index] for index in spare]):
        yield Notice(
            "unused_columns",
            f"These columns of the solution play no part in the scores, and are not published: {unused}.",
        )


def _refuse_second_header(table: Table, id_index: int) -> None:
    cells = table.columns[id_index]
    if len(table) > 10 and not cells[0].as_py().isdigit() and matches(cells[1:], r"^\d+$").all():
        first = quoted([column[0].as_py() for column in table.columns])
        raise InvalidFile(
            f"Both {table.listing} and {first} look like the header. Name the id column with id_column (--id-column).",
            reason="unclear_header",
        )


def _id_and_target(table: Table, options: SolutionOptions, taken: list[int | None]) -> tuple[int | None, int]:
    target = named_column(table, options.target, "--target") if options.target else None
    if target is None and table.find(*TARGET_NAMES) not in (*taken, table.find(options.id_column or "id")):
        target = table.find(*TARGET_NAMES)
    if options.numbers_the_rows:
        ids = None
    elif options.id_column:
        ids = named_column(table, options.id_column, "--id-column")
    elif (ids := table.find("id")) is None:
        ids = _ids_by_form(table, table.named(besides=[target, *taken]), lacks_target=target is None)
    spare = table.named(besides=[ids, *taken])
    if target is None and len(spare := table.mostly_filled(spare) or spare) == 1:
        target = spare[0]
    if target is None or target == ids:
        raise InvalidFile(
            f"Name the label column with target (--target). The file has {table.listing}.", reason="no_target"
        )
    return ids, target


def _ids_by_form(table: Table, spare: list[int], lacks_target: bool) -> int | None:
    """For a table with no column called `id`. Its rows are numbered only if no column could be their ids."""
    filled = table.mostly_filled(spare)
    if len(filled) == 1 + lacks_target and _is_meant_as_ids(table, likeliest_ids(table, filled)):
        return likeliest_ids(table, filled)
    keys = [] if lacks_target else [at for at in filled if could_be_ids(table.columns[at])]
    if table.is_unnamed(0) and not any(names_an_id(table.names[at]) for at in keys):
        return 0
    if keys not in ([], [0]):
        raise InvalidFile(
            f"It is not clear whether {quoted([table.names[at] for at in keys])} holds the ids. Name their column with "
            "id_column (--id-column), or give none to number the rows.",
            reason="unclear_ids",
        )
    return 0 if keys else None


def _is_meant_as_ids(table: Table, index: int) -> bool:
    """Ids with a few repeats are a mistake to point out. Prose, fractions or a few values are a feature."""
    cells, is_named = table.columns[index], names_an_id(table.names[index])
    if not is_named and matches(cells, FRACTION).any():
        return False
    distinct = pc.count_distinct(cells).as_py()
    if not is_named and matches(cells, r"\s").any():
        is_short = pc.max(pc.binary_length(cells)).as_py() <= LONGEST_CELL
        return bool(distinct == len(table) and is_short and not matches(cells, r"[\x00-\x1f]").any())
    return bool(distinct > len(table) / 2)


def _usage(cells: Cells) -> NDArray[Any]:
    usage = np.asarray(pc.index_in(pc.utf8_lower(cells), pa.array(_USAGES)).fill_null(-1))
    if (usage < 0).any():
        raise InvalidFile(
            complaint("a Usage other than Public, Private or Ignored", cells, usage < 0),
            reason="unknown_usage",
        )
    return usage


def require_pool_size(rows: int) -> None:
    if rows > MOST_ROWS:
        raise TooLarge(
            f"A competition may hide at most {MOST_ROWS:,} rows, and this one would have {rows:,}."
        )
    if rows < 2:
        raise InvalidFile("A competition needs at least two hidden rows: one live, and one held back.")
