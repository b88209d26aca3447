"""A competition's features as models get them, and their public description, which rests on train.csv alone."""

import io
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from pydantic import BaseModel

from trueboard.competitions.models.exchange import ROWS_AT_ONCE, Features
from trueboard.errors import Invalid
from trueboard.files.cells import quoted

# As pandas reads train.csv, so that a model meets here what it met in training.
_MISSING = [
    *("", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN"),
    *("<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"),
]
_MISSING_TEXT = "nan"
_NUMBER = r"(?i)^[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf|infinity)$"


class ModelInput(BaseModel):
    name: str
    type: Literal["number", "text"]


@dataclass(frozen=True)
class Inputs:
    described: list[ModelInput]
    trial: Features  # the first rows of train.csv
    pool: Features
    notes: list[str]  # for the host alone


def inputs_from(train_csv: bytes, pool_csv: bytes) -> Inputs:
    """Both are as the server writes them: the id, then the features, and in train.csv any weight and the label."""
    train, pool = _read(train_csv), _read(pool_csv)
    names, public, unpublished = pool.column_names[1:], train.columns[1 : pool.num_columns], pool.columns[1:]
    if not names:
        raise Invalid("The table has no column besides the label and the id, so a model would have no input.")
    is_text = [_as_numbers(cells)[1] or cells.null_count == len(cells) for cells in public]
    odd = [
        name
        for name, cells, text in zip(names, unpublished, is_text, strict=True)
        if not text and _as_numbers(cells)[1]
    ]
    note = f"Only numbers are in train.csv under {quoted(odd)}, but hidden rows have text. Models get NaN for it."
    return Inputs(
        [
            ModelInput(name=name, type="text" if text else "number")
            for name, text in zip(names, is_text, strict=True)
        ],
        _features(names, is_text, [cells[:ROWS_AT_ONCE] for cells in public]),
        _features(names, is_text, unpublished),
        [note] if odd else [],
    )


def _read(content: bytes) -> Any:
    """Every cell as text, or as null where it is missing."""
    layout = {
        "read_options": pyarrow.csv.ReadOptions(block_size=2**26),
        "parse_options": pyarrow.csv.ParseOptions(newlines_in_values=True),
    }
    with pyarrow.csv.open_csv(io.BytesIO(content), **layout) as reader:
        types = dict.fromkeys(reader.schema.names, pa.string())
    as_text = pyarrow.csv.ConvertOptions(column_types=types, null_values=_MISSING, strings_can_be_null=True)
    return pyarrow.csv.read_csv(io.BytesIO(content), convert_options=as_text, **layout)


def _as_numbers(cells: Any) -> tuple[Any, bool]:
    """With true and false as 1 and 0, and NaN for any other text; and whether there is any."""
    truth = pc.index_in(pc.ascii_lower(cells), pa.array(["false", "true"])).cast(pa.string())
    plain = pc.coalesce(truth, pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, None))
    return plain.cast(pa.float64()).fill_null(np.nan).to_numpy(), plain.null_count > cells.null_count


def _features(names: list[str], is_text: list[bool], columns: list[Any]) -> Features:
    size, numbers, codes = len(columns[0]), [], []
    words: list[str] = []
    for cells, text in zip(columns, is_text, strict=True):
        if text:
            encoded = cells.fill_null(_MISSING_TEXT).combine_chunks().dictionary_encode()
            codes.append(encoded.indices.to_numpy() + len(words))
            words += encoded.dictionary.to_pylist()
        else:
            numbers.append(_as_numbers(cells)[0])
    matrices = np.array(numbers, np.float64).reshape(-1, size), np.array(codes, np.int32).reshape(-1, size)
    return Features(names, is_text, *matrices, words)
