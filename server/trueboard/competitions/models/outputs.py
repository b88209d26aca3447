"""Which of a model's outputs holds its predictions, and what they mean. It runs in the child process."""

import json
from typing import Any

import numpy as np
from onnx.onnx_ml_pb2 import GraphProto, ModelProto

from trueboard.competitions.models.exchange import Refused
from trueboard.core.arrays import Array

_CLASS_LISTS = ("classlabels_strings", "classlabels_ints", "classlabels_int64s")
_FLOAT32_SLACK = 1e-5
_RESHAPING = ("Identity", "Cast", "Reshape", "Squeeze", "Unsqueeze", "Flatten")


class Reader:
    """Gives a class's position, a number, or a number for each class. Its choices rest on the model alone."""

    def __init__(self, model: ModelProto, outputs: list[Any], takes: str, classes: list[str]) -> None:
        self._takes, self._classes = takes, classes
        self._places = {_key(name): at for at, name in reversed(list(enumerate(classes)))}
        self._places |= {name: at for at, name in enumerate(classes)}
        real = [each for each in outputs if "float" in each.type or "double" in each.type]
        whole = [each for each in outputs if each not in real]
        usable = {"class": whole + real, "number": real + whole}.get(takes, real)
        if not usable:
            raise Refused(f"The metric takes {takes}, and the model gives only classes.")
        self.name: str = usable[0].name
        self._last_step = _last_step(model.graph, self.name)
        self._own_classes = _own_classes(model)

    def read(self, output: Any, rows: int) -> Array:
        order = self._own_classes
        if isinstance(output, list) and output and isinstance(output[0], dict):  # from a ZipMap
            order = list(output[0])
            output = [[row[each] for each in order] for row in output]
        values = np.asarray(output)
        shapes = [(rows,), (rows, 1), *([(rows, len(self._classes))] if self._classes else [])]
        if values.shape not in (*shapes, (1, rows)):  # as skl2onnx gives a few classifiers' classes
            raise Refused(
                f"The output {self.name!r} has the wrong shape: {list(values.shape)} for {rows:,} rows. "
                f"It must be {' or '.join(str(list(each)) for each in shapes)}."
            )
        values = values.reshape(rows, -1)
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            raise Refused(f"The output {self.name!r} holds NaN or infinity.")
        if values.shape[1] > 1:
            values = values[:, self._columns(order)]
        if self._takes == "class":
            return self._as_classes(values)[:, None]
        values = values.astype(np.float64)
        if self._takes != "probabilities":
            return values
        if values.min() < -_FLOAT32_SLACK or values.max() > 1 + _FLOAT32_SLACK:
            raise Refused(
                f"The output {self.name!r} is no probability. End the model with Softmax or Sigmoid."
            )
        return np.asarray(values.clip(0, 1))

    def _columns(self, order: list[Any] | None) -> Array:
        places = np.arange(len(self._classes)) if order is None else np.array([*map(self._place, order)])
        if sorted(places) != list(range(len(self._classes))):
            raise Refused("The model's classes are not the competition's.")
        return np.argsort(places)

    def _as_classes(self, values: Array) -> Array:
        if values.shape[1] > 1:
            return np.asarray(values.argmax(axis=1))
        column = values[:, 0]
        if self._last_step == "Sigmoid" and len(self._classes) == 2:
            return np.asarray(column > 0.5)
        if self._last_step == "ArgMax" and self._own_classes is None:
            if column.max() >= len(self._classes):
                raise Refused(f"The model chooses among more than the {len(self._classes)} classes.")
            return column
        labels = column.tolist()
        places = {label: self._place(label) for label in dict.fromkeys(labels)}
        return np.array([places[label] for label in labels])

    def _place(self, label: Any) -> int:
        """A whole number is a position, unless some class is itself a number."""
        place = self._places.get(label, self._places.get(_key(label)))
        if place is not None:
            return place
        if label in range(len(self._classes)) and all(isinstance(each, str) for each in self._places):
            return int(label)
        raise Refused(
            f"The model gives {label!r:.60}, which is not one of the classes {self._classes[:8]}. "
            "A lone score for two classes must come out of a Sigmoid."
        )


def _key(label: Any) -> Any:
    """`1`, `1.0` and `True` are one class, as they are to pandas."""
    try:
        return float({"true": 1, "false": 0}.get(str(label).lower(), label))
    except ValueError:
        return label


def _last_step(graph: GraphProto, name: str) -> str | None:
    for node in reversed(graph.node):
        if name in node.output:
            if node.op_type not in _RESHAPING:
                return str(node.op_type)
            name = node.input[0]
    return None


def _own_classes(model: ModelProto) -> list[Any] | None:
    """The order of the model's columns, where it states one."""
    for entry in model.metadata_props:
        if entry.key == "classes":
            return list(json.loads(entry.value))
    for node in reversed(model.graph.node):
        for each in node.attribute:
            if each.name in _CLASS_LISTS:
                return [name.decode() for name in each.strings] or list(each.ints)
    # skl2onnx builds some classifiers from plain operators, and keeps their classes in a tensor.
    for tensor in model.graph.initializer:
        if tensor.name == "classes" and model.producer_name == "skl2onnx":
            return (
                [name.decode() for name in tensor.string_data]
                or [*tensor.int32_data, *tensor.int64_data]
                or None
            )
    return None
