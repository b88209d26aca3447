"""From a host's upload to the rows to hide and the files to publish. Nothing is stored."""

import io
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa

from trueboard.competition_settings import NewCompetition
from trueboard.core.arrays import Array
from trueboard.core.notices import Notice
from trueboard.core.statistics.shortcuts import Labels
from trueboard.datasets import columns, dividing, folders, labelled
from trueboard.datasets.data_files import DataContents, Upload
from trueboard.datasets.describing import described
from trueboard.datasets.hashing import Rows, hashed, hashes_of
from trueboard.datasets.history import Past, recall
from trueboard.datasets.leaks import HiddenRows
from trueboard.datasets.questions import Questions, Reply, keep
from trueboard.datasets.shortcuts import Targets, follow_any, sort_keys
from trueboard.datasets.store import Shelf
from trueboard.datasets.tables import HostTable, Role
from trueboard.datasets.times import read_times, time_columns
from trueboard.errors import Conflict, Invalid
from trueboard.files.cells import quoted
from trueboard.files.ids import Ids
from trueboard.files.labels import SolutionOptions
from trueboard.files.solution import Solution, require_pool_size, solution_from, table_with_header
from trueboard.files.tables import Table
from trueboard.files.weights_and_groups import tasks_among

REDIVIDE = Reply(
    setting="redivide", value=True, meaning="Nobody here saw those competitions, so divide the rows anew"
)
_FOLDERS_TRAIN_FRACTION = 0.5
_NEGLIGIBLE_COPIES = 0.01  # of the hidden rows. Units of unequal size would cost the margins.


@dataclass(frozen=True)
class Preparation:
    settings: NewCompetition
    options: SolutionOptions
    shelf: Shelf | None
    questions: Questions
    may_stratify: bool  # the class counts of train.csv then tell those of the hidden rows
    may_group: bool  # copies and blocks of time


@dataclass(frozen=True)
class Prepared:
    solution: Solution
    table: HostTable
    pool_rows: Rows  # the table's row of each hidden row
    published_rows: Rows
    past: Past
    all_labels: Array  # the published ones too, so that no question depends on the draw
    made: list[Upload] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    notes_on_split: list[str] = field(default_factory=list)  # public

    @property
    def hidden(self) -> HiddenRows:
        targets = Targets(self.table.targets.take(self.pool_rows), self.solution.labels)
        return HiddenRows(self.table, self.pool_rows, hashes_of(self.solution.ids.values), targets)


def prepare(job: Preparation, content: bytes, contents: DataContents, has_data_files: bool) -> Prepared:
    fraction = job.settings.train_fraction
    if found := folders.class_folders(content):
        if given := [
            name for name, value in job.settings if value and (name.endswith("_column") or name == "models")
        ]:
            raise Invalid(
                f"Folders of files have no columns, so leave out {given[0]}.",
                reason="folders_have_no_columns",
            )
        read = folders.read_folders(found, job.options, job.questions)
        columns.ask_about_reading(read.table, 1, read.classes, job.settings, job.questions)
        return _divided(job, read, _FOLDERS_TRAIN_FRACTION if fraction is None else fraction, found)
    table = table_with_header(content, replace(job.options, train_fraction=fraction))
    table = columns.without_totals(table, job.questions)
    if fraction is None:
        return _from_solution(job, table, contents)
    require_pool_size(len(table) - round(len(table) * fraction))
    return _divided(
        job, labelled.read_labelled(table, job.settings, job.options, job.questions, has_data_files), fraction
    )


