"""`create` from one labelled table, which is compared with every earlier competition."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.measuring import Finding, fresh_server, peak_megabytes


def run() -> Iterator[Finding]:
    for rows in (1_000_000, 10_000_000):
        with fresh_server() as server:
            large = _table(server.home / "large.csv", rows, 3)
            small = _table(server.home / "small.csv", 1000, 30)
            seconds = []
            for path in (large, large, small):
                start = time.perf_counter()
                server.create(path, train_fraction=0.5, target="label")
                seconds.append(time.perf_counter() - start)
            figures = "{:.1f} s at first, {:.1f} s again, then {:.1f} s for the small table".format(*seconds)
            yield Finding(f"{rows:,} rows", f"{figures}; {peak_megabytes(server):,.0f} MB at most")


def _table(path: Path, rows: int, features: int) -> Path:
    rng = np.random.default_rng(rows)
    columns = {f"x{features}_{each}": rng.normal(size=rows).round(4) for each in range(features)}
    pyarrow.csv.write_csv(
        pa.table({"id": np.arange(rows), **columns, "label": rng.integers(2, size=rows)}), path
    )
    return path
