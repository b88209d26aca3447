"""A competition that runs models, on the Wisconsin breast cancer data (Wolberg, Street and Mangasarian; UCI).

It needs the extra `models`, pandas and skl2onnx. Run `trueboard serve`, then: python examples/model_files.py
"""

import os
import secrets
import tempfile
from pathlib import Path

from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from trueboard_client import Client

saved = Path(os.environ.get("TRUEBOARD_HOME", "~/.trueboard"), "admin-token").expanduser()
host = Client(token=os.environ.get("TRUEBOARD_ADMIN_TOKEN") or saved.read_text())
slug = f"cancer-{secrets.token_hex(2)}"

with tempfile.TemporaryDirectory() as folder:
    table = Path(folder, "cancer.csv")
    load_breast_cancer(as_frame=True).frame.to_csv(table, index=False)
    created = host.create_competition(slug, table, train_fraction=0.5, metric="roc_auc", models=True)
print("Published:", *(file.name for file in created.files))
print(*created.warnings, sep="\n")

# The client converts each fitted model to ONNX, and the server runs it on the rows that it kept.
for name, model in [
    ("linear", make_pipeline(StandardScaler(), LogisticRegression())),
    ("stump", DecisionTreeClassifier(max_depth=1)),
]:
    team = Client(token="")
    team.join(slug, name)
    train = team.frame(slug, "train.csv")
    receipt = team.submit(slug, model.fit(train.drop(columns="target"), train["target"]))
    print(f"{name}: {receipt.score:.3f} on the live rows")

host.close_competition(slug)
print("\nFinal board")
for line in host.final(slug):
    print(f"{line.rank}. {line.team}: {line.score:.3f}")
