"""A Parquet file as text columns. A few bytes of Parquet can stand for gigabytes, so sizes come first."""

import json
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from trueboard.errors import InvalidFile
from trueboard.files.bounds import Bounds
from trueboard.files.cells import Cells, uniform_times
from trueboard.sizes import MB

# For each of pandas' frequencies: numpy's unit, and how much of "2024-12-31 23:59:59" to keep.
_PERIOD_UNITS = {
    "Y-DEC": ("Y", 4),
    "M": ("M", 7),
    "D": ("D", 10),
    "h": ("h", 16),
    "min": ("m", 16),
    "s": ("s", 19),
}
_VALUES_AT_ONCE = 4_000_000
_HEX_DIGITS = np.frombuffer(b"0123456789abcdef", np.uint8)


def read_parquet(content: bytes, bounds: Bounds) -> tuple[list[str], list[Cells]]:
    try:
        return _read(pa.BufferReader(content), bounds)
    except (
        pa.ArrowException,
        OSError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        OverflowError,
    ) as error:
        raise InvalidFile(f"The Parquet file cannot be read: {str(error)[:200]}", reason="damaged") from error


def _read(source: Any, bounds: Bounds) -> tuple[list[str], list[Cells]]:
    file = pyarrow.parquet.ParquetFile(source, thrift_string_size_limit=8 * MB)
    facts = file.metadata
    bounds.check_columns(facts.num_columns)
    schema = file.schema_arrow
    if not len(schema) or any(pa.types.is_nested(_item_type(field.type)) for field in schema):
        raise InvalidFile(
            "A Parquet table needs at least one column, and none of structs or of lists of lists."
        )
    groups = [facts.row_group(index) for index in range(facts.num_row_groups)]
    bounds.check_size(sum(group.total_byte_size for group in groups))
    values = [  # a column of lists has more of them than rows
        sum(group.column(index).num_values for group in groups) if _is_list(kind) else facts.num_rows
        for index, kind in enumerate(schema.types)
    ]
    widths = [max(2, column.length or 0) for column in file.schema]
    bounds.check_size(sum(count * width for count, width in zip(values, widths, strict=True)))
    bounds.check_rows(facts.num_rows)

    # Text stays in its dictionary until its expanded size is known.
    file = pyarrow.parquet.ParquetFile(source, metadata=facts, read_dictionary=list(range(len(schema))))
    chunks: list[list[Any]] = [[] for _ in schema]
    size = rows = 0
    rows_at_once = max(1, _VALUES_AT_ONCE * facts.num_rows // max(1, sum(values)))
    for batch in file.iter_batches(batch_size=rows_at_once, use_threads=False):
        bounds.check_rows(rows := rows + len(batch))
        for field, column, kept in zip(schema, batch.columns, chunks, strict=True):
            bounds.check_size(size := size + len(column) + _expanded_size(column))
            text = _as_text(field, column).fill_null("")
            text.validate(full=True)
            kept.append(pc.utf8_trim_whitespace(text))
    columns = [pa.chunked_array(kept, pa.string()) for kept in chunks]
    for at, kind in enumerate(schema.types):
        if pa.types.is_timestamp(kind):
            columns[at] = uniform_times(columns[at])
    return _index_first(schema, columns)


def _is_list(kind: Any) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def _item_type(kind: Any) -> Any:
    return kind.value_type if _is_list(kind) else kind


def _index_first(schema: Any, columns: list[Cells]) -> tuple[list[str], list[Cells]]:
    """As in pandas' CSV. In Parquet its index comes last, or is in the metadata if it is evenly spaced."""
    names = list(schema.names)
    for index in (schema.pandas_metadata or {}).get("index_columns", [])[:10][::-1]:
        if isinstance(index, dict):
            if len(ids := range(index["start"], index["stop"], index["step"])) == len(columns[0]):
                numbers = np.int64(ids.start) + np.int64(ids.step) * np.arange(len(ids))
                if ids and int(numbers[-1]) != ids[-1]:
                    raise OverflowError("its index does not fit in 64 bits")
                names.insert(0, str(index["name"] or ""))
                columns.insert(0, pa.chunked_array([numbers]).cast(pa.string()))
        elif index in names:
            columns.insert(0, columns.pop(place := names.index(index)))
            names.insert(0, names.pop(place))
    return [name.strip() for name in names], columns


def _as_text(field: Any, column: Any) -> Any:
    # pandas' own types are known to pyarrow only in a process that has used pandas.
    if isinstance(field.type, pa.ExtensionType):
        kind, details = field.type.extension_name, field.type.__arrow_ext_serialize__()
    else:
        notes = field.metadata or {}
        kind = getattr(field.type, "extension_name", notes.get(b"ARROW:extension:name", b"").decode())
        details = notes.get(b"ARROW:extension:metadata")
    column = getattr(column, "storage", column)
    if kind == "arrow.uuid":
        return pc.if_else(column.is_valid(), _uuids(column), None)
    if kind == "pandas.period":
        return pc.if_else(column.is_valid(), _periods(field.name, column, json.loads(details)["freq"]), None)
    return _as_json_lists(column) if _is_list(column.type) else column.cast(pa.string())


def _as_json_lists(column: Any) -> Any:
    """As the same table's JSON would give them."""
    items = column.flatten()
    is_text = not (pa.types.is_primitive(items.type) or pa.types.is_null(items.type))
    items = items.cast(pa.string())
    if is_text:
        items = pc.binary_join_element_wise(
            '"', pc.replace_substring_regex(items, r'["\\]', r"\\\0"), '"', ""
        )
    starts = np.append(0, np.cumsum(pc.list_value_length(column).fill_null(0))).astype(np.int32)
    lists = pa.ListArray.from_arrays(starts, items.fill_null("null"), mask=column.is_null())
    return pc.binary_join_element_wise("[", pc.binary_join(lists, ", "), "]", "")


def _uuids(column: Any) -> Any:
    raw = np.frombuffer(column.buffers()[1], np.uint8, 16 * len(column), 16 * column.offset).reshape(-1, 16)
    digits = _HEX_DIGITS[np.stack([raw >> 4, raw & 15], axis=2).reshape(-1, 32)]
    text = np.ascontiguousarray(np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1))
    return pa.Array.from_buffers(pa.binary(36), len(column), [None, pa.py_buffer(text)]).cast(pa.string())


def _periods(name: str, column: Any, frequency: str) -> Any:
    """Periods are stored as counts from 1970. They are written here as pandas prints them."""
    counts = column.fill_null(0).to_numpy()
    if frequency == "Q-DEC":
        years, quarters = (pa.array(part).cast(pa.string()) for part in (1970 + counts // 4, 1 + counts % 4))
        return pc.binary_join_element_wise(years, quarters, "Q")
    if frequency not in _PERIOD_UNITS:
        raise InvalidFile(f"The column {name[:60]!r} holds periods. Save it as text, with astype(str).")
    unit, width = _PERIOD_UNITS[frequency]
    moments = pa.array(counts.view(f"datetime64[{unit}]").astype("datetime64[s]"))
    return pc.utf8_slice_codeunits(moments.cast(pa.string()), 0, width)


def _expanded_size(column: Any) -> int:
    if _is_list(column.type):
        items = column.flatten()
        return 4 * len(items) + _expanded_size(items)
    if pa.types.is_dictionary(column.type):
        lengths = pc.binary_length(column.dictionary.cast(pa.string()))
        return int(pc.sum(lengths.take(column.indices)).as_py() or 0)
    return int(column.nbytes)
