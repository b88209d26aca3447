"""Cells that hold a set of labels, a ranked list or free text."""

import unicodedata
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from trueboard.core.arrays import Array
from trueboard.errors import InvalidFile
from trueboard.files.cells import Cells, complaint, matches, quoted, without_zero_fraction
from trueboard.files.classes import Classes

LONGEST_TEXT = 10_000  # characters; an edit distance takes time in the square of it
MOST_SET_CELLS = 200_000_000  # rows times classes, which take a byte each

_MARKS = "[,;|]"
_FLAGS = ["0", "false", "1", "true"]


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
    size, count = len(cells), len(classes)
    items = split(cells, not _has_spaces(classes))
    if (flags := _as_flags(items, size, classes)) is not None:
        return flags
    # Past a few spellings for each class they are not spellings, and the file is refused anyway.
    seen = pc.unique(items.values)[: 4 * count + 1000]
    meant = pa.array([classes.index(text) for text in seen.to_pylist()], pa.int32())
    found = np.asarray(meant.take(pc.index_in(items.values, seen)).fill_null(-1))
    if (found < 0).any():
        detail = _refusal(f"an unknown class in the {what}", cells, items.rows[found < 0]).detail
        raise InvalidFile(f"{detail} The classes are {quoted(classes.names, 10)}.")
    chosen = np.zeros((size, count), bool)
    chosen[items.rows, found] = True
    return chosen


def _as_flags(items: Items, size: int, classes: Classes) -> Array | None:
    """`[0, 1, 0]`, with a 0 or a 1 for each class, is a row of the matrix that scikit-learn predicts."""
    if (np.bincount(items.rows, minlength=size) != len(classes)).any():
        return None
    flags = pc.index_in(pc.utf8_lower(items.values), pa.array(_FLAGS))
    if flags.null_count:
        return None
    chosen = (np.asarray(flags) >= 2).reshape(size, -1)
    names_both = classes.names == ["0", "1"] and (chosen.sum(axis=1) == 1).all()
    return None if names_both else chosen


def flag_columns(columns: list[Cells]) -> Array:
    """Sets, from a column of 0 and 1 for each class."""
    chosen = []
    for cells in columns:
        flags = np.asarray(
            pc.index_in(pc.utf8_lower(without_zero_fraction(cells)), pa.array(_FLAGS)).fill_null(-1)
        )
        if (flags < 0).any():
            raise InvalidFile(complaint("something other than 0 or 1 in a class's column", cells, flags < 0))
        chosen.append(flags >= 2)
    return np.column_stack(chosen)


def sets_as_cells(chosen: Array, classes: Classes) -> Any:
    rows, indices = np.nonzero(chosen)
    items = Items(pa.array(classes.names).take(indices), rows)
    return _joined(items, len(chosen), "|" if _has_spaces(classes) else " ")


def to_rankings(cells: Cells, what: str) -> Array:
    """Any item is allowed, since a list of the known ones would tell of the labels."""
    if (
        is_mixed := matches(cells, r"""[^\s\pZ,;|'"\[({][\s\pZ]+[^\s\pZ,;|\])}]""") & matches(cells, _MARKS)
    ).any():
        raise InvalidFile(complaint("a list with a space inside an item (write new_york)", cells, is_mixed))
    return to_texts(_joined(split(cells, at_spaces=True), len(cells), " "), what)


def to_texts(cells: Cells, what: str) -> Array:
    """Both of Unicode's ways to write `é` are one, as are the ways to end a line."""
    if (is_long := np.asarray(pc.utf8_length(cells)) > LONGEST_TEXT).any():
        raise InvalidFile(complaint(f"a {what} of over {LONGEST_TEXT:,} characters", cells, is_long))
    texts = np.array(pc.replace_substring_regex(cells, r"\r\n?", "\n"), object)
    for row in np.flatnonzero(~np.asarray(pc.string_is_ascii(cells))).tolist():
        texts[row] = unicodedata.normalize("NFC", texts[row])
    return texts


def _has_spaces(classes: Classes) -> bool:
    return any(len(name.split()) > 1 for name in classes.names)


def _joined(items: Items, size: int, separator: str) -> Any:
    starts = np.searchsorted(items.rows, np.arange(size + 1)).astype(np.int32)
    return pc.binary_join(pa.ListArray.from_arrays(starts, items.values), separator)


def _refusal(what: str, cells: Cells, rows: Array) -> InvalidFile:
    return InvalidFile(complaint(what, cells, np.bincount(rows, minlength=len(cells)) > 0))
