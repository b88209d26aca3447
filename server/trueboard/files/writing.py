"""Writing tables: data for programs, cell for cell, and reports that are safe to open in a spreadsheet."""

import codecs
import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.csv

from trueboard.core.arrays import Array
from trueboard.files.columns import Shape
from trueboard.files.layout import heading_key
from trueboard.files.lists import sets_as_cells

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "＝", "＋", "－", "＠")
_ROWS_AT_ONCE, _CELLS_AT_ONCE = 5000, 200_000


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


def tokens_csv(made: Iterable[Any]) -> bytes:
    """From the server's `TeamToken`s or the client's. Without the byte-order mark, Excel garbles accented names."""
    rows = ([each.roster_id, each.member, each.token, each.name, each.email, each.link] for each in made)
    return codecs.BOM_UTF8 + report_csv(["roster_id", "name", "token", "team", "email", "link"], rows)


def data_csv(names: Sequence[str], columns: Sequence[Any]) -> bytes:
    return _header(names) + _body(columns)


def arrow_stream(table: Any) -> bytes:
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
        writer.write_table(table)
    return sink.getvalue()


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
    for rows in _pieces(len(shape.ids), len(names)):
        ids = shape.ids.values[rows]
        yield _body([ids, *[pa.repeat(cell, len(ids))] * len(names)])


def predictions_csv(shape: Shape, predictions: Array, unanswered: Array | None = None) -> Iterator[bytes]:
    """Stored predictions as a file that can be submitted again."""
    ids = shape.ids.values
    if unanswered is not None:
        ids, predictions = ids.filter(~unanswered), predictions[~unanswered]
    classes = shape.classes.names if shape.classes else None
    prefix = "prob" if shape.metric.takes == "probabilities" else "score"
    names = [f"{prefix}_{name}" for name in classes] if classes and shape.has_class_columns else shape.targets
    yield _header([shape.id_column, *names])
    for rows in _pieces(len(ids), len(names)):
        values = predictions[rows]
        columns = list(map(pa.array, values.T)) if shape.has_class_columns else target_columns(shape, values)
        yield _body([ids[rows], *columns])


def target_columns(shape: Shape, values: Array) -> list[Any]:
    """Labels, or predictions that take one column for each target, as Arrow arrays."""
    if shape.classes and shape.metric.takes == "labels":
        return [sets_as_cells(values, shape.classes)]
    if values.ndim == 3:
        values = values[:, :, shape.metric.positive]
    columns = values.T if shape.more_targets else [values]
    if shape.classes and values.dtype.kind != "f":
        return [pa.array(shape.classes.names).take(each) for each in columns]
    return list(map(pa.array, columns))


def _pieces(rows: int, width: int) -> Iterator[slice]:
    step = max(1, min(_ROWS_AT_ONCE, _CELLS_AT_ONCE // width))
    return (slice(start, start + step) for start in range(0, rows, step))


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