def _divided(
    job: Preparation, read: labelled.LabelledTable, fraction: float, found: folders.ClassFolders | None = None
) -> Prepared:
    past, groups, copies = _recall(job, read.stored), read.facts.groups, None
    if groups is None and read.times is None:
        copies = dividing.sets_of_copies(read.stored.features, read.has_prose)

    def divide(past: Past) -> dividing.Division:
        if read.times is not None:
            labels = Targets(read.stored.targets, read.labels).labels()[0]
            return dividing.by_time(past, fraction, groups, read.times, labels)
        strata = dividing.strata_of(read.labels) if job.may_stratify else None
        return dividing.at_random(
            past, fraction, copies if groups is None else groups, strata, copies is not None
        )

    _require_not_in_use(job, past, np.arange(len(read.table)))
    division = divide(past)
    if _too_few(division.hidden, groups) and past.roles.any():
        division = divide(past := _forgotten(job, past))
    if _too_few(division.hidden, groups):
        raise Invalid(
            "Too few rows are left to hide. Lower train_fraction (--train-fraction). A group, or the rows of one time, "
            "cannot be cut in two.",
            reason="too_few_hidden",
        )
    require_pool_size(len(division.hidden))
    ids = labelled.new_ids(read, division)
    solution = labelled.solution_of(read, division, ids)
    archives: dict[str, bytes] = {}
    if found:
        read, archives = folders.publish(found, read, division, ids)
        solution.notes += found.notes
    elif past.hidden_now.any():
        read = _without_hidden_labels(job, read, past)
    files = {**labelled.csv_files(read, division, ids, job.options), **archives}
    notes = _group(job, solution, None if copies is None else copies[division.hidden], division.blocks)
    if read.times is not None and len(division.train):
        notes.insert(
            0, "The hidden rows are later in time than those of train.csv, so the scores are of a forecast."
        )
    made: list[Upload] = [(name, io.BytesIO(content)) for name, content in files.items()]
    return Prepared(
        solution, read.stored, division.hidden, division.train, past, read.labels, made, read.left_out, notes
    )


def _too_few(hidden: Rows, groups: Rows | None) -> bool:
    return len(hidden) < 2 or (groups is not None and not np.ptp(groups[hidden]))


def _without_hidden_labels(
    job: Preparation, read: labelled.LabelledTable, past: Past
) -> labelled.LabelledTable:
    """With another target, the one that an open competition hides may be among the features."""
    features = read.stored.features
    kept = [at for at in range(len(features.names)) if at not in past.features_hidden_now]
    return replace(
        read,
        features=[read.features[at] for at in kept],
        left_out=[*read.left_out, *(features.names[at] for at in sorted(past.features_hidden_now))],
        stored=replace(read.stored, features=features.select(kept)),
    )


def _from_solution(job: Preparation, table: Table, contents: DataContents) -> Prepared:
    time = time_columns(table, job.settings.time_column)
    solution, read = solution_from(table, job.options, also_used=time)
    hidden = table if np.array_equal(read.rows, np.arange(len(table))) else table.take(read.rows)
    targets = Targets(hashed(hidden.select(read.targets)), solution.labels)
    tables = [each.hashes for each in contents.tables]
    stored = described(hashes_of(solution.ids.values), targets.written, solution.id_column, tables)
    stored = replace(stored, group_column=job.settings.group_column or "")
    size, questions = len(solution.ids), job.questions

    spare = [at for at in read.spare if not questions.is_dropped(table.names[at])]
    columns.ask_about_reading(table, read.targets[0], solution.classes, job.settings, questions)
    columns.ask_about_group_spellings(table, read.declared.group, questions)
    if read.declared.weight is None:
        columns.ask_about_weights(table, spare, False, questions)
    if read.declared.group is None and not time:
        columns.ask_about_relations(hidden, spare, targets, questions)
    if not time:
        _ask_about_ids(job, solution, targets)

    intended = np.full(len(stored), Role.PUBLISHED, np.uint8)
    intended[:size] = Role.LIVE
    past = _recall(job, stored, intended)
    _require_not_in_use(job, past, np.arange(size))
    is_known = past.roles[:size] == Role.PUBLISHED
    if _too_few(np.flatnonzero(~is_known), solution.facts.groups) and is_known.any():
        past, is_known = _forgotten(job, past), np.zeros(size, bool)
    rows = np.flatnonzero(~is_known)
    if is_known.any():
        solution = _without_rows(solution, is_known)
    copies = blocks = None
    if time:
        order = dividing.in_time_order(read_times(hidden, time)[rows])
        length = dividing.longest_block(len(rows))
        blocks = np.argsort(order) // length if length > 1 else None
    elif read.declared.group is None:
        copies = dividing.sets_of_copies(stored.features.take(rows))
    notes = (
        _group(job, solution, copies, blocks) if solution.is_public is None or job.settings.resplit else []
    )
    return Prepared(
        solution, stored, rows, np.arange(size, len(stored)), past, solution.labels, notes_on_split=notes
    )


