"""Solution and submission files of any size."""

import io
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv


def solution_and_submissions(rows: int, *, text_ids: bool = False) -> tuple[bytes, dict[str, bytes]]:
    """A solution with ten classes, and one model's predictions in pool order and shuffled."""
    rng = np.random.default_rng(0)
    ids = pa.array(np.arange(rows))
    if text_ids:
        random_numbers = pa.array(rng.integers(10**15, 10**16, rows)).cast(pa.string())
        ids = pc.binary_join_element_wise("img_", random_numbers, "").sort()
    labels = rng.integers(0, 10, rows)
    predictions = np.where(rng.random(rows) < 0.9, labels, rng.integers(0, 10, rows))
    submission = pa.table({"id": ids, "label": predictions})
    orders = {"in order": submission, "shuffled": submission.take(rng.permutation(rows))}
    return _csv(pa.table({"id": ids, "label": labels})), {name: _csv(each) for name, each in orders.items()}


def _csv(table: Any) -> bytes:
    sink = io.BytesIO(b"id,label\n")
    sink.seek(0, io.SEEK_END)
    pyarrow.csv.write_csv(table, sink, pyarrow.csv.WriteOptions(include_header=False, quoting_style="none"))
    return sink.getvalue()
