"""Any file of rows and columns as trimmed text, so that `007` and `NA` stay as they were written."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import charset_normalizer
import pyarrow as pa
import pyarrow.compute as pc

from trueboard.core.arrays import Array
from trueboard.errors import InvalidFile
from trueboard.files.archives import is_workbook, unpack
from trueboard.files.bounds import Bounds
from trueboard.files.cells import Cells, matches, quoted, uniform_times
from trueboard.files.converting import as_csv
from trueboard.files.delimited import Body, without_empty_rows
from trueboard.files.json_tables import is_json
from trueboard.files.layout import Layout, find_layout, heading_key, plain_layout
from trueboard.files.npy import read_npy
from trueboard.files.parquet import read_parquet
from trueboard.sizes import MOST_COLUMNS

# Nearly any bytes are valid Windows-1252, so it comes last.
_ENCODINGS = {"utf_8": "UTF-8", "utf_32": "UTF-32", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
_WEB_PAGE = re.compile(rb"\s*(<\?xml[^>]*>\s*)?<(!doctype html|html|head|body|table)[\s>]", re.IGNORECASE)
_UNNAMED = re.compile(r"|unnamed:_\d+|__index_level_\d+__")


@dataclass(frozen=True)
class Table:
    names: list[str]
    columns: list[Cells]
    delimiter: str = ","
    has_pandas_index: bool = False  # an unnamed first column is then no row numbering unless it starts at 0
    rows_above: int = 0  # taken for a title, though they are as wide as the table
    is_delimited_text: bool = False  # only there can a stray quote swallow rows
    has_header: bool = True
    encoding: str = "UTF-8"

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
                raise InvalidFile(
                    f"{len(found)} columns are called {name!r}. Keep one.", reason="repeated_column"
                )
            if found:
                return found[0]
        return None

    def is_unnamed(self, index: int) -> bool:
        return bool(_UNNAMED.fullmatch(self._keys[index]))

    def named(self, *, besides: Collection[int | None] = ()) -> list[int]:
        return [
            index for index in range(len(self.names)) if index not in besides and not self.is_unnamed(index)
        ]

    def mostly_filled(self, among: list[int]) -> list[int]:
        """A column of remarks on a few rows is neither ids nor labels."""
        return [at for at in among if 2 * pc.sum(pc.equal(self.columns[at], "")).as_py() < len(self)]

    def select(self, places: Sequence[int]) -> "Table":
        names, columns = [self.names[at] for at in places], [self.columns[at] for at in places]
        return replace(self, names=names, columns=columns)

    def take(self, rows: Array) -> "Table":
        return replace(self, columns=[cells.take(rows) for cells in self.columns])

    def with_header_as_row(self) -> "Table":
        """For a file that turns out to have no header."""
        columns = [
            pa.chunked_array([pa.array([name]), *column.chunks])
            for name, column in zip(self.names, self.columns, strict=True)
        ]
        return replace(self, names=_stand_in_names(columns), columns=columns, has_header=False)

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
        raise InvalidFile("The file has no rows below its header.", reason="no_rows")
    return table.select(kept)


def _read(content: bytes, expected_names: Collection[str], bounds: Bounds) -> Table:
    if content.startswith(b"PAR1") and b"\0" in content:
        names, columns = read_parquet(content, bounds)
        return Table(names, without_empty_rows(columns), has_pandas_index=True)
    if content.startswith(b"\x93NUMPY"):
        columns = read_npy(content, bounds)
        return Table(_stand_in_names(columns), columns, has_header=False)
    if is_workbook(content):
        content = as_csv("workbook", content, expected_names, bounds)
        table = _from_text(content, find_layout(content, expected_names, bounds, ","), bounds)
        return replace(table, columns=list(map(_with_midnights, table.columns)))
    content, encoding = _as_utf8(content)
    if is_json(content):
        content = as_csv("json", content, expected_names, bounds)
        table = _from_text(content, plain_layout(content), bounds)
        return replace(table, has_pandas_index=True, encoding=encoding)
    if _WEB_PAGE.match(content[:1000]):
        raise InvalidFile(
            "This is a web page (HTML), not a table. If it came from a link, download the raw file.",
            reason="web_page",
        )
    table = _from_text(content, find_layout(content, expected_names, bounds), bounds)
    return replace(table, is_delimited_text=True, encoding=encoding)


def _as_utf8(content: bytes) -> tuple[bytes, str]:
    """With the name of the encoding that it had. A table's text is no prose, so its look must not count."""
    if content.isascii() and b"\0" not in content:
        return content, "UTF-8"
    readings = charset_normalizer.from_bytes(
        content, cp_isolation=list(_ENCODINGS), threshold=math.inf, preemptive_behaviour=False
    )
    reading = min(readings, key=lambda each: list(_ENCODINGS).index(each.encoding), default=None)
    if reading is None or "\0" in str(reading):
        raise InvalidFile(
            "The file is not a table. Save it as CSV (UTF-8), .xlsx, JSON or Parquet.", reason="not_a_table"
        )
    return str(reading).encode(), _ENCODINGS[reading.encoding]


def _stand_in_names(columns: list[Cells]) -> list[str]:
    return ["value"] if len(columns) == 1 else [f"column {at + 1}" for at in range(len(columns))]


def _with_midnights(cells: Cells) -> Cells:
    """A spreadsheet gives the time at midnight as a bare date."""
    pattern = r"^(\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?)?$"
    return uniform_times(cells) if matches(cells, pattern).all() else cells


def _from_text(content: bytes, layout: Layout, bounds: Bounds) -> Table:
    columns = Body(content, layout, bounds).columns()
    if any(layout.header[len(columns) :]) or not all(map(_is_empty, columns[len(layout.header) :])):
        raise InvalidFile(
            f"The header has {len(layout.header)} columns ({quoted(layout.header, 8)}) and row 1 below it has "
            f"{len(columns)}. A number with a decimal comma needs quotes, or semicolons between the columns.",
            reason="uneven_columns",
        )
    width = min(len(layout.header), len(columns))
    return Table(layout.header[:width], columns[:width], layout.delimiter, rows_above=layout.rows_above)


def _is_empty(column: Cells) -> bool:
    return not pc.max(pc.binary_length(column)).as_py()
