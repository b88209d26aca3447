"""What a host should hear about a file that could be read, but may not say what was meant."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from trueboard.files.cells import quoted
from trueboard.files.layout import heading_key
from trueboard.files.tables import Table

_BETWEEN_LABELS = re.compile(r"[\s,;|]+")


def about_rows(table: Table) -> Iterator[str]:
    if table.rows_above:
        yield f"The header is taken to be {table.listing}. The rows above it ({table.rows_above}) were left out."
    for name, cells in zip(table.names, table.columns, strict=True):
        # Two stray quotes make a valid cell of the rows between them. Prose has a space after its commas.
        if len(table.names) == 1 or not (breaks := np.asarray(pc.count_substring(cells, "\n"))).any():
            continue
        separators = np.asarray(pc.count_substring_regex(cells, re.escape(table.delimiter) + "[^ ]"))
        if len(rows := np.flatnonzero((breaks > 0) & (separators >= breaks * (len(table.names) - 1)))):
            yield (
                f"In row {rows[0] + 1:,}, the cell under {name[:60]!r} has lines that look like rows of the table. "
                "If they are, two stray quotes have made them part of that cell, labels and all: take the quotes out."
            )
            return


def about_classes(classes: list[str]) -> Iterator[str]:
    spellings = defaultdict(list)
    for name in classes:
        spellings[heading_key(unicodedata.normalize("NFKC", name)).rstrip(".")].append(name)
    if alike := [name for names in spellings.values() if len(names) > 1 for name in names]:
        yield f"These differ only in case, spacing or the like, and count as different classes: {quoted(alike, 8)}."
    if several := _like_several_labels(classes):
        yield f"Cells such as {quoted(several, 3)} look like several labels, but each counts as one class."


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
