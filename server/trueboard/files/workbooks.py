"""The table in a spreadsheet's own file, as rows."""

import io
from collections.abc import Iterator
from itertools import islice
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from trueboard.errors import InvalidFile
from trueboard.files.bounds import Bounds
from trueboard.files.layout import heading_key


def workbook_rows(content: bytes, expected: set[str], bounds: Bounds) -> Iterator[list[Any]]:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [
            book.get_sheet_by_name(facts.name)
            for facts in book.sheets_metadata
            if facts.typ == SheetTypeEnum.WorkSheet and facts.visible == SheetVisibleEnum.Visible
        ]
    except (CalamineError, OSError) as error:
        raise InvalidFile(
            f"This is no spreadsheet that can be read ({str(error)[:100]}). Save it as CSV (UTF-8) and send that.",
            reason="damaged",
        ) from error
    filled = [sheet for sheet in sheets if sheet.height]
    if not filled:
        raise InvalidFile("The file is empty.", reason="empty_file")
    chosen = filled if len(filled) == 1 else [sheet for sheet in filled if _has_header(sheet, expected)]
    if len(chosen) != 1:
        names = ", ".join(repr(sheet.name[:60]) for sheet in filled[:5])
        raise InvalidFile(
            f"It is not clear which sheet holds the table: {names}. Save it in a file of its own.",
            reason="unclear_sheet",
        )
    bounds.check_columns(chosen[0].width)
    for row in _with_merged_cells_filled(chosen[0]):
        # A spreadsheet keeps every number as a float.
        yield [
            int(cell) if type(cell) is float and cell.is_integer() and abs(cell) < 1e16 else cell
            for cell in row
        ]


def _with_merged_cells_filled(sheet: Any) -> Iterator[list[Any]]:
    """A cell that is merged down over several rows, as a team's beside its members, belongs to each."""
    merged = sheet.merged_cell_ranges or ()
    below = {
        (row, left - sheet.start[1])
        for (top, left), (bottom, _) in merged
        for row in range(top + 1, bottom + 1)
    }
    above: list[Any] = []
    for number, row in enumerate(sheet.iter_rows()):
        above = (
            [above[at] if (number, at) in below else cell for at, cell in enumerate(row)] if below else row
        )
        yield above if row.count("") < len(row) else row


def _has_header(sheet: Any, expected: set[str]) -> bool:
    return any(heading_key(str(cell)) in expected for row in islice(sheet.iter_rows(), 20) for cell in row)
