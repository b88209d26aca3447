"""The weight, group and task columns of a host's table."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trueboard.core.arrays import Array
from trueboard.core.units import RowFacts
from trueboard.errors import InvalidFile
from trueboard.files.cells import (
    Cells,
    complaint,
    matches,
    quoted,
    require_short_text,
    to_numbers,
    without_zero_fraction,
)
from trueboard.files.headings import names_an_id
from trueboard.files.labels import SolutionOptions, named_column, with_stand_ins
from trueboard.files.layout import heading_key
from trueboard.files.tables import Table

MOST_TASKS = 200
_WEIGHTS = 1e-15, 1e15  # so that no weighted loss can overflow
_FEWEST_GROUPS = 10  # fewer values are categories
_ROWS_LOOKED_AT = 20_000
_WEIGHT_NAME = re.compile(r"((sample|row|case|instance|event|survey)_?)?(weights?|wgt|wt)|w")
_GROUP_NAME = re.compile(
    r"(group|patient|subject|participant|person|user|customer|speaker|author|writer|student|household|family"
    r"|doc|document|article|session|visit|query|video|recording|study|case|cluster)_?(no|nr|num|number|name|key)?"
)


class DeclaredColumns(NamedTuple):
    weight: int | None
    group: int | None
    task: int | None


def find_columns(table: Table, options: SolutionOptions) -> DeclaredColumns:
    names = options.weight_column, options.group_column, options.task_column
    return DeclaredColumns(
        *(
            named_column(table, name, f"--{kind}-column") if name else None
            for kind, name in zip(DeclaredColumns._fields, names, strict=True)
        )
    )


def require_one_use(table: Table, *indices: int | None) -> None:
    used = [index for index in indices if index is not None]
    for index in used:
        if used.count(index) > 1:
            raise InvalidFile(
                f"The column {table.names[index][:60]!r} has two uses. The id, each target, the weight, the group "
                "and the task need a column each."
            )


def read_columns(table: Table, columns: DeclaredColumns, ignored: Array) -> tuple[RowFacts, list[str]]:
    """With the names of the tasks, by their numbers."""
    weight, group, task = (
        None if at is None else with_stand_ins(table.columns[at], ignored) for at in columns
    )
    weights, groups, tasks, names = None, None, None, []
    if weight is not None:
        weights = to_numbers(weight, "weight", table.delimiter)
        if (odd := (weights != 0) & ((weights < _WEIGHTS[0]) | (weights > _WEIGHTS[1]))).any():
            raise InvalidFile(complaint("a weight that is neither 0 nor from 1e-15 to 1e15", weight, odd))
        if not weights.any():
            raise InvalidFile("Every weight is 0.")
    if group is not None:
        groups, _ = _numbered(group, "group")
    if task is not None:
        tasks, found = _numbered(task, "task")
        if len(found) > MOST_TASKS:
            raise InvalidFile(f"There may be {MOST_TASKS} tasks at most, and task_column has {len(found):,}.")
        names = found.to_pylist()
    return RowFacts(weights, groups, tasks), names


def _numbered(cells: Cells, what: str) -> tuple[Array, Cells]:
    """In the order of the names, so that the numbers tell nothing of the rows' order."""
    require_short_text(cells, what)
    cells = without_zero_fraction(cells)
    names = pc.unique(cells).sort()
    return np.asarray(pc.index_in(cells, names), np.uint32), names


def tasks_among(facts: RowFacts, names: Sequence[str], rows: Array) -> list[str]:
    return [] if facts.tasks is None else [names[at] for at in np.unique(facts.tasks[rows]).tolist()]


def about_group_spellings(table: Table, declared: DeclaredColumns) -> Iterator[str]:
    """`P7` and `p7`, or `007` and `7`, may be one patient or two. Only the host knows."""
    if declared.group is None:
        return
    names = pc.unique(without_zero_fraction(table.columns[declared.group]))
    plain = pc.replace_substring_regex(pc.utf8_lower(names), r"^0+(\d+)$", r"\1")
    counts = pc.value_counts(plain)
    repeated = counts.field("values").filter(pc.greater(counts.field("counts"), 1))
    if len(repeated):
        alike = names.filter(pc.equal(plain, repeated[0]))[:2].to_pylist()
        yield (
            f"Some groups, such as {quoted(alike)}, differ only in case or in leading zeros. They count as "
            "separate groups, and can lie on two sides of a split. If they are one, write them alike."
        )


def about_undeclared(
    table: Table, spare: Sequence[int], target: int, declared: DeclaredColumns, are_features: bool = False
) -> Iterator[str]:
    """Columns that look like a weight or a group."""
    weights = [at for at in spare if declared.weight is None and _looks_like_weights(table, at, are_features)]
    for index in weights[:1]:
        yield (
            f"The column {table.names[index]!r} looks like weights, and every row counts the same. If it should "
            "weigh the rows, name it with weight_column (--weight-column)."
        )
    groups = (at for at in spare[:200] if declared.group is None and _looks_like_groups(table, at, target))
    if (group := next(groups, None)) is not None:
        yield (
            f"The column {table.names[group][:60]!r} looks like groups of related rows, such as a patient's. "
            "They are split as if unrelated, so a model can score well by recognising the group, and "
            "certificates and error bars will be too narrow. If so, name it with group_column (--group-column)."
        )


def _looks_like_weights(table: Table, index: int, is_feature: bool) -> bool:
    name, cells = heading_key(table.names[index]), table.columns[index][:_ROWS_LOOKED_AT]
    if not _WEIGHT_NAME.fullmatch(name) or not matches(cells, r"^[\d.,]+([eE][+-]?\d+)?$").all():
        return False
    # A feature of that name may be a person's weight. Weights of rows are mostly below 10.
    return not (is_feature and name == "weight") or bool(matches(cells, r"^\d?([.,]|$)").mean() > 0.5)


def _looks_like_groups(table: Table, index: int, target: int) -> bool:
    """Its values repeat, and either its name says so or rows that share a value share their label."""
    name = table.names[index]
    is_named = names_an_id(name) or _GROUP_NAME.fullmatch(heading_key(name))
    cells = table.columns[index] if is_named else table.columns[index][:_ROWS_LOOKED_AT]
    distinct = pc.count_distinct(cells).as_py()
    if not _FEWEST_GROUPS <= distinct <= len(cells) * (0.9 if is_named else 0.5):
        return False
    if is_named:
        return True
    labels = table.columns[target][: len(cells)]
    pairs = pa.table([cells, labels], ["value", "label"]).group_by(["value", "label"], use_threads=False)
    return bool(len(pairs.aggregate([])) == distinct >= 2 * pc.count_distinct(labels).as_py() > 2)
