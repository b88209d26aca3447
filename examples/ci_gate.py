"""A CI job that fails unless the model is better than the last one that passed. It needs scikit-learn.

    python examples/ci_gate.py 3      # trees of depth 3: the first model is the champion
    python examples/ci_gate.py 2      # exits with 1
    python examples/ci_gate.py 12     # passes

Keep gate.db between runs. The data are the handwritten digits of Alpaydin and Kaynak (UCI).
"""

import subprocess
import sys
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

X_train, X_test, y_train, y_test = train_test_split(
    *load_digits(return_X_y=True), train_size=0.5, random_state=0
)
model = DecisionTreeClassifier(max_depth=int(sys.argv[1]), random_state=0).fit(X_train, y_train)

for name, digits in {"labels.csv": y_test, "predictions.csv": model.predict(X_test)}.items():
    Path(name).write_text("id,digit\n" + "".join(f"{row},{digit}\n" for row, digit in enumerate(digits)))

sys.exit(subprocess.call(["trueboard", "gate", "labels.csv", "predictions.csv", "--path", "gate.db"]))
