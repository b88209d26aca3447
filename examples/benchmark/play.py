"""A benchmark of three tasks. Run `trueboard serve`, then: python examples/benchmark/play.py [FOLDER]

With a folder, it also writes the board there as a static site.
"""

import operator
import os
import random
import secrets
import shutil
import sys
import tempfile
from pathlib import Path

import pandas as pd

from trueboard_client import Client

saved = Path(os.environ.get("TRUEBOARD_HOME", "~/.trueboard"), "admin-token").expanduser()
host = Client(token=os.environ.get("TRUEBOARD_ADMIN_TOKEN") or saved.read_text())

SIGNS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
TASKS = {"sums": "+", "differences": "-", "products": "*"}


def calculator(question):
    first, sign, second = question.split()
    return SIGNS[sign](int(first), int(second))


def adder(question):
    """It gives up on products."""
    return None if "*" in question else calculator(question)


def estimator(question):
    return round(calculator(question), -1)


tasks = random.sample(list(TASKS) * 200, 600)
questions = [f"{random.randrange(10, 1000)} {TASKS[task]} {random.randrange(10, 1000)}" for task in tasks]
items = pd.DataFrame(
    {"id": [f"q{secrets.token_hex(4)}" for _ in tasks], "task": tasks, "question": questions}
)
items["answer"] = items["question"].map(calculator)
with tempfile.TemporaryDirectory() as folder:
    items[["id", "task", "answer"]].to_csv(Path(folder, "answers.csv"), index=False)
    items[["id", "task", "question"]].to_csv(Path(folder, "questions.csv"), index=False)
    file = shutil.copy(Path(__file__).with_name("competition.toml"), folder)
    slug = host.create_from(file, f"arithmetic-{secrets.token_hex(2)}")[0].slug

for lab, systems in {"Exact lab": [calculator, adder], "Rough lab": [estimator]}.items():
    team = Client(token="")
    team.join(slug, lab)
    asked = team.frame(slug, "questions.csv")["question"]
    for system in systems:
        answers = {row: str(answer) for row, text in asked.items() if (answer := system(text)) is not None}
        team.submit(slug, answers, entry=system.__name__, link=f"https://example.org/{system.__name__}")

for line in host.leaderboard(slug):
    by_task = ", ".join(f"{task} {line.tasks[task].score:.2f}" for task in TASKS)
    print(
        f"{line.rank}. {line.team}, {line.entry}: {line.score:.2f} ({by_task}), unanswered {line.unanswered}"
    )
if sys.argv[1:]:
    print(f"Open {host.export_site(slug, sys.argv[1])}")
