"""Find a text table's delimiter and header, below whatever title stands above it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from trueboard.errors import InvalidFile
from trueboard.files.bounds import Bounds
from trueboard.sizes import MB

DELIMITERS = "\t;,|"  # on a tie the earlier wins: a comma beside a semicolon is a decimal comma
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)

_SAMPLE_BYTES = 2 * MB
_SAMPLE_ROWS = 60
_SAMPLE_CELLS = 20_000

csv.field_size_limit(max(csv.field_size_limit(), _SAMPLE_BYTES))


class _Row(NamedTuple):
    cells: list[str]
    width: int
    is_named: bool  # a cell has one of the expected names
    is_plain: bool  # several names and no space, which makes a header and hardly a title
    start: int  # in bytes
    end: int


@dataclass(frozen=True)
class Layout:
    delimiter: str
    header: list[str]
    header_is_quoted: bool
    body_start: int
    body_width: int
    rows_above: int  # that are as wide as the table, and so might have been meant as part of it


def heading_key(name: str) -> str:
    """Column names match whatever their case, and whether words are joined by spaces or underscores."""
    return "_".join(name.casefold().split())


def find_layout(
    content: bytes, expected_names: Collection[str], bounds: Bounds, delimiters: str = DELIMITERS
) -> Layout:
    expected = set(map(heading_key, expected_names))
    for size in (_SAMPLE_BYTES // 32, _SAMPLE_BYTES):  # the short one is enough for most files, and quicker
        text = content[:size].decode("latin-1")  # one character for each byte, so that places carry over
        is_cut = len(content) > size
        absent = [each for each in delimiters if each not in text and each != ","]  # these all read alike
        dialects = [(delimiter, True) for delimiter in delimiters if delimiter not in absent[1:]]
        if "\t" in delimiters and "\t" in text and '"' in text:
            dialects.append(("\t", False))
        samples = {dialect: _sample(text, is_cut, *dialect, expected, bounds.columns) for dialect in dialects}
        if not is_cut or all(len(rows) == _SAMPLE_ROWS for rows in samples.values()):
            break
    if not all(samples.values()):
        raise InvalidFile("The file is empty.", reason="empty_file")
    best = max(samples, key=lambda dialect: _plausibility(samples[dialect]))
    if not any(_plausibility(samples[best])):
        best = ",", True  # a single column
    rows = samples[best]
    position = _header_position(rows, expected)
    header = rows[position]
    width = _usual_width(rows[position + 1 :] or [header])
    bounds.check_columns(max(width, header.width))
    is_quoted = text[header.start : header.end].lstrip().startswith('"')
    above = sum(row.width == width and all(row.cells) for row in rows[:position])
    return Layout(best[0], header.cells, is_quoted, header.end, width, above)


def plain_layout(content: bytes) -> Layout:
    """For CSV that is known to begin with its header."""
    stream = io.StringIO(content[:_SAMPLE_BYTES].decode("latin-1"), newline="")
    header = [_decoded(cell) for cell in next(csv.reader(stream), [])] or [""]
    return Layout(",", header, False, stream.tell(), len(header), 0)


def _decoded(cell: str) -> str:
    return cell[:10_000].encode("latin-1").decode(errors="replace").strip()


def _sample(
    text: str, is_cut: bool, delimiter: str, quoting: bool, expected: set[str], most_columns: int
) -> list[_Row]:
    """The first rows that are not blank."""
    stream = io.StringIO(text, newline="")
    style: Any = csv.QUOTE_MINIMAL if quoting else csv.QUOTE_NONE
    rows: list[_Row] = []
    start = cell_count = 0
    reader = csv.reader(stream, delimiter=delimiter, skipinitialspace=True, quoting=style)
    for raw in islice(reader, 10_000):
        end = stream.tell()
        if rows and is_cut and end == len(text):
            break
        if len(raw) > most_columns:
            return [*rows, _Row([""], len(raw), False, False, start, end)]
        if any(raw):
            cells = [_decoded(cell) for cell in raw]
            cell_count += len(cells)
            if any(cells):
                is_named = any(heading_key(cell) in expected for cell in cells)
                is_plain = len(cells) > 1 and all(map(str.isidentifier, cells)) and " " not in text[start:end]
                rows.append(_Row(cells, len(cells), is_named, is_plain, start, end))
        if len(rows) == _SAMPLE_ROWS or cell_count > max(_SAMPLE_CELLS, 3 * len(raw)):
            break
        start = end
    return rows


def _usual_width(rows: list[_Row]) -> int:
    return Counter(row.width for row in reversed(rows)).most_common(1)[0][0]


def _plausibility(rows: list[_Row]) -> tuple[bool, bool, bool, float]:
    """The evidence for a delimiter, strongest first."""
    named = any(row.width > 1 and row.is_named for row in rows)
    if rows[0].width == 1 and rows[0].is_named and not named:  # one column, whatever its cells hold
        return False, False, False, 0.0
    width = _usual_width(rows)
    regular = sum(row.width == width for row in rows) / len(rows) if width > 1 else 0.0
    return regular == 1, named, rows[0].is_plain, regular


def _header_position(rows: list[_Row], expected: set[str]) -> int:
    width = _usual_width(rows)
    several_filled = sum(any(row.cells[1:]) for row in rows) > len(rows) / 2
    first: int | None = None  # of the rows that are wide enough to be the header
    for position, row in enumerate(rows):
        is_title = several_filled and not any(row.cells[1:])
        if is_title:
            continue
        if first is not None and NUMBER.fullmatch(row.cells[0]):  # the data has begun
            break
        if row.is_named and (first is None or _outranks(row, rows[first], rows, expected)):
            return position
        if first is None and (abs(row.width - width) <= (width > 1) or row.is_plain):
            first = position
    return first or 0


def _outranks(row: _Row, earlier: _Row, rows: list[_Row], expected: set[str]) -> bool:
    """Whether a row with a known name is the header, and not data such as the language `id`."""
    named = [(at, cell) for at, cell in enumerate(row.cells) if heading_key(cell) in expected][:10]
    if all(sum(each.cells[at : at + 1] == [cell] for each in rows) > 1 for at, cell in named):
        return False
    if earlier.width != row.width or not earlier.is_plain:
        return True
    above = [cell for each in rows if earlier.start < each.start <= row.start for cell in each.cells]
    return len(named) > 1 and all(cell.isidentifier() for cell in above)
