"""Dividing a labelled table so that a row which was hidden stays hidden, and a published one stays out of the pool."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from trueboard.competitions.publishing.answers import agreement, hidden_answers
from trueboard.competitions.publishing.history import Earlier
from trueboard.competitions.publishing.matching import Groups, Pairs, by_features, cell_keys, row_keys
from trueboard.competitions.publishing.records import Record, places_in
from trueboard.competitions.publishing.sheets import Hashes, Rows, Sheet, sheet_of
from trueboard.core.noise import random_order
from trueboard.errors import Invalid
from trueboard.files.cells import quoted
from trueboard.files.labelled import Division, LabelledTable

_MOST_EDITED_COLUMNS = 40


@dataclass
class Past:
    """What became of each row. A twin has the features of such a row, and may be a further copy or a correction."""

    hidden: Rows
    published: Rows
    twin_hidden: Rows
    twin_published: Rows

    @classmethod
    def none(cls, size: int) -> "Past":
        return cls(*np.zeros((4, size), bool))

    def add(self, other: "Past") -> None:
        for name, rows in vars(self).items():
            rows |= getattr(other, name)


def divide(
    labelled: LabelledTable, train_fraction: float, history: Iterable[Earlier], redivide: bool
) -> Division:
    size, slugs, features, notes = len(labelled.table), [], labelled.features, []
    past, sheet = Past.none(size), None
    for earlier in history:
        if redivide and not earlier.is_open:
            continue
        sheet, record = sheet or sheet_of(labelled.table), earlier.load()
        known = past_of(record, sheet.select(features), sheet.columns[labelled.target])
        answers = [each for each in hidden_answers(record, sheet, besides_published=True) if each.is_certain]
        for each in answers:
            if each.column == labelled.target and known is None:  # the ids may be all that the two share
                known = Past.none(size)
                known.hidden[each.match.found] = True
            elif each.column in features and earlier.is_open:
                features = [index for index in features if index != each.column]
                notes.append(
                    f"The column {sheet.names[each.column]!r} was left out of the data, since it holds the "
                    f"labels that {earlier.slug!r} is hiding."
                )
        if known is not None:
            past.add(known)
            slugs.append(earlier.slug)

    hidden = past.hidden | (past.twin_hidden & ~past.published)
    published = past.published | (past.twin_published & ~hidden)
    new = np.flatnonzero(~hidden & ~published)
    new = new[random_order(len(new))]
    kept = np.flatnonzero(published & ~hidden & (train_fraction > 0))
    room = max(0, round(size * train_fraction) - len(kept))
    train, pool = (
        np.concatenate([kept, new[:room]]),
        np.concatenate([np.flatnonzero(hidden & ~published), new[room:]]),
    )
    if slugs:
        if len(pool) < 2:
            raise Invalid(
                f"{quoted(slugs)} published the labels of these rows, so none is left for a pool. {_AFRESH}"
            )
        notes.append(_about(slugs, size, len(train), len(pool), len(new), train_fraction))
    return Division(train, pool, features, notes)


_AFRESH = "redivide (--redivide) disregards competitions that are closed or deleted."


def _about(slugs: list[str], size: int, train: int, pool: int, new: int, train_fraction: float) -> str:
    note = (
        f"{size - new:,} of these rows served in {quoted(list(dict.fromkeys(slugs)))}. Those that were hidden stay "
        f"hidden, and those that were published stay out of the pool: "
        f"train.csv has {train:,} rows and the pool {pool:,}."
    )
    if left_out := size - train - pool:
        note += f" {left_out:,} rows are in neither."
    if abs(train - size * train_fraction) > 1 + 0.01 * size:
        note += f" So train_fraction is {train / size:.2f}, not {train_fraction:g}. {_AFRESH}"
    return note


def past_of(record: Record, features: Sheet, labels: Hashes) -> Past | None:
    """None if the table has no more in common with the record than another table could have."""
    for pairs in by_features(record, features):
        groups = Groups.by(pairs)
        if _is_same_table(record, labels, groups, len(pairs)):
            _join_edited_rows(groups, pairs)
            return _past(record, labels, groups)
    return None


def _with_labels(record: Record, labels: Hashes, groups: Groups) -> Groups:
    return Groups.by(
        [(groups.recorded.view(np.uint32), groups.found.view(np.uint32)), (record.labels, labels)]
    )


def _is_same_table(record: Record, labels: Hashes, groups: Groups, width: int) -> bool:
    match = groups.lone_rows(slice(None)).sample
    kappa = agreement(record.labels[match.recorded], labels[match.found]).kappa if len(match) else None
    if groups.is_beyond_chance(slice(None)):
        # One or two columns can be alike in unrelated tables, as row numbers are. Then the labels decide.
        return width > 2 or (kappa or 0) > 0.5
    # Too small or too repetitive to tell from chance, so nearly all of it must be the same.
    exact = _with_labels(record, labels, groups)
    shared = np.minimum(exact.sizes(exact.recorded), exact.sizes(exact.found)).sum()
    return bool(shared >= 0.75 * max(len(labels), len(record.labels))) and (
        len(match) < 30 or (kappa or 0) > 0.5
    )


def _join_edited_rows(groups: Groups, pairs: Pairs) -> None:
    """A new row that differs in one cell from a row that has gone is taken for that row."""
    gone = np.flatnonzero(groups.sizes(groups.found)[groups.recorded] == 0)
    new = np.flatnonzero(groups.sizes(groups.recorded)[groups.found] == 0)
    if len(pairs) < 3 or not len(gone) or not len(new):
        return
    old_keys, new_keys = row_keys([old[gone] for old, _ in pairs]), row_keys([own[new] for _, own in pairs])
    for place, (old, own) in enumerate(pairs[:_MOST_EDITED_COLUMNS]):
        rows = places_in(old_keys - cell_keys(old[gone], place), new_keys - cell_keys(own[new], place))
        groups.found[new[rows >= 0]] = groups.recorded[gone[rows[rows >= 0]]]
        new, new_keys = new[rows < 0], new_keys[rows < 0]


def _past(record: Record, labels: Hashes, groups: Groups) -> Past:
    """Of the copies of one row, as many count as published as were, so that train.csv tells nothing new."""
    exact, cut = _with_labels(record, labels, groups), record.hidden
    copies = exact.sizes(exact.found)
    order = np.argsort(exact.found, kind="stable")
    rank = np.empty(len(order), np.int64)
    rank[order] = np.arange(len(order)) - (np.cumsum(copies) - copies)[exact.found[order]]
    published = rank < exact.sizes(exact.recorded[cut:])[exact.found]
    # Counted from the other end, so that two records choose the same copies.
    hidden = ~published & (rank >= (copies - exact.sizes(exact.recorded[:cut]))[exact.found])
    twins = (groups.sizes(side)[groups.found] > 0 for side in (groups.recorded[:cut], groups.recorded[cut:]))
    return Past(hidden, published, *twins)
