"""The label columns of a host's table, in the form that the metric takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from trueboard.core.arrays import Array
from trueboard.core.metrics import PredictionKind
from trueboard.errors import InvalidFile, TooLarge
from trueboard.files import lists
from trueboard.files.cells import Cells, quoted, require_above, require_short_text, to_numbers
from trueboard.files.classes import Classes, class_name, sorted_classes
from trueboard.files.layout import NUMBER
from trueboard.files.tables import Table
from trueboard.sizes import MOST_CLASSES

_FREE_TEXT = "Free text needs --metric exact_match"


@dataclass(frozen=True)
class SolutionOptions:
    """How the host wants the file read."""

    takes: PredictionKind = "class"
    id_column: str | None = None
    target: str | None = None
    classes: Sequence[str] | None = None
    train_fraction: float | None = None
    more_targets: Sequence[str] = ()
    has_ordered_classes: bool = False
    above: float = -math.inf
    longest_text: float = math.inf
    weight_column: str | None = None
    group_column: str | None = None
    task_column: str | None = None

    @property
    def has_free_form(self) -> bool:
        return self.takes in ("labels", "ranking", "text")

    @property
    def numbers_the_rows(self) -> bool:
        return (self.id_column or "").casefold() == "none"


def named_column(table: Table, name: str, flag: str) -> int:
    if (index := table.find(name)) is None:
        raise InvalidFile(
            f"There is no column {name[:60]!r} ({flag}). The file has {table.listing}.",
            reason="missing_column",
        )
    return index


def with_stand_ins(cells: Cells, ignored: Array) -> Cells:
    """An ignored row may hold anything, so it borrows a real row's cell."""
    return pc.if_else(ignored, cells[int(ignored.argmin())], cells) if ignored.any() else cells


def read_labels(
    table: Table, targets: Sequence[int], options: SolutionOptions, ignored: Array
) -> tuple[Array, list[str] | None]:
    """With the classes, which all targets share."""
    columns, names = [with_stand_ins(table.columns[index], ignored) for index in targets], None
    read: list[Array]
    if options.takes == "number":
        read = [
            require_above(to_numbers(cells, "label", table.delimiter), options.above, "label")
            for cells in columns
        ]
    elif options.takes in ("text", "ranking"):
        read = [
            lists.to_answers(columns[0], options.longest_text)
            if options.takes == "text"
            else lists.to_rankings(columns[0], "label")
        ]
        if not any(read[0]):
            raise InvalidFile(
                f"The label column {table.names[targets[0]][:60]!r} is empty.", reason="empty_cell"
            )
    elif options.takes == "labels":
        names = _classes([_items(columns[0], options)], options)
        if len(names) * len(table) > lists.MOST_SET_CELLS:
            raise TooLarge(
                f"With multilabel, the rows times the classes may be {lists.MOST_SET_CELLS:,} at most."
            )
        read = [lists.to_sets(columns[0], Classes(names), "label")]
    else:
        for cells in columns:
            require_short_text(
                cells, "label", "is a quote left open? " * table.is_delimited_text + _FREE_TEXT
            )
        names = _classes(columns, options)
        read = [Classes(names).indices(cells, "label") for cells in columns]
    return read[0] if len(read) == 1 else np.column_stack(read), names


def _items(cells: Cells, options: SolutionOptions) -> Cells:
    items = lists.split(cells, lists.spaces_separate(cells))
    if not options.classes:
        require_short_text(items.values, "label")
        counts = np.bincount(items.rows, minlength=len(cells))
        if counts.min() == counts.max() > 2 and pc.count_distinct(items.values).as_py() <= 2:
            raise InvalidFile(
                "The labels look like a 0 or a 1 for each class. Write the names of each row's classes instead."
            )
    return items.values


def _classes(columns: Sequence[Cells], options: SolutionOptions) -> list[str]:
    seen = (name for cells in columns for name in pc.unique(cells)[: 2 * MOST_CLASSES + 1].to_pylist())
    names = sorted_classes(options.classes or seen)
    if len(names) > MOST_CLASSES:
        raise InvalidFile(
            f"There are over {MOST_CLASSES:,} classes. For numbers, choose the metric mae, mse or rmse."
        )
    if len(names) < 2:
        found = f"only one class, {names[0]!r}" if names else "no class"
        raise InvalidFile(
            f"There is {found}. List them all with classes (--classes).", reason="too_few_classes"
        )
    if options.has_ordered_classes and len(names) > 2:
        if options.classes:
            return list(dict.fromkeys(map(class_name, options.classes)))
        if not all(map(NUMBER.fullmatch, names)):
            raise InvalidFile(
                f"This metric needs the order of the classes ({quoted(names)}). List them from the lowest to the "
                "highest with classes (--classes)."
            )
    return names
