"""Find a text table's delimiter and first row, below whatever title stands above it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from trueboard.errors import InvalidFile
from trueboard.sizes import MB, MOST_COLUMNS

_DELIMITERS = "\t;,|"  # on a tie the earlier wins: a comma beside a semicolon is a decimal comma
_LINES_EXAMINED = 60
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)


class _Row(NamedTuple):
    cells: list[str]
    end: int  # in bytes


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: list[str]
    body_start: int
    body_width: int


def heading_key(name: str) -> str:
    """Column names match whatever their case, and whether words are joined by spaces or underscores."""
    return "_".join(name.casefold().split())


def find_layout(content: bytes, expected_names: Collection[str]) -> Layout:
    lines = _first_lines(content)
    expected = set(map(heading_key, expected_names))
    readings = {delimiter: _rows(lines, delimiter) for delimiter in _DELIMITERS}
    if not all(readings.values()):
        raise InvalidFile("The file is empty.")
    delimiter = max(readings, key=lambda each: _plausibility(readings[each], expected))
    if not _plausibility(readings[delimiter], expected)[1]:
        delimiter = ","  # a single column
    rows = readings[delimiter]
    position = _header_position(rows, expected)
    header = rows[position]
    body = rows[position + 1 :]
    width = _usual_width(body) if body else len(header.cells)
    if max(width, len(header.cells)) > MOST_COLUMNS:
        raise InvalidFile(f"A table may have at most {MOST_COLUMNS:,} columns.")
    return Layout(delimiter, header.cells, header.end, width)


def _first_lines(content: bytes) -> list[str]:
    text = io.TextIOWrapper(io.BytesIO(content[: 4 * MB]), "utf-8", "surrogateescape", newline="")
    lines: list[str] = []
    filled = 0
    while filled < _LINES_EXAMINED and len(lines) < 10_000 and (line := text.readline()):
        lines.append(line)
        filled += bool(line.strip(_DELIMITERS + ' "\r\n'))
    return lines


def _rows(lines: list[str], delimiter: str) -> list[_Row]:
    ends = [0]
    for line in lines:
        ends.append(ends[-1] + len(line.encode(errors="surrogateescape")))
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = []
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                rows.append(_Row([cell.strip() for cell in cells], ends[reader.line_num]))
    except csv.Error:  # a very long cell: with the wrong delimiter, a whole line is one
        rows.append(_Row([""], ends[-1]))
    return rows


def _usual_width(rows: list[_Row]) -> int:
    return Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]


def _is_named(row: _Row, expected: set[str]) -> bool:
    return any(heading_key(cell) in expected for cell in row.cells)


def _recurs(row: _Row, rows: list[_Row], expected: set[str]) -> bool:
    """A name that comes again in its column is a value, such as the language `id`."""
    named = [(at, cell) for at, cell in enumerate(row.cells) if heading_key(cell) in expected]
    return all(sum(each.cells[at : at + 1] == [cell] for each in rows) > 1 for at, cell in named)


def _plausibility(rows: list[_Row], expected: set[str]) -> tuple[bool, float]:
    named = any(len(row.cells) > 1 and _is_named(row, expected) for row in rows)
    width = _usual_width(rows)
    regular = sum(len(row.cells) == width for row in rows) / len(rows) if width > 1 else 0.0
    return named, regular or float(named)


def _header_position(rows: list[_Row], expected: set[str]) -> int:
    width = _usual_width(rows)
    several_filled = sum(any(row.cells[1:]) for row in rows) > len(rows) / 2
    candidates: list[int] = []
    for position, row in enumerate(rows):
        is_title = several_filled and not any(row.cells[1:])
        if is_title:
            continue
        if candidates and NUMBER.fullmatch(row.cells[0]):  # the data has begun, and a cell may read "id"
            break
        if _is_named(row, expected) and not (candidates and _recurs(row, rows, expected)):
            return position
        if abs(len(row.cells) - width) <= (width > 1):
            candidates.append(position)
    return candidates[0] if candidates else 0