def _ask_about_ids(job: Preparation, solution: Solution, targets: Targets) -> None:
    # A group's rows may well follow each other and be alike, so one stands for them all.
    groups, ids = solution.facts.groups, solution.ids
    rows = np.arange(len(ids)) if groups is None else np.sort(np.unique(groups, return_index=True)[1])
    keys = [rows] if ids.are_integers else list(sort_keys(pa.chunked_array([ids.values.take(rows)])))
    if follow_any(targets.take(rows).labels(), keys):
        finding = (
            "The ids predict the labels, so a participant can score well with no model. Shuffle the rows and number "
            "them anew. From one labelled table, train_fraction (--train-fraction) does so."
        )
        job.questions.ask(
            "telling_ids", solution.id_column, finding, keep(solution.id_column, "Use the ids as they are")
        )
    if (
        solution.is_public is not None
        and not job.settings.resplit
        and follow_any([Labels(solution.is_public[rows])], keys)
    ):
        job.questions.ask(
            "telling_usage",
            "Usage",
            "The ids predict Usage, so participants can tell which rows are scored at once.",
            Reply(setting="resplit", value=True, meaning="Draw the split at random"),
            keep("Usage", "Follow it all the same"),
        )


def _without_rows(solution: Solution, is_known: Rows) -> Solution:
    """Their ids are still accepted in a submission, as those of rows whose Usage is Ignored are."""
    ids, rows = solution.ids, np.flatnonzero(~is_known)
    ignored = pa.concat_arrays([ids.ignored, ids.values.filter(is_known).cast(pa.string())])
    note = f"An earlier competition published the labels of {is_known.sum():,} of these rows, so they are not scored."
    return replace(
        solution,
        ids=Ids(ids.values.take(rows), ignored),
        labels=solution.labels[rows],
        is_public=None if solution.is_public is None else solution.is_public[rows],
        facts=solution.facts.take(rows),
        tasks=tasks_among(solution.facts, solution.tasks, rows),
        notes=[*solution.notes, Notice("published_rows_ignored", note)],
    )


def _group(job: Preparation, solution: Solution, copies: Rows | None, blocks: Rows | None) -> list[str]:
    """Makes groups of the hidden rows' copies or blocks, and gives what participants should know of the split."""
    notes, groups, may_group = [], None, job.may_group and solution.facts.groups is None
    if may_group and copies is not None and dividing.share_in_sets(copies) > _NEGLIGIBLE_COPIES:
        notes, groups = ["Copies of a row are a group, which lies wholly on one side of every split."], copies
    if job.settings.time_column:
        groups = blocks if may_group else None
        size = 0 if groups is None else np.bincount(groups).max()
        how = f", in groups of {size:,} rows that follow each other" if size else ""
        notes = [
            f"Live and held-back rows are drawn from one period{how}. No score or margin speaks for a later one."
        ]
    if groups is not None:
        solution.facts = replace(
            solution.facts, groups=np.unique(groups, return_inverse=True)[1].astype(np.uint32)
        )
    return notes


def _recall(job: Preparation, table: HostTable, intended: Rows | None = None) -> Past:
    if job.shelf is None:
        return Past.nothing(len(table))
    past = recall(job.shelf, table, job.settings.redivide, intended)
    for name in dict.fromkeys(past.shown_as_features):
        finding = (
            f"{quoted(past.slugs)} published {name!r} as a feature of these rows, so their labels are known."
        )
        job.questions.ask("labels_published", name, finding, REDIVIDE)
    return past


def _require_not_in_use(job: Preparation, past: Past, rows: Rows) -> None:
    if not job.settings.redivide and (slugs := [use.slug for use in past.hiders(rows) if use.is_open]):
        raise Conflict(
            f"{past.hidden_now[rows].sum():,} of these rows are hidden by an open competition ({quoted(slugs)}). "
            "Scores in one would give away labels of the other. Close it first, or use other rows. If nobody here "
            "can see it, as with another class, set redivide (--redivide).",
            "rows_in_use",
        )


def _forgotten(job: Preparation, past: Past) -> Past:
    """Asks, and goes on as if the host had agreed, so that the other questions come with this one."""
    finding = (
        f"{quoted(past.slugs)} published these rows or their groups, so none is left to hide. Bring new rows."
    )
    job.questions.ask("few_held_back", "held-back", finding, REDIVIDE)
    return replace(past, roles=np.zeros_like(past.roles))
