"""Which columns of a submitted table are the ids and the predictions."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from trueboard.core.metrics import Metric
from trueboard.errors import InvalidFile
from trueboard.files.cells import FRACTION, Cells, could_be_ids, matches, quoted, row_numbers
from trueboard.files.classes import Classes
from trueboard.files.headings import class_named, lone_class, names_an_id
from trueboard.files.ids import WAYS_TO_CONFIRM_ORDER, Ids
from trueboard.files.layout import NUMBER, heading_key
from trueboard.files.lists import one_hot_names
from trueboard.files.tables import Table


@dataclass(frozen=True)
class Shape:
    """The public facts that a submission must fit."""

    ids: Ids
    classes: Classes | None
    metric: Metric
    id_column: str
    target: str
    more_targets: tuple[str, ...] = ()

    @property
    def targets(self) -> list[str]:
        return [self.target, *self.more_targets]

    @property
    def has_class_columns(self) -> bool:
        return self.metric.has_class_columns and not self.more_targets

    @property
    def column_names(self) -> list[str]:
        return [self.id_column, "id", *self.targets, "prediction"]

    @cached_property
    def prediction_bytes(self) -> int:
        if self.metric.takes in ("text", "ranking"):
            return 2000  # on average. The labels' own lengths are secret.
        if self.classes and self.metric.takes == "labels":
            return 32 + sum(len(name.encode()) + 16 for name in self.classes.names)
        if self.classes and self.metric.takes == "class":
            return (32 + max(len(name.encode()) for name in self.classes.names)) * len(self.targets)
        return 32 * (self.metric.class_count if self.has_class_columns else len(self.targets))

    @property
    def may_have_class_columns(self) -> bool:
        return self.has_class_columns or self.metric.takes == "labels"


class SubmittedColumns(NamedTuple):
    ids: Cells | None
    values: list[Cells]  # one column, or one for each class or target in order
    delimiter: str = ","
    lone_class: int | None = None  # the class that a single column is named after


def choose_columns(table: Table, shape: Shape, in_order: bool) -> SubmittedColumns:
    if _lacks_header(table, shape):
        table = table.with_header_as_row()
    elif not table.has_header and _is_array_of_predictions(table, shape):
        return SubmittedColumns(None, table.columns)
    table = _without_names_for_row_numbers(table, shape)
    id_index = _id_index(table, shape)
    ids = None if id_index is None else _as_ids(table, id_index, shape, in_order)
    if shape.more_targets:
        return SubmittedColumns(ids, _target_columns(table, shape), table.delimiter)
    others = table.named(besides=[id_index])
    if not others and len(table.names) - 1 != id_index and table.names != [""]:
        others = [len(table.names) - 1]  # an unnamed last column
    by_class = _class_columns(table, others, shape.classes)
    if shape.classes and len(by_class) == len(shape.classes):
        columns = [table.columns[by_class[index]] for index in range(len(by_class))]
        if shape.may_have_class_columns:
            return SubmittedColumns(ids, columns, table.delimiter)
        if len(others) == len(columns) and (chosen := one_hot_names(columns, shape.classes.names)):
            return SubmittedColumns(ids, [chosen])
    if shape.classes and shape.has_class_columns and len(shape.classes) > 2:
        missing = [name for index, name in enumerate(shape.classes.names) if index not in by_class]
        raise InvalidFile(
            f"{shape.metric.name} needs a column for each class. There is none for {quoted(missing)}.",
            reason="missing_column",
        )
    index = _prediction_index(table, others, shape, len(by_class))
    return SubmittedColumns(
        ids, [table.columns[index]], table.delimiter, _lone_class(table.names[index], shape)
    )


def _is_array_of_predictions(table: Table, shape: Shape) -> bool:
    """With a column for each class or target in order, and none of ids."""
    width = shape.metric.class_count if shape.may_have_class_columns else len(shape.targets)
    return len(table.names) == width and not (
        len(table) > 2 and could_be_ids(table.columns[0]) and shape.classes
    )


def _as_ids(table: Table, index: int, shape: Shape, in_order: bool) -> Cells | None:
    """Where the ids only number the rows, a column of another name may number them in another order."""
    is_called_id = not table.has_header or table.is_unnamed(index) or names_an_id(table.names[index])
    rows = len(shape.ids) + len(shape.ids.ignored)
    if is_called_id or shape.id_column != "id" or not shape.ids.are_row_numbers(rows):
        return table.columns[index]
    if in_order and (_numbers_the_rows(table, index) or not shape.ids.knows(table.columns[index][0].as_py())):
        return None
    raise InvalidFile(
        f"It is not clear whether {table.names[index][:60]!r} holds the ids, which number the rows from 0. If so, call "
        f"it 'id'. If not, leave it out and confirm the order of the sample submission {WAYS_TO_CONFIRM_ORDER}.",
        reason="unclear_ids",
    )


def _target_columns(table: Table, shape: Shape) -> list[Cells]:
    found = {name: table.find(name) for name in shape.targets}
    if missing := [name for name, index in found.items() if index is None]:
        raise InvalidFile(
            f"Each target needs its own column. There is none called {quoted(missing)}.",
            reason="missing_column",
        )
    return [table.columns[index] for index in found.values() if index is not None]


def _lone_class(name: str, shape: Shape) -> int | None:
    if shape.classes is None or not shape.has_class_columns:
        return None
    if heading_key(name) == heading_key(shape.target):
        return shape.classes.heading(name)
    about = lone_class(name, shape.classes, shape.metric.positive)
    if name == "0" and about != shape.metric.positive:
        raise InvalidFile(
            "The one column is called '0', which is both a class and pandas' name for an unnamed column. "
            f"Call it {shape.target!r} if it is about the positive class, or send a column for each class.",
            reason="unclear_class",
        )
    return about


def _without_names_for_row_numbers(table: Table, shape: Shape) -> Table:
    """pandas' reset_index gives its row numbers a name, which makes them no more ids than before."""
    automatic = {"index", "level_0"} - set(map(heading_key, shape.column_names))
    names = [
        "" if name in automatic and _numbers_the_rows(table, index) else name
        for index, name in enumerate(table.names)
    ]
    return replace(table, names=names)


