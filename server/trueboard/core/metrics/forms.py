"""How each kind of prediction is held in an array, and stored. The first axis is the rows, in pool order.

    class                   a class's index
    number                  a float
    probabilities, scores   a float for each class; the label is a class's index
    labels                  true or false for each class
    ranking, text           a `str` in an array of objects; a space separates the items of a ranking

With several targets, the second axis is the targets. Stored predictions have these forms, so they never change.
"""

import json

import numpy as np

from trueboard.core.arrays import Array
from trueboard.core.metrics.base import Metric


def canonical(metric: Metric, predictions: Array) -> Array:
    """Equal predictions get equal bytes."""
    if metric.takes in ("ranking", "text"):
        return predictions.astype(object, copy=False)
    if metric.takes == "labels":
        return predictions.astype(bool, copy=False)
    if metric.takes == "class":
        return predictions.astype("<u2", copy=False)
    return np.asarray(np.add(predictions, 0.0, dtype=np.float64))  # adding turns −0.0 into 0.0


def to_bytes(metric: Metric, predictions: Array) -> bytes:
    if metric.takes in ("ranking", "text"):
        return json.dumps(predictions.tolist(), ensure_ascii=False, separators=(",", ":")).encode()
    if metric.takes == "labels":
        return np.packbits(predictions, axis=1).tobytes()
    is_narrow = metric.takes == "class" and metric.class_count <= 256
    return (predictions.astype(np.uint8) if is_narrow else predictions).tobytes()


def from_bytes(metric: Metric, content: bytes, rows: int) -> Array:
    if metric.takes in ("ranking", "text"):
        return np.array(json.loads(content), object)
    if metric.takes == "labels":
        bits = np.frombuffer(content, np.uint8).reshape(rows, -1)
        return np.unpackbits(bits, axis=1, count=metric.class_count).view(bool)
    shape = [rows, metric.target_count] if metric.target_count > 1 else [rows]
    if metric.takes == "class":
        return np.frombuffer(content, f"<u{len(content) // rows // metric.target_count}").reshape(shape)
    return np.frombuffer(content, "<f8").reshape([*shape, -1] if metric.has_class_columns else shape)


def for_extra(metric: Metric, extra: Metric, predictions: Array) -> Array:
    """A metric of classes, beside one of probabilities, scores each row's likeliest class."""
    return predictions.argmax(axis=-1) if extra.takes == "class" != metric.takes else predictions
