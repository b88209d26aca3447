"""Any file of rows and columns as trimmed text, so that `007` and `NA` stay as they were written."""

import json
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from trueboard.errors import InvalidFile
from trueboard.files.archives import is_workbook, unpack
from trueboard.files.bounds import Bounds
from trueboard.files.cells import Cells, quoted
from trueboard.files.converting import as_csv
from trueboard.files.delimited import Body, without_empty_rows
from trueboard.files.json_tables import is_json
from trueboard.files.layout import Layout, find_layout, heading_key, plain_layout
from trueboard.files.parquet import read_parquet
from trueboard.sizes import MOST_COLUMNS

_NOT_TEXT = "The file is not a table in UTF-8 text. Save it as CSV (UTF-8), .xlsx, JSON or Parquet."
_WEB_PAGE = re.compile(rb"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body|table)[\s>]", re.IGNORECASE)
_UNNAMED = re.compile(r"|unnamed:_\d+|__index_level_\d+__")


@dataclass(frozen=True)
class Table:
    names: list[str]
    columns: list[Cells]
    delimiter: str = ","
    has_pandas_index: bool = False  # an unnamed first column is then no row numbering unless it starts at 0
    rows_above: int = 0  # taken for a title, though they are as wide as the table
    is_quoted_by_hand: bool = False  # a cell of several lines may then be a typist's slip

    def __len__(self) -> int:
        return len(self.columns[0])

    @cached_property
    def _keys(self) -> list[str]:
        return [heading_key(name) for name in self.names]

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the table has."""
        for name in names:
            wanted = heading_key(name)
            found = [index for index, key in enumerate(self._keys) if key == wanted]
            if len(found) > 1:
                raise InvalidFile(f"{len(found)} columns are called {name!r}. Keep one.")
            if found:
                return found[0]
        return None

    def is_unnamed(self, index: int) -> bool:
        return bool(_UNNAMED.fullmatch(self._keys[index]))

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


def read_table(
    content: bytes,
    limit: int,
    expected_names: Collection[str],
    most_rows: int | None = None,
    most_columns: int = MOST_COLUMNS,
) -> Table:
    """`expected_names` help to tell the header from a title. `limit` bounds the unpacked size."""
    bounds = Bounds(limit, limit if most_rows is None else most_rows, most_columns)
    table = _read(unpack(content, limit), expected_names, bounds)
    kept = [i for i, column in enumerate(table.columns) if not (table.is_unnamed(i) and _is_empty(column))]
    if not kept or not len(table):
        raise InvalidFile("The file has no rows below its header.")
    return replace(table, names=[table.names[i] for i in kept], columns=[table.columns[i] for i in kept])


def _read(content: bytes, expected_names: Collection[str], bounds: Bounds) -> Table:
    if content.startswith(b"PAR1") and b"\0" in content:
        names, columns = read_parquet(content, bounds)
        return Table(names, without_empty_rows(columns), has_pandas_index=True)
    if is_workbook(content):
        content = _as_utf8(as_csv("workbook", content, expected_names, bounds))
        return _from_text(content, find_layout(content, expected_names, bounds, ","), bounds)
    content = _as_utf8(content)
    if is_json(content):
        content = _as_utf8(as_csv("json", content, expected_names, bounds))
        return replace(_from_text(content, plain_layout(content), bounds), has_pandas_index=True)
    if _WEB_PAGE.match(content[:1000]):
        raise InvalidFile(
            "This is a web page (HTML), not a table. If it came from a link, download the raw file."
        )
    return _from_text(content, find_layout(content, expected_names, bounds), bounds)


def _as_utf8(content: bytes) -> bytes:
    """Follows a byte-order mark, as spreadsheets and PowerShell write one."""
    if content.isascii() and b"\0" not in content:
        return content
    try:
        content = content.decode(json.detect_encoding(content)).encode()
    except UnicodeError as error:
        raise InvalidFile(_NOT_TEXT) from error
    if b"\0" in content:
        raise InvalidFile(_NOT_TEXT)
    return content


def _from_text(content: bytes, layout: Layout, bounds: Bounds) -> Table:
    body = Body(content, layout, bounds)
    columns = body.columns()
    if any(layout.header[len(columns) :]) or not all(map(_is_empty, columns[len(layout.header) :])):
        raise InvalidFile(
            f"The header has {len(layout.header)} columns ({quoted(layout.header, 8)}) and row 1 below it has "
            f"{len(columns)}. A number with a decimal comma needs quotes, or semicolons between the columns."
        )
    width = min(len(layout.header), len(columns))
    by_hand = body.is_quoted_by_hand(len(columns[0]))
    return Table(layout.header[:width], columns[:width], layout.delimiter, False, layout.rows_above, by_hand)


def _is_empty(column: Cells) -> bool:
    return not pc.max(pc.binary_length(column)).as_py()
