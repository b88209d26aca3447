"""Four competitions from start to finish, on made-up data. It needs pandas and scikit-learn.

trueboard serve --plugin examples/pinball.py
TRUEBOARD_ADMIN_TOKEN=... python examples/metrics.py
"""

import os
import secrets
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.multiclass import OneVsRestClassifier

from trueboard_client import Client

ROWS = 2000
FEATURES = ["x", "y"]
random = np.random.default_rng(0)
host = Client(token=os.environ["TRUEBOARD_ADMIN_TOKEN"])


def features():
    return pd.DataFrame(random.normal(size=(ROWS, 2)), columns=FEATURES)


def run(name, table, entries, **settings):
    """`entries` takes train.csv and test.csv, and gives a simple entry and a better one."""
    slug = f"{name}-{secrets.token_hex(3)}"
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder, "table.csv"), index=False)
        host.create_competition(slug, path, train_fraction=0.4, **settings)
    ids = []
    train, test = host.frame(slug, "train.csv"), host.frame(slug, "test.csv")
    for team, entry in zip(["simple", "better"], entries(train, test), strict=True):
        with Client(token="") as client:
            client.join(slug, team)
            ids.append(client.submit(slug, entry).id)
    host.close_competition(slug)
    winner, versus = host.final(slug)[0], host.versus(slug, ids[1], ids[0])
    low, high = winner.error_bar
    print(
        f"{name}: {winner.team} wins with {winner.score:.3f} ({low:.3f} to {high:.3f}), p = {versus.p_value:.1g}"
    )
    for part, score in winner.scores.items():
        print(f"    {part}: {score:.3f}")


def prices():
    table = features()
    table["price"] = np.exp(4 + table.x + random.normal(0, 0.3, ROWS)).round(2)
    table["weight"] = random.choice([1, 1.25], ROWS)

    def entries(train, _):
        return [model.fit(train[FEATURES], train.price) for model in (DummyRegressor(), PoissonRegressor())]

    run("prices", table, entries, metric="rmsle", target="price", weight_column="weight", also=["mae"])


def tags():
    table, names = features(), np.array(["cloudy", "river", "road"])
    is_there = table.to_numpy() @ [[2, 0, -2], [0, 2, 1]] + random.normal(size=(ROWS, 3)) > 0
    table["tags"] = [" ".join(names[row]) for row in is_there]

    def entries(train, test):
        matrix = train.tags.str.get_dummies(" ")[names]
        always_cloudy = {row: ["cloudy"] for row in test.index}
        return always_cloudy, OneVsRestClassifier(LogisticRegression()).fit(train[FEATURES], matrix)

    run("tags", table, entries, metric="f1", target="tags", multilabel=True, average="samples")


def benchmark():
    table = features()
    table["document"] = random.integers(400, size=ROWS)
    table["task"] = random.choice(["grammar", "logic", "tone"], ROWS, p=[0.6, 0.2, 0.2])
    mood = random.normal(size=400)[table.document]  # what a document's rows have in common
    table["label"] = np.where(2 * table.x + mood + random.normal(size=ROWS) > 0, "yes", "no")

    def entries(train, _):
        return [
            model.fit(train[FEATURES], train.label) for model in (DummyClassifier(), LogisticRegression())
        ]

    run("benchmark", table, entries, metric="accuracy", task_column="task", group_column="document")


def stock():
    table = features()
    table["demand"] = (50 + 10 * table.x + random.normal(0, 3, ROWS)).round()

    def entries(train, test):
        model = LinearRegression().fit(train[FEATURES], train.demand)
        expected = pd.Series(model.predict(test[FEATURES]), test.index)
        return expected, expected + 4

    run("stock", table, entries, metric="pinball", target="demand")


with host:
    for competition in (prices, tags, benchmark, stock):
        competition()