def _lacks_header(table: Table, shape: Shape) -> bool:
    first = table.names[0]
    if not table.has_header or table.find(*shape.column_names) is not None:
        return False
    if len(table.names) == 1:
        is_value = NUMBER.fullmatch(first) or (shape.classes and shape.classes.index(first) is not None)
        return bool(is_value) and len(table) == len(shape.ids) - 1
    return len(table.names) == 2 and shape.ids.knows(first)


def _id_index(table: Table, shape: Shape) -> int | None:
    target = table.find(shape.target, "prediction")
    if (index := table.find(shape.id_column, "id")) is not None and index != target:
        return index
    named = table.named()
    by_class = _class_columns(table, named, shape.classes) if shape.may_have_class_columns else {}
    predicted = {target, *map(table.find, shape.more_targets), *by_class.values()}
    spare = [index for index in named if index not in predicted]
    if spare and len(named) > 1:
        return likeliest_ids(table, spare)
    # An unnamed first column holds the ids, unless it only numbers the rows as pandas and R do.
    if len(table.names) > 1 and table.is_unnamed(0) and not _numbers_the_rows(table, 0):
        return 0
    return None


def likeliest_ids(table: Table, among: list[int]) -> int:
    """A column whose first rows hold no fraction, by its name or else the first."""

    def evidence(index: int) -> tuple[bool, bool, bool]:
        name = table.names[index]
        has_fractions = matches(table.columns[index][:100], FRACTION).any()
        return names_an_id(name), not has_fractions, name.casefold().endswith("id")

    return max([index for index in among if names_an_id(table.names[index])] or among[:100], key=evidence)


def _numbers_the_rows(table: Table, index: int) -> bool:
    cells = table.columns[index]
    starts = ["0"] if table.has_pandas_index and table.is_unnamed(index) else ["0", "1"]
    if (first := cells[0].as_py()) not in starts:
        return False
    return bool(cells.equals(row_numbers(len(cells), int(first))))


def _class_columns(table: Table, among: list[int], classes: Classes | None) -> dict[int, int]:
    """For each class that has one, the column named after it: `cat`, or with a prefix, `prob_cat`."""
    if classes is None:
        return {}
    found: dict[int, int] = {}
    for column in among:
        name = table.names[column]
        index = classes.heading(name)
        if index is None and "_" in name:
            index = classes.heading(name.partition("_")[2])
        if index is None:
            index = class_named(name, classes)
        if index in found:
            raise InvalidFile(f"Two columns stand for one class: {table.names[found[index]]!r} and {name!r}.")
        if index is not None:
            found[index] = column
    return found


def _prediction_index(table: Table, others: list[int], shape: Shape, class_columns: int) -> int:
    named = {table.find(shape.target), table.find("prediction")} & set(others)
    if len(likely := others if len(others) == 1 else named or table.mostly_filled(others)) == 1:
        return next(iter(likely)) or 0
    if class_columns > 1 and shape.metric.takes == "labels":
        raise InvalidFile(f"Give a column of 0 and 1 for every class, or one column called {shape.target!r}.")
    if class_columns > 1:
        raise InvalidFile(
            f"The file has a column for each class, as probabilities do, and {shape.metric.name} takes one "
            f"column of classes, called {shape.target!r}.",
            reason="column_for_each_class",
        )
    raise InvalidFile(
        f"It is not clear which column holds the predictions. The file has {table.listing}; it needs "
        f"{shape.id_column!r} and {shape.target!r}.",
        reason="unclear_column",
    )
