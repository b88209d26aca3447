"""Whether two tables have columns, rows or labels in common, beyond what chance would give."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import bdtrc

from trueboard.datasets.hashing import HashedTable, Hashes, Rows, collision_rate, numbered, row_keys, sampled

_FALSE_ALARM = 1e-9  # of one comparison; a create may make thousands
_MOST_RENAMED = 40  # columns that are paired by their values, each against each
_MOST_NUMBERINGS = 3
_MOST_RECODED = 20

Pairs = list[tuple[Hashes, Hashes]]
"""Columns that hold the same thing: the known table's, and the new one's."""


@dataclass(frozen=True)
class Kinds:
    """A number for each row of a known table and of a new one. Equal rows have equal numbers."""

    known: Rows
    new: Rows
    count: int

    @classmethod
    def of(cls, known: Rows, new: Rows) -> "Kinds":
        numbers = numbered(np.concatenate([known, new]))
        return cls(numbers[: len(known)], numbers[len(known) :], int(numbers.max(initial=-1)) + 1)

    @classmethod
    def by(cls, pairs: Pairs) -> "Kinds":
        return cls.of(*(row_keys(side) for side in zip(*pairs, strict=True)))

    def sizes(self, numbers: Rows) -> Rows:
        return np.bincount(numbers, minlength=self.count)

    @property
    def is_in_new(self) -> Rows:
        """For each known row."""
        return np.asarray(self.sizes(self.new)[self.known] > 0)

    def lone_rows(self, among: Rows) -> tuple[Rows, Rows]:
        """Those of these known rows that have no twin among them and are in the new table, with their places there."""
        numbers = self.known[among]
        place = np.full(self.count, -1, np.int32)
        place[self.new] = np.arange(len(self.new), dtype=np.int32)
        is_found = (self.sizes(numbers)[numbers] == 1) & (place[numbers] >= 0)
        return among[is_found], place[numbers][is_found]

    def is_beyond_chance(self, sought: Rows | slice, among: Rows | slice = slice(None)) -> bool:
        """Whether the new table has more of the sought rows than a fresh sample from their source would.

        Rows with few features repeat by chance. By Good and Turing's estimate, a fresh row equals one that occurs
        once among the known ones with probability 2 × (those that occur twice) / (all), here taken generously.
        """
        sizes = self.sizes(self.known[among])
        lone = self.known[sought][sizes[self.known[sought]] == 1]
        if not (hits := np.count_nonzero(self.sizes(self.new)[lone])):
            return False
        once, twice = np.count_nonzero(sizes == 1), np.count_nonzero(sizes == 2)
        generous = 1.2 * twice + 4 * math.sqrt(twice) + 4
        chance = -math.expm1(-len(self.new) * 2 * generous / sizes.sum() / once)
        return bool(bdtrc(hits - 1, len(lone), chance) < _FALSE_ALARM)

    def share_found(self, sought: Rows | slice) -> float:
        found = self.is_in_new[sought]
        return float(found.mean()) if len(found) else 0


def tell_rows_apart(pairs: Pairs) -> bool:
    """Whether these columns are so varied that even one equal row is no coincidence."""
    rate = math.prod(min(collision_rate(known), collision_rate(new)) for known, new in pairs[:_MOST_RENAMED])
    return rate * len(pairs[0][0]) * len(pairs[0][1]) < 1e-3


@dataclass(frozen=True)
class Agreement:
    kappa: float  # Cohen's: 0 by chance or for a constant, and 1 for the same column
    is_beyond_chance: bool
    is_recoded: bool = False


def agreement(labels: Hashes, column: Hashes) -> Agreement:
    """The better of taking the column as it is, and as other names for a few classes."""
    if not len(labels):
        return Agreement(0, False)
    kinds = Kinds.of(labels, column)
    plain = _agreement(kinds, 0)
    classes, values = (int(np.count_nonzero(kinds.sizes(side))) for side in (kinds.known, kinds.new))
    if plain.kappa >= 0.8 or not classes <= values <= min(_MOST_RECODED, 3 * classes):
        return plain
    counts = np.bincount(kinds.new * kinds.count + kinds.known, minlength=kinds.count**2)
    meant = counts.reshape(kinds.count, -1).argmax(axis=1)[kinds.new]
    recoded = _agreement(Kinds(kinds.known, meant, kinds.count), values * math.log(classes))
    is_better = recoded.is_beyond_chance and recoded.kappa > plain.kappa
    return Agreement(recoded.kappa, True, True) if is_better else plain


def _agreement(kinds: Kinds, choices: float) -> Agreement:
    """It is beyond chance if knowing the column shortens the labels' description by log(1 / _FALSE_ALARM)."""
    size = len(kinds.known)
    shares = kinds.sizes(kinds.known) / size
    chance = float(shares @ kinds.sizes(kinds.new)) / size
    if chance > 1 - 1e-12:
        return Agreement(0, False)
    right = kinds.known == kinds.new
    wrong = size - int(right.sum())
    places_of_wrong = math.lgamma(size + 1) - math.lgamma(wrong + 1) - math.lgamma(size - wrong + 1)
    saved = -float(np.log(shares[kinds.known[right]]).sum()) - places_of_wrong - choices
    return Agreement((right.mean() - chance) / (1 - chance), saved > -math.log(_FALSE_ALARM))


