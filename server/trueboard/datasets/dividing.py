"""Which rows go to train.csv, which are hidden, and which of those are live."""

from dataclasses import dataclass

import numpy as np

from trueboard.core.arrays import Array
from trueboard.core.noise import random_fraction, random_order
from trueboard.core.statistics.shortcuts import Labels
from trueboard.datasets.hashing import HashedTable, Rows, collision_rate, numbered, row_keys
from trueboard.datasets.history import Past
from trueboard.datasets.tables import Role, are_hidden

FEW_COPIES = 0.05  # of the rows
_FEWEST_DISTINCT = 20
_BANDS = 10
_FEWEST_BLOCKS = 40
_STILL_ALIKE = 0.05


@dataclass(frozen=True)
class Division:
    """The table's rows in the order of publishing. A row can be in neither file."""

    train: Rows
    hidden: Rows
    blocks: Rows | None = None  # of time: a number for each hidden row


def sets_of_copies(features: HashedTable, has_prose: bool = False) -> Rows | None:
    """A number for each row, which its copies share. With few features, rows repeat by chance and are no copies."""
    if not features.columns:
        return None
    keys = row_keys(features.columns)
    if np.diff(np.sort(keys)).all():
        return None
    sets = numbered(keys)
    share = share_in_sets(sets)
    are_copies = has_prose or share <= FEW_COPIES or 3 * _share_by_chance(features) < share
    return sets if are_copies and sets.max() >= _FEWEST_DISTINCT else None


def _share_by_chance(features: HashedTable) -> float:
    """Shuffling the most varied column parts true copies, while repeats by chance come about anew."""
    varied, *others = sorted(features.columns, key=collision_rate)
    return share_in_sets(numbered(row_keys([np.random.default_rng(0).permutation(varied), *others])))


def share_in_sets(sets: Rows) -> float:
    return float(np.mean(np.bincount(sets)[sets] > 1))


def strata_of(labels: Array) -> Rows:
    """Classes as they are, and numbers in bands."""
    first = labels.reshape(len(labels), -1)[:, 0]
    if first.dtype.kind == "f":
        return np.quantile(first, np.arange(1, _BANDS) / _BANDS).searchsorted(first).astype(np.uint8)
    return np.zeros(len(first), np.uint8) if first.dtype == object else first


def highest(values: Rows, units: Rows | None) -> Rows:
    """For each unit, the highest value among its rows."""
    if units is None:
        return values
    found = np.zeros(int(units.max()) + 1, values.dtype)
    np.maximum.at(found, units, values)
    return found


def at_random(
    past: Past, train_fraction: float, units: Rows | None, strata: Rows | None, are_copies: bool
) -> Division:
    """Earlier roles come first, and the fraction divides the units that have none."""
    size = len(past.roles)
    unit_of = np.arange(size) if units is None else units
    sizes, roles = np.bincount(unit_of), highest(past.roles, units)
    was_published = roles == Role.PUBLISHED
    is_new = (roles == Role.UNUSED) & ~highest(past.hidden_now, units)
    is_train = was_published & (train_fraction > 0)
    if are_copies and train_fraction > 2 * FEW_COPIES and share_in_sets(unit_of) <= FEW_COPIES:
        # The hidden units are then single rows, and units of unequal size would cost the margins.
        is_train |= is_new & (sizes > 1)
    new = np.flatnonzero(is_new & ~is_train)
    new = new[random_order(len(new))]
    if strata is not None:
        new = new[np.lexsort((*(() if units is None else (sizes[new],)), highest(strata, units)[new]))]
    share = (round(size * train_fraction) - sizes[is_train].sum()) / max(1, sizes[new].sum())
    if count := int(np.clip(round(share * len(new)), 0, len(new))):
        # Evenly spaced from a random start, so that each stratum gives its share and each unit has the same chance.
        places = (np.arange(count) + random_fraction()) * (len(new) / count)
        is_train[new[places.astype(np.intp) % len(new)]] = True
    train = np.flatnonzero(is_train[unit_of] & ~past.hidden_now)
    hidden = np.flatnonzero((~is_train & ~was_published)[unit_of])
    return Division(train[random_order(len(train))], hidden[random_order(len(hidden))])


def by_time(past: Past, train_fraction: float, groups: Rows | None, times: Rows, labels: Labels) -> Division:
    """The past is published and the future hidden. A group that began in the past has no row hidden."""
    size, order = len(times), in_time_order(times)
    starts = np.flatnonzero(np.diff(times[order], prepend=-1))
    cuts = starts[1:] if train_fraction and len(starts) > 1 else starts
    cut = int(cuts[np.abs(cuts - size * train_fraction).argmin()])
    # Hidden labels must not decide anything public, so only the past tells how long likeness lasts.
    length = 1 if groups is not None else block_length(size - cut, labels, order[:cut])
    if cut and (even := cut + (size - cut) % length) in starts:
        cut = even
    is_known = past.roles == Role.PUBLISHED
    is_known[order[:cut]] = True
    if groups is not None:
        is_known = highest(is_known, groups)[groups]
    train, future = order[:cut], order[cut:]
    hidden = future[~is_known[future]]
    return Division(
        train[~past.hidden_now[train]], hidden, np.arange(len(hidden)) // length if length > 1 else None
    )


def in_time_order(times: Rows) -> Rows:
    shuffled = random_order(len(times))
    return shuffled[np.argsort(times[shuffled], kind="stable")]


def longest_block(hidden: int) -> int:
    return max(1, hidden // _FEWEST_BLOCKS)


def block_length(hidden: int, labels: Labels, known_order: Rows) -> int:
    """Twice as long as labels stay alike, as far as that leaves enough blocks. With no past to look at, that long."""
    longest = longest_block(hidden)
    if not len(known_order):
        return longest
    lags = (2**power for power in range(min(longest, len(known_order) // 4).bit_length()))
    alike = [
        lag
        for lag in lags
        if (found := labels.along(known_order, lag)).predicts and found.strength > _STILL_ALIKE
    ]
    return min(longest, 4 * max(alike)) if alike else 1


def live_units(roles: Rows, wanted: int) -> Rows:
    """In a secret random order. A unit that was live stays so, and new ones fill the gap."""
    order = random_order(len(roles))
    if not are_hidden(roles).any():
        return order[:wanted].copy()
    is_live = roles >= Role.LIVE
    new = order[roles[order] == Role.UNUSED]
    is_live[new[: max(0, wanted - np.count_nonzero(is_live))]] = True
    if not is_live.any():
        is_live[order[:wanted]] = True
    live = np.flatnonzero(is_live).astype(np.uint32)
    return live[random_order(len(live))]
