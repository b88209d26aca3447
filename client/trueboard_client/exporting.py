"""A fitted scikit-learn model as an ONNX file, for a competition that runs models. It needs skl2onnx."""

import json
from typing import Any

from trueboard_client.errors import TrueboardError
from trueboard_client.models import Competition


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
    inputs = _inputs(model, competition)
    try:
        converted = skl2onnx.convert_sklearn(model, "model", [(name, kind) for name, kind, _ in inputs])
    except Exception as error:
        raise TrueboardError(f"skl2onnx cannot convert this model: {str(error)[:500]}") from error
    # It may rename the inputs, and keeps their order.
    for made, (_, _, columns) in zip(converted.graph.input, inputs, strict=True):
        converted.metadata_props.add(key=f"columns:{made.name}", value=json.dumps(columns))
    return bytes(converted.SerializeToString())


def _inputs(model: Any, competition: Competition) -> list[tuple[str, Any, list[str]]]:
    """Each input's name, its type, and the columns that it gets."""
    from skl2onnx.common.data_types import FloatTensorType, StringTensorType

    types = {
        each.name: StringTensorType if each.type == "text" else FloatTensorType
        for each in competition.inputs or []
    }
    names = [str(each) for each in getattr(model, "feature_names_in_", types)]
    if missing := [name for name in names if name not in types]:
        raise TrueboardError(f"The model was fitted on columns that are not among the inputs: {missing[:5]}")
    if (count := getattr(model, "n_features_in_", len(names))) != len(names):
        raise TrueboardError(
            f"The model was fitted on {count} unnamed columns, and there are {len(names)} inputs. "
            "Fit it on a data frame, with every step in one Pipeline."
        )
    first = model
    while hasattr(first, "steps"):
        first = first.steps[0][1]
    if hasattr(first, "transformers") or len({types[name] for name in names}) > 1:
        return [(name, types[name]([None, 1]), [name]) for name in names]
    return [("features", types[names[0]]([None, len(names)]), names)]
