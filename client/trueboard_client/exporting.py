"""A fitted scikit-learn model as an ONNX file, for a competition that runs models. It needs skl2onnx."""

import json
import warnings
from typing import Any

from trueboard_client.errors import TrueboardError
from trueboard_client.models import Competition

_BETWEEN_SPACES = "[^ ]+"


def to_onnx(model: Any, competition: Competition) -> bytes:
    if not hasattr(model, "predict"):
        raise TrueboardError(
            f"{competition.slug} takes a model, and no predictions. Submit an ONNX file or a fitted scikit-learn model."
        )
    try:
        import skl2onnx
    except ImportError as error:
        raise TrueboardError("Converting a model needs skl2onnx: pip install skl2onnx") from error
    model = getattr(model, "best_estimator_", model)
    _require_fitted(model)
    inputs = _inputs(model, competition)
    # Left alone, it gives a pipeline's last step an option that LinearSVC and its like refuse.
    options: dict[int, Any] = {id(_step(model, -1)): {}}
    try:
        converted = skl2onnx.convert_sklearn(
            model, "model", [(name, kind) for name, kind, _ in inputs], options=options
        )
    except Exception as error:
        raise TrueboardError(f"skl2onnx cannot convert this model: {str(error)[:500]}") from error
    # It may rename the inputs, and keeps their order.
    for made, (_, _, columns) in zip(converted.graph.input, inputs, strict=True):
        converted.metadata_props.add(key=f"columns:{made.name}", value=json.dumps(columns))
    _standardise_text(converted)
    _warn_of_strict_encoders(converted)
    return bytes(converted.SerializeToString())


def _require_fitted(model: Any) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(model)
    except NotFittedError:
        raise TrueboardError("The model is not fitted. Call its fit first.") from None
    except (TypeError, AttributeError):  # it is not scikit-learn's, and skl2onnx will say so
        return


def _step(model: Any, at: int) -> Any:
    while hasattr(model, "steps"):
        model = model.steps[at][1]
    return model


def _standardise_text(converted: Any) -> None:
    """skl2onnx finds words with a custom operator. The standard one can only split at spaces."""
    from onnx.helper import make_attribute, make_node

    for node in converted.graph.node:
        if node.op_type == "StringNormalizer":  # the default, en_US, is missing from many servers
            node.attribute.append(make_attribute("locale", "C.UTF-8"))
        if node.op_type != "Tokenizer":
            continue
        if [each.s.decode() for each in node.attribute if each.name == "tokenexp"] != [_BETWEEN_SPACES]:
            raise TrueboardError(
                "The server can split text into words only at spaces. "
                f'Give the vectorizer token_pattern="{_BETWEEN_SPACES}", and fit it again.'
            )
        node.CopyFrom(make_node("StringSplit", node.input, [*node.output, f"{node.output[0]}_count"]))


def _warn_of_strict_encoders(converted: Any) -> None:
    """The server's free trial cannot find this, since the encoder was fitted on those very rows."""
    encoders = (node for node in converted.graph.node if node.op_type == "OneHotEncoder")
    if any(each.name == "zeros" and not each.i for node in encoders for each in node.attribute):
        warnings.warn(
            "This model fails if an unpublished row has a category that it has not seen, and the failure is "
            'charged. Use OneHotEncoder(handle_unknown="ignore").',
            stacklevel=5,
        )


def _inputs(model: Any, competition: Competition) -> list[tuple[str, Any, list[str]]]:
    """Each input's name, its type, and the columns that it gets."""
    from skl2onnx.common.data_types import FloatTensorType, StringTensorType

    types = {
        each.name: StringTensorType if each.type == "text" else FloatTensorType
        for each in competition.inputs or []
    }
    first = _step(model, 0)
    if hasattr(first, "build_analyzer"):  # a vectorizer, which keeps no name of its column
        types = {name: kind for name, kind in types.items() if kind is StringTensorType}
        if len(types) != 1:
            raise TrueboardError(
                f"There are {len(types)} columns of text, so say which one the vectorizer reads: "
                'make_column_transformer((vectorizer, "column")).'
            )
    names = [str(each) for each in getattr(model, "feature_names_in_", types)]
    if missing := [name for name in names if name not in types]:
        raise TrueboardError(
            f"The model was fitted on columns that are not among the inputs: {missing[:5]}. "
            "Fit it on the columns of train.csv, with every step in one Pipeline."
        )
    if (count := getattr(model, "n_features_in_", len(names))) != len(names):
        raise TrueboardError(
            f"The model was fitted on {count} unnamed columns, and there are {len(names)} inputs. "
            "Fit it on a data frame, with every step in one Pipeline."
        )
    if hasattr(first, "transformers") or len({types[name] for name in names}) > 1:
        return [(name, types[name]([None, 1]), [name]) for name in names]
    return [("features", types[names[0]]([None, len(names)]), names)]
