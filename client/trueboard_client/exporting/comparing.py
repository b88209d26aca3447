"""Running a model beside its conversions, to choose one that predicts the same or else refuse."""

import json
import warnings
from typing import Any

import numpy as np
import onnxruntime
import pandas as pd
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from trueboard_client.errors import ModelError
from trueboard_client.exporting import converting
from trueboard_client.models import Competition

_MOST_ROWS = 2000
_ROWS_FOR_EACH_MISS = 1000  # a row that lies on a boundary may fall to either side
_FATAL_ONLY = 4
_NUMPY_TYPES = {"tensor(double)": np.float64, "tensor(float)": np.float32}


def faithful_conversion(model: Any, competition: Competition, train: Any) -> bytes:
    _require_fitted(model)
    columns, method = converting.columns_of(model, competition), _method(model, competition.takes)
    rows = _trial_rows(train[list(columns)])
    expected = _predictions(model, method, rows)
    misses, failure = {}, None
    for precision in converting.PRECISIONS:
        try:
            converted = converting.convert(model, columns, method, precision)
            found = _run(converted, rows).reshape(expected.shape)
        except ModelError:
            raise
        except Exception as error:  # each library has errors of its own, and another precision may do
            failure = error
            continue
        misses[converted.SerializeToString()] = count = int(_differs(expected, found, competition).sum())
        if not count:
            break
    if not misses:
        raise ModelError(
            "model_not_convertible", f"skl2onnx cannot convert this model: {str(failure)[:500]}"
        ) from failure
    best: bytes = min(misses, key=misses.__getitem__)
    if misses[best] > max(1, len(rows) // _ROWS_FOR_EACH_MISS):
        raise ModelError(
            "model_differs",
            f"Converted to ONNX, this model gives another result than its own {method} on {misses[best]:,} of "
            f"{len(rows):,} trial rows from train.csv, so nothing was sent. {_likely_cause(model, rows)}",
        )
    converting.warn_of_strict_encoders(best)
    return best


def _require_fitted(model: Any) -> None:
    try:
        check_is_fitted(model)
    except NotFittedError:
        raise ModelError("model_not_fitted", "The model is not fitted. Call its fit first.") from None
    except (TypeError, AttributeError):  # it is not scikit-learn's, and skl2onnx will say so
        return


def _method(model: Any, takes: str) -> str:
    wanted = {"probabilities": ["predict_proba"], "scores": ["predict_proba", "decision_function"]}
    method = next((each for each in wanted.get(takes, []) if hasattr(model, each)), "predict")
    if method == "predict" and takes in wanted and hasattr(model, "classes_"):
        raise ModelError(
            "model_gives_classes",
            f"The metric takes {takes}, and this model has no predict_proba. Wrap it in CalibratedClassifierCV.",
        )
    return method


def _trial_rows(features: Any) -> Any:
    """With as many rows of cells mixed at random: a model that has memorised its rows is easy to match on those."""
    rng = np.random.default_rng(0)
    own = features.iloc[rng.permutation(len(features))[:_MOST_ROWS]].reset_index(drop=True)
    mixed = pd.DataFrame({name: cells.array.take(rng.permutation(len(own))) for name, cells in own.items()})
    return pd.concat([own, mixed], ignore_index=True)


def _predictions(model: Any, method: str, rows: Any) -> Any:
    if not hasattr(model, "feature_names_in_"):
        rows = rows.iloc[:, 0] if converting.reads_one_text(model) else rows.to_numpy()
    try:
        with warnings.catch_warnings(action="ignore"):
            values = np.asarray(getattr(model, method)(rows))
    except (ValueError, TypeError, AttributeError) as error:
        raise ModelError(
            "model_fails",
            f"The model fails on rows like those of train.csv, so it would fail on the server. Put every step "
            f"in one Pipeline. It says: {str(error)[:300]}",
        ) from error
    values = values.reshape(len(rows), -1)
    is_one_margin = method == "decision_function" and values.shape[1] == 1
    return np.hstack([-values, values]) if is_one_margin else values


def _run(converted: Any, rows: Any) -> Any:
    """With the inputs that the server would give it."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = _FATAL_ONLY, 1
    session = onnxruntime.InferenceSession(converted.SerializeToString(), options, ["CPUExecutionProvider"])
    metadata, feeds = session.get_modelmeta().custom_metadata_map, {}
    for each in session.get_inputs():
        cells = rows[json.loads(metadata[f"columns:{each.name}"])]
        if each.type in _NUMPY_TYPES:
            feeds[each.name] = cells.to_numpy(np.float64).astype(_NUMPY_TYPES[each.type])
        else:
            feeds[each.name] = np.vectorize(str, [object])(cells.to_numpy(object))
    return np.asarray(session.run(None, feeds)[0])


def _differs(expected: Any, found: Any, competition: Competition) -> Any:
    """For each row, whether the two are far enough apart to move the score."""
    if competition.takes == "class" or expected.dtype.kind != "f":
        return (expected != found).any(axis=1)
    found = found.astype(np.float64)
    spread = np.abs(expected - expected.mean(axis=0)).mean() or np.abs(expected).mean()
    is_close = np.abs(found - expected) <= spread * (0.001 if competition.takes == "number" else 0.01)
    if competition.metric == "log_loss":  # to which 0 and 0.000001 are far apart
        is_close &= np.abs(np.log(found.clip(1e-13) / expected.clip(1e-13))) <= 0.05
    if competition.takes == "scores":  # rounding can tie scores that differed
        ranks = [pd.DataFrame(each).rank(pct=True).to_numpy() for each in (found, expected)]
        is_close &= np.abs(ranks[0] - ranks[1]) <= 0.02
    return ~is_close.all(axis=1)


def _likely_cause(model: Any, rows: Any) -> str:
    numbers = rows.select_dtypes("number")
    if large := list(numbers.columns[numbers.abs().max() > 1000 * numbers.std().replace(0, np.inf)]):
        return (
            f"The numbers in {large[:5]} are large and close together, and some steps of ONNX keep only seven digits. "
            "Begin the pipeline with a StandardScaler."
        )
    steps = ", ".join(type(each).__name__ for each in converting.steps_of(model))
    return f"skl2onnx does not convert one of its steps exactly: {steps}. Try another, or other options."
