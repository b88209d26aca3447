"""Finding a record's rows in another table, by their ids or by their features, and telling that from chance."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy.special import bdtrc

from trueboard.competitions.publishing.records import Record, places_in
from trueboard.competitions.publishing.sheets import BLANK, Hashes, Rows, Sheet, mixed

FALSE_ALARM = 1e-9  # of one comparison; a create may make thousands
_SAMPLE = 20_000
_ROWS_IN_CACHE = 2**15
_MOST_RENAMED = 40  # columns that are paired by their values, each against each
_MOST_ID_COLUMNS = 3

Pairs = list[tuple[Hashes, Hashes]]
"""Columns that hold the same thing: the record's, and the other table's."""


@dataclass(frozen=True)
class Match:
    """Rows of the record, and the row of the other table that each one is."""

    recorded: Rows
    found: Rows

    def __len__(self) -> int:
        return len(self.recorded)

    def where(self, keep: Rows) -> "Match":
        return Match(self.recorded[keep], self.found[keep])

    @property
    def sample(self) -> "Match":
        return Match(sampled(self.recorded), sampled(self.found))


@dataclass(frozen=True)
class Groups:
    """A number for each row of the record and of the other table. Equal rows have equal numbers."""

    recorded: Rows
    found: Rows
    count: int

    @classmethod
    def of(cls, recorded: Rows, found: Rows) -> "Groups":
        encoded = pa.array(np.concatenate([recorded, found])).dictionary_encode()
        numbers = np.array(encoded.indices)
        return cls(numbers[: len(recorded)], numbers[len(recorded) :], len(encoded.dictionary))

    @classmethod
    def by(cls, pairs: Pairs) -> "Groups":
        return cls.of(*(row_keys(side) for side in zip(*pairs, strict=True)))

    def sizes(self, numbers: Rows) -> Rows:
        return np.bincount(numbers, minlength=self.count)

    def lone_rows(self, among: slice) -> Match:
        """Those of these rows of the record that have no twin among them, and are in the other table."""
        rows, numbers = np.arange(len(self.recorded))[among], self.recorded[among]
        place = np.full(self.count, -1, np.int32)
        place[self.found] = np.arange(len(self.found), dtype=np.int32)
        return Match(rows, place[numbers]).where((self.sizes(numbers)[numbers] == 1) & (place[numbers] >= 0))

    def is_beyond_chance(self, among: slice, first: int | None = None) -> bool:
        """Whether the other table has more of these rows than a fresh sample from their source would.

        Rows with few features repeat by chance. By Good and Turing's estimate, a fresh row equals one that
        occurs once here with probability 2 × (those that occur twice) / (all). That count is taken generously.
        With `first`, only so many rows are looked for, and the rest serve the estimate.
        """
        sizes = self.sizes(self.recorded[among])
        sought = self.recorded[among][:first]
        sought = sought[sizes[sought] == 1]
        if not (hits := np.count_nonzero(self.sizes(self.found)[sought])):
            return False
        once, twice = np.count_nonzero(sizes == 1), np.count_nonzero(sizes == 2)
        generous = 1.2 * twice + 4 * math.sqrt(twice) + 4
        chance = -math.expm1(-len(self.found) * 2 * generous / sizes.sum() / once)
        return bool(bdtrc(hits - 1, len(sought), chance) < FALSE_ALARM)

    def has_nearly_all(self, among: slice) -> bool:
        """For a table too large for that estimate. If most of its rows are unique, most fresh ones are not in it."""
        found = self.sizes(self.found)
        is_varied = np.count_nonzero(found == 1) > len(self.found) / 2
        return bool(is_varied and np.mean(found[self.recorded[among]] > 0) > 0.9)


def sampled(values: Rows) -> Rows:
    if len(values) <= _SAMPLE:
        return values
    # Not every nth row, which could keep in step with a pattern.
    return values[np.random.default_rng(0).choice(len(values), _SAMPLE, replace=False)]


def cell_keys(column: Hashes, place: int) -> Rows:
    return mixed(column + np.uint64(place << 32))


def row_keys(columns: Sequence[Hashes]) -> Rows:
    """A sum, so that one column can be taken out again."""
    keys = np.zeros(len(columns[0]), np.uint64)
    for start in range(0, len(keys), _ROWS_IN_CACHE):
        rows = slice(start, start + _ROWS_IN_CACHE)
        for place, column in enumerate(columns):
            keys[rows] += cell_keys(column[rows], place)
    return keys


def by_ids(record: Record, sheet: Sheet) -> Iterator[tuple[int, Match]]:
    """The hidden rows by each column that could hold their ids."""
    variety = [_variety(column) for column in sheet.columns]
    likely = [index for index in range(len(variety)) if variety[index] > 0.45]
    ids = _Column(record.ids)
    shared = {index: _overlap(ids, _Column(sheet.columns[index])) for index in likely[:_MOST_RENAMED]}
    for index in sorted(shared, key=lambda index: -shared[index])[:_MOST_ID_COLUMNS]:
        places = places_in(record.ids, sheet.columns[index])
        match = Match(places, np.arange(len(sheet))).where(places >= 0)
        if len(match) and not _has_other_rows(record, sheet, match):
            yield index, match


def by_order(record: Record, sheet: Sheet) -> Match | None:
    """For a table as long as the pool. If it has no header, its first row was taken for one."""
    if (skipped := record.hidden - len(sheet)) not in (0, 1):
        return None
    match = Match(np.arange(len(sheet)) + skipped, np.arange(len(sheet)))
    return None if _has_other_rows(record, sheet, match) else match


def by_features(record: Record, sheet: Sheet) -> Iterator[Pairs]:
    """The columns in common, and then those without each that could be a row number which was given afresh."""
    if (pairs := _paired(record.features, sheet)) and _may_share_rows(pairs):
        yield pairs
    numbering = [place for place, (column, _) in enumerate(pairs) if _is_numbering(column)]
    for place in numbering[:_MOST_ID_COLUMNS] if len(pairs) > 1 else ():
        if _may_share_rows(others := pairs[:place] + pairs[place + 1 :]):
            yield others


def _may_share_rows(pairs: Pairs) -> bool:
    """It spares a small table the numbering of every row of a large record."""
    recorded, found = zip(*pairs, strict=True)
    if len(recorded[0]) <= 16 * len(found[0]):
        return True
    return bool((places_in(row_keys(recorded), row_keys(found)) >= 0).any())


def _has_other_rows(record: Record, sheet: Sheet, match: Match) -> bool:
    """Whether the features show that equal ids or places are a coincidence, as when train.csv also counts from 0."""
    match = match.sample
    verdicts = []
    for own_index, other_index in _by_name(record.features, sheet):
        own, other = record.features.columns[own_index], sheet.columns[other_index][match.found]
        if (filled := other != BLANK).sum() > 0.1 * len(other):  # a blank column says nothing either way
            verdicts.append(np.mean((own[match.recorded] == other)[filled]) > 0.9 and np.ptp(own))
    return bool(verdicts) and not any(verdicts)


def _by_name(features: Sheet, sheet: Sheet) -> list[tuple[int, int]]:
    return [(index, sheet.places[key]) for key, index in features.places.items() if key in sheet.places]


def _paired(features: Sheet, sheet: Sheet) -> Pairs:
    """By name where the values bear that out. A renamed column is known by its values, where those are its own."""
    pairs = {
        own: other
        for own, other in _by_name(features, sheet)
        if _overlap(_Column(features.columns[own]), _Column(sheet.columns[other])) > 0.3
    }
    taken = set(pairs.values())
    own_left = [index for index in range(len(features.columns)) if index not in pairs]
    others_left = [index for index in range(len(sheet.columns)) if index not in taken]
    if own_left and others_left:
        own_left, others_left = own_left[:_MOST_RENAMED], others_left[:_MOST_RENAMED]
        own_columns = (_Column(features.columns[own]) for own in own_left)
        other_columns = [_Column(sheet.columns[other]) for other in others_left]
        likeness = np.array([[_likeness(own, other) for other in other_columns] for own in own_columns])
        for place, own in enumerate(own_left):
            best = int(likeness[place].argmax())
            if likeness[place, best] > 0.9 and likeness[:, best].argmax() == place:
                pairs[own] = others_left[best]
    return [(features.columns[own], sheet.columns[other]) for own, other in pairs.items()]


class _Column:
    """A column that is compared with several others, and is sorted only once for them all."""

    def __init__(self, cells: Hashes) -> None:
        self.cells = cells

    @cached_property
    def sample(self) -> tuple[Hashes, Rows]:
        """Values, and how often each was drawn."""
        return np.unique(sampled(self.cells), return_counts=True)

    @cached_property
    def _sorted(self) -> Hashes:
        return np.sort(self.cells)

    def has(self, values: Hashes) -> Rows:
        return np.asarray(self._sorted.take(self._sorted.searchsorted(values), mode="clip") == values)


def _overlap(one: _Column, other: _Column) -> float:
    """The share of the shorter column's cells that occur in the longer."""
    shorter, longer = sorted((one, other), key=lambda column: len(column.cells))
    values, counts = shorter.sample
    return float(counts[longer.has(values)].sum() / counts.sum())


def _likeness(one: _Column, other: _Column) -> float:
    """Near 1 for the same values in about the same shares. Where few values repeat, shares say nothing."""
    groups = Groups.of(one.cells[:_SAMPLE], other.cells[:_SAMPLE])
    own, others = groups.sizes(groups.recorded), groups.sizes(groups.found)
    varied = [np.count_nonzero(sizes) > 0.2 * sizes.sum() for sizes in (own, others)]
    if all(varied):
        return _overlap(one, other)
    shares = float(np.minimum(own / own.sum(), others / others.sum()).sum())
    return (_overlap(one, other) * 4 + shares) / 5 if shares > 0.5 else 0


def _variety(column: Hashes) -> float:
    sample = sampled(column)
    return len(np.unique(sample)) / len(sample)


def _is_numbering(column: Hashes) -> bool:
    return bool(column.max() < 2**30) and _variety(column) == 1
