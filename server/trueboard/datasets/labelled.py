"""One labelled table, read for dividing, and written out as train.csv, test.csv and a solution."""

import secrets
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trueboard.competition_settings import NewCompetition
from trueboard.core.arrays import Array
from trueboard.core.units import RowFacts
from trueboard.datasets import columns
from trueboard.datasets.dividing import Division
from trueboard.datasets.hashing import Rows, hashed, hashes_of
from trueboard.datasets.questions import Questions, drop, keep
from trueboard.datasets.shortcuts import ColumnTest, Leak, Targets
from trueboard.datasets.tables import HostTable
from trueboard.datasets.times import read_times, time_columns
from trueboard.errors import Invalid, InvalidFile
from trueboard.files import weights_and_groups
from trueboard.files.cells import Cells, is_unique, matches, without_zero_fraction
from trueboard.files.ids import Ids
from trueboard.files.labels import SolutionOptions, named_column, read_labels
from trueboard.files.reading_notes import about_rows
from trueboard.files.solution import TARGET_NAMES, Solution
from trueboard.files.tables import Table
from trueboard.files.writing import data_csv

_FIRST_IDS = range(100_000, 900_000)


@dataclass(frozen=True)
class LabelledTable:
    table: Table
    targets: list[int]
    features: list[int]  # to publish
    weights: list[int]  # a weight can tell of its row's label, so only train.csv has them
    left_out: list[str]
    labels: Array
    classes: list[str] | None
    facts: RowFacts
    tasks: list[str]
    times: Rows | None
    stored: HostTable

    @property
    def has_prose(self) -> bool:
        """A column of long and varied cells, which do not repeat by chance."""
        samples = (self.table.columns[at][:1000] for at in self.features)
        return any(
            pc.mean(pc.binary_length(cells)).as_py() >= 8
            and 20 * pc.count_distinct(cells).as_py() > len(cells)
            for cells in samples
        )


def read_labelled(
    table: Table,
    settings: NewCompetition,
    options: SolutionOptions,
    questions: Questions,
    has_data_files: bool,
) -> LabelledTable:
    target = named_column(table, options.target, "--target") if options.target else table.find(*TARGET_NAMES)
    if target is None:
        raise InvalidFile(
            f"Name the label column with target (--target). The file has {table.listing}.", reason="no_target"
        )
    is_named = options.id_column and not options.numbers_the_rows
    named_ids = [
        named_column(table, options.id_column or "", "--id-column") if is_named else None,
        table.find("id"),
    ]
    declared = weights_and_groups.find_columns(table, options)
    targets = [target, *(named_column(table, name, "--target") for name in options.more_targets)]
    time = time_columns(table, settings.time_column)
    # A column called `id` can hold the groups. It is not published, since the new ids have that name.
    weights_and_groups.require_one_use(table, *set(named_ids) - {declared.group}, *targets, *declared)
    weights_and_groups.require_one_use(table, *targets, *time)
    weights = [] if declared.weight is None else [declared.weight]
    spare = table.named(besides=[*targets, *weights, *named_ids])
    spare = [at for at in spare if at in (*declared, *time) or not questions.is_dropped(table.names[at])]
    undeclared = [at for at in spare if at not in (*declared, *time)]
    old_ids = [at for at in undeclared if _is_old_id(table, at, has_data_files)]
    left_out = [at for at in old_ids if not questions.is_kept(table.names[at])]
    features = [at for at in spare if at not in left_out]

    nothing_ignored = np.zeros(len(table), bool)
    labels, classes = read_labels(table, targets, options, nothing_ignored)
    facts, tasks = weights_and_groups.read_columns(table, declared, nothing_ignored)
    could_be_ids = [*named_ids, *old_ids, *([0] if table.is_unnamed(0) else [])]
    own_id = next((at for at in could_be_ids if at is not None and is_unique(table.columns[at])), None)
    times, stored = read_times(table, time) if time else None, _as_stored(table, own_id, targets, features)
    stored = replace(stored, group_column=settings.group_column or "")
    unpublished = [table.names[at] for at in left_out]
    labelled = LabelledTable(
        table, targets, features, weights, unpublished, labels, classes, facts, tasks, times, stored
    )
    columns.ask_about_reading(table, target, classes, settings, questions)
    columns.ask_about_group_spellings(table, declared.group, questions)
    if not weights:
        columns.ask_about_weights(table, undeclared, True, questions)
    if declared.group is None and not time:
        among = [*undeclared, *(at for at in named_ids if at is not None)]
        columns.ask_about_relations(table, among, Targets(stored.targets, labels), questions)
    _ask_about_shortcuts(labelled, [declared.group, *time], questions)
    if not features and not has_data_files:
        name = (labelled.left_out or ["test.csv"])[0]
        finding = "The table has nothing but ids and labels, so test.csv would give a model nothing to go on."
        questions.ask("no_features", name, finding, keep(name))
    return labelled


