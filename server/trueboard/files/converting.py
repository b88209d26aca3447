"""Spreadsheets and JSON as CSV, so that one reader serves every format.

Their parsers hold up every other thread while they work, and a spreadsheet of two cells far apart makes
its parser ask for gigabytes and abort. So they run in a child process, with a cap on its time and memory.
This module is that child's program, and imports nothing that is slow to load.
"""

import contextlib
import csv
import io
import json
import subprocess
import sys
from collections.abc import Collection
from typing import Any, Literal

from trueboard.errors import InvalidFile, TooLarge
from trueboard.files.bounds import Bounds, TooManyRows
from trueboard.files.json_tables import json_rows
from trueboard.files.layout import heading_key
from trueboard.files.workbooks import workbook_rows
from trueboard.sizes import MB

Convertible = Literal["json", "workbook"]

_READERS = {"json": json_rows, "workbook": workbook_rows}
_SMALL_JSON = MB // 8  # read in less time than a process takes to start
_REFUSALS = {10: InvalidFile, 11: TooManyRows, 12: TooLarge}  # by the child's exit status
_ROWS_ABOVE = 60  # room for a title and the header


def as_csv(source: Convertible, content: bytes, expected_names: Collection[str], bounds: Bounds) -> bytes:
    expected = sorted(map(heading_key, expected_names))
    if source == "json" and len(content) <= _SMALL_JSON:
        return _convert(source, content, expected, bounds)
    job = json.dumps([source, expected, bounds]).encode() + b"\n"
    too_much = TooLarge(
        "The file takes too much time or memory to read. Save the table as CSV or Parquet.",
        reason="too_costly",
    )
    try:
        child = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=job + content,
            capture_output=True,
            timeout=20 + bounds.size / (4 * MB),
        )
    except subprocess.TimeoutExpired as error:
        raise too_much from error
    if child.returncode in _REFUSALS:
        detail, reason = json.loads(child.stdout)
        raise _REFUSALS[child.returncode](detail, reason=reason)
    if child.returncode:
        raise too_much
    return child.stdout


def _convert(source: Convertible, content: bytes, expected: list[str], bounds: Bounds) -> bytes:
    text = io.TextIOWrapper(written := io.BytesIO(), "utf-8", newline="", write_through=True)
    writer = csv.writer(text)
    count = -_ROWS_ABOVE
    try:
        for row in _READERS[source](content, set(expected), bounds):
            bounds.check_columns(len(row))
            bounds.check_rows(count := count + (source == "json" or row.count("") < len(row)))
            writer.writerow([_as_text(cell) if type(cell) in (list, dict) else cell for cell in row])
            bounds.check_size(written.tell())
    except (UnicodeError, RecursionError) as error:
        raise InvalidFile("A cell holds something that is not text or a number.") from error
    return written.getvalue()


def _as_text(nested: Any) -> str:
    return json.dumps(nested, ensure_ascii=False)


def _cap(memory: int) -> None:
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would hold the labels
        with contextlib.suppress(ValueError, OSError):  # a lower cap is in force, or the system has none
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))


def _main() -> int:
    source, expected, limits = json.loads(sys.stdin.buffer.readline())
    bounds = Bounds(*limits)
    _cap(memory=200 * MB + 4 * bounds.size)
    try:
        sys.stdout.buffer.write(_convert(source, sys.stdin.buffer.read(), expected, bounds))
    except (InvalidFile, TooLarge) as refusal:
        json.dump([refusal.detail.encode(errors="replace").decode(), refusal.reason], sys.stdout)
        return next(status for status, kind in _REFUSALS.items() if kind is type(refusal))
    return 0


if __name__ == "__main__":
    sys.exit(_main())
