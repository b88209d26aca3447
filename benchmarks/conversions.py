"""Every classifier and regressor of scikit-learn, converted by the client and read as the server reads it."""

import io
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from inspect import signature
from itertools import product
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import all_estimators

from benchmarks.measuring import Finding
from trueboard.competitions.models.inputs import Inputs, inputs_from
from trueboard.competitions.models.predicting import Predictor
from trueboard.core.metrics import definition_of
from trueboard_client import ModelError
from trueboard_client.exporting import to_onnx

_TRAINING_ROWS, _HIDDEN_ROWS = 400, 500
_KINDS = ("plain", "gaps", "categories", "times")
_TASKS = {
    2: ("accuracy", "roc_auc", "log_loss"),
    3: ("accuracy", "log_loss"),
    0: ("rmse",),
}  # by their classes
_WRAPPERS = ("Fixed", "OneVs", "OutputCode", "SelfTraining", "Stacking", "Tuned", "Voting")
_SMALL = {"n_estimators": 10, "random_state": 0}


def run() -> Iterator[Finding]:
    outcomes: dict[str, Counter[str]] = defaultdict(Counter)
    gaps: dict[str, float] = defaultdict(float)
    with warnings.catch_warnings(action="ignore"):
        for kind, classes in product(_KINDS, _TASKS):
            train, hidden, inputs = _data(kind, classes)
            for (name, model), metric in product(_fitted(kind, classes, train), _TASKS[classes]):
                if metric == "log_loss" and not hasattr(model, "predict_proba"):
                    continue
                try:
                    gaps[metric] = max(gaps[metric], _gap(model, metric, train, hidden, inputs))
                    outcomes[name]["scored"] += 1
                except ModelError as refusal:
                    outcomes[name][refusal.code] += 1
    total = sum(outcomes.values(), Counter())
    yield Finding("Trials", ", ".join(f"{count} `{outcome}`" for outcome, count in total.most_common()))
    never = [name for name, each in outcomes.items() if not each["scored"]]
    sometimes = [name for name, each in outcomes.items() if each["scored"] and len(+each) > 1]
    yield Finding(
        "Estimators that are always scored", f"{len(outcomes) - len(never + sometimes)} of {len(outcomes)}"
    )
    yield Finding("Refused for some metrics", ", ".join(sometimes))
    yield Finding("Always refused", ", ".join(never))
    figures = ", ".join(f"{metric} {gap:.1g}" for metric, gap in gaps.items())
    yield Finding(
        "The largest gap to the local score", figures, "two rows", max(gaps.values()) <= 2 / _HIDDEN_ROWS
    )


def _data(kind: str, classes: int) -> tuple[Any, Any, Inputs]:
    rng, size = np.random.default_rng(1), _TRAINING_ROWS + _HIDDEN_ROWS
    table = pd.DataFrame(rng.normal(size=(size, 3)).round(4), columns=["a", "b", "c"])
    lead = 2 * table.a + table.b * table.c + rng.normal(0, 0.5, size)
    if kind == "gaps":
        table.loc[rng.random(size) < 0.25, "b"] = np.nan
        lead += 3 * table.b.isna()
    elif kind == "categories":
        table = table.assign(word=rng.choice(["u", "v", "w", None], size), code=rng.integers(0, 9, size))
        lead += 2 * (table.word == "v") - 2 * (table.code % 3 == 0)
    elif kind == "times":
        table["time"] = 1_700_000_000 + rng.integers(0, 3600, size)
        lead += (table.time - table.time.mean()) / 400
    table["y"] = pd.qcut(lead, classes, labels=["c", "a", "b"][:classes]) if classes else lead
    texts = [each.to_csv(index_label="id") for each in (table[:_TRAINING_ROWS], table[_TRAINING_ROWS:])]
    train, hidden = (pd.read_csv(io.StringIO(each), index_col=0) for each in texts)
    return train, hidden, inputs_from(texts[0].encode(), hidden.drop(columns="y").to_csv().encode())


def _makers(classes: int) -> Iterator[tuple[str, Callable[[], Any]]]:
    linear, tree = (LogisticRegression, DecisionTreeClassifier) if classes else (Ridge, DecisionTreeRegressor)
    for name, kind in all_estimators("classifier" if classes else "regressor"):
        parts = {"estimators": [("a", linear()), ("b", tree(max_depth=4))], "estimator": linear()}
        needs_parts = name.startswith(_WRAPPERS)
        yield (
            name,
            partial(
                kind,
                **{key: parts[key] for key in parts if needs_parts and key in signature(kind).parameters},
            ),
        )


def _fitted(kind: str, classes: int, train: Any) -> Iterator[tuple[str, Any]]:
    """Without those that cannot be fitted to such data at all."""
    for name, make in _makers(classes):
        try:
            model = make()
            model.set_params(**{key: value for key, value in _SMALL.items() if key in model.get_params()})
            model = make_pipeline(*_preparation(kind, model), model).fit(train.drop(columns="y"), train["y"])
            model.predict(train.drop(columns="y"))
        except (ValueError, TypeError, IndexError):
            continue
        yield name, model


def _preparation(kind: str, model: Any) -> list[Any]:
    if kind == "gaps" and not model.__sklearn_tags__().input_tags.allow_nan:
        return [SimpleImputer(), StandardScaler()]
    if kind == "categories":
        encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
        return [make_column_transformer((encoder, ["word", "code"]), (StandardScaler(), ["a", "b", "c"]))]
    return [StandardScaler()] if kind == "times" else []


def _gap(model: Any, metric: str, train: Any, hidden: Any, inputs: Inputs) -> float:
    """For accuracy, the share of rows that differ."""
    takes, classes = definition_of(metric).takes, sorted(set(train["y"])) if metric != "rmse" else []
    content = to_onnx(model, SimpleNamespace(inputs=inputs.described, metric=metric, takes=takes), train)
    served = np.frombuffer(Predictor(content, inputs.trial, takes, classes).predict(inputs.pool))
    served, features = served.reshape(len(hidden), -1), hidden.drop(columns="y")
    if metric == "accuracy":
        return np.mean(np.array(classes)[served[:, 0].astype(int)] != model.predict(features))
    methods = ["predict"] if metric == "rmse" else ["predict_proba", "decision_function"]
    local = next(getattr(model, each) for each in methods if hasattr(model, each))(features).reshape(
        len(hidden), -1
    )
    score = {
        "rmse": metrics.root_mean_squared_error,
        "roc_auc": metrics.roc_auc_score,
        "log_loss": metrics.log_loss,
    }
    columns = slice(None) if metric == "log_loss" else -1
    return abs(score[metric](hidden["y"], served[:, columns]) - score[metric](hidden["y"], local[:, columns]))
