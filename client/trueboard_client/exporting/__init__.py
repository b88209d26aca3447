"""A fitted scikit-learn model as an ONNX file that predicts what the model does. It needs skl2onnx and onnxruntime."""

import os
from importlib.util import find_spec
from typing import Any

from trueboard_client.errors import ModelError
from trueboard_client.models import Competition


def require_model(model: Any, competition: Competition) -> None:
    if not hasattr(model, "predict"):
        raise ModelError(
            "not_a_model",
            f"{competition.slug} takes no predictions. Submit an ONNX file or a fitted scikit-learn model.",
        )
    if not (find_spec("skl2onnx") and find_spec("onnxruntime")):
        raise ModelError("missing_package", "Converting a model needs: pip install skl2onnx onnxruntime")


def to_onnx(model: Any, competition: Competition, train: Any) -> bytes:
    """`train` is train.csv as a data frame. The model and its conversion must agree on its rows."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    from trueboard_client.exporting.comparing import faithful_conversion

    return faithful_conversion(getattr(model, "best_estimator_", model), competition, train)
