"""Holding one column against the labels of its rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trueboard.core.arrays import Array
from trueboard.core.statistics.shortcuts import GIVES_AWAY, Labels, order_of
from trueboard.datasets.comparing import agreement
from trueboard.datasets.data_files import MEDIA
from trueboard.datasets.hashing import BLANK, HashedTable, Hashes, Rows, sampled
from trueboard.files.cells import Cells, ranks_of
from trueboard.files.layout import NUMBER, heading_key

_ROWS_TESTED = 10_000
_MOST_SINGLED_OUT = 200
# How much of the way from chance to full agreement a column must go to be the labels. No honest file has a column
# that is named as the target and mostly right, while a feature may well be.
_IS_LABELS_IF_NAMED, _IS_LABELS = 0.8, 0.995
_LONGEST_PATH = 300  # of a cell, only so much is searched, since the pattern can backtrack
_SUFFIXES = "|".join(map(re.escape, [*MEDIA, ".txt", ".npy", ".json"]))
_PATH = re.compile(rf"^[^\s:]+[/\\]\S*[^\W\d_]|({_SUFFIXES})$", re.IGNORECASE)


class Leak(IntEnum):
    NONE = 0
    SHORTCUT = 1  # the host is asked
    LABELS = 2  # it is refused


@dataclass(frozen=True)
class Targets:
    """The labels of some rows."""

    written: HashedTable  # to compare cells with
    values: Array  # for the statistic

    def take(self, rows: Rows) -> "Targets":
        return Targets(self.written.take(rows), self.values[rows])

    def labels(self) -> list[Labels]:
        if self.values.dtype == object:
            return list(map(Labels, self.written.columns))
        return list(map(Labels, self.values.reshape(len(self.values), -1).T[:_MOST_SINGLED_OUT]))


class ColumnTest:
    """For the columns of one table. `rows` are its rows that `targets` belong to."""

    def __init__(self, targets: Targets, rows: Rows) -> None:
        chosen = sampled(np.arange(len(rows)), _ROWS_TESTED)
        self._rows, self._targets = rows[chosen], targets.take(chosen)
        self._labels = self._targets.labels()

    def leak_in(self, name: str, cells: Cells, hashes: Hashes, is_a_key: bool = False) -> Leak:
        """A key, such as an id or a path, has no right to predict at all."""
        written, hashes = self._targets.written, hashes[self._rows]
        is_named = heading_key(name) in map(heading_key, written.names)
        leak = max(_compared(labels, hashes, is_named) for labels in written.columns)
        if leak == Leak.LABELS or not np.ptp(hashes):
            return leak
        cells = cells.take(self._rows)
        if any(map(self._gives_away, keys := list(sort_keys(cells)))):
            return Leak.LABELS if is_named else Leak.SHORTCUT
        is_a_key = is_a_key or bool(
            all(_PATH.search(each.as_py()[-_LONGEST_PATH:]) for each in cells[:100])
            and len(np.unique(hashes)) > len(hashes) / 2
        )
        return Leak.SHORTCUT if is_a_key and follow_any(self._labels, keys) else leak

    def is_exactly_the_labels(self, name: str, hashes: Hashes) -> bool:
        """A handful of labels can agree by chance, so it takes the target's name too."""
        target = self._targets.written.find(name)
        return (
            target is not None
            and agreement(self._targets.written.columns[target], hashes[self._rows]).kappa > 0.999
        )

    def _gives_away(self, keys: Array) -> bool:
        order = order_of(keys)
        return any(
            each.along(order).gives_away
            for labels in self._labels
            for each in (labels, *_singled_out(labels, keys))
        )


def _singled_out(labels: Labels, keys: Array) -> Iterator[Labels]:
    """One class against the rest, for a column of two values, as when the labels are written one-hot."""
    values, counts = np.unique(keys, return_counts=True)
    if (
        len(values) == 2
        and not labels.are_numbers
        and (codes := labels.codes[keys == values[counts.argmin()]]).size
    ):
        yield Labels(labels.codes == np.bincount(codes).argmax())


def _compared(labels: Hashes, cells: Hashes, is_named: bool) -> Leak:
    """Cell by cell, which also finds answers that never repeat, and labels for only some of the rows."""
    found = agreement(labels, cells)
    strangers, counts = np.unique(cells[~np.isin(cells, labels)], return_counts=True)
    if len(strangers) and found.kappa < _IS_LABELS:
        is_filled = ~np.isin(cells, [strangers[counts.argmax()], *strangers[strangers == BLANK]])
        partly = agreement(labels[is_filled], cells[is_filled])
        if partly.is_beyond_chance and partly.kappa > found.kappa and not partly.is_recoded:
            found = partly
    if not found.is_beyond_chance:
        return Leak.NONE
    if found.kappa >= (_IS_LABELS_IF_NAMED if is_named else np.inf if found.is_recoded else _IS_LABELS):
        return Leak.LABELS
    return Leak.SHORTCUT if is_named or found.kappa >= GIVES_AWAY else Leak.NONE


def follow_any(labels: Sequence[Labels], keys: Sequence[Array]) -> bool:
    return any(each.follow(order) for order in map(order_of, keys) for each in labels)


def sort_keys(cells: Cells) -> Iterator[Array]:
    """Each way to sort by a column. A class may stand at a text's start, at its end, or between numbers."""
    is_number = pc.match_substring_regex(cells, f"^{NUMBER.pattern}$")
    if 5 * pc.sum(is_number).as_py() > 4 * pc.sum(pc.not_equal(cells, "")).as_py():
        yield np.asarray(
            pc.if_else(is_number, pc.replace_substring(cells, ",", "."), "inf").cast(pa.float64())
        )
        return
    yield (ranks := ranks_of(cells))
    if ranks.max() > len(cells) / 10:
        yield ranks_of(pc.utf8_reverse(cells))
        yield ranks_of(pc.replace_substring_regex(cells, r"[\da-f]*\d[\da-f]*(\b|_)|\d+", ""))
