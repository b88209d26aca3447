"""A shared task in two phases. Run `trueboard serve`, then: python examples/shared_task/play.py"""

import os
import secrets
import shutil
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from sklearn.datasets import load_digits
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from trueboard_client import Client

saved = Path(os.environ.get("TRUEBOARD_HOME", "~/.trueboard"), "admin-token").expanduser()
host = Client(token=os.environ.get("TRUEBOARD_ADMIN_TOKEN") or saved.read_text())

# The file's paths start from its own folder, so the tables go beside a copy of it.
digits = load_digits(as_frame=True).frame.rename(columns={"target": "digit"})
development, blind = train_test_split(digits, test_size=600, random_state=0)
with tempfile.TemporaryDirectory() as folder:
    development.to_csv(Path(folder, "development.csv"), index=False)
    blind.to_csv(Path(folder, "blind.csv"), index=False)
    file = shutil.copy(Path(__file__).with_name("competition.toml"), folder)
    # `redivide` lets you play it again, with new teams.
    first, second = (
        each.slug for each in host.create_from(file, f"digits-{secrets.token_hex(2)}", redivide=True)
    )

# Each team joins once, and practises.
models = {"neighbours": KNeighborsClassifier(), "ridge": RidgeClassifier(), "bayes": GaussianNB()}
teams = {name: Client(token="") for name in models}
for name, team in teams.items():
    team.join(first, name)
    train = team.frame(first, "train.csv")
    models[name].fit(train.drop(columns="digit"), train["digit"])
    print(f"{name} scores {team.submit(first, models[name]).score} in development")

# The organisers do not wait for the file's dates.
host.close_competition(first)
host.edit_competition(second, starts_at=datetime.now(UTC))
host.announce(second, "The test data is out. Scores follow at the close.")
for name, team in teams.items():
    print(f"{name} scores {team.submit(second, models[name]).score} in the blind phase")

host.close_competition(second)
print("\nFinal board")
for line in host.final(second):
    expected = f1_score(
        blind["digit"], models[line.team].predict(blind.drop(columns="digit")), average="macro"
    )
    print(f"{line.rank}. {line.team}: {line.score}, by scikit-learn {expected:.3g}")
