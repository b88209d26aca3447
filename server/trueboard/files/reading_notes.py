"""What a host should hear about a file that could be read, but may not say what was meant."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from trueboard.core.notices import Notice
from trueboard.files.cells import Cells, matches
from trueboard.files.fingerprints import raw_text
from trueboard.files.layout import NUMBER
from trueboard.files.tables import Table

_WIDEST_SEAM = 1000  # columns or classes that one pattern may spell out
_BETWEEN_LABELS = re.compile(r"[\s,;|]+")


def about_rows(table: Table) -> Iterator[Notice]:
    if table.rows_above:
        yield Notice(
            "rows_above_header",
            f"The header is taken to be {table.listing}. The rows above it ({table.rows_above}) were left out.",
        )
    if table.encoding != "UTF-8":
        yield Notice(
            "not_utf8",
            f"The file was read as {table.encoding}. If any letters look wrong, save it as CSV (UTF-8).",
        )


def swallowed_rows(table: Table, target: int, classes: list[str] | None) -> tuple[str, str] | None:
    """Two stray quotes make a valid cell of the rows between them. It gives the column, and what to tell the host."""
    for index, cells in enumerate(table.columns if table.is_delimited_text and len(table.names) > 1 else ()):
        # Looking for the bytes first is far quicker than a pattern for each cell.
        if all(raw_text(chunk)[1].min(initial=255) > ord("\r") for chunk in cells.chunks if len(chunk)):
            continue
        if not len(rows := np.flatnonzero(matches(cells, r"[\r\n]"))):
            continue
        cells = cells.take(rows)
        has_rows = _has_rows_of_any_kind(table, cells)
        if len(table.names) <= _WIDEST_SEAM and len(classes or ()) <= _WIDEST_SEAM:
            has_rows |= matches(cells, _seam(table, index, target, classes))
        if has_rows.any():
            return table.names[index], (
                f"In row {rows[has_rows][0] + 1:,}, the cell under {table.names[index][:60]!r} has lines like "
                "rows of the table. If they are, two stray quotes have made them part of that cell, labels and all: "
                "take the quotes out."
            )
    return None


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


def like_several_labels(classes: list[str]) -> list[str]:
    """Lists, and names whose every word is in another class too. `New York` beside `New Delhi` is neither."""
    words = {name: set(_BETWEEN_LABELS.split(name)) for name in classes}
    uses = Counter(word for each in words.values() for word in each)
    return [
        name
        for name, own in words.items()
        if len(own) > 1
        and not name.casefold().startswith(("not ", "no ", "non "))  # `not spam` beside `spam`
        and (
            name.startswith("[")
            or own & words.keys()
            or all(uses[word] > 1 for word in own)
            or all(map(_is_code, own))
        )
    ]


def _is_code(word: str) -> bool:
    return len(word) == 1 or word.isdigit()
