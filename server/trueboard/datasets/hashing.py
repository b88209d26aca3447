"""A table with a 32-bit hash for each cell, which is the same however a program has saved the cell.

The hashes are stored, so a change to them makes the server forget every earlier table.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trueboard.files.cells import matches
from trueboard.files.fingerprints import raw_text
from trueboard.files.layout import heading_key
from trueboard.files.tables import Table

Hashes = NDArray[np.uint32]
Rows = NDArray[Any]

BLANK = 0x9E3779B9
# No Arrow array yet, since the first imports pandas.
_BLANKS = ("", "na", "n/a", "nan", "null", "none", "<na>")
_NUMBER = r"^[+-]?(\d{1,15}([.,]\d*)?|[.,]\d+)(e[+-]?\d{1,2})?$"
_ROWS_AT_ONCE = 2**16
_BYTES_AT_ONCE = 2**20
_SAMPLE = 20_000


@dataclass(frozen=True)
class HashedTable:
    names: list[str]
    columns: list[Hashes]

    def __len__(self) -> int:
        return len(self.columns[0]) if self.columns else 0

    @cached_property
    def places(self) -> dict[tuple[str, int], int]:
        """Each column by its name, and by how many before it have that name too."""
        places, seen = {}, Counter[str]()
        for index, key in enumerate(map(heading_key, self.names)):
            places[key, seen[key]] = index
            seen[key] += 1
        return places

    def find(self, name: str) -> int | None:
        return self.places.get((heading_key(name), 0))

    def select(self, indices: list[int]) -> "HashedTable":
        return HashedTable(
            [self.names[index] for index in indices], [self.columns[index] for index in indices]
        )

    def take(self, rows: Rows) -> "HashedTable":
        return HashedTable(self.names, [column[rows] for column in self.columns])


def hashed(table: Table) -> HashedTable:
    return HashedTable(table.names, [hashes_of(column) for column in table.columns])


def hashes_of(cells: Any) -> Hashes:
    """For an Arrow array of text or numbers. `1`, `1.0` and `TRUE` are alike, as are `NA` and an empty cell."""
    cells = cells if pa.types.is_floating(cells.type) else cells.cast(pa.string())
    hashes = np.empty(len(cells), np.uint32)
    for start in range(0, len(cells), _ROWS_AT_ONCE):
        batch = cells[start : start + _ROWS_AT_ONCE]
        batch = batch.combine_chunks() if isinstance(batch, pa.ChunkedArray) else batch
        hashes[start : start + len(batch)] = _of_batch(batch)
    return hashes


def row_keys(columns: Sequence[Hashes]) -> Rows:
    """A sum of `cell_keys`, so that one column can be taken out again."""
    keys = np.zeros(len(columns[0]), np.uint64)
    for start in range(0, len(keys), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        for place, column in enumerate(columns):
            keys[rows] += cell_keys(column[rows], place)
    return keys


def cell_keys(column: Hashes, place: int) -> Rows:
    return _mixed(column + np.uint64(place << 32))


def numbered(keys: Rows) -> Rows:
    """From 0, with one number for equal keys."""
    return np.array(pa.array(keys).dictionary_encode().indices)


def places_in(known: Rows, wanted: Rows) -> Rows:
    """For each of `wanted`, its first place in `known`, or −1."""
    return np.asarray(pc.index_in(pa.array(wanted), pa.array(known)).fill_null(-1))


def sampled(values: Rows, size: int = _SAMPLE) -> Rows:
    """The same places each time, in their order. Every nth row could keep in step with a pattern."""
    if len(values) <= size:
        return values
    return values[np.sort(np.random.default_rng(0).choice(len(values), size, replace=False))]


def collision_rate(column: Hashes) -> float:
    """How often two rows have the same cell. It is never 0, since a few rows cannot show that."""
    sample = sampled(column)
    counts = np.unique(sample, return_counts=True)[1]
    return float(counts @ (counts - 1) + 2) / (len(sample) * (len(sample) - 1) + 2)


def _mixed(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Scrambles each number, one to one, so that sums of them rarely collide."""
    numbers = numbers + np.uint64(0x9E3779B97F4A7C15)
    for _ in range(2):
        numbers ^= numbers >> np.uint64(32)
        numbers *= np.uint64(0xD6E8FEB86659FD93)
    numbers ^= numbers >> np.uint64(32)
    return numbers


def _of_batch(cells: Any) -> Hashes:
    if pa.types.is_floating(cells.type):
        return _of_numbers(np.asarray(cells))
    if _are_plain_numbers(cells):
        return _of_numbers(np.asarray(cells.cast(pa.float64())))
    encoded = cells.dictionary_encode()
    words = pc.utf8_lower(encoded.dictionary)
    for truth, digit in (("true", "1"), ("false", "0")):
        words = pc.if_else(pc.equal(words, truth), digit, words)
    is_number = np.asarray(pc.match_substring_regex(words, _NUMBER))
    numbers = pc.replace_substring(words.filter(is_number), ",", ".").cast(pa.float64())
    hashes = np.empty(len(words), np.uint32)
    hashes[is_number] = _of_numbers(np.asarray(numbers))
    hashes[~is_number] = _of_text(pc.replace_substring(words.filter(~is_number), "\r", ""))
    hashes[np.asarray(pc.is_in(words, pa.array(_BLANKS)))] = BLANK
    return np.asarray(hashes[np.asarray(encoded.indices)])


def _are_plain_numbers(cells: Any) -> bool:
    """Such a column is spared the search for blanks, words and decimal commas."""
    if pc.all(pc.ascii_is_decimal(cells)).as_py():
        return bool(pc.max(pc.binary_length(cells)).as_py() <= 15)
    return all(matches(part, r"^-?\d{1,15}(\.\d*)?$").all() for part in (cells[:100], cells))


def _of_numbers(numbers: NDArray[np.float64]) -> Hashes:
    """Small whole numbers stand for themselves. Fractions keep seven digits, since formats round the rest."""
    is_whole = numbers == np.rint(numbers)
    is_small = is_whole & (np.abs(numbers) < 2**30)
    with np.errstate(over="ignore"):
        rounded = np.where(is_whole, numbers, numbers.astype(np.float32))
    small = np.where(is_small, numbers, 0).astype(np.int32).view(np.uint32)
    return np.where(is_small, small, _mixed(rounded.view(np.uint64)).astype(np.uint32))


def _of_text(words: Any) -> Hashes:
    """The sum of a word's bytes, each scrambled with its place."""
    starts, text = raw_text(words)
    sums = np.zeros(len(words), np.uint64)
    for first in range(0, len(text), _BYTES_AT_ONCE):
        piece = text[first : first + _BYTES_AT_ONCE]
        edges = np.clip(starts.astype(np.int64) - first, 0, len(piece))
        places = np.arange(first, first + len(piece)) - np.repeat(starts[:-1], np.diff(edges))
        running = np.zeros(len(piece) + 1, np.uint64)
        np.cumsum(_mixed((places * 256 + piece).view(np.uint64)), out=running[1:])
        sums += np.diff(running[edges])
    return _mixed(sums).astype(np.uint32)
