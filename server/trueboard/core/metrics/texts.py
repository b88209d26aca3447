"""Metrics that take free text or a ranked list. Their libraries load late, since few competitions need them."""

import json
import unicodedata
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from trueboard.core.arrays import Array
from trueboard.core.errors import ParameterError
from trueboard.core.metrics.definition import Definition, MetricOptions, register


def accepted_answers(answers: Iterable[str]) -> str:
    """The label that accepts any of these."""
    return json.dumps([unicodedata.normalize("NFC", each.strip()) for each in answers], ensure_ascii=False)


def _answers_in(label: str) -> list[str]:
    with suppress(ValueError, RecursionError):
        return [each for each in json.loads(label) if isinstance(each, str)]
    return []


def _nearest_answer(distances: Callable[[Array, Array], Array], predicted: Array, labels: Array) -> Array:
    """A label that is a JSON list of texts accepts each of them."""
    losses = distances(predicted, labels)
    # Those that start with [" sort just so, which is far quicker to find than by asking each label.
    later = np.flatnonzero(labels >= '["')
    listed = later[labels[later] < "[#"]
    if pairs := [(row, answer) for row in listed[losses[listed] > 0] for answer in _answers_in(labels[row])]:
        rows = np.array([row for row, _ in pairs])
        np.minimum.at(losses, rows, distances(predicted[rows], np.array([each for _, each in pairs], object)))
    return losses


def _edit_distances(predicted: Array, labels: Array) -> Array:
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cpdist

    return np.asarray(cpdist(predicted.tolist(), labels.tolist(), scorer=Levenshtein.distance), float)


def _items(lists: Array) -> tuple[Any, Array, Array]:
    """The items of all rows, the row of each, and where each row starts."""
    import pyarrow as pa
    import pyarrow.compute as pc

    split = pc.split_pattern(pa.array(lists, pa.large_string()), " ")
    return split.flatten(), np.asarray(pc.list_parent_indices(split)), np.asarray(split.offsets)


def _missed_precision(metric: MetricOptions, predicted: Array, labels: Array) -> Array:
    """One less the average precision at k. A repeated item counts once, and a row with no right item scores 0."""
    import pyarrow.compute as pc

    size, k = len(labels), metric.top_k or 1
    items, rows, _ = _items(labels)
    known = pc.unique(items)
    known = known.filter(pc.not_equal(known, ""))
    width = len(known) + 1

    def pairs(items: Any, rows: Array) -> Array:
        return np.asarray(rows * width + np.asarray(pc.index_in(items, known).fill_null(len(known))))

    right = np.sort(pairs(items, rows), kind="stable")
    right = right[(np.diff(right, prepend=-1) > 0) & (right % width < len(known))]
    items, rows, starts = _items(predicted)
    guessed = pairs(items, rows)
    hits = np.flatnonzero(np.append(right, -1)[np.searchsorted(right, guessed)] == guessed)
    hits = np.sort(hits[np.unique(guessed[hits], return_index=True)[1]], kind="stable")
    rows = rows[hits]
    places, so_far = hits - starts[rows] + 1, np.arange(len(hits)) - np.searchsorted(rows, rows) + 1
    found = np.bincount(rows, so_far / places * (places <= k), size)
    return np.asarray(1 - found / np.clip(np.bincount(right // width, minlength=size), 1, k))


def _check_k(metric: MetricOptions) -> None:
    if (metric.top_k or 0) < 1:
        raise ParameterError("map_at_k needs top_k (--top-k): how many items of each list count.")


register(
    Definition(
        name="map_at_k",
        title="MAP@k",
        takes="ranking",
        higher_is_better=True,
        row_loss=_missed_precision,
        bound=lambda _: 1.0,
        default_top_k=1,
        check=_check_k,
    )
)
register(
    Definition(
        name="exact_match",
        title="exact match",
        takes="text",
        higher_is_better=True,
        row_loss=lambda _, predicted, labels: _nearest_answer(np.not_equal, predicted, labels),
        is_zero_one=True,
    )
)
register(
    Definition(
        name="levenshtein",
        title="edit distance",
        takes="text",
        row_loss=lambda _, predicted, labels: _nearest_answer(_edit_distances, predicted, labels),
        longest_text=10_000,  # it takes time in the square of the length
    )
)
