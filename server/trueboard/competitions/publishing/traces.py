"""Which rows of a table earlier competitions hid, and which they published."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from trueboard.competitions.publishing.answers import agreement, under_old_names
from trueboard.competitions.publishing.matching import Groups, Pairs, by_features, cell_keys, row_keys
from trueboard.competitions.publishing.records import Record, places_in
from trueboard.competitions.publishing.sheets import Hashes, Rows, Sheet

_MOST_EDITED_COLUMNS = 40


@dataclass(frozen=True)
class Trace:
    """What one record says of a table. Copies have the same features and label, and twins the same features."""

    kinds: Rows  # a number for each row, which its copies share
    hidden_copies: Rows  # for each kind
    published_copies: Rows
    has_hidden_twin: Rows  # for each row
    has_published_twin: Rows

    @classmethod
    def of_hidden(cls, size: int, rows: Rows) -> "Trace":
        hidden = np.bincount(rows, minlength=size).clip(max=1)
        return cls(np.arange(size), hidden, np.zeros_like(hidden), hidden > 0, np.zeros(size, bool))

    @property
    def detail(self) -> int:
        return int(np.count_nonzero(np.bincount(self.kinds)))

    def sides(self, hidden: Rows, published: Rows) -> tuple[Rows, Rows]:
        """The hidden rows and the published ones, in keeping with those that are known to be so.

        As many copies count as published as were, so that a new train.csv tells nothing new.
        """
        order = np.argsort(self.kinds * np.int64(3) + hidden - published)
        copies = np.bincount(self.kinds)
        rank = np.empty(len(order), np.int64)
        rank[order] = np.arange(len(order)) - (np.cumsum(copies) - copies)[self.kinds[order]]
        hid, showed = self.hidden_copies[self.kinds], self.published_copies[self.kinds]
        was_published = (rank < showed) & ~(hidden & (hid > 0))
        was_hidden = ~was_published & (rank >= copies[self.kinds] - hid) & ~(published & (showed > 0))
        return was_hidden, was_published


def sides(size: int, traces: Iterable[Trace]) -> tuple[Rows, Rows]:
    """The rows that were hidden, and those that were published. One can be both, and a new row is neither."""
    hidden, published, like_hidden, like_published = np.zeros((4, size), bool)
    for trace in sorted(
        traces, key=lambda trace: -trace.detail
    ):  # the record that tells most rows apart leads
        was_hidden, was_published = trace.sides(hidden, published)
        hidden |= was_hidden
        published |= was_published
        like_hidden |= trace.has_hidden_twin
        like_published |= trace.has_published_twin
    # A further copy, or a row whose label was corrected, follows its twins.
    hidden |= like_hidden & ~published
    published |= like_published & ~hidden
    return hidden, published


def trace_of(record: Record, features: Sheet, labels: Hashes) -> Trace | None:
    """None if the table has no more in common with the record than another table could have."""
    for pairs in by_features(record, features):
        groups = Groups.by(pairs)
        if _is_same_table(record, features, labels, groups, len(pairs)):
            labels = under_old_names(record, labels, groups.lone_rows(slice(None)).sample)
            _join_edited_rows(groups, pairs)
            return _trace(record, labels, groups)
    return None


def _with_labels(record: Record, labels: Hashes, groups: Groups) -> Groups:
    return Groups.by(
        [(groups.recorded.view(np.uint32), groups.found.view(np.uint32)), (record.labels, labels)]
    )


def _is_same_table(record: Record, features: Sheet, labels: Hashes, groups: Groups, width: int) -> bool:
    match = groups.lone_rows(slice(None)).sample
    kappa = agreement(record.labels[match.recorded], labels[match.found]).kappa if len(match) else None
    if groups.is_beyond_chance(slice(None)):
        # One or two columns can be alike in unrelated tables, as row numbers are. Then the labels decide.
        return width > 2 or (kappa or 0) > 0.5
    # Too small or too repetitive to tell from chance, so nearly all of it must be the same.
    if width < min(len(record.features.columns), len(features.columns)):
        return False
    exact = _with_labels(record, labels, groups)
    shared = np.minimum(exact.sizes(exact.recorded), exact.sizes(exact.found)).sum()
    smaller, larger = sorted([len(labels), len(record.labels)])
    return bool(shared >= max(0.75 * larger, 0.98 * smaller - 2))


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


def _trace(record: Record, labels: Hashes, groups: Groups) -> Trace:
    exact, parts = _with_labels(record, labels, groups), (slice(record.hidden), slice(record.hidden, None))
    copies = [exact.sizes(exact.recorded[part]).astype(np.int32) for part in parts]
    twins = [(groups.sizes(groups.recorded[part]) > 0)[groups.found] for part in parts]
    return Trace(exact.found, *copies, *twins)
