"""A whole competition on scikit-learn's digits. Run `trueboard serve`, then: python examples/walkthrough.py"""

import os
import secrets
import tempfile
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from trueboard_client import Client

saved = Path(os.environ.get("TRUEBOARD_HOME", "~/.trueboard"), "admin-token").expanduser()
host = Client(token=os.environ.get("TRUEBOARD_ADMIN_TOKEN") or saved.read_text())
slug = f"digits-{secrets.token_hex(2)}"

# The host uploads one labelled table. The server publishes half as train.csv, and the rest without labels.
with tempfile.TemporaryDirectory() as folder:
    table = Path(folder, "digits.csv")
    load_digits(as_frame=True).frame.to_csv(table, index=False)
    rounds = {"kind": "rounds", "rounds": 2}
    created = host.create_competition(slug, table, train_fraction=0.5, metric="accuracy", mechanism=rounds)
print(created.guarantee.note, *created.warnings, sep="\n")

# Each team fits a model, and the client runs it on the test features.
for name, model in [
    ("forest", RandomForestClassifier()),
    ("bayes", GaussianNB()),
    ("stump", DecisionTreeClassifier(max_depth=2)),
]:
    team = Client(token="")
    team.join(slug, name)
    train = team.frame(slug, "train.csv")
    team.submit(slug, model.fit(train.drop(columns="target"), train["target"]))

host.release(slug)
print("\nLive board")
for line in host.leaderboard(slug):
    print(
        f"{line.rank}. {line.team}: {line.score:.3f}, held-back {line.interval[0]:.3f} to {line.interval[1]:.3f}"
    )

host.close_competition(slug)
print("\nFinal board")
for line in host.final(slug):
    print(f"{line.rank}. {line.team}: {line.score:.3f}")
