"""`create` from one labelled table: its time, and how often an honest table gets a question."""

import time
from collections import Counter
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from benchmarks.measuring import Finding, fresh_server, medians, peak_megabytes
from trueboard.competition_settings import NewCompetition
from trueboard.competitions.drafting import draft
from trueboard.datasets.questions import NeedsAnswer

_HONEST_TABLES = 1000


def run() -> Iterator[Finding]:
    yield _with_history()
    yield _questions()
    for rows in (1_000_000, 10_000_000):
        with fresh_server() as server:
            large = _table(server.home / "large.csv", rows, 3)
            small = _table(server.home / "small.csv", 1000, 30)
            seconds = []
            for number, path in enumerate((large, large, small)):
                start = time.perf_counter()
                server.admin.create_competition(f"c{number}", path, train_fraction=0.5)
                seconds.append(time.perf_counter() - start)
                server.admin.close_competition(f"c{number}")
            figures = "{:.1f} s at first, {:.1f} s again, then {:.1f} s for the small table".format(*seconds)
            yield Finding(f"{rows:,} rows", f"{figures}; {peak_megabytes(server):,.0f} MB at most")


def _with_history() -> Finding:
    """A dry run does all the comparing, and leaves the number of earlier competitions as it is."""
    with fresh_server() as empty, fresh_server() as busy:
        for seed in range(1, 101):
            busy.admin.create_competition(
                f"c{seed}", _table(busy.home / "old.csv", 1000, 30, seed), train_fraction=0.5
            )
        path = _table(busy.home / "new.csv", 1000, 30)
        create = (
            partial(each.admin.create_competition, "new", path, train_fraction=0.5, dry_run=True)
            for each in (empty, busy)
        )
        before, after = medians(*create, repeats=40)
    figures = f"{after * 1000:.0f} ms against {before * 1000:.0f} ms: {after / before:.2f} times"
    return Finding("1,000 rows, after 100 such tables", figures, "at most 1.2 times", after <= 1.2 * before)


def _table(path: Path, rows: int, features: int, seed: int = 0) -> Path:
    rng = np.random.default_rng([rows, seed])
    columns = {f"x{features}_{each}": rng.normal(size=rows).round(4) for each in range(features)}
    pyarrow.csv.write_csv(
        pa.table({"id": np.arange(rows), **columns, "label": rng.integers(2, size=rows)}), path
    )
    return path


def _questions() -> Finding:
    asked = Counter[str]()
    for seed in range(_HONEST_TABLES):
        table, metric = _honest_table(np.random.default_rng(seed))
        settings = NewCompetition(slug="honest", train_fraction=0.5, metric=metric)
        try:
            draft(settings, table.to_csv(index=False).encode()).questions.require_answered()
        except NeedsAnswer as error:
            asked[error.questions[0].code] += 1
    figures = f"{asked.total()} get a question {dict(asked) or ''}".strip()
    return Finding(
        f"{_HONEST_TABLES:,} honest tables", figures, "at most 1%", asked.total() <= _HONEST_TABLES / 100
    )


def _honest_table(rng: np.random.Generator) -> tuple[pd.DataFrame, str]:
    """Features of every kind that explain up to 90% of a hidden score, and ids and dates that explain nothing."""
    size = int(rng.integers(300, 2001))
    kinds = [
        lambda: rng.normal(size=size).round(rng.integers(1, 5)),
        lambda: rng.lognormal(size=size).round(2),
        lambda: rng.poisson(rng.uniform(0.2, 30), size),
        lambda: (rng.random(size) < rng.uniform(0.005, 0.5)) * 1,
        lambda: rng.zipf(1.5, size) % 60,
    ]
    table = pd.DataFrame({f"x{at}": kinds[rng.integers(len(kinds))]() for at in range(rng.integers(2, 40))})
    signal = ((table - table.mean()) / (table.std() + 1e-9)).to_numpy() @ rng.standard_t(2, table.shape[1])
    explained = rng.uniform(0, 0.9)
    score = signal / (signal.std() + 1e-9) * explained**0.5 + rng.normal(size=size) * (1 - explained) ** 0.5
    metric = str(rng.choice(["accuracy", "f1", "rmse"]))
    if metric == "rmse":
        table["label"] = [score, np.exp(score), np.maximum(score - 1, 0), score.round()][rng.integers(4)]
    else:
        cuts = (
            [rng.uniform(0.5, 0.98)]
            if metric == "f1"
            else np.sort(rng.uniform(0.05, 0.95, rng.integers(1, 10)))
        )
        table["label"] = np.quantile(score, cuts).searchsorted(score)
    table["customer_id"] = rng.integers(0, size // rng.integers(1, 10), size)
    table["date"] = np.datetime64("2020-01-01") + rng.integers(0, 900, size)
    table["x0"] = table.x0.where(rng.random(size) > 0.1)
    table = table.sort_values("label") if rng.random() < 0.5 else table
    return table.assign(No=range(size)), metric