def named_alike(known: HashedTable, new: HashedTable) -> list[tuple[int, int]]:
    return [(index, new.places[key]) for key, index in known.places.items() if key in new.places]


def shared_columns(known: HashedTable, new: HashedTable) -> Iterator[Pairs]:
    """The columns in common, and then those without each that could be a row number which was given afresh."""
    if pairs := _paired(known, new):
        yield pairs
    numbering = [at for at, (column, _) in enumerate(pairs) if column.max() < 2**30 and variety(column) == 1]
    for place in numbering[:_MOST_NUMBERINGS] if len(pairs) > 1 else ():
        yield pairs[:place] + pairs[place + 1 :]


def variety(column: Hashes) -> float:
    """The share of its cells that are distinct."""
    sample = sampled(column)
    return len(np.unique(sample)) / len(sample)


def _paired(known: HashedTable, new: HashedTable) -> Pairs:
    """By name, unless the values were changed. A renamed column is known by its values, where those are its own."""
    old, own = ([_Values(column) for column in table.columns] for table in (known, new))
    overlaps = {pair: old[pair[0]].overlap(own[pair[1]]) for pair in named_alike(known, new)}
    # Tables that share few rows share few of any varied column's values, so compare with the other columns.
    least = 0.3 * max((share for (at, _), share in overlaps.items() if old[at].is_varied), default=1)
    pairs = {
        at: other for (at, other), share in overlaps.items() if share > (least if old[at].is_varied else 0.3)
    }
    old_left = [at for at in range(len(old)) if at not in pairs][:_MOST_RENAMED]
    own_left = sorted(set(range(len(own))) - set(pairs.values()))[:_MOST_RENAMED]
    likeness = np.array([[old[at].likeness(own[other]) for other in own_left] for at in old_left])
    for place, at in enumerate(old_left if own_left else ()):
        best = int(likeness[place].argmax())
        if likeness[place, best] > 0.9 and likeness[:, best].argmax() == place:
            pairs[at] = own_left[best]
    return [(known.columns[at], new.columns[other]) for at, other in pairs.items()]


class _Values:
    """A column that is compared with several others, and is sorted only once for them all."""

    def __init__(self, cells: Hashes) -> None:
        self._cells = cells

    @cached_property
    def _sample(self) -> tuple[Hashes, Rows]:
        values, counts = np.unique(sampled(self._cells), return_counts=True)
        return values, counts / counts.sum()

    @cached_property
    def _sorted(self) -> Hashes:
        return np.sort(self._cells)

    @property
    def is_varied(self) -> bool:
        return len(self._sample[0]) > 0.2 * len(sampled(self._cells))

    def overlap(self, other: "_Values") -> float:
        """The share of the shorter column's cells that occur in the longer."""
        shorter, longer = sorted((self, other), key=lambda each: len(each._cells))
        values, shares = shorter._sample
        return float(
            shares[longer._sorted.take(longer._sorted.searchsorted(values), mode="clip") == values].sum()
        )

    def likeness(self, other: "_Values") -> float:
        """Near 1 for the same values in about the same shares. Where few values repeat, shares say nothing."""
        if (overlap := self.overlap(other)) < 0.8 or (self.is_varied and other.is_varied):
            return overlap
        _, own, others = np.intersect1d(self._sample[0], other._sample[0], True, return_indices=True)
        shares = float(np.minimum(self._sample[1][own], other._sample[1][others]).sum())
        return (overlap * 4 + shares) / 5 if shares > 0.5 else 0
