"""`trueboard compare` on 100 runs of 15,000 items, from the command's start to its end."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import Finding, medians


def run() -> Iterator[Finding]:
    rng = np.random.default_rng(0)
    solved = rng.random((15_000, 100)) < rng.random((15_000, 1))
    table = pd.DataFrame(solved.astype(int), [f"item-{at}" for at in range(15_000)]).add_prefix("run ")
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(wide := Path(folder, "all.csv"), index_label="id")
        for name in table:
            table[name].rename("score").to_csv(Path(folder, f"{name}.csv"), index_label="id")
        for form, files in {"one table": [wide], "100 files": sorted(Path(folder).glob("run*"))}.items():
            command = [sys.executable, "-m", "trueboard", "compare", *files]
            [took] = medians(partial(subprocess.check_output, command), repeats=3)
            yield Finding(f"100 runs of 15,000 items, in {form}", f"{took:.1f} s", "under 3 s", took < 3)
