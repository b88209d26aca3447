"""Runs' scores on each item: from one file for each run, or from one table with a column for each."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from trueboard.core.arrays import Array
from trueboard.core.units import RowFacts
from trueboard.errors import InvalidFile, Problem
from trueboard.files.cells import (
    Cells,
    could_be_ids,
    matches,
    quoted,
    require_short_text,
    row_numbers,
    to_numbers,
    without_zero_fraction,
)
from trueboard.files.evaluation_logs import read_log
from trueboard.files.headings import names_an_id
from trueboard.files.labels import named_column
from trueboard.files.tables import Table, read_table
from trueboard.sizes import LARGEST_BODY, MOST_ROWS

_ID_NAMES = ("id", "item", "item_id", "instance_id", "sample_id")
_SCORE_NAMES = ("score", "grade", "correct")
_NOT_SCORES = ("label", "target", "class", "prediction", "pred", "predicted", "y_pred", "y_true")
_NOT_REPEATS = ("run", "model", "system", "candidate", "variant", "method", "metric", "scorer", "filter")
_SUMMARY = r"(?i)^((grand )?totals?|sum|mean|average|overall):?$"
_YES, _NO = "true|yes", "false|no"
_SCORE = rf"(?i)^([-+−]?[.,]?\d[\d.,]*(e[-+]?\d+)?%?|{_YES}|{_NO})$"


class ResultColumns(NamedTuple):
    """Those that the user named."""

    id: str | None = None
    scores: Sequence[str] = ()
    group: str | None = None


class ItemScores(NamedTuple):
    names: list[str]
    scores: Array  # a row for each run. An item's repeats are averaged.
    facts: RowFacts
    score_columns: list[str]  # where a file is a run
    has_repeats: bool


class _File(NamedTuple):
    ids: Cells  # each once
    scores: dict[str, Array]  # by column
    groups: Cells | None
    contents: dict[str, str]
    has_repeats: bool


def read_results(contents: Mapping[str, bytes], columns: ResultColumns) -> ItemScores:
    """`contents` are by the name of the run."""
    files: dict[str, _File] = {}
    for name, content in contents.items():
        earlier = [column for each in files.values() for column in each.scores][:1]
        try:
            files[name] = _read(content, columns, earlier, is_alone=len(contents) == 1)
        except Problem as error:
            raise InvalidFile(f"{name}: {error.detail}", error.code, reason=error.reason) from error
    (first_name, first), *_ = files.items()
    is_wide = len(first.scores) > 1
    scores = []
    for name, file in files.items():
        order = _order_of(first_name, first, name, file)
        scores += [each[order] for each in file.scores.values()]
    groups = None if first.groups is None else np.unique(np.asarray(first.groups), return_inverse=True)[1]
    return ItemScores(
        list(first.scores if is_wide else files),
        np.array(scores),
        RowFacts(groups=groups),
        [] if is_wide else list(dict.fromkeys(name for each in files.values() for name in each.scores)),
        any(each.has_repeats for each in files.values()),
    )


def _read(content: bytes, columns: ResultColumns, earlier: list[str], is_alone: bool) -> _File:
    """`earlier` is the column that scored the first file. Another measure here would give a false verdict."""
    given = [name for name in (columns.id, *columns.scores, columns.group) if name]
    log = read_log(content)
    table = (
        log.table
        if log
        else read_table(content, LARGEST_BODY, [*given, *_ID_NAMES, *_SCORE_NAMES], MOST_ROWS)
    )
    group = named_column(table, columns.group, "--group-column") if columns.group else None
    wanted = columns.scores or (earlier if log or table.find(*earlier) is not None else [])
    chosen = [named_column(table, name, "--score-column") for name in wanted] or [1] * bool(log)
    if len(chosen) > 1 and not is_alone:
        raise InvalidFile("With a file for each run, give --score-column once.")
    id_column = _id_column(table, columns.id, [group, *chosen], is_alone)
    ids = row_numbers(len(table)) if id_column is None else without_zero_fraction(table.columns[id_column])
    if not pc.min(pc.binary_length(ids)).as_py():
        require_short_text(ids, "id")
    if matches(ids[-1:], _SUMMARY).any():
        raise InvalidFile(f"The last row, {str(ids[-1])!r}, sums up the others. Delete it.")
    encoded = ids.combine_chunks().dictionary_encode()
    items, has_repeats = np.asarray(encoded.indices), len(encoded.dictionary) < len(ids)
    if has_repeats and not log:
        _require_true_repeats(table, items, [id_column, group])
    scores = {}
    for at in chosen or _score_columns(table, [id_column, group], is_alone):
        table.find(name := table.names[at])  # refuses two columns of one name
        scores[name] = np.bincount(items, _numbers(table, at)) / np.bincount(items)
    groups = None
    if group is not None:
        require_short_text(cells := without_zero_fraction(table.columns[group]), "group")
        groups = cells.take(np.unique(items, return_index=True)[1])
        if not groups.take(items).equals(cells):
            raise InvalidFile("The repeats of an item are in different groups.")
    return _File(encoded.dictionary, scores, groups, log.contents if log else {}, has_repeats)


def _require_true_repeats(table: Table, items: Array, taken: list[int | None]) -> None:
    for name in _NOT_REPEATS:
        if (at := table.find(name)) is not None and at not in taken:
            kinds = np.asarray(table.columns[at].combine_chunks().dictionary_encode().indices)
            if (kinds != kinds[np.unique(items, return_index=True)[1]][items]).any():
                raise InvalidFile(
                    f"It has a row for each {name} and item. Give each {name} a column or a file, "
                    f"or delete the column {name!r} to average them."
                )


def _id_column(table: Table, given: str | None, taken: list[int | None], is_alone: bool) -> int | None:
    if given:
        return None if given == "none" else named_column(table, given, "--id-column")
    if (found := table.find(*_ID_NAMES)) is not None:
        return found
    if len(named := [at for at in table.named(besides=taken) if names_an_id(table.names[at])]) == 1:
        return named[0]
    if not named and 0 not in taken and len(table.names) > 1 and could_be_ids(table.columns[0]):
        if not table.is_unnamed(0) and all(re.fullmatch(_SCORE, name) for name in table.names[1:]):
            raise InvalidFile(
                f"The first row ({table.listing}) looks like data. Add a header, or give --id-column.",
                "needs_id_column",
            )
        return 0
    # The columns of one table are paired already, unless some text in it could mark repeats.
    if is_alone and not named and all(_has_scores(table.columns[at]) for at in table.named(besides=taken)):
        return None
    raise InvalidFile(
        f"Which of {table.listing} names the items? Give --id-column, or --id-column none to go by position.",
        "needs_id_column",
    )


def _score_columns(table: Table, taken: list[int | None], is_alone: bool) -> Iterator[int]:
    if (named := table.find(*_SCORE_NAMES)) is not None:
        yield named
        return
    found = [at for at in table.named(besides=taken) if _has_scores(table.columns[at])]
    if not found or (len(found) > 1 and not is_alone):
        raise InvalidFile(
            f"Which of {table.listing} has the scores? Give --score-column.", "needs_score_column"
        )
    # The mean of predicted classes looks like an accuracy, and would give a false verdict.
    if odd := [table.names[at] for at in found if table.names[at].strip().lower() in _NOT_SCORES]:
        raise InvalidFile(
            f"The column {odd[0]!r} seems to hold labels or predictions. A run needs a score for each item, "
            "such as 1 for right and 0 for wrong. Give --score-column to say which column has them.",
            "needs_score_column",
        )
    yield from found


def _has_scores(cells: Cells) -> bool:
    """A run with gaps must be refused, and not left out. A column of answers may hold a few numbers."""
    some = cells.filter(pc.not_equal(cells, ""))[:200]
    return not len(some) or bool(matches(some, _SCORE).mean() >= 0.5)


def _numbers(table: Table, at: int) -> Array:
    cells = table.columns[at]
    if matches(cells[:1], r"^\pL").any():
        for pattern, number in ((_YES, "1"), (_NO, "0")):
            cells = pc.replace_substring_regex(cells, f"(?i)^({pattern})$", number)
    return to_numbers(cells, f"score under {table.names[at][:60]!r}", table.delimiter)


def _order_of(first_name: str, first: _File, name: str, file: _File) -> Array:
    """Where this file has each of the first one's items."""
    order: Array = np.arange(len(first.ids))
    if not file.ids.equals(first.ids):
        places = pc.index_in(first.ids, file.ids)
        shared = len(places) - places.null_count
        if not shared == len(first.ids) == len(file.ids):
            odd = sorted(set(first.ids.to_pylist()) ^ set(file.ids.to_pylist()))
            raise InvalidFile(
                f"{first_name} has {len(first.ids):,} items and {name} has {len(file.ids):,}, of which they share "
                f"{shared:,}. Runs must have the same items. Only one of them has {quoted(odd)}.",
                "different_items",
            )
        order = np.asarray(places)
    if odd := [
        item for item, content in first.contents.items() if file.contents.get(item, content) != content
    ]:
        raise InvalidFile(
            f"{first_name} and {name} have the same ids, but {len(odd):,} of {len(order):,} items differ in their "
            f"content: {quoted(odd)}.",
            "different_items",
        )
    if (
        first.groups is not None
        and file.groups is not None
        and not file.groups.take(order).equals(first.groups)
    ):
        raise InvalidFile(f"{first_name} and {name} put the items in different groups.", "different_items")
    return order
