"""Which columns each of a model's inputs gets. It runs in the child process."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from trueboard.competitions.models.exchange import ROWS_AT_ONCE, Features, Refused
from trueboard.core.arrays import Array

_TYPES = {
    "tensor(float)": "f4",
    "tensor(double)": "f8",
    "tensor(float16)": "f2",
    "tensor(int64)": "i8",
    "tensor(int32)": "i4",
    "tensor(bool)": "?",
    "tensor(string)": "O",
}


@dataclass(frozen=True)
class _Feed:
    name: str
    type: str
    rows: list[int]  # of the features' numbers, or of their codes
    is_flat: bool


class Feeder:
    def __init__(self, inputs: list[Any], metadata: dict[str, str], features: Features) -> None:
        if not inputs:
            raise Refused("The model has no input.")
        self._feeds = [_feed(each, metadata, features) for each in inputs]
        # PyTorch fixes the number of rows, unless it is told otherwise.
        fixed = [each.shape[0] for each in inputs if each.shape and isinstance(each.shape[0], int)]
        self._fixed = max(fixed, default=0)

    def batches(self, features: Features) -> Iterator[tuple[dict[str, Array], int, int]]:
        """The inputs, their number of rows, and how many of those are not padding."""
        words, step = np.array(features.words, object), self._fixed or ROWS_AT_ONCE
        for start in range(0, len(features), step):
            count = min(step, len(features) - start)
            rows = start + np.arange(self._fixed or count) % count
            yield {each.name: _values(each, features, words, rows) for each in self._feeds}, len(rows), count


def _values(feed: _Feed, features: Features, words: Array, rows: Array) -> Array:
    cells = feed.rows, rows[:, None]
    if feed.type == "O":
        values = words[features.codes[cells]]
    else:
        numbers = features.numbers[cells]
        values = numbers.astype(feed.type)
        if values.dtype.kind != "f" and (values != numbers).any():
            raise Refused(f"The input {feed.name!r} takes whole numbers, and its column has others, or gaps.")
    return np.ascontiguousarray(values[:, 0] if feed.is_flat else values)


def _feed(wanted: Any, metadata: dict[str, str], features: Features) -> _Feed:
    name, shape = wanted.name, wanted.shape
    if wanted.type not in _TYPES or len(shape) > 2:
        raise Refused(
            f"The input {name!r} is a {wanted.type} of shape {shape}. It must hold numbers or text, "
            "in the shape [rows, columns]."
        )
    takes_text = _TYPES[wanted.type] == "O"
    kind = "text" if takes_text else "numbers"
    alike = [each for each, text in zip(features.names, features.is_text, strict=True) if text == takes_text]
    places = {each: at for at, each in enumerate(alike)}
    width = shape[1] if len(shape) == 2 else 1 if shape else None
    # PyTorch calls its input x, whatever the table's columns are called.
    is_wide = isinstance(width, int) and width > 1
    named = json.loads(metadata.get(f"columns:{name}", "null")) or (
        [] if is_wide else _named(name, features.names)
    )
    if unfit := [each for each in named if each not in places]:
        raise Refused(f"The input {name!r} takes {kind}, and there is no column {unfit[0]!r} of {kind}.")
    columns = named or alike
    if not columns or (isinstance(width, int) and width != len(columns)):
        why = "" if named else f" An input that is not one named column gets every column of {kind}."
        raise Refused(f"The input {name!r} has the shape {shape}, but gets {len(columns):,} columns.{why}")
    return _Feed(name, _TYPES[wanted.type], [places[each] for each in columns], len(shape) == 1)


def _named(name: str, columns: list[str]) -> list[str]:
    """skl2onnx turns `hours-per-week` into `hours_per_week`, and `2nd` into `_2nd`."""
    if name in columns:
        return [name]
    found = [each for each in columns if re.sub(r"[^\w+]|^(?=\d)", "_", each) == name]
    if len(found) > 1:
        raise Refused(f"The input {name!r} could mean the column {found[0]!r} or {found[1]!r}.")
    return found
