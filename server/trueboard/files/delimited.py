"""The rows of a CSV or tab-separated file: every one of them, or a refusal that names the row at fault."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from trueboard.errors import InvalidFile
from trueboard.files.bounds import Bounds
from trueboard.files.cells import Cells, matches
from trueboard.files.layout import Layout
from trueboard.files.quotes import Quotes
from trueboard.sizes import MB


class _OddRow(InvalidFile):
    """A row with the wrong number of cells."""


class Body:
    """What stands below the header."""

    def __init__(self, content: bytes, layout: Layout, bounds: Bounds) -> None:
        self._content, self._layout, self._bounds = content, layout, bounds
        self._body = pa.py_buffer(content)[layout.body_start :]

    def columns(self) -> list[Cells]:
        """Trimmed, and without the rows that are empty."""
        delimiter, start = self._layout.delimiter, self._layout.body_start
        has_quotes = self._content.find(b'"', start) >= 0
        columns = self._minding_quotes() if has_quotes else self._parse(self._body, quoting=False)
        # Looking for the bytes first is far quicker than trimming a clean file.
        padding = [space for space in (b" ", b"\t") if space != delimiter.encode()]
        if (
            has_quotes
            or not self._content.isascii()
            or any(self._content.find(p, start) >= 0 for p in padding)
        ):
            columns = [pc.utf8_trim_whitespace(column) for column in columns]
        return without_empty_rows(columns)

    def _minding_quotes(self) -> list[Cells]:
        quotes, end = Quotes(self._body, self._layout.delimiter), len(self._body)
        standard = quotes.standard_until()
        if standard < end and quotes.padded_until() == end and self._layout.delimiter != "\t":
            return self._parse(quotes.without_padding(), quoting=True)
        if (unquoted := self._without_quoting()) is not None:
            is_text = standard < end or any(map(_has_quotes_as_text, unquoted))
            return unquoted if is_text else self._either_reading(unquoted, quotes)
        if standard == end or (typed := quotes.typed_until()) == end:
            return self._parse(self._body, quoting=True)
        if (padded := quotes.padded_until()) == end:
            return self._parse(quotes.without_padding(), quoting=True)
        raise self._refusal(
            max(standard, padded, typed),
            'has a stray quote. Put a cell that holds a quote in quotes, and double its own: "say ""hi"""',
        )

    def _without_quoting(self) -> list[Cells] | None:
        """Tab-separated files often have no quoting at all. Then each line is a row of the same width."""
        if self._layout.delimiter != "\t" or self._layout.header_is_quoted:
            return None
        try:
            return self._parse(self._body, quoting=False)
        except _OddRow:
            return None

    def _either_reading(self, unquoted: list[Cells], quotes: Quotes) -> list[Cells]:
        """Each line is a whole row, and yet the quotes pair up as a library would write them."""
        try:
            quoted = self._parse(self._body, quoting=True)
        except _OddRow:
            return unquoted
        if (spanning := quotes.one_line_until()) < len(self._body) and _kinds(unquoted) == _kinds(quoted):
            raise self._refusal(
                spanning,
                "opens a quote that closes on a later line, and the lines between could be rows or the text of "
                "one cell. Take the quote out, or save the table as CSV, JSON Lines or Parquet",
            )
        return quoted

    def _refusal(self, place: int, problem: str) -> InvalidFile:
        row = len(without_empty_rows(self._parse(self._body[:place], quoting=True))[0]) + 1
        line = self._body[place : place + 80].to_pybytes().splitlines()[0].decode(errors="ignore")
        return InvalidFile(f"Row {row:,} below the header ({line!r}) {problem}.", reason="broken_row")

    def _parse(self, body: Any, quoting: bool) -> list[Cells]:
        if not len(body):
            return [pa.chunked_array([], pa.string())] * self._layout.body_width
        block_size = max(MB, 256 * self._layout.body_width)
        if _has_few_lines(body, b"\r\n" if b"\r" in self._content else b"\n", self._bounds.rows):
            try:
                return list(pyarrow.csv.read_csv(body, *self._options(body, block_size, quoting)).columns)
            except pa.ArrowInvalid:
                pass
        while True:
            odd_rows = _OddRows(self._layout.delimiter + '"' * quoting)
            try:
                return self._counting_rows(body, self._options(body, block_size, quoting, odd_rows))
            except pa.ArrowInvalid as error:
                if odd_rows.complaint:
                    raise _OddRow(odd_rows.complaint, reason="broken_row") from error
                if block_size >= len(body):
                    raise InvalidFile(f"The rows cannot be read: {str(error)[:200]}") from error
                block_size *= 8  # a row must fit in a block

    def _counting_rows(self, body: Any, options: tuple[Any, Any, Any]) -> list[Cells]:
        """A block at a time, so as to stop at the first row too many."""
        chunks: list[list[Any]] = [[] for _ in range(self._layout.body_width)]
        count = 0
        with pyarrow.csv.open_csv(body, *options) as blocks:
            for block in blocks:
                columns = without_empty_rows(block.columns)
                self._bounds.check_rows(count := count + len(columns[0]))
                for kept, column in zip(chunks, columns, strict=True):
                    kept.append(column)
        return [pa.chunked_array(kept, pa.string()) for kept in chunks]

    def _options(
        self, body: Any, block_size: int, quoting: bool, on_odd_row: Any = None
    ) -> tuple[Any, Any, Any]:
        names = [str(index) for index in range(self._layout.body_width)]
        # pyarrow's threads serve every request, so a small file must not wait for them.
        use_threads = len(body) > block_size and not on_odd_row
        block_size = _keeping_line_ends_whole(body, block_size) if quoting else block_size
        return (
            pyarrow.csv.ReadOptions(column_names=names, block_size=block_size, use_threads=use_threads),
            pyarrow.csv.ParseOptions(
                delimiter=self._layout.delimiter,
                quote_char='"' if quoting else False,
                newlines_in_values=quoting,
                invalid_row_handler=on_odd_row,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )


class _OddRows:
    """Skips a row of the wrong width if it is blank, and otherwise remembers what to say about it."""

    def __init__(self, punctuation: str) -> None:
        self._blank = f"{punctuation} \t\xa0\x1a"
        self._skipped = 0
        self.complaint: str | None = None

    def __call__(self, row: Any) -> str:
        self._skipped += 1
        if not row.text.strip(self._blank) and self._skipped <= 100_000:
            return "skip"
        self.complaint = self.complaint or (
            f"Row {row.number:,} below the header has {row.actual_columns} cells where the others have "
            f"{row.expected_columns}: {row.text[:80]!r}."
        )
        return "error"


def without_empty_rows(columns: list[Cells]) -> list[Cells]:
    empty = None
    for column in columns:
        here = pc.equal(pc.binary_length(column), 0)
        empty = here if empty is None else pc.and_(empty, here)
        if not pc.any(empty).as_py():
            return columns
    filled = pc.invert(empty)
    return [column.filter(filled) for column in columns]


def _has_quotes_as_text(cells: Cells) -> bool:
    """A library quotes either all of a column's text or only the cells that need it."""
    needless = matches(cells, r'^"[^",;]+"$').any()
    return bool(needless and matches(cells, r'^[^"]*[^"\d.,eE+-][^"]*$').any())


def _kinds(columns: list[Cells]) -> list[tuple[np.bool_, np.bool_]]:
    """Whether each column is all numbers, and all single words. Lines of prose taken for rows spoil that."""
    columns = without_empty_rows(columns)
    return [(matches(each, r"^[-+.,\deE]+$").all(), matches(each, r'^[^\s"]+$').all()) for each in columns]


def _has_few_lines(body: Any, line_ends: bytes, most: int) -> bool:
    text, lines = np.frombuffer(body, np.uint8), 1
    for start in range(0, len(text), MB // 4):
        piece = text[start : start + MB // 4]
        lines += int(max(np.count_nonzero(piece == end) for end in line_ends))
        if lines > most:
            return False
    return True


def _keeping_line_ends_whole(body: Any, block_size: int) -> int:
    """pyarrow drops the LF of a CRLF that falls across two blocks, even inside a quoted cell."""
    text = np.frombuffer(body, np.uint8)
    while block_size < len(text):
        starts = np.arange(block_size, len(text), block_size)
        if not ((text[starts - 1] == 13) & (text[starts] == 10)).any():
            break
        block_size += 1 + block_size // 100
    return block_size
