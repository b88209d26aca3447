"""JSON Lines, and JSON in any of pandas' orients, as a header and rows."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from trueboard.errors import InvalidFile
from trueboard.files.bounds import Bounds
from trueboard.files.layout import heading_key

Rows = Iterator[list[Any]]

_START = re.compile(rb'\s*(\{\s*["}]|\[\s*([\[{"\]]|(true|false|null|NaN|-?\d[\d.eE+-]*)\s*(,|\]\s*\Z)))')
_COMMENTS = re.compile(
    rb'\s*((#|//).*\n\s*)+\{"'
)  # not valid, but as CSV each object would be cut at its comma
_SPACE = re.compile(r"[ \t\r\n]*")
_NOT_A_TABLE = "The JSON is not a table. Save it with pandas' to_json, or with one object on each line."


def is_json(content: bytes) -> bool:
    return bool(_START.match(content[:10_000]) or _COMMENTS.match(content[:10_000]))


def json_rows(content: bytes, expected: set[str], bounds: Bounds) -> Rows:
    """The header comes first. An index is a first column without a name."""
    text = content.decode()
    try:
        start = _past_space(text, 0)
        if text.startswith("[", start):
            bounds.check_rows(_counted_items(text))
        first, end = _decode(text, start)
        if _past_space(text, end) < len(text):
            bounds.check_rows(text.count("\n{"))
            yield from _from_items(_lines(text), bounds)
        elif isinstance(first, list):
            yield from _from_items(iter(first), bounds)
        else:
            yield from _from_object(first, expected, bounds)
    except json.JSONDecodeError as error:
        raise InvalidFile(
            f"The JSON is not valid at line {error.lineno:,}: {error}.", reason="invalid_json"
        ) from error
    except RecursionError as error:
        raise InvalidFile("The JSON is nested past the recursion limit.") from error
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InvalidFile(_NOT_A_TABLE, reason="not_a_table") from error


def _with_unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InvalidFile(f"A JSON object has the key {key[:60]!r} twice.", reason="repeated_key")
    return found


_decode = json.JSONDecoder(object_pairs_hook=_with_unique_keys).raw_decode


def _past_space(text: str, place: int) -> int:
    space = _SPACE.match(text, place)
    return space.end() if space else place


def _lines(text: str) -> Iterator[Any]:
    place = 0
    while (place := _past_space(text, place)) < len(text):
        value, place = _decode(text, place)
        yield value


def _counted_items(text: str) -> int:
    """A list's length from its punctuation, which is far quicker than parsing, or 0 if that leaves doubt."""
    lists = text.count("[") - 1
    if '"' not in text:
        return lists or text.count(",")
    return 0 if lists else text.count('},{"') + text.count('}, {"')


def _from_items(items: Iterator[Any], bounds: Bounds) -> Rows:
    """Objects are records. Lists are rows as in a CSV file, and anything else is one column."""
    first: Any = next(items, {})
    items = chain([first], items)
    if isinstance(first, dict):
        return _from_records(items, bounds)
    if isinstance(first, list):
        return (_of_kind(list, row, number) for number, row in enumerate(items, 1))
    return chain([["value"]], ([item] for item in items))


def _from_records(records: Iterable[Any], bounds: Bounds) -> Rows:
    """A record may leave out a key, so the header is known only after the last of them."""
    names: dict[str, None] = {}
    rows = []
    for number, record in enumerate(records, 1):
        if not _of_kind(dict, record, number).keys() <= names.keys():
            names |= dict.fromkeys(record)
            bounds.check_columns(len(names))
        bounds.check_rows(number)
        bounds.check_size(number * len(names))
        rows.append(tuple(map(record.get, names)))
    yield list(names)
    for row in rows:
        yield [*row, *[None] * (len(names) - len(row))]


def _of_kind(kind: type, row: Any, number: int) -> Any:
    if not isinstance(row, kind):
        raise InvalidFile(
            f"Row {number:,} of the JSON is not {'an object' if kind is dict else 'a list'}.",
            reason="not_a_table",
        )
    return row


def _from_object(whole: dict[str, Any], expected: set[str], bounds: Bounds) -> Rows:
    if "cells" in whole and "nbformat" in whole:
        raise InvalidFile("This is a Jupyter notebook. Send the table that it saves.", reason="notebook")
    if whole.keys() == {"schema", "data"}:  # the orient "table"
        rows = _from_records(whole["data"], bounds)
        index = "index" if whole["schema"].get("primaryKey") == ["index"] else None
        return chain([["" if name == index else name for name in next(rows)]], rows)
    if whole.keys() - {"index"} == {"columns", "data"}:  # "split"
        return _with_index(whole.get("index"), whole["columns"], whole["data"])
    if whole.keys() - {"index"} == {"name", "data"}:  # "split", of a Series
        return _with_index(whole.get("index"), [whole["name"] or "value"], ([each] for each in whole["data"]))
    values = list(whole.values())
    if all(isinstance(value, dict) for value in values):
        return _from_nested(whole, expected, bounds)
    if all(isinstance(value, list) for value in values):
        bounds.check_columns(len(values))
        if len(set(map(len, values))) > 1:
            raise InvalidFile(
                "The JSON's lists differ in length, so they are not the columns of a table.",
                reason="uneven_columns",
            )
        return _with_index(None, list(whole), zip(*values, strict=True))
    if _has_any(whole, expected):  # JSON Lines with one line
        return _from_records([whole], bounds)
    return _with_index(whole, ["value"], ([value] for value in values))


def _from_nested(whole: dict[str, dict[str, Any]], expected: set[str], bounds: Bounds) -> Rows:
    """The orients "columns" and "index" look alike. The columns have a known name, or else are the fewer."""
    inner = dict.fromkeys(chain.from_iterable(whole.values()))
    outer_says, inner_says = (
        (len(keys) <= bounds.columns and _has_any(keys, expected), -len(keys)) for keys in (whole, inner)
    )
    if whole and outer_says == inner_says:
        raise InvalidFile(
            "It is not clear which of the JSON's keys are the columns. Save it with orient='split'."
        )
    if outer_says < inner_says:
        rows = _from_records(whole.values(), bounds)
        return _with_index(whole, next(rows), rows)
    bounds.check_rows(len(inner))
    return _with_index(inner, list(whole), ([column.get(key) for column in whole.values()] for key in inner))


def _has_any(names: Iterable[str], expected: set[str]) -> bool:
    return any(heading_key(name) in expected for name in names)


def _with_index(index: Iterable[Any] | None, names: list[Any], rows: Iterable[Iterable[Any]]) -> Rows:
    if index is None:
        return chain([names], map(list, rows))
    return chain([["", *names]], ([key, *row] for key, row in zip(index, rows, strict=True)))
