"""Converters that take the place of skl2onnx's, where those give another model."""

import copy
from typing import Any

import numpy as np
from onnx import TensorProto
from skl2onnx.common._registration import get_converter
from skl2onnx.common.data_types import StringTensorType
from sklearn import ensemble, svm, tree
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier

from trueboard_client.exporting.graphs import Graph
from trueboard_client.exporting.trees import convert_forest, convert_histogram_boosting

_ACTIVATIONS = {"identity": "Identity", "logistic": "Sigmoid", "relu": "Relu", "tanh": "Tanh"}


def _convert_as_usual(scope: Any, operator: Any, container: Any) -> None:
    get_converter(operator.type)(scope, operator, container)


def _convert_with_margins(scope: Any, operator: Any, container: Any) -> None:
    """Margins would be taken for probabilities, and those of an SVC with two classes come out reversed."""
    if not hasattr(model := operator.raw_operator, "predict_proba") and len(model.classes_) == 2:
        container.add_options(id(model), {"raw_scores": True})
    _convert_as_usual(scope, operator, container)


def _convert_discriminant(scope: Any, operator: Any, container: Any) -> None:
    """With two classes, its log-odds would be doubled."""
    if (
        len((model := operator.raw_operator).classes_) == 2
        and not container.get_options(model, {"raw_scores": False})["raw_scores"]
    ):
        operator.raw_operator = halved = copy.copy(model)
        halved.coef_, halved.intercept_ = model.coef_ / 2, model.intercept_ / 2
    _convert_as_usual(scope, operator, container)


def _convert_voting(scope: Any, operator: Any, container: Any) -> None:
    """It would refuse a default that has no bearing on predictions."""
    operator.raw_operator = copy.copy(operator.raw_operator).set_params(flatten_transform=False)
    _convert_as_usual(scope, operator, container)


def _convert_network(scope: Any, operator: Any, container: Any) -> None:
    """With two classes, a probability near 0 would lose its digits."""
    graph, model = Graph(scope, operator, container), operator.raw_operator
    values = graph.add("Cast", graph.features, to=TensorProto.DOUBLE)
    for layer, (weights, biases) in enumerate(zip(model.coefs_, model.intercepts_, strict=True)):
        values = graph.add(_ACTIVATIONS[model.activation], values) if layer else values
        values = graph.add(
            "Add", graph.add("MatMul", values, graph.constant(weights)), graph.constant(biases)
        )
    graph.predict(graph.probabilities(values))


def _convert_imputer(scope: Any, operator: Any, container: Any) -> None:
    """It would fail on gaps in text, and on numbers in double precision."""
    graph, model = Graph(scope, operator, container), operator.raw_operator
    if model.missing_values is not np.nan:
        return _convert_as_usual(scope, operator, container)
    if isinstance(operator.inputs[0].type, StringTensorType):  # the server gives a gap as the word nan
        cells, kind = graph.features, TensorProto.STRING
        is_gap = graph.add("Equal", cells, graph.constant(["nan"], kind), op_version=19)
    else:
        cells, kind = graph.add("Cast", graph.features, to=TensorProto.DOUBLE), TensorProto.DOUBLE
        is_gap = graph.add("IsNaN", cells)
    return graph.give(graph.add("Where", is_gap, graph.constant(model.statistics_, kind), cells))


_FORESTS = (
    *(
        tree.DecisionTreeClassifier,
        tree.DecisionTreeRegressor,
        tree.ExtraTreeClassifier,
        tree.ExtraTreeRegressor,
    ),
    *(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
    *(ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
)
CONVERTERS = {
    **dict.fromkeys(_FORESTS, convert_forest),
    ensemble.HistGradientBoostingClassifier: convert_histogram_boosting,
    ensemble.HistGradientBoostingRegressor: convert_histogram_boosting,
    **dict.fromkeys((svm.SVC, svm.NuSVC, OneVsRestClassifier), _convert_with_margins),
    LinearDiscriminantAnalysis: _convert_discriminant,
    ensemble.VotingClassifier: _convert_voting,
    MLPClassifier: _convert_network,
    SimpleImputer: _convert_imputer,
}
