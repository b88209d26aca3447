"""Dividing a labelled table so that a row which was hidden stays hidden, and a published one stays out of the pool."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from trueboard.competitions.publishing.answers import hidden_answers
from trueboard.competitions.publishing.history import Earlier
from trueboard.competitions.publishing.records import Record
from trueboard.competitions.publishing.sheets import Sheet, sheet_of
from trueboard.competitions.publishing.traces import Trace, sides, trace_of
from trueboard.errors import Invalid
from trueboard.files.cells import quoted
from trueboard.files.labelled import Division, LabelledTable

_AFRESH = "redivide (--redivide) disregards competitions that are closed or deleted."


def divide(
    labelled: LabelledTable, train_fraction: float, history: Iterable[Earlier], redivide: bool
) -> Division:
    size = len(labelled.table)
    traces, answer_columns = _look_back(labelled, [each for each in history if each.is_open or not redivide])
    hidden, published = map(labelled.with_their_groups, sides(size, [trace for _, trace in traces]))
    kept = np.flatnonzero(published & ~hidden & (train_fraction > 0))
    new = np.flatnonzero(~hidden & ~published)
    to_train, to_pool = labelled.cut(new, round(size * train_fraction) - len(kept))
    train, pool = (
        np.concatenate([kept, to_train]),
        np.concatenate([np.flatnonzero(hidden & ~published), to_pool]),
    )
    notes = [
        f"The column {labelled.table.names[column]!r} was left out of the data, since it holds the labels that "
        f"{slug!r} is hiding."
        for column, slug in answer_columns.items()
    ]
    if slugs := list(dict.fromkeys(slug for slug, _ in traces)):
        if len(pool) < 2:
            raise Invalid(
                f"{quoted(slugs)} published the labels of these rows, so none is left for a pool. {_AFRESH}"
            )
        notes.append(_about(slugs, size, len(train), len(pool), len(new), train_fraction))
    return Division(train, pool, [index for index in labelled.features if index not in answer_columns], notes)


def _with_hidden_groups(trace: Trace, record: Record, sheet: Sheet) -> Trace:
    """A new row of a group that was hidden is hidden too, whether or not this competition knows of groups."""
    theirs, own = record.features.find(record.group), sheet.find(record.group)
    if not record.group or theirs is None or own is None:
        return trace
    in_hidden_group = np.isin(sheet.columns[own], record.features.columns[theirs][: record.hidden])
    return replace(trace, has_hidden_twin=trace.has_hidden_twin | in_hidden_group)


def _look_back(
    labelled: LabelledTable, history: list[Earlier]
) -> tuple[list[tuple[str, Trace]], dict[int, str]]:
    """The trace of each competition that had these rows, and the features that are an open one's labels."""
    if not history:
        return [], {}
    sheet, traces, answer_columns = sheet_of(labelled.table), [], {}
    targets = [labelled.target, *labelled.more_targets]
    target_names = {sheet.names[index] for index in targets}
    for earlier in history:
        record = earlier.load()
        trace = trace_of(record, sheet.select(labelled.features), sheet.columns[labelled.target])
        for each in record.by_target():
            if trace is not None and each.target in target_names:
                continue
            for answers in hidden_answers(each, sheet, besides_published=True):
                if answers.column in targets:  # the ids may be all that the two share
                    trace = trace or Trace.of_hidden(len(sheet), answers.match.found)
                elif answers.is_certain and earlier.is_open and answers.column in labelled.features:
                    answer_columns[answers.column] = earlier.slug
        if trace is not None:
            traces.append((earlier.slug, _with_hidden_groups(trace, record, sheet)))
    return traces, answer_columns


def _about(slugs: list[str], size: int, train: int, pool: int, new: int, train_fraction: float) -> str:
    note = (
        f"{size - new:,} of these rows served in {quoted(slugs)}. Those that were hidden stay "
        f"hidden, and those that were published stay out of the pool: "
        f"train.csv has {train:,} rows and the pool {pool:,}."
    )
    if left_out := size - train - pool:
        note += f" {left_out:,} rows are in neither."
    if abs(train - size * train_fraction) > 1 + 0.01 * size:
        note += f" So train_fraction is {train / size:.2f}, not {train_fraction:g}. {_AFRESH}"
    return note
