"""A CI job that fails unless the model is better than the last one that passed. It needs scikit-learn.

    python examples/ci_gate.py 3 --init   # trees of depth 3: the first model is the champion
    python examples/ci_gate.py 2          # exits with 1
    python examples/ci_gate.py 12         # passes

Keep gate.db between runs. The data are the handwritten digits of Alpaydin and Kaynak (UCI).
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

parser = argparse.ArgumentParser()
parser.add_argument("depth", type=int, help="the depth of the tree")
parser.add_argument("--init", action="store_true", help="start gate.db")
arguments = parser.parse_args()

X_train, X_test, y_train, y_test = train_test_split(
    *load_digits(return_X_y=True), train_size=0.5, random_state=0
)
model = DecisionTreeClassifier(max_depth=arguments.depth, random_state=0).fit(X_train, y_train)

with tempfile.TemporaryDirectory() as folder:
    labels, predictions = Path(folder, "labels.csv"), Path(folder, "predictions.csv")
    for path, digits in {labels: y_test, predictions: model.predict(X_test)}.items():
        path.write_text("id,digit\n" + "".join(f"{row},{digit}\n" for row, digit in enumerate(digits)))
    init = ["--init"] if arguments.init else []
    sys.exit(subprocess.call(["trueboard", "gate", labels, predictions, "--path", "gate.db", *init]))
