"""A model file on 100,000 rows beside onnxruntime alone, and a plain submission beside hostile models."""

import os
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

from benchmarks.measuring import Finding, fresh_server, medians
from tests.models import graphs
from tests.models.people import census, pipeline
from tests.servers import Server
from trueboard_client import ApiError
from trueboard_client.exporting import to_onnx

_ROWS, _TRAINING_ROWS, _REPEATS = 100_000, 5000, 5
_SECONDS = 5  # the limit, which is shortened so that the benchmark ends soon
_ESTIMATORS = {
    "logistic regression": LogisticRegression(),
    "forest": RandomForestClassifier(max_depth=10),
    "neural network": MLPClassifier((32,), early_stopping=True),
}


def run() -> Iterator[Finding]:
    table, lead = census(_ROWS + _TRAINING_ROWS, 0)
    table = table.rename(columns={table.columns[0]: "x"})
    with fresh_server(model_seconds=_SECONDS) as server, tempfile.TemporaryDirectory() as folder:
        table.assign(y=np.where(lead > 0, "rich", "poor")).to_csv(path := Path(folder, "t.csv"), index=False)
        share = _TRAINING_ROWS / len(table)
        slug = server.create(path, target="y", train_fraction=share, mechanism="checked", models=True)
        for name, estimator in _ESTIMATORS.items():
            ours, alone = _times(server, slug, estimator, table[:_ROWS])
            figures = f"{ours:.2f} s against {alone:.2f} s: {ours - alone:.2f} s more"
            yield Finding(f"A model file, {name}", figures, "at most 1 s more", ours - alone <= 1)
        yield from _beside_hostile_models(server, slug)


def _times(server: Server, slug: str, estimator: Any, rows: Any) -> list[float]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    team = server.team(slug)
    features = team.frame(slug, "train.csv")
    labels = features.pop("y")
    model = to_onnx(pipeline(features, estimator).fit(features, labels), team.competition(slug), features)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    types = {"tensor(string)": object, "tensor(double)": np.float64, "tensor(float)": np.float32}
    inputs = {
        each.name: rows[[name]].fillna("nan").to_numpy(types[each.type])
        for each, name in zip(onnxruntime.InferenceSession(model).get_inputs(), rows, strict=True)
    }
    teams = iter([server.team(slug) for _ in range(_REPEATS + 1)])  # a team's repeat would not run
    return medians(
        lambda: next(teams).submit(slug, model),
        lambda: onnxruntime.InferenceSession(model, options).run(None, inputs),
        repeats=_REPEATS,
    )


def _beside_hostile_models(server: Server, slug: str) -> Iterator[Finding]:
    def refused_after(model: bytes) -> float:
        team, start = server.team(slug), time.perf_counter()
        try:
            team.submit(slug, model)
        except ApiError:
            return time.perf_counter() - start
        raise AssertionError("A hostile model was scored.")

    others = {
        "allocates 100 GB": graphs.allocating(),
        "points to an outside file": graphs.pointing_outside(server.home / "weights", "subgraph"),
        "has a custom operator": graphs.custom("subgraph"),
        "returns NaN": graphs.giving_nan(),
        "returns a wrong shape": graphs.misshapen(),
    }
    for name, model in {"loops for ever": graphs.looping(), **others}.items():
        yield Finding(f"A model that {name}", f"refused in {refused_after(model):.1f} s")
    plain, waits, rng = server.create(), [], np.random.default_rng(0)
    team = server.team(plain)
    with ThreadPoolExecutor(8) as threads:
        running = [
            threads.submit(refused_after, each) for each in [graphs.looping()] * 3 + [*others.values()]
        ]
        while wait(running, 0.05).not_done:
            start = time.perf_counter()
            team.submit(plain, rng.bytes(100))
            waits.append(time.perf_counter() - start)
    figures = f"{max(waits) * 1000:.0f} ms at worst, of {len(waits)}"
    yield Finding("A plain submission, beside eight such models", figures, "under 1 s", max(waits) < 1)
