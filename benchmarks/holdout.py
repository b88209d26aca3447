"""`import trueboard`, and a `Holdout` scoring 100,000 rows beside scikit-learn."""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import accuracy_score

import trueboard
from benchmarks.measuring import Finding, medians

_ROWS, _REPEATS = 100_000, 15
_FORMS = {
    "2 classes in an array": (2, np.asarray),
    "100 classes in an array": (100, np.asarray),
    "2 classes in a list": (2, np.ndarray.tolist),
    "10 names in a Series": (10, lambda indices: pd.Series(np.char.add("class ", indices.astype(str)))),
}


def run() -> Iterator[Finding]:
    took = _import_time("import trueboard")
    yield Finding("import trueboard", f"{took * 1000:.0f} ms", "under 500 ms", took < 0.5)
    yield Finding(
        "The first use of Holdout", f"{_import_time('from trueboard import Holdout') * 1000:.0f} ms"
    )
    for name, form in _FORMS.items():
        ours, theirs = _times(*form)
        figures = f"{ours * 1000:.1f} ms against {theirs * 1000:.1f} ms"
        yield Finding(f"Holdout.score, {name}", figures, "no slower than accuracy_score", ours <= theirs)
    with tempfile.TemporaryDirectory() as folder:
        ours, _ = _times(2, np.asarray, Path(folder, "holdout.db"))
    yield Finding("Holdout.score, with a path", f"{ours * 1000:.1f} ms")


def _import_time(statement: str) -> float:
    program = f"from time import perf_counter as now; start = now(); {statement}; print(now() - start)"
    return statistics.median(
        float(subprocess.check_output([sys.executable, "-c", program])) for _ in range(3)
    )


def _times(classes: int, form: Any, path: Path | None = None) -> list[float]:
    """Every call has new predictions, since a repeat is only looked up."""
    labels, *models = map(form, np.random.default_rng(0).integers(classes, size=(_REPEATS + 2, _ROWS)))
    holdout, ours, theirs = (
        trueboard.Holdout(labels, metric="accuracy", path=path),
        iter(models),
        iter(models),
    )
    return medians(
        lambda: holdout.score(next(ours)), lambda: accuracy_score(labels, next(theirs)), repeats=_REPEATS
    )
