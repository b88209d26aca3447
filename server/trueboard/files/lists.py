"""Cells that hold a set of labels, a ranked list or free text."""

import ast
import json
import math
import re
import unicodedata
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trueboard.core.arrays import Array
from trueboard.core.metrics.texts import accepted_answers
from trueboard.errors import InvalidFile
from trueboard.files.cells import Cells, complaint, matches, quoted, without_zero_fraction
from trueboard.files.classes import Classes

MOST_SET_CELLS = 200_000_000  # rows times classes, which take a byte each

_MARKS = "[,;|]"
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""


class Items(NamedTuple):
    values: Any
    rows: Array  # of each value


def spaces_separate(cells: Cells) -> bool:
    """In `cat dog` they do. Beside commas or quotes, as in `sea lion, cat`, they are part of a name."""
    return not matches(cells, rf"""{_MARKS}|^[\[({{].*['"]""").any()


def split(cells: Cells, at_spaces: bool) -> Items:
    """`a b`, `a, b`, `a;b` and `a|b`, and lists, sets and arrays as JSON, Python and NumPy write them."""
    text = cells
    if (is_written := matches(cells, r"(?s)^(\[.*\]|\(.*,.*\)|\{.*\}|\(\)|set\(\))$")).any():
        inner = pc.replace_substring_regex(cells, r"^(set)?[\[({]|[\])}]$", "")
        inner = pc.replace_substring_regex(inner, r"np\.\w+\(([^()]*)\)", r"\1")
        text = pc.if_else(
            is_written, pc.replace_substring_regex(inner, r"""(['"])\s+(['"])""", r"\1,\2"), cells
        )
    lists = pc.split_pattern_regex(text, rf"{_MARKS}|[\s\pZ]" if at_spaces else _MARKS).combine_chunks()
    values, rows = pc.utf8_trim_whitespace(lists.flatten()), np.asarray(pc.list_parent_indices(lists))
    if is_written.any():
        if (is_cut := matches(values, r"""^('[^']*|"[^"]*)$""") & is_written[rows]).any():
            inside = "a space, a comma" if at_spaces else "a comma"
            raise _refusal(f"an item with {inside}, ; or | inside it", cells, rows[is_cut])
        values = pc.replace_substring_regex(values, r"""^'(.*)'$|^"(.*)"$""", r"\1\2")
    kept = np.asarray(pc.not_equal(values, ""))
    return Items(without_zero_fraction(values.filter(kept)), rows[kept])


def to_sets(cells: Cells, classes: Classes, what: str) -> Array:
    items = split(cells, not _has_spaces(classes))
    if (flags := _as_flags(items, len(cells), classes)) is not None:
        return flags
    if ((found := classes.find(items.values)) < 0).any():
        detail = _refusal(f"an unknown class in the {what}", cells, items.rows[found < 0]).detail
        raise InvalidFile(f"{detail} The classes are {quoted(classes.names, 10)}.")
    chosen = np.zeros((len(cells), len(classes)), bool)
    chosen[items.rows, found] = True
    return chosen


def _as_flags(items: Items, size: int, classes: Classes) -> Array | None:
    """`[0, 1, 0]`, with a 0 or a 1 for each class, is a row of the matrix that scikit-learn predicts."""
    if (np.bincount(items.rows, minlength=size) != len(classes)).any():
        return None
    if ((flags := _flags(items.values)) < 0).any():
        return None
    chosen = (flags == 1).reshape(size, -1)
    names_both = classes.names == ["0", "1"] and (chosen.sum(axis=1) == 1).all()
    return None if names_both else chosen


def _flags(cells: Cells) -> Array:
    """1 for true, 0 for false, and −1 for anything else."""
    places = pc.index_in(pc.utf8_lower(without_zero_fraction(cells)), pa.array(["0", "false", "1", "true"]))
    return np.asarray(places.fill_null(-1)).astype(np.int8) // 2


def flag_columns(columns: list[Cells]) -> Array:
    """Sets, from a column of 0 and 1 for each class."""
    flags = np.column_stack(list(map(_flags, columns)))
    for cells, odd in zip(columns, flags.T < 0, strict=True):
        if odd.any():
            raise InvalidFile(complaint("something other than 0 or 1 in a class's column", cells, odd))
    return np.asarray(flags == 1)


def one_hot_names(columns: list[Cells], names: list[str]) -> Cells | None:
    """The name of the column that holds each row's only 1, if all the others hold 0."""
    if len(columns) < 2 or any(_flags(cells[:10]).min() < 0 for cells in columns):
        return None
    flags = np.column_stack(list(map(_flags, columns)))
    is_one_hot = flags.min() == 0 and (flags.sum(axis=1) == 1).all()
    return pa.chunked_array([names]).take(flags.argmax(axis=1)) if is_one_hot else None


def sets_as_cells(chosen: Array, classes: Classes) -> Any:
    rows, indices = np.nonzero(chosen)
    items = Items(pa.array(classes.names).take(indices), rows)
    return _joined(items, len(chosen), "|" if _has_spaces(classes) else " ")


def to_rankings(cells: Cells, what: str) -> Array:
    """Any item is allowed, since a list of the known ones would tell of the labels."""
    if (
        is_mixed := matches(cells, r"""[^\s\pZ,;|'"\[({][\s\pZ]+[^\s\pZ,;|\])}]""") & matches(cells, _MARKS)
    ).any():
        raise InvalidFile(
            complaint("a list with a space inside an item (write new_york)", cells, is_mixed),
            reason="unfit_item",
        )
    return to_texts(_joined(split(cells, at_spaces=True), len(cells), " "), what)


def to_texts(cells: Cells, what: str, longest: float = math.inf) -> Array:
    """Both of Unicode's ways to write `é` are one, as are the ways to end a line."""
    if (is_long := np.asarray(pc.utf8_length(cells)) > longest).any():
        raise InvalidFile(complaint(f"a {what} of over {longest:,} characters", cells, is_long))
    texts = np.array(pc.replace_substring_regex(cells, r"\r\n?", "\n"), object)
    for row in np.flatnonzero(~np.asarray(pc.string_is_ascii(cells))).tolist():
        texts[row] = unicodedata.normalize("NFC", texts[row])
    return texts


def to_answers(cells: Cells, longest: float) -> Array:
    """Text labels. A list of accepted answers, as JSON, Python or NumPy writes it, becomes a JSON list."""
    texts = to_texts(cells, "label", longest)
    for row in np.flatnonzero(matches(cells, rf"^\[\s*(({_QUOTED})[\s,]*)+\]$")).tolist():
        with suppress(ValueError, SyntaxError):
            texts[row] = accepted_answers(map(_unquoted, re.findall(_QUOTED, texts[row])))
    return texts


def _unquoted(item: str) -> str:
    text: str = json.loads(item, strict=False) if item[0] == '"' else ast.literal_eval(item)
    return text.encode().decode()  # an escape may give half a character


def _has_spaces(classes: Classes) -> bool:
    return any(len(name.split()) > 1 for name in classes.names)


def _joined(items: Items, size: int, separator: str) -> Any:
    starts = np.searchsorted(items.rows, np.arange(size + 1)).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(starts, items.values), separator)


def _refusal(what: str, cells: Cells, rows: Array) -> InvalidFile:
    return InvalidFile(
        complaint(what, cells, np.bincount(rows, minlength=len(cells)) > 0), reason="unfit_item"
    )
