"""Trees as ONNX. skl2onnx's own forget where gaps and categories go, and round their thresholds and leaves."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, numpy_helper

from trueboard_client.exporting.graphs import Graph


class Ensemble:
    """The attributes of a TreeEnsembleRegressor, which sums its trees' leaves."""

    def __init__(self) -> None:
        self._lists: dict[str, list[Any]] = defaultdict(list)
        self._tree = -1

    def begin_tree(self) -> None:
        self._tree += 1

    def branch(self, node: int, mode: str, column: int, value: float, yes: int, no: int, gaps: bool) -> None:
        """`gaps` says whether a missing value takes the way of `yes`."""
        whole = {
            "treeids": self._tree,
            "nodeids": node,
            "featureids": column,
            "truenodeids": yes,
            "falsenodeids": no,
        }
        for name, each in {**whole, "missing_value_tracks_true": gaps}.items():
            self._lists[f"nodes_{name}"].append(int(each))
        self._lists["nodes_modes"].append(mode)
        self._lists["nodes_values_as_tensor"].append(value)

    def leaf(self, node: int, weights: Sequence[float], first_target: int = 0) -> None:
        self.branch(node, "LEAF", 0, 0.0, 0, 0, False)
        for target, weight in enumerate(weights, first_target):
            if weight or target == first_target:
                for name, each in {
                    "treeids": self._tree,
                    "nodeids": node,
                    "ids": target,
                    "weights_as_tensor": weight,
                }.items():
                    self._lists[f"target_{name}"].append(each)

    def sums(self, graph: Graph, features: str, targets: int) -> str:
        attributes = {
            name: numpy_helper.from_array(np.array(values, np.float64)) if name.endswith("tensor") else values
            for name, values in self._lists.items()
        }
        sums = graph.add(
            "TreeEnsembleRegressor",
            features,
            op_domain="ai.onnx.ml",
            op_version=3,
            n_targets=targets,
            **attributes,
        )
        return graph.add("Cast", sums, to=TensorProto.DOUBLE)


def convert_forest(scope: Any, operator: Any, container: Any) -> None:
    """A tree, a random forest or extra trees."""
    graph, model, ensemble = Graph(scope, operator, container), operator.raw_operator, Ensemble()
    trees = [each.tree_ for each in getattr(model, "estimators_", [model])]
    # The sums come out with seven digits, so they are kept small.
    offset = 0.0 if hasattr(model, "classes_") else float(trees[0].value[0, 0, 0])
    for tree in trees:
        ensemble.begin_tree()
        weights = ((tree.value[:, 0] - offset) / len(trees)).tolist()
        splits = (
            tree.feature,
            tree.threshold,
            tree.children_left,
            tree.children_right,
            tree.missing_go_to_left,
        )
        for node, (column, value, left, right, gaps) in enumerate(zip(*splits, strict=True)):
            if left < 0:
                ensemble.leaf(node, weights[node])
            else:
                ensemble.branch(node, "BRANCH_LEQ", column, value, left, right, gaps)
    rounded = graph.add("Cast", graph.features, to=TensorProto.FLOAT)  # as scikit-learn's trees round them
    sums = ensemble.sums(graph, graph.add("Cast", rounded, to=TensorProto.DOUBLE), trees[0].value.shape[2])
    graph.predict(graph.add("Add", sums, graph.constant(offset)))


def convert_histogram_boosting(scope: Any, operator: Any, container: Any) -> None:
    graph, model, ensemble = Graph(scope, operator, container), operator.raw_operator, Ensemble()
    columns, categories = np.arange(model.n_features_in_), []
    if model.is_categorical_ is not None:  # it puts those columns first, and numbers their categories
        columns = np.argsort(~model.is_categorical_, kind="stable")
        categories = model._preprocessor.named_transformers_["encoder"].categories_
    for round_of_trees in model._predictors:
        for target, tree in enumerate(round_of_trees):
            _add_boosted_tree(ensemble, tree, target, columns, categories)
    sums = ensemble.sums(
        graph, graph.add("Cast", graph.features, to=TensorProto.DOUBLE), model.n_trees_per_iteration_
    )
    raw = graph.add("Add", sums, graph.constant(model._baseline_prediction))
    if hasattr(model, "classes_"):
        graph.predict(graph.probabilities(raw))
    else:
        graph.predict(graph.add("Exp", raw) if model.loss in ("poisson", "gamma") else raw)


def _add_boosted_tree(
    ensemble: Ensemble, tree: Any, target: int, columns: Any, categories: list[Any]
) -> None:
    ensemble.begin_tree()
    spare = len(tree.nodes)
    for at, node in enumerate(tree.nodes):
        column, left, right, gaps = (
            columns[node["feature_idx"]],
            node["left"],
            node["right"],
            node["missing_go_to_left"],
        )
        if node["is_leaf"]:
            ensemble.leaf(at, [node["value"]], target)
        elif not node["is_categorical"]:
            ensemble.branch(at, "BRANCH_LEQ", column, node["num_threshold"], left, right, gaps)
        else:  # one test for each category that goes the other way than gaps and unknown categories
            known = categories[node["feature_idx"]].astype(np.float64)
            bits = tree.raw_left_cat_bitsets[node["bitset_idx"]].view(np.uint8)
            goes_left = np.unpackbits(bits, bitorder="little")[: len(known)]
            others = known[(goes_left != gaps) & ~np.isnan(known)].tolist() or [np.inf]
            chain = [at, *range(spare, spare := spare + len(others) - 1), left if gaps else right]
            for value, test, following in zip(others, chain, chain[1:], strict=False):
                ensemble.branch(test, "BRANCH_EQ", column, value, right if gaps else left, following, False)
