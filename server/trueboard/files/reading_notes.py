"""What a host should hear about a file that could be read, but may not say what was meant."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from trueboard.errors import InvalidFile
from trueboard.files.cells import Cells, matches, quoted
from trueboard.files.layout import NUMBER, heading_key
from trueboard.files.tables import Table

_WIDEST_SEAM = 1000  # columns or classes that one pattern may spell out
_BETWEEN_LABELS = re.compile(r"[\s,;|]+")


def about_rows(table: Table) -> Iterator[str]:
    if table.rows_above:
        yield f"The header is taken to be {table.listing}. The rows above it ({table.rows_above}) were left out."
    if table.encoding != "UTF-8":
        yield f"The file was read as {table.encoding}. If any letters look wrong, save it as CSV (UTF-8)."


def about_swallowed_rows(table: Table, target: int, classes: list[str] | None) -> list[str]:
    """Two stray quotes make a valid cell of the rows between them. A library may have meant that, and a typist not."""
    notes = []
    for index, cells in enumerate(table.columns if table.is_delimited_text and len(table.names) > 1 else ()):
        if not len(rows := np.flatnonzero(matches(cells, r"[\r\n]"))):
            continue
        cells = cells.take(rows)
        has_labels = np.zeros(len(rows), bool)
        if len(table.names) <= _WIDEST_SEAM and len(classes or ()) <= _WIDEST_SEAM:
            has_labels = matches(cells, _seam(table, index, target, classes))
        is_refused = table.is_quoted_by_hand and has_labels.any()
        if len(rows := rows[has_labels if is_refused else has_labels | _has_rows_of_any_kind(table, cells)]):
            text = (
                f"In row {rows[0] + 1:,}, the cell under {table.names[index][:60]!r} has lines that look like rows "
                "of the table. If they are, two stray quotes have made them part of that cell, labels and all: "
                "take the quotes out."
            )
            if is_refused:
                raise InvalidFile(f"{text} If they are not, save the table with a CSV library.")
            notes.append(text)
    return notes[:1]


def _seam(table: Table, index: int, target: int, classes: list[str] | None) -> str:
    """A pattern for what lies between this column's cells in two rows that follow each other."""
    delimiter = re.escape(table.delimiter)
    label = "|".join(re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", name) for name in classes or ()) or NUMBER.pattern
    cells = [rf"[^{delimiter}\r\n]*"] * len(table.names)
    cells[target] = f" *(?:{label}) *"
    after, before = delimiter.join(["", *cells[index + 1 :]]), delimiter.join([*cells[:index], ""])
    return rf"{after}[\r\n]+{before}"


def _has_rows_of_any_kind(table: Table, cells: Cells) -> NDArray[np.bool_]:
    """Enough separators for a row on each line. Prose has a space after its commas."""
    breaks = np.asarray(pc.count_substring_regex(cells, r"[\r\n]+"))
    every, in_prose = (np.asarray(pc.count_substring(cells, table.delimiter + end)) for end in ("", " "))
    return np.asarray(every - in_prose >= breaks * (len(table.names) - 1))


def about_classes(classes: list[str], are_in_sets: bool = False) -> Iterator[str]:
    spellings = defaultdict(list)
    for name in classes:
        spellings[heading_key(unicodedata.normalize("NFKC", name)).rstrip(".")].append(name)
    if alike := [name for names in spellings.values() if len(names) > 1 for name in names]:
        yield f"These differ only in case, spacing or the like, and count as different classes: {quoted(alike, 8)}."
    if several := _like_several_labels(classes):
        remedy = (
            "Use one separator throughout."
            if are_in_sets
            else "multilabel (--multilabel) reads them as sets."
        )
        yield f"Cells such as {quoted(several, 3)} look like several labels, but each counts as one class. {remedy}"


def _like_several_labels(classes: list[str]) -> list[str]:
    """Lists, and names whose every word is in another class too. `New York` beside `New Delhi` is neither."""
    words = {name: set(_BETWEEN_LABELS.split(name)) for name in classes}
    uses = Counter(word for each in words.values() for word in each)
    return [
        name
        for name, own in words.items()
        if len(own) > 1
        and (
            name.startswith("[")
            or own & words.keys()
            or all(uses[word] > 1 or _is_code(word) for word in own)
        )
    ]


def _is_code(word: str) -> bool:
    return len(word) == 1 or word.isdigit()