def _is_old_id(table: Table, at: int, has_data_files: bool) -> bool:
    """Beside data files, a column such as `image_id` may be how participants find a row's file."""
    if columns.is_named_as_ids(table.names[at]):
        return not has_data_files and is_unique(table.columns[at])
    return columns.is_counter(table.columns[at])


def _as_stored(table: Table, own_id: int | None, targets: list[int], features: list[int]) -> HostTable:
    parts = hashed(table.select(targets)), hashed(table.select(features))
    if own_id is None:
        return HostTable(np.arange(len(table), dtype=np.uint32), *parts)
    ids = table.columns[own_id]
    return HostTable(hashes_of(ids), *parts, ids, table.names[own_id])


def _ask_about_shortcuts(labelled: LabelledTable, exempt: list[int | None], questions: Questions) -> None:
    """On all the rows, so that the questions do not depend on the draw."""
    table, stored = labelled.table, labelled.stored
    test = ColumnTest(Targets(stored.targets, labelled.labels), np.arange(len(table)))
    for at, hashes in zip(labelled.features, stored.features.columns, strict=True):
        name, cells = table.names[at], table.columns[at]
        if at in exempt or questions.is_open(name):
            continue
        leak = test.leak_in(name, cells, hashes, columns.is_named_as_ids(name) and is_unique(cells))
        if leak == Leak.LABELS and questions.is_kept(name):
            raise Invalid(
                f"The column {name[:60]!r} would publish the labels. Leave it out with drop (--drop).",
                reason="publishes_labels",
            )
        if leak == Leak.LABELS:
            questions.ask("shortcut", name, f"The column {name[:60]!r} is a copy of the labels.", drop(name))
        elif leak:
            questions.ask(
                "shortcut", name, f"The column {name[:60]!r} gives away the labels.", drop(name), keep(name)
            )


def new_ids(labelled: LabelledTable, division: Division) -> Rows:
    """Dense, from a random start, so that another competition's file is refused. None is one of the host's own."""
    count, first = len(division.train) + len(division.hidden), secrets.choice(_FIRST_IDS)
    own = _whole_numbers(labelled.stored)
    starts = np.append(first, own[own >= first] + secrets.choice(_FIRST_IDS) // 10)
    is_free = own.searchsorted(starts) == own.searchsorted(starts + count)
    return np.asarray(starts[is_free.argmax()] + np.arange(count))


def _whole_numbers(table: HostTable) -> Rows:
    """Among its ids, in ascending order. The hashes will not do, since those of text lie everywhere."""
    if table.written_ids is None:
        return np.arange(len(table))
    cells = without_zero_fraction(table.written_ids)
    return np.sort(cells.filter(matches(cells, r"^\d{1,15}$")).cast(pa.int64()))


def csv_files(
    labelled: LabelledTable, division: Division, ids: Rows, options: SolutionOptions
) -> dict[str, bytes]:
    table, size = labelled.table, len(division.train)
    cells = {
        at: _with_points(table.columns[at], table.delimiter) for at in (*labelled.features, *labelled.weights)
    }
    test = [pa.array(ids[size:]), *(cells[at].take(division.hidden) for at in labelled.features)]
    files = {"test.csv": data_csv(["id", *(table.names[at] for at in labelled.features)], test)}
    if not size:
        return files
    if options.has_free_form:
        known = [table.columns[labelled.targets[0]].take(division.train)]
    else:
        values, classes = labelled.labels[division.train].reshape(size, -1).T, labelled.classes
        known = [pa.array(each) if classes is None else pa.array(classes).take(each) for each in values]
    train = [pa.array(ids[:size]), *(each.take(division.train) for each in cells.values()), *known]
    return {
        "train.csv": data_csv(["id", *(table.names[at] for at in (*cells, *labelled.targets))], train),
        **files,
    }


def solution_of(labelled: LabelledTable, division: Division, ids: Rows) -> Solution:
    hidden, (target, *more_targets) = division.hidden, labelled.stored.targets.names
    return Solution(
        Ids(pa.array(ids[len(division.train) :])),
        labelled.labels[hidden],
        labelled.classes,
        target=target,
        notes=list(about_rows(labelled.table)),
        more_targets=more_targets,
        facts=labelled.facts.take(hidden),
        tasks=weights_and_groups.tasks_among(labelled.facts, labelled.tasks, hidden),
    )


def _with_points(cells: Cells, delimiter: str) -> Cells:
    """A feature with decimal commas, rewritten for the comma-separated files that participants get."""
    if delimiter == ";" and matches(cells, r"^([+-]?\d+(,\d+)?([eE][+-]?\d+)?|NA|)$").all():
        return pc.replace_substring(cells, ",", ".")
    return cells
