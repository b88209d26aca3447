"""A made-up census, with the kinds of column that a real one has, and models to fit to it."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def census(rows, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({f"{n} hours-per-week": rng.normal(40, 10, rows).round(3) for n in range(5)})
    table["is married"] = rng.random(rows) < 0.5
    for n in range(8):
        table[f"job.{n}"] = rng.choice(["clerk", "cook, head", "médecin", "?", None, *"abcdefg"], rows)
    lead = (table.iloc[:, 0] - 40) / 5 + 2 * (table["job.0"] == "médecin") - 2 * table["job.1"].isna()
    return table, lead + table["is married"] + rng.normal(0, 1, rows)


def pipeline(features, estimator):
    numbers = list(features.select_dtypes(["number", "bool"]))
    text = [name for name in features if name not in numbers]
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_pipeline(make_column_transformer((encoder, text), (StandardScaler(), numbers)), estimator)
