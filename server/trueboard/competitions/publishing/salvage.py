"""What a person could make out of a text table that the reader cannot. It serves only to look for labels."""

import csv
import io
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc

from trueboard.errors import InvalidFile
from trueboard.files.bounds import Bounds
from trueboard.files.layout import find_layout
from trueboard.files.tables import Table
from trueboard.sizes import MB, MOST_COLUMNS

_MOST_BYTES = 16 * MB
_MOST_CELLS = 2_000_000
_MOST_WORDS = 1000
_LONGEST_LINE = 100_000


def line_by_line(text: bytes, headings: list[str]) -> tuple[Table, bool]:
    """The first lines, each read alone so that no quote reaches past it, and whether most were whole rows."""
    text = text[:_MOST_BYTES]
    layout = find_layout(text.replace(b'"', b" "), headings, Bounds(len(text), len(text), MOST_COLUMNS))
    width, rows, whole, count = len(layout.header), [], 0, 0
    lines = io.StringIO(text[layout.body_start :].decode(errors="replace"), newline=None)
    for line in islice(filter(str.strip, lines), _MOST_CELLS // width if width > 1 else 0):
        line = line[:_LONGEST_LINE].replace('"', "") if line.count('"') % 2 else line[:_LONGEST_LINE]
        cells = [cell.strip() for cell in next(csv.reader([line], delimiter=layout.delimiter))]
        count += 1
        whole += len(cells) == width
        if (
            len(cells) >= width
        ):  # in a line with too many cells, only the outer two are surely in their places
            rows.append(cells if len(cells) == width else [cells[0], *[""] * (width - 2), cells[-1]])
    if not rows:
        raise InvalidFile("No line of the file is a row.")
    columns = [pa.chunked_array([cells], pa.string()) for cells in zip(*rows, strict=True)]
    return Table(layout.header, columns, layout.delimiter), whole > 0.8 * count >= 4


def split_at_spaces(table: Table) -> Table:
    """A lone column with as many words in each line, as `numpy.savetxt` writes several."""
    names = table.names[0].split()
    if len(table.names) > 1 or not 1 < len(names) <= _MOST_WORDS:
        return table
    words = pc.utf8_split_whitespace(table.columns[0])
    if not pc.all(pc.equal(pc.list_value_length(words), len(names))).as_py():
        return table
    return Table(names, [pc.list_element(words, index) for index in range(len(names))])
