"""The weight, group and task columns of a host's table."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from trueboard.core.arrays import Array
from trueboard.core.units import RowFacts
from trueboard.errors import InvalidFile
from trueboard.files.cells import (
    Cells,
    complaint,
    require_short_text,
    to_numbers,
    without_zero_fraction,
)
from trueboard.files.labels import SolutionOptions, named_column, with_stand_ins
from trueboard.files.tables import Table

MOST_TASKS = 200
_WEIGHTS = 1e-15, 1e15  # so that no weighted loss can overflow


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
