"""Reading a table's time columns, and finding those that the host did not name."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trueboard.core.arrays import Array
from trueboard.errors import InvalidFile
from trueboard.files.cells import Cells, complaint, matches, ranks_of, to_numbers
from trueboard.files.labels import named_column
from trueboard.files.layout import NUMBER, heading_key
from trueboard.files.tables import Table

_DATE = (
    r"^(?P<a>\d{1,4})(?P<mark>[-/.])(?P<b>\d{1,2})[-/.](?P<c>\d{1,4})"
    r"(?:[ T,]+(?P<hour>\d{1,2}):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))? ?(?P<half>[AaPp][Mm])?"
    r" ?(?:Z|UTC|(?P<zone>[+-]\d\d):?(?P<zone_minute>\d\d)?)?)?$"
)
_SORTS_AS_TEXT = (r"^\d{4}[-/]\d\d$", r"^\d{4}[- ]?Q\d$", r"^\d{4}-?W\d\d$", r"^\d\d:\d\d(:\d\d)?$")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_PARTS = ("year|yr", "quarter", "month|mnth", "week", "day", "hour|hr", "minute", "second")
_STAMP_NAME = re.compile(r"(.*_)?(date|datetime|timestamp)(_.*)?|ts|unix_?time|.*_at")
_TIME_NAME = re.compile(r"(.*_)?(time|year|month|week|day|hour|period|step|t)")
_LOOKED_AT = 200


def time_columns(table: Table, names: Sequence[str]) -> list[int]:
    """One name may also list several, with commas between."""
    parts = (
        part.strip()
        for name in names
        for part in ([name] if table.find(name) is not None else name.split(","))
    )
    return [named_column(table, name, "--time-column") for name in parts]


def read_times(table: Table, columns: Sequence[int]) -> Array:
    """A number for each row that rises with its time. The first column counts most."""
    times = np.zeros(len(table), np.int64)
    for at in columns:
        values, ranks = np.unique(_sortable(table.columns[at], table), return_inverse=True)
        times = np.unique(times * len(values) + ranks, return_inverse=True)[1]
    return times


def _sortable(cells: Cells, table: Table) -> Array:
    if matches(cells[:1], f"^(?:{NUMBER.pattern})$")[0]:
        return to_numbers(cells, "time", table.delimiter)
    if any(matches(cells, pattern).all() for pattern in _SORTS_AS_TEXT):
        return ranks_of(cells)
    months = pc.index_in(pc.utf8_lower(pc.utf8_slice_codeunits(cells, 0, 3)), pa.array(_MONTHS))
    if not months.null_count and matches(cells, r"^\pL+$").all():
        return np.asarray(months)
    if not (are_dates := matches(cells, _DATE)).all():
        raise InvalidFile(
            complaint("a time that is not a number or like 2030-01-31 17:00", cells, ~are_dates),
            reason="not_a_time",
        )
    return _seconds(pc.extract_regex(cells, _DATE))


def _seconds(parts: Cells) -> Array:
    def number(name: str) -> Array:
        return np.asarray(
            pc.replace_substring_regex(pc.struct_field(parts, name), "^$", "0").cast(pa.float64())
        )

    a, b, c = map(number, "abc")
    if a.min() > 31:
        year, month, day = a, b, c
    elif a.max() > 12 or matches(pc.struct_field(parts, "mark"), r"\.").all():
        day, month, year = a, b, c
    elif b.max() > 12 or not (np.ptp(a) and np.ptp(b)):
        month, day, year = a, b, c
    else:
        raise InvalidFile(
            "It is not clear whether the dates begin with the day or the month. Write 2030-01-31.",
            reason="unclear_dates",
        )
    year = np.where(year < 100, year + np.where(year < 69, 2000, 1900), year)
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("M8[M]")
    days = months.astype("M8[D]").astype(float) + day
    half, hour = pc.struct_field(parts, "half"), number("hour")
    hour = np.where(matches(half, "."), hour % 12 + 12 * matches(half, "^[Pp]"), hour)
    offset = number("zone") * 60 + np.copysign(number("zone_minute"), number("zone"))
    return np.asarray(((days * 24 + hour) * 60 + number("minute") - offset) * 60 + number("second"))


def likely_times(table: Table, among: Sequence[int]) -> Iterator[tuple[list[int], Array]]:
    """Columns that look like the time of each row, with those times or as near as can be read."""
    names = {at: heading_key(table.names[at]) for at in among}
    parts = [next((at for at in among if re.fullmatch(part, names[at])), None) for part in _PARTS]
    calendar = [at for at in parts if at is not None]
    # A year alone is as often a car's, and a month alone a season. Those count only in a table that follows them.
    candidates = [(calendar, False)] if parts[0] is not None and len(calendar) > 1 else []
    for at in among:
        if _STAMP_NAME.fullmatch(names[at]) or matches(table.columns[at][:_LOOKED_AT], _DATE).all():
            candidates.append(([at], False))
        elif _TIME_NAME.fullmatch(names[at]):
            candidates.append(([at], True))
    for columns, needs_order in candidates:
        try:
            times = read_times(table, columns)
        except InvalidFile:  # as with a few gaps. Text still puts the rows of one day together.
            times = ranks_of(table.columns[columns[0]]).astype(np.int64)
        steps = np.sign(np.diff(times))
        if not needs_order or abs(steps.sum()) > 0.8 * np.count_nonzero(steps) >= 4:
            yield columns, times
