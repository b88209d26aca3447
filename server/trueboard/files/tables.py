"""Any file of rows and columns as trimmed text, so that `007` and `NA` stay as they were written."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from trueboard.errors import InvalidFile
from trueboard.files.archives import unpack
from trueboard.files.cells import Cells, quoted
from trueboard.files.layout import Layout, find_layout, heading_key
from trueboard.files.parquet import read_parquet
from trueboard.sizes import MB

_NOT_TEXT = "The file is not a table in UTF-8 text. Save it as CSV (UTF-8), or send gzip, zip or Parquet."
_UNNAMED = re.compile(r"|unnamed:_\d+|__index_level_\d+__")


@dataclass(frozen=True)
class Table:
    names: list[str]
    columns: list[Cells]
    delimiter: str = ","

    def __len__(self) -> int:
        return len(self.columns[0])

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the table has."""
        for name in names:
            found = [index for index, own in enumerate(self.names) if heading_key(own) == heading_key(name)]
            if len(found) > 1:
                raise InvalidFile(f"{len(found)} columns are called {name!r}. Keep one.")
            if found:
                return found[0]
        return None

    def is_unnamed(self, index: int) -> bool:
        return bool(_UNNAMED.fullmatch(heading_key(self.names[index])))

    def named(self, *, besides: Collection[int | None] = ()) -> list[int]:
        return [
            index for index in range(len(self.names)) if index not in besides and not self.is_unnamed(index)
        ]

    def with_header_as_row(self) -> "Table":
        """For a file that turns out to have no header."""
        columns = [
            pa.chunked_array([pa.array([name]), *column.chunks])
            for name, column in zip(self.names, self.columns, strict=True)
        ]
        return Table([f"column {index + 1}" for index in range(len(columns))], columns, self.delimiter)

    @property
    def listing(self) -> str:
        return quoted(self.names, 8)


def read_table(content: bytes, limit: int, expected_names: Collection[str]) -> Table:
    """`expected_names` help to tell the header from a title. `limit` bounds the unpacked size."""
    content = unpack(content, limit)
    if content.startswith(b"PAR1") and b"\0" in content:
        table = Table(*read_parquet(content, limit))
    else:
        table = _read_text(content, expected_names)
    return _without_empty(table)


def _as_utf8(content: bytes) -> bytes:
    """Follows a byte-order mark, as spreadsheets and PowerShell write one."""
    try:
        return content.decode(json.detect_encoding(content)).encode()
    except UnicodeError as error:
        raise InvalidFile(_NOT_TEXT) from error


def _read_text(content: bytes, expected_names: Collection[str]) -> Table:
    is_ascii = content.isascii() and b"\0" not in content
    if not is_ascii and b"\0" in (content := _as_utf8(content)):
        raise InvalidFile(_NOT_TEXT)
    layout = find_layout(content, expected_names)
    columns = _parse_body(content, layout)
    # Looking for the bytes first is far quicker than trimming a clean file.
    padding = [space for space in (b" ", b"\t") if space != layout.delimiter.encode()]
    if not is_ascii or any(content.find(space, layout.body_start) >= 0 for space in padding):
        columns = [pc.utf8_trim_whitespace(column) for column in columns]
        if b' "' in content:  # the parser takes a quote after a space for text
            columns = [pc.replace_substring_regex(column, r'^"([^"]*)"$', r"\1") for column in columns]
    if any(layout.header[len(columns) :]) or not all(map(_is_empty, columns[len(layout.header) :])):
        raise InvalidFile(
            f"The header has {len(layout.header)} columns ({quoted(layout.header, 8)}) and the rows have "
            f"{len(columns)}. A number with a decimal comma needs quotes, or semicolons between the columns."
        )
    width = min(len(layout.header), len(columns))
    return Table(layout.header[:width], columns[:width], layout.delimiter)


def _parse_body(content: bytes, layout: Layout) -> list[Cells]:
    body = pa.py_buffer(content)[layout.body_start :]
    names = [str(index) for index in range(layout.body_width)]
    if not len(body):
        return [pa.chunked_array([], pa.string()) for _ in names]

    def parse(on_odd_row: Any = None) -> list[Cells]:
        block_size = max(MB, 4096 * len(names))
        table = pyarrow.csv.read_csv(
            body,
            pyarrow.csv.ReadOptions(column_names=names, block_size=block_size, use_threads=not on_odd_row),
            pyarrow.csv.ParseOptions(
                delimiter=layout.delimiter, newlines_in_values=b'"' in content, invalid_row_handler=on_odd_row
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
        return list(table.columns)

    try:
        return parse()
    except pa.ArrowInvalid:
        odd_rows = _OddRows(layout.delimiter)
    try:
        return parse(odd_rows)
    except pa.ArrowInvalid as error:
        raise InvalidFile(
            odd_rows.complaint or "A row is over 1 MB long, or a quote is never closed."
        ) from error


class _OddRows:
    """Skips a row of the wrong width if it is blank, and otherwise remembers what to say about it."""

    def __init__(self, delimiter: str) -> None:
        self._blank = f'{delimiter} \t"\xa0\x1a'
        self._skipped = 0
        self.complaint: str | None = None

    def __call__(self, row: Any) -> str:
        self._skipped += 1
        if not row.text.strip(self._blank) and self._skipped <= 100_000:
            return "skip"
        self.complaint = (
            f"Row {row.number:,} below the header has {row.actual_columns} cells where the others have "
            f"{row.expected_columns}: {row.text[:80]!r}."
        )
        return "error"


def _without_empty(table: Table) -> Table:
    if all(pc.min(pc.binary_length(column)).as_py() == 0 for column in table.columns):
        filled = reduce(pc.or_, (pc.not_equal(column, "") for column in table.columns))
        table = Table(table.names, [column.filter(filled) for column in table.columns], table.delimiter)
    if not table.columns or not len(table):
        raise InvalidFile("The file has no rows below its header.")
    kept = [i for i, column in enumerate(table.columns) if not (table.is_unnamed(i) and _is_empty(column))]
    return Table([table.names[i] for i in kept], [table.columns[i] for i in kept], table.delimiter)


def _is_empty(column: Cells) -> bool:
    return not pc.max(pc.binary_length(column)).as_py()
