"""Holding a drafted competition's files against its own hidden labels, and against those of earlier ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from trueboard.competitions.cautions import Caution
from trueboard.competitions.drafting import Draft
from trueboard.competitions.publishing.answers import agreement, hidden_answers
from trueboard.competitions.publishing.data_files import tables_in
from trueboard.competitions.publishing.history import Earlier
from trueboard.competitions.publishing.matching import Groups, Match, by_ids, row_keys, sampled
from trueboard.competitions.publishing.records import Record, record_of
from trueboard.competitions.publishing.sheets import Sheet
from trueboard.competitions.publishing.traces import Trace, trace_of
from trueboard.errors import Invalid
from trueboard.files.cells import quoted

_MANY_REPEATS = 0.5  # of the pool


@dataclass
class Inspection:
    record: Record
    cautions: list[Caution] = field(default_factory=list)
    sharing: list[Earlier] = field(default_factory=list)  # those that hid rows of this pool


def inspect(draft: Draft, history: Sequence[Earlier]) -> Inspection:
    """Refuses a data file that holds hidden labels."""
    tables = tables_in(draft.files, [draft.rules.id_column, *draft.pool.shape.targets])
    made = [(name, sheet) for name, sheet in tables.sheets if name in draft.solution.files]
    given = [(name, sheet) for name, sheet in tables.sheets if name not in draft.solution.files]
    record = record_of(
        draft.pool,
        [sheet for _, sheet in made or given],
        draft.solution.written_labels,
        draft.settings.group_column or "",
    )
    found = Inspection(record)
    # The train.csv that the server makes has no row of its own pool, whatever rows look alike.
    for name, sheet in [*given, *(each for each in made if each[0] != "train.csv")]:
        found.cautions += _about_answers(record, name, sheet, None)
    for name, sheet in given if made else ():
        _refuse_the_whole_table(record, name, sheet)
    found.cautions += _about_repeats(record)
    if tables.unread:
        text = f"Could not look for hidden labels in all of {quoted(tables.unread)}. Check that yourself."
        found.cautions.append(Caution(text))
    if tables.damaged:
        text = (
            f"Rows of {quoted(tables.damaged)} are damaged, as by a stray quote or a cell too many, so hidden "
            "labels there could have been missed. Mend the file, or check it yourself."
        )
        found.cautions.append(Caution(text, is_serious=True))
    # The ids that the server has just drawn can equal another competition's only by chance.
    without_ids = [
        (name, sheet.select([*range(1, len(sheet.names))])) for name, sheet in made if len(sheet.names) > 1
    ]
    for earlier in history:
        other = earlier.load()
        for name, sheet in given if earlier.is_open else ():
            found.cautions += _about_answers(other, name, sheet, earlier.slug)
        for name, sheet in without_ids if earlier.is_open else ():
            found.cautions += _about_answers(other, name, sheet, earlier.slug, has_ids=False)
        _compare_pools(found, other, earlier)
    return found


def _about_answers(
    record: Record, name: str, sheet: Sheet, slug: str | None, has_ids: bool = True
) -> Iterator[Caution]:
    whose = "this competition" if slug is None else f"the open competition {slug!r}"
    each_target = (
        hidden_answers(each, sheet, besides_published=slug is not None, has_ids=has_ids)
        for each in record.by_target()
    )
    for answers in chain.from_iterable(each_target):
        where = f"The column {sheet.names[answers.column][:60]!r} of the data file {name[:200]!r}"
        if answers.is_certain:
            remedy = "Take it out" if slug is None else f"Take those rows out, or close {slug!r} first"
            raise Invalid(
                f"{where} would publish the labels of {len(answers.match):,} rows that {whose} hides. {remedy}."
            )
        yield Caution(f"{where} all but gives away the labels that {whose} hides.", is_serious=True)


def _refuse_the_whole_table(record: Record, name: str, sheet: Sheet) -> None:
    """For a table so small or so repetitive that no row can be picked out."""
    totals = {(len(column), int(row_keys([column]).sum())) for column in sheet.columns}
    own = (record.labels, *record.features.columns)
    if all((len(column), int(row_keys([column]).sum())) in totals for column in own):
        raise Invalid(
            f"The data file {name[:200]!r} is the labelled table itself, and would publish the labels."
        )


def _about_repeats(record: Record) -> Iterator[Caution]:
    if len(record.labels) == record.hidden:
        return
    keys = row_keys(record.features.columns)
    groups = Groups.of(keys[: record.hidden], keys[record.hidden :])
    if repeats := int(np.count_nonzero(groups.sizes(groups.found)[groups.recorded])):
        yield Caution(
            f"{repeats:,} of the pool's {record.hidden:,} rows repeat the features of a row that is published with "
            "its label, so participants can look those up. If they are duplicates, remove them from the data.",
            is_serious=repeats >= _MANY_REPEATS * record.hidden,
        )


def _compare_pools(found: Inspection, other: Record, earlier: Earlier) -> None:
    record = found.record
    trace = trace_of(other, record.features, record.labels)
    if _shares_rows(record, other, trace):
        found.sharing.append(earlier)
    if trace is None:
        return
    in_pool = np.arange(len(record.labels)) < record.hidden
    _, was_published = trace.sides(np.zeros_like(in_pool), ~in_pool)
    if known := np.count_nonzero(in_pool & was_published & ~trace.has_hidden_twin):
        text = f"{earlier.slug!r} published the labels of {known:,} of the pool's {record.hidden:,} rows."
        found.cautions.append(Caution(f"{text} Whoever kept its files can look them up.", is_serious=True))
    column, labels = other.features.find(record.target), record.labels[: record.hidden][:1000]
    if column is not None and np.isin(labels, other.features.columns[column]).all():
        text = f"{earlier.slug!r} published {record.target!r} as a feature of the same rows."
        found.cautions.append(Caution(f"{text} Whoever kept its files has these labels.", is_serious=True))


def hide_the_same_rows(record: Record, other: Record) -> bool:
    return _shares_rows(record, other, trace_of(other, record.features, record.labels))


def _shares_rows(record: Record, other: Record, trace: Trace | None) -> bool:
    """By their features, or else by the same ids or the same order with mostly the same labels."""
    if trace is not None:
        return bool(trace.has_hidden_twin[: record.hidden].any())
    features = [column[: record.hidden] for column in record.features.columns]
    pool = Sheet(["id", *record.features.names], [record.ids, *features])
    matches = [match.sample for index, match in by_ids(other, pool) if index == 0]
    if other.hidden == record.hidden:
        rows = sampled(np.arange(record.hidden))
        matches.append(Match(rows, rows))
    results = [agreement(other.labels[match.recorded], record.labels[match.found]) for match in matches]
    return any(result.is_significant and result.kappa > 0.5 for result in results)
