"""Columns of text as numbers, and complaints that point at the rows at fault."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trueboard.errors import InvalidFile
from trueboard.files.fingerprints import fingerprints
from trueboard.sizes import LARGEST_NUMBER, LONGEST_CELL

Cells = Any
"""A pyarrow chunked array of trimmed strings, with "" for an empty cell."""

_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
MAY_BE_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"
FRACTION = r"^-?\d*[.,]\d*[1-9]\d*$"
_TIME_SPELLINGS = (  # of what follows the date
    ("", r"\1 00:00"),
    (r"[T ](\d\d:\d\d)([Z+-].*)?", r"\1 \2:00\3"),
    (r"[T ]([\d:]{8})(?:(\.\d*[1-9])0*|\.0+)?([Z+-].*)?", r"\1 \2\3\4"),
    (r"( .*)Z", r"\1\2+00:00"),
    (r"( .*[+-]\d\d)(\d\d)", r"\1\2:\3"),
)


def quoted(values: Sequence[Any], most: int = 5) -> str:
    shown = ", ".join(repr(str(value)[:60]) for value in values[:most])
    return shown + (", …" if len(values) > most else "")


def complaint(what: str, cells: Cells, at_fault: NDArray[np.bool_]) -> str:
    """Such as "3 rows have an unknown id: row 2 ('x'), …". Rows count from the first below the header."""
    rows = np.flatnonzero(at_fault)
    shown = ", ".join(f"row {row + 1:,} ({str(cells[row])[:60]!r})" for row in rows[:5].tolist())
    subject = "1 row has" if len(rows) == 1 else f"{len(rows):,} rows have"
    return f"{subject} {what}: {shown}{', …' if len(rows) > 5 else '.'}"


def matches(cells: Cells, pattern: str) -> NDArray[np.bool_]:
    return np.asarray(pc.match_substring_regex(cells, pattern))


def row_numbers(count: int, first: int = 0) -> Cells:
    return pa.chunked_array([np.arange(first, first + count)]).cast(pa.string())


def without_zero_fraction(cells: Cells) -> Cells:
    """`1.0` as `1`: a column of integers becomes floats as soon as pandas meets one gap in it."""
    if not pc.any(pc.ends_with(cells, "0")).as_py() or not pc.any(pc.match_substring(cells, ".0")).as_py():
        return cells
    return pc.replace_substring_regex(cells, r"^(-?\d+)[.]0+$", r"\1")


def full_times(cells: Cells) -> Cells:
    """Every way in which pandas, Arrow and spreadsheets write a moment, as `2020-01-01 00:00:00`."""
    for pattern, replacement in _TIME_SPELLINGS:
        cells = pc.replace_substring_regex(cells, rf"^(\d{{4}}-\d\d-\d\d){pattern}$", replacement)
    return cells


def uniform_times(cells: Cells) -> Cells:
    """As pandas writes a column to CSV: dates alone if all are at midnight."""
    dates = pc.replace_substring_regex(cells := full_times(cells), " 00:00:00$", "")
    return cells if matches(dates, " ").any() else dates


def ranks_of(cells: Cells) -> NDArray[np.uint64]:
    """In the order of their text, from 1, with one rank for equal cells."""
    return np.asarray(pc.rank(cells, tiebreaker="dense"))


def is_unique(cells: Cells) -> bool:
    """Most columns repeat early. For the others, sorting numbers is far quicker than a hash table of text."""
    if pc.count_distinct(start := cells[:1000]).as_py() < len(start):
        return False
    keys = fingerprints(cells, min(64, pc.max(pc.binary_length(cells)).as_py()))
    return bool(np.diff(np.sort(keys)).all() or pc.count_distinct(cells).as_py() == len(cells))


def could_be_ids(cells: Cells) -> bool:
    """Short words, whole numbers or times, and no two alike."""
    is_key = matches(cells, r"^(\S{1,200}|\d{4}-\d\d-\d\d \S+)$") & ~matches(cells, FRACTION)
    return bool(is_key.all()) and is_unique(cells)


def require_short_text(cells: Cells, what: str, hint: str = "is a quote left open?") -> None:
    lengths = np.asarray(pc.binary_length(cells))
    if not lengths.all():
        raise InvalidFile(complaint(f"an empty {what}", cells, lengths == 0), reason="empty_cell")
    odd = (lengths > LONGEST_CELL) | matches(cells, r"[\x00-\x1f]")
    if odd.any():
        problem = f"a control character or over {LONGEST_CELL} bytes in the {what} ({hint})"
        raise InvalidFile(complaint(problem, cells, odd), reason="unfit_text")


def to_numbers(cells: Cells, what: str, delimiter: str = ",") -> NDArray[np.float64]:
    try:
        numbers = cells.cast(pa.float64()).to_numpy()
    except pa.ArrowInvalid:
        pointed = _with_decimal_points(pc.replace_substring(cells, "\N{MINUS SIGN}", "-"), what, delimiter)
        numbers = (
            pc.if_else(pc.match_substring_regex(pointed, _NUMBER), pointed, "nan")
            .cast(pa.float64())
            .to_numpy()
        )
    at_fault = ~(np.abs(numbers) <= LARGEST_NUMBER)
    if at_fault.any():
        problem = f"a {what} that is empty, NaN, infinite, past {LARGEST_NUMBER:g} or not a plain number"
        raise InvalidFile(complaint(problem, cells, at_fault), reason="not_a_number")
    return np.asarray(numbers)


def require_above(numbers: NDArray[np.float64], limit: float, what: str) -> NDArray[np.float64]:
    if (at_fault := numbers <= limit).any():
        raise InvalidFile(
            complaint(f"a {what} of {limit:g} or less, which the metric cannot take", numbers, at_fault)
        )
    return numbers


def _with_decimal_points(cells: Cells, what: str, delimiter: str) -> Cells:
    commas = matches(cells, r"^[+-]?\d*,\d+([eE][+-]?\d+)?$")
    if not commas.any():
        return cells
    # Semicolons mean decimal commas. Elsewhere, some cell must rule out a thousands separator.
    mixed = matches(cells, r"\.").any()
    if mixed or (delimiter != ";" and matches(cells, MAY_BE_THOUSANDS)[commas].all()):
        problem = f"a comma in the {what} that could mark decimals or thousands (write 1234.5)"
        raise InvalidFile(complaint(problem, cells, commas), reason="unclear_comma")
    return pc.replace_substring(cells, ",", ".")
