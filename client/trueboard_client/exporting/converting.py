"""A fitted model through skl2onnx, with one output and with metadata that tells the server how to feed and read it."""

import json
import warnings
from typing import Any, Literal, get_args

import numpy as np
import onnx
import skl2onnx
from onnx.helper import make_attribute, make_node
from skl2onnx.common.data_types import DoubleTensorType, FloatTensorType, StringTensorType
from skl2onnx.sklapi import CastTransformer
from sklearn.base import is_classifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from trueboard_client.errors import ModelError
from trueboard_client.exporting.steps import CONVERTERS
from trueboard_client.models import Competition

Precision = Literal["double", "single for the last step", "single"]
PRECISIONS: tuple[Precision, ...] = get_args(Precision)
"""The best first. scikit-learn computes in double precision, which many operators of ONNX lack."""

_BETWEEN_SPACES = "[^ ]+"


def convert(model: Any, columns: dict[str, str], method: str, precision: Precision) -> Any:
    """`columns` has the type of each, and `method` names the model's own that the output stands for."""
    *first, last = steps_of(model)
    types = {
        "text": StringTensorType,
        "number": FloatTensorType if precision == "single" else DoubleTensorType,
    }
    is_by_name = hasattr(steps_of(model)[0], "transformers") or len(set(columns.values())) > 1
    inputs = {name: [name] for name in columns} if is_by_name else {"features": list(columns)}
    if precision == "single for the last step":
        first.append(CastTransformer(dtype=np.float32))
    elif precision == "double" and first:  # encoders give single precision
        first.append(CastTransformer(dtype=np.float64))
    options = {"zipmap": False} if is_classifier(last) and not isinstance(last, LinearSVC) else {}
    if method == "decision_function":
        options["raw_scores"] = True
    with warnings.catch_warnings(action="ignore"):
        converted = skl2onnx.convert_sklearn(
            make_pipeline(*first, last),
            "model",
            [(name, types[columns[fed[0]]]([None, len(fed)])) for name, fed in inputs.items()],
            options={id(last): options},
            custom_conversion_functions=CONVERTERS,
        )
    # It may rename the inputs, and keeps their order.
    for made, fed in zip(converted.graph.input, inputs.values(), strict=True):
        converted.metadata_props.add(key=f"columns:{made.name}", value=json.dumps(fed))
    if method == "predict":
        del converted.graph.output[1:]
    else:
        del converted.graph.output[0]
    if hasattr(last, "classes_"):
        converted.metadata_props.add(key="classes", value=json.dumps(last.classes_.tolist()))
    _standardise_text(converted)
    return converted


def steps_of(model: Any) -> list[Any]:
    if hasattr(model, "steps"):
        return [
            each for _, step in model.steps if step not in (None, "passthrough") for each in steps_of(step)
        ]
    return steps_of(model.best_estimator_) if hasattr(model, "best_estimator_") else [model]


def reads_one_text(model: Any) -> bool:
    """As a vectorizer does, which keeps no name of its column."""
    return hasattr(steps_of(model)[0], "build_analyzer")


def _standardise_text(converted: Any) -> None:
    """skl2onnx finds words with a custom operator. The standard one can only split at spaces."""
    for node in converted.graph.node:
        if node.op_type == "StringNormalizer":  # the default, en_US, is missing from many servers
            node.attribute.append(make_attribute("locale", "C.UTF-8"))
        if node.op_type != "Tokenizer":
            continue
        if [each.s.decode() for each in node.attribute if each.name == "tokenexp"] != [_BETWEEN_SPACES]:
            raise ModelError(
                "model_not_convertible",
                "The server can split text into words only at spaces. "
                f'Give the vectorizer token_pattern="{_BETWEEN_SPACES}", and fit it again.',
            )
        node.CopyFrom(make_node("StringSplit", node.input, [*node.output, f"{node.output[0]}_count"]))


def warn_of_strict_encoders(content: bytes) -> None:
    """The server's free trial cannot find this, since the encoder was fitted on those very rows."""
    encoders = (node for node in onnx.load_from_string(content).graph.node if node.op_type == "OneHotEncoder")
    if any(each.name == "zeros" and not each.i for node in encoders for each in node.attribute):
        warnings.warn(
            "This model fails if an unpublished row has a category that it has not seen, and the failure is "
            'charged. Use OneHotEncoder(handle_unknown="ignore").',
            stacklevel=6,
        )


def columns_of(model: Any, competition: Competition) -> dict[str, str]:
    """The columns that the model reads, in its order, and the type of each."""
    types = {each.name: str(each.type) for each in competition.inputs or []}
    if reads_one_text(model):
        types = {name: kind for name, kind in types.items() if kind == "text"}
        if len(types) != 1:
            raise ModelError(
                "model_columns",
                f"There are {len(types)} columns of text, so say which one the vectorizer reads: "
                'make_column_transformer((vectorizer, "column")).',
            )
    names = [str(each) for each in getattr(model, "feature_names_in_", types)]
    if missing := [name for name in names if name not in types]:
        raise ModelError(
            "model_columns",
            f"The model was fitted on columns that are not among the inputs: {missing[:5]}. "
            "Fit it on the columns of train.csv, with every step in one Pipeline.",
        )
    if (count := getattr(model, "n_features_in_", len(names))) != len(names):
        raise ModelError(
            "model_columns",
            f"The model was fitted on {count} unnamed columns, and there are {len(names)} inputs. "
            "Fit it on a data frame, with every step in one Pipeline.",
        )
    return {name: types[name] for name in names}
