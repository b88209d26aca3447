"""Groups of entries that agree far more than models of their quality do. It uses no label.

Good models agree on most rows, since most rows are easy. So a pair must pass two tests: it differs on far fewer
rows than either does from entries with scores like its own, and one follows the other where that leaves the crowd.
"""

import zlib
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from trueboard.core.arrays import Array

MOST_CELLS = 20_000  # compared, of each entry

_BINS = 32
_TIMES_AS_CLOSE = 3
_FOLLOWED = 0.95
_LEAST_USUAL_CELLS = 12  # where entries usually differ on fewer, equal ones are no surprise
_LEAST_PEERS = 8
_LEAST_CROWD = 8  # teams. With fewer, the pair itself would be much of the crowd.


class Compared(NamedTuple):
    team: int
    score: float | None
    symbols: Array


class Pair(NamedTuple):
    first: int  # places among the entries
    second: int
    difference: float  # the share of the compared cells
    usual_difference: float | None


def symbols_of(predictions: Array) -> Array:
    """Predictions as small numbers that are equal where they agree, for the same sample of cells each time.

    A real number becomes its place among the entry's own, so that scaling a copy or adding a little noise fails.
    Equal numbers share a stretch of places, so that rounding fails too. The two rows are its first and last.
    """
    cells = predictions.reshape(-1)
    if len(cells) > MOST_CELLS:
        cells = cells[_sample(len(cells))]
    if cells.dtype == object:
        cells = np.array([zlib.crc32(str(each).encode()) for each in cells]).astype(np.uint16)
    ends = np.stack([cells, cells])
    if cells.dtype.kind == "f":
        ordered = np.sort(cells)
        ends = np.stack([np.searchsorted(ordered, cells), np.searchsorted(ordered, cells, "right") - 1])
        ends = ends * _BINS // len(cells)
    return ends.astype(np.uint8 if ends.max() < 256 else np.uint16)


@lru_cache(maxsize=1)
def _sample(cells: int) -> Array:
    return np.random.default_rng(0).choice(cells, MOST_CELLS, replace=False)


def groups_of(pairs: Sequence[Pair], teams: Sequence[int]) -> list[list[Pair]]:
    """The pairs that link the same teams, directly or through others. `teams` has one for each entry."""
    if not pairs:
        return []
    links = np.array([(teams[each.first], teams[each.second]) for each in pairs])
    _, ends = np.unique(links, return_inverse=True)
    first, second = ends.reshape(-1, 2).T
    _, group = connected_components(coo_array((np.ones(len(pairs)), (first, second)), (ends.max() + 1,) * 2))
    found: dict[int, list[Pair]] = {}
    for pair, team in zip(pairs, first, strict=True):
        found.setdefault(group[team], []).append(pair)
    return list(found.values())


def alike(entries: Sequence[Compared], given: Sequence[Array] = ()) -> list[Pair]:
    """The closest such pair for each two teams, closest first. `given` are symbols that anyone may send."""
    places = [
        at
        for at, each in enumerate(entries)
        if (each.symbols[0] != each.symbols[0, 0]).any()
        and not any(np.array_equal(each.symbols, it) for it in given)
    ]
    if len(places) < 2:
        return []
    symbols = np.stack([entries[at].symbols for at in places])
    teams = np.array([entries[at].team for at in places])
    scores = np.array([entries[at].score for at in places], float)
    differences, crowd = _differences(symbols), _crowd(symbols[:, 0], teams)
    closest: dict[frozenset[int], Pair] = {}
    # No entry's usual difference is above its largest, which rules out most pairs at once.
    largest = differences.max(axis=1)
    is_near = differences * _TIMES_AS_CLOSE <= np.minimum.outer(largest, largest)
    peers = [_peers(at, scores, teams) for at in range(len(places))]
    for one, two in sorted(
        np.argwhere(np.triu(is_near) & (teams[:, None] != teams)).tolist(), key=lambda at: differences[*at]
    ):
        both, difference = frozenset((teams[one], teams[two])), differences[one, two]
        if both in closest or (crowd is not None and not _follows(symbols[one], symbols[two], crowd)):
            continue
        usual = _usual(differences, [(one, peers[one], teams[two]), (two, peers[two], teams[one])], teams)
        if _is_surprising(difference, usual, symbols.shape[2]):
            closest[both] = Pair(places[one], places[two], float(difference), usual)
    return list(closest.values())


def _differences(symbols: Array) -> Array:
    count, _, cells = symbols.shape
    found = np.zeros((count, count))
    is_plain = np.array_equal(symbols[:, 0], symbols[:, 1])
    if is_plain and symbols.max() <= 1:
        bits = np.packbits(np.pad(symbols[:, 0], [(0, 0), (0, -cells % 64)]), axis=1).view(np.uint64)
        for at in range(count):
            found[at, at:] = np.bitwise_count(bits[at:] ^ bits[at]).sum(axis=1)
    else:
        for at in range(count):
            found[at, at:] = [
                np.count_nonzero(_differ(other, symbols[at], is_plain)) for other in symbols[at:]
            ]
    return np.asarray((found + found.T) / cells)


def _differ(one: Array, two: Array, is_plain: bool = False) -> Array:
    return np.asarray(one[0] != two[0] if is_plain else (one[0] > two[1]) | (two[0] > one[1]))


def _crowd(symbols: Array, teams: Array) -> Array | None:
    """The commonest symbol of each cell, with one vote for each team."""
    _, voters = np.unique(teams, return_index=True)
    if len(voters) < _LEAST_CROWD:
        return None
    votes = np.sort(symbols[voters], axis=0)
    commonest, run, longest = votes[0].copy(), np.ones(votes.shape[1], int), np.ones(votes.shape[1], int)
    for previous, row in pairwise(votes):
        run = np.where(row == previous, run + 1, 1)
        commonest, longest = np.where(run > longest, row, commonest), np.maximum(run, longest)
    return np.asarray(commonest)


def _follows(one: Array, two: Array, crowd: Array) -> bool:
    agree = ~_differ(one, two)
    departures = ((each[0] > crowd) | (each[1] < crowd) for each in (one, two))
    return bool(agree.all()) or any(apart.any() and agree[apart].mean() >= _FOLLOWED for apart in departures)


def _peers(at: int, scores: Array, teams: Array) -> Array:
    """The half of the other teams' entries whose scores are nearest. Without a score, all of them."""
    others = np.flatnonzero(teams != teams[at])
    if np.isnan(scores[at]):
        return others
    nearest = np.argsort(np.abs(scores[others] - scores[at]), kind="stable")
    return others[nearest[: max(_LEAST_PEERS, len(others) // 2)]]


def _usual(differences: Array, sides: Sequence[tuple[int, Array, int]], teams: Array) -> float | None:
    """The upper quartile, since many peers may have run the same library with the same settings."""
    found = [differences[at, peers[teams[peers] != partner]] for at, peers, partner in sides]
    quartiles = [float(np.sort(each)[len(each) * 3 // 4]) for each in found if len(each)]
    return min(quartiles, default=None)


def _is_surprising(difference: float, usual: float | None, cells: int) -> bool:
    if usual is None:
        return difference == 0
    return difference * _TIMES_AS_CLOSE <= usual and usual * cells >= _LEAST_USUAL_CELLS
