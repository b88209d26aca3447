"""The grammar of quoted cells. pyarrow's parser takes any quote on trust, and a stray one swallows rows.

The patterns run in RE2, which takes linear time and lets other threads run.
"""

import re
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_QUOTED = r'"(?:[^"]|"")*"'
_QUOTED_IN_ONE_LINE = r'"(?:[^"\r\n]|"")*"'


class Quotes:
    """Each `..._until` gives the place of the first row that is not written in that way, or else the end."""

    def __init__(self, body: Any, delimiter: str) -> None:
        offsets = pa.py_buffer(np.array([0, len(body)], np.int64))
        self._text = pa.Array.from_buffers(pa.large_binary(), 1, [None, offsets, body])
        self._size = len(body)
        self._delimiter = re.escape(delimiter)
        self._padding = r"(?: |\xc2\xa0)*" if delimiter == "\t" else r"(?:[ \t]|\xc2\xa0)*"
        self._without_quotes = rf'[^"\r\n{self._delimiter}]*'

    def standard_until(self) -> int:
        """As every CSV library writes: a cell that holds a quote is itself in quotes."""
        return self._rows_until(_QUOTED)

    def padded_until(self) -> int:
        """With spaces around the quotes, as in `1, "a"`."""
        return self._rows_until(f"{self._padding}{_QUOTED_IN_ONE_LINE}{self._padding}")

    def typed_until(self) -> int:
        """With bare quotes, as in `5" disk`. A cell of several lines could then be rows between two of them."""
        bare = rf'[^"\r\n{self._delimiter}][^\r\n{self._delimiter}]*'
        return self._rows_until(f"{_QUOTED_IN_ONE_LINE}{self._padding}|{bare}")

    def one_line_until(self) -> int:
        """Standard, with no cell of several lines."""
        return self._rows_until(_QUOTED_IN_ONE_LINE)

    def without_padding(self) -> Any:
        pattern = f"{self._padding}({_QUOTED}){self._padding}"
        return pc.replace_substring_regex(self._text, pattern, r"\1")[0].as_buffer()

    def _rows_until(self, special_cell: str) -> int:
        cell = f"(?:{special_cell}|{self._without_quotes})"
        rows = rf"\A(?:{cell}(?:{self._delimiter}{cell})*(?:[\r\n]|\z))*"
        if pc.match_substring_regex(self._text, rf"{rows}\z")[0].as_py():
            return self._size
        rest = pc.replace_substring_regex(self._text, rows, "")
        return self._size - int(pc.binary_length(rest)[0].as_py())
