"""Class names, and the other ways in which people's tools write them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from decimal import Decimal, InvalidOperation
from functools import cached_property
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trueboard.errors import InvalidFile
from trueboard.files.cells import MAY_BE_THOUSANDS, Cells, complaint, matches, quoted
from trueboard.files.fingerprints import raw_text
from trueboard.files.layout import NUMBER, heading_key

Key = TypeVar("Key")

_TRUTH = {"true": Decimal(1), "false": Decimal(0)}


def class_name(text: str) -> str:
    """`1.0` and `1` are one class, as are both of Unicode's ways to write `é`. `007`, `7` and `7,000` are three."""
    return re.sub(
        r"^(-?\d+)(\.0+|,(?!000$)0+)$", r"\1", unicodedata.normalize("NFC", text.strip()), flags=re.ASCII
    )


def sorted_classes(names: Iterable[str]) -> list[str]:
    """Numeric order when every class is a number, and text order otherwise."""
    unique = sorted(set(map(class_name, names)))
    values = {name: _value(name) for name in unique}
    return unique if None in values.values() else sorted(unique, key=lambda name: values[name] or 0)


class Classes:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self._by_name = {name: index for index, name in enumerate(names)}
        self._array = pa.array(self.names, pa.string())

    def __len__(self) -> int:
        return len(self.names)

    def index(self, text: str) -> int | None:
        """By name, or else by value where that leaves no doubt: `+1`, `1e0` and `TRUE` can all mean `1`."""
        name = class_name(text)
        return self._by_name[name] if name in self._by_name else self._by_value.get(_value(name))

    def heading(self, text: str) -> int | None:
        """As `index`, for a column's name, which may be in another case."""
        index = self.index(text)
        return self._by_heading.get(heading_key(class_name(text))) if index is None else index

    def indices(self, cells: Cells, what: str) -> NDArray[np.uint16]:
        if (by_byte := self._single_characters(cells)) is not None:
            return by_byte
        if (unknown := (found := self.find(cells)) < 0).any():
            raise self._refusal(cells, unknown, what)
        return found.astype(np.uint16)

    def find(self, cells: Cells) -> NDArray[np.int32]:
        """Each cell's class, or −1."""
        found = pc.index_in(cells, self._array)
        if found.null_count:
            # Past a few spellings for each class they are not spellings, and the file is refused anyway.
            others = pc.unique(cells.filter(pc.is_null(found)))[: 4 * len(self) + 1000]
            meant = pa.array([self.index(text) for text in others.to_pylist()], found.type)
            found = pc.coalesce(found, meant.take(pc.index_in(cells, others)))
        return np.asarray(found.fill_null(-1))

    def _single_characters(self, cells: Cells) -> NDArray[np.uint16] | None:
        """Classes such as 0 and 1 need no hashing: each cell's one byte picks its index from a table."""
        if not all(len(name.encode()) == 1 for name in self.names):
            return None
        by_byte = np.array([self._by_name.get(chr(byte), len(self)) for byte in range(256)], np.uint16)
        parts = [raw_text(chunk) for chunk in cells.chunks if len(chunk)]
        if not parts or any((np.diff(offsets) != 1).any() for offsets, _ in parts):
            return None
        found = np.concatenate([by_byte.take(text) for _, text in parts])
        return found if found.max() < len(self) else None

    @cached_property
    def _by_value(self) -> dict[Decimal | None, int]:
        return _unambiguous([_value(name) for name in self.names])

    @cached_property
    def _by_heading(self) -> dict[str, int]:
        return _unambiguous([heading_key(name) for name in self.names])

    def _refusal(self, cells: Cells, unknown: NDArray[np.bool_], what: str) -> InvalidFile:
        empty = np.asarray(pc.equal(cells, ""))
        fractions = unknown & matches(cells, r"^(0?[.,]\d+|\d([.,]\d+)?[eE]-\d+)$")
        if empty.any():
            return InvalidFile(complaint(f"an empty {what}", cells, empty), reason="empty_cell")
        advice = "These look like probabilities, and this metric takes classes. " if fractions.any() else ""
        detail = complaint("an unknown class", cells, unknown)
        return InvalidFile(
            f"{detail} {advice}The classes are {quoted(self.names, 10)}.", reason="unknown_class"
        )


def _unambiguous(keys: list[Key]) -> dict[Key, int]:
    counts = Counter(keys)
    return {key: index for index, key in enumerate(keys) if key is not None and counts[key] == 1}


def _value(text: str) -> Decimal | None:
    if re.fullmatch(MAY_BE_THOUSANDS, text):
        return None
    try:
        return Decimal(text.replace(",", ".")) if NUMBER.fullmatch(text) else _TRUTH.get(text.casefold())
    except InvalidOperation:  # an absurd exponent
        return None
