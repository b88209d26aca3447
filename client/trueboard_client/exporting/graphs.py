"""A short way to write the nodes of one step, for converters that skl2onnx calls."""

from typing import Any

import numpy as np
from onnx import TensorProto
from skl2onnx.common.data_types import guess_proto_type


class Graph:
    def __init__(self, scope: Any, operator: Any, container: Any) -> None:
        self._scope, self._operator, self._container = scope, operator, container

    @property
    def features(self) -> str:
        return self.add("Concat", *self._operator.input_full_names, axis=1)

    def add(self, kind: str, *inputs: str, **attributes: Any) -> str:
        """The name of the new node's output."""
        output: str = self._scope.get_unique_variable_name(kind.lower())
        self._container.add_node(
            kind, list(inputs), [output], name=self._scope.get_unique_operator_name(kind), **attributes
        )
        return output

    def constant(self, values: Any, kind: int = TensorProto.DOUBLE) -> str:
        name: str = self._scope.get_unique_variable_name("constant")
        flat = np.ravel(values).tolist()
        flat = [str(each).encode() for each in flat] if kind == TensorProto.STRING else flat
        self._container.add_initializer(name, kind, list(np.shape(values)), flat)
        return name

    def give(self, values: str, at: int = -1) -> None:
        """As one of the step's outputs, in the type that skl2onnx has declared for it."""
        output = self._operator.outputs[at]
        name = self._scope.get_unique_operator_name("Cast")
        self._container.add_node(
            "Cast", [values], [output.full_name], name=name, to=guess_proto_type(output.type)
        )

    def probabilities(self, log_odds: str) -> str:
        """For two classes there is one column of them, and otherwise one for each class."""
        if len(self._operator.raw_operator.classes_) == 2:
            log_odds = self.add("Mul", log_odds, self.constant([-0.5, 0.5]))
        return self.add("Softmax", log_odds, axis=1)

    def predict(self, values: str) -> None:
        """A regressor's number, or a classifier's column for each class and the class of the largest."""
        self.give(values)
        if (classes := getattr(self._operator.raw_operator, "classes_", None)) is not None:
            is_text = isinstance(classes[0], str)
            names = (
                self.constant(classes, TensorProto.STRING)
                if is_text
                else self.constant(classes.astype(int), TensorProto.INT64)
            )
            self.give(self.add("Gather", names, self.add("ArgMax", values, axis=1, keepdims=0)), 0)
