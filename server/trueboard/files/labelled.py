"""One labelled table, divided into train.csv, test.csv and a pool."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trueboard.core.noise import random_order
from trueboard.core.units import RowFacts
from trueboard.errors import InvalidFile
from trueboard.files import weights_and_groups
from trueboard.files.cells import Cells, matches, quoted
from trueboard.files.headings import names_an_id
from trueboard.files.ids import Ids
from trueboard.files.labels import labels_digest, named_column, read_labels
from trueboard.files.layout import heading_key
from trueboard.files.reading_notes import about_swallowed_rows
from trueboard.files.solution import (
    TARGET_NAMES,
    Solution,
    SolutionOptions,
    notes_on_reading,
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
    more_targets: Sequence[int] = ()
    groups: NDArray[Any] | None = None  # a number for each row

    def cut(self, rows: NDArray[Any], wanted: int) -> list[NDArray[Any]]:
        """About so many of these rows, drawn at random in whole groups, and the rest."""
        own = RowFacts(groups=self.groups).take(rows)
        if not len(rows) or wanted <= 0:
            return [rows[:0], rows]
        order = own.rows_of(random_order(own.unit_count(len(rows))))
        if (starts := own.unit_starts(order)) is not None:
            wanted = starts[np.abs(starts - wanted).argmin()]
        return np.split(rows[order], [wanted])

    def with_their_groups(self, chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return chosen if self.groups is None else np.isin(self.groups, self.groups[chosen])


@dataclass(frozen=True)
class Division:
    """The table's rows for train.csv and for the pool, in any order, and its columns to publish."""

    train: NDArray[Any]
    pool: NDArray[Any]
    features: list[int]
    notes: list[str] = field(default_factory=list)


Divider = Callable[[LabelledTable, float], Division]


def at_random(labelled: LabelledTable, train_fraction: float) -> Division:
    size = len(labelled.table)
    train, pool = labelled.cut(np.arange(size), round(size * train_fraction))
    return Division(train, pool, labelled.features)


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
        named_column(table, options.id_column, "--id-column")
        if options.id_column and not options.numbers_the_rows
        else None,
        table.find("id"),
    ]
    if target_index in old_ids:
        raise InvalidFile("The target cannot be the id column.")
    declared = weights_and_groups.find_columns(table, options)
    targets = [target_index, *(named_column(table, name, "--target") for name in options.more_targets)]
    weights_and_groups.require_one_use(table, *set(old_ids), *targets, *declared)
    # A weight can tell of its row's label, so only train.csv has them.
    weights = [] if declared.weight is None else [declared.weight]
    features = table.named(besides=[*targets, *weights, *old_ids])
    require_pool_size(len(table) - round(len(table) * train_fraction))
    labels, classes = read_labels(table, targets, options, np.zeros(len(table), bool))
    row_facts, tasks = weights_and_groups.read_columns(table, declared, np.zeros(len(table), bool))
    notes = _about_old_ids(table, features, [*targets, *weights])
    spare = [index for index in features if index not in declared]
    notes += weights_and_groups.about_undeclared(table, spare, target_index, declared, are_features=True)
    notes += weights_and_groups.about_group_spellings(table, declared)
    serious = about_swallowed_rows(table, target_index, classes)

    division = divide(
        LabelledTable(table, target_index, features, targets[1:], row_facts.groups), train_fraction
    )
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
        shown = order[:train_size]
        known = [_with_points(table.columns[index], table.delimiter).take(shown) for index in weights]
        if options.has_free_form:
            known.append(table.columns[target_index].take(shown))
        else:
            values = labels[shown].reshape(train_size, -1).T
            known += [pa.array(each) if classes is None else pa.array(classes).take(each) for each in values]
        names += [table.names[index] for index in (*weights, *targets)]
        files = {"train.csv": data_csv(names, [*(c[:train_size] for c in columns), *known]), **files}
    hidden = order[train_size:]
    return Solution(
        Ids(fresh_ids[train_size:]),
        labels[hidden],
        classes,
        target=target,
        files=files,
        fingerprints={labels_digest(labels)},
        notes=[*notes, *division.notes, *notes_on_reading(table, classes, options)],
        serious_notes=serious,
        more_targets=[table.names[index] for index in targets[1:]],
        facts=row_facts.take(hidden),
        tasks=weights_and_groups.tasks_among(row_facts, tasks, hidden),
        written_labels=table.columns[target_index].take(hidden) if options.has_free_form else None,
    )


def _about_old_ids(table: Table, features: list[int], used: list[int]) -> list[str]:
    dropped = [name or "the unnamed one" for i, name in enumerate(table.names) if i not in (*used, *features)]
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
