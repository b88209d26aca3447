"""Writing CSV: data for programs, cell for cell, and reports that are safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.csv

from trueboard.files.columns import Shape
from trueboard.files.layout import heading_key

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "＝", "＋", "－", "＠")


def report_csv(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front."""
    text = io.StringIO()
    csv.writer(text).writerow(map(_as_text, names))
    # Quoted, so that a spreadsheet which splits on semicolons cannot cut a formula out of a name.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    return text.getvalue().encode()


def _as_text(cell: str) -> str:
    return f"'{cell}" if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell


def data_csv(names: Sequence[str], columns: Sequence[Any]) -> bytes:
    return _header(names) + _body(columns)


def sample_submission(shape: Shape) -> Iterator[bytes]:
    """A valid submission that says the same of every row."""
    if shape.classes is None:
        names, cell = shape.targets, {"text": "text", "ranking": "item1 item2"}.get(shape.metric.takes, "0")
    elif not shape.has_class_columns:
        names, cell = shape.targets, "0.5" if shape.metric.has_class_columns else shape.classes.names[0]
    else:
        names = shape.classes.names if len(shape.classes) > 2 else [shape.target]
        if len(names) > 1 and set(map(heading_key, names)) & set(map(heading_key, shape.column_names)):
            names = [f"prob_{name}" for name in names]
        cell = f"{1 / len(shape.classes):.4g}"
    yield _header([shape.id_column, *names])
    step = max(1, min(10_000, 200_000 // len(names)))
    for start in range(0, len(shape.ids), step):
        ids = shape.ids.values[start : start + step]
        yield _body([ids, *[pa.repeat(cell, len(ids))] * len(names)])


def _header(names: Sequence[str]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(names)
    return text.getvalue().encode()


def _body(columns: Sequence[Any]) -> bytes:
    table = pa.table(list(columns), names=[str(index) for index in range(len(columns))])

    def written(quoting: str) -> bytes:
        sink = io.BytesIO()
        pyarrow.csv.write_csv(
            table, sink, pyarrow.csv.WriteOptions(include_header=False, quoting_style=quoting)
        )
        return sink.getvalue()

    try:
        return written("none")
    except pa.ArrowInvalid:  # pyarrow quotes every string or none
        return written("needed")
