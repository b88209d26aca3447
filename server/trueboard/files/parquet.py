"""A Parquet file as text columns. A few bytes of Parquet can stand for gigabytes, so sizes come first."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from trueboard.errors import InvalidFile
from trueboard.files.archives import unpacks_too_large
from trueboard.files.cells import Cells
from trueboard.sizes import MB, MOST_COLUMNS


def read_parquet(content: bytes, limit: int) -> tuple[list[str], list[Cells]]:
    try:
        return _read(pa.BufferReader(content), limit)
    except (pa.ArrowException, OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InvalidFile(f"The Parquet file cannot be read: {str(error)[:200]}") from error


def _read(source: Any, limit: int) -> tuple[list[str], list[Cells]]:
    file = pyarrow.parquet.ParquetFile(source, thrift_string_size_limit=8 * MB)
    schema, facts = file.schema_arrow, file.metadata
    if not 0 < len(schema) <= MOST_COLUMNS or any(pa.types.is_nested(field.type) for field in schema):
        raise InvalidFile(
            f"A Parquet table needs 1 to {MOST_COLUMNS:,} columns, none of them lists or structs."
        )
    stored = sum(facts.row_group(index).total_byte_size for index in range(facts.num_row_groups))
    row_bytes = sum(max(2, column.length or 0) for column in file.schema)
    if max(stored, facts.num_rows * row_bytes) > limit:
        raise unpacks_too_large(limit)

    # Text stays in its dictionary until its expanded size is known.
    file = pyarrow.parquet.ParquetFile(source, metadata=facts, read_dictionary=list(range(len(schema))))
    chunks: list[list[Any]] = [[] for _ in schema]
    size = 0
    for batch in file.iter_batches(batch_size=max(1, 4_000_000 // len(schema))):
        for column, kept in zip(batch.columns, chunks, strict=True):
            size += len(column) + _expanded_size(column)
            if size > limit:
                raise unpacks_too_large(limit)
            text = column.cast(pa.string()).fill_null("")
            text.validate(full=True)
            kept.append(pc.utf8_trim_whitespace(text))
    names = [name.strip() for name in schema.names]
    columns = [pa.chunked_array(kept, pa.string()) for kept in chunks]
    # pandas keeps an index of evenly spaced ids in the metadata, not in a column.
    for index in (schema.pandas_metadata or {}).get("index_columns", [])[:1]:
        if isinstance(index, dict) and len(ids := range(index["start"], index["stop"], index["step"])) == len(
            columns[0]
        ):
            names.insert(0, str(index["name"] or ""))
            columns.insert(0, pa.chunked_array([pa.array(ids, pa.int64()).cast(pa.string())]))
    return names, columns


def _expanded_size(column: Any) -> int:
    if pa.types.is_dictionary(column.type):
        lengths = pc.binary_length(column.dictionary.cast(pa.string()))
        return int(pc.sum(lengths.take(column.indices)).as_py() or 0)
    return int(column.nbytes)
