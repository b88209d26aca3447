"""Write a folder of made-up files to try a page of the manual with: python examples/make_files.py course"""

import argparse
import csv
import json
import random
from pathlib import Path

draw = random.Random(0)


def save(path, rows, columns=None):
    with path.open("w", newline="") as file:
        table = csv.DictWriter(file, columns or list(rows[0]), extrasaction="ignore")
        table.writeheader()
        table.writerows(rows)


def apples(count):
    """Ripe ones tend to be heavier, sweeter and softer."""
    rows = []
    for number in range(count):
        is_ripe = draw.random() < 0.5
        means = {"grams": 150 + 20 * is_ripe, "sugar": 10 + 2 * is_ripe, "firmness": 8 - is_ripe}
        measured = {name: round(draw.gauss(mean, mean / 8), 2) for name, mean in means.items()}
        rows.append({"id": number, **measured, "ripe": "yes" if is_ripe else "no"})
    return rows


def predicted(rows, says_ripe):
    return [{"id": row["id"], "ripe": "yes" if says_ripe(row) else "no"} for row in rows]


def by_weight(apple):
    return apple["grams"] > 160


def by_everything(apple):
    return apple["grams"] / 20 + apple["sugar"] - apple["firmness"] > 11.5


def course(folder):
    rows = apples(3000)
    train, test = rows[:1000], rows[1000:]
    save(folder / "train.csv", train)
    save(folder / "test.csv", test, ["id", "grams", "sugar", "firmness"])
    save(folder / "solution.csv", test, ["id", "ripe"])
    save(folder / "baseline.csv", predicted(test, by_weight))
    save(folder / "student.csv", predicted(test, by_everything))
    for row in test[:5]:
        row["ripe"] = "no" if row["ripe"] == "yes" else "yes"
    save(folder / "fixed.csv", test, ["id", "ripe"])
    save(folder / "second.csv", apples(2000))
    roster = [
        {"Name": f"Student {number}", "ID": 100 + number, "Email": f"s{number}@example.org", "Team": team}
        for number, team in enumerate(["Acorn", "Acorn", "Birch", "Birch", "Cedar"], start=1)
    ]
    save(folder / "roster.csv", roster)
    (folder / "report.md").write_text("We weigh each apple, and measure its sugar and firmness.\n")


def task(folder):
    sold = [{**row, "shelf": "shop" if row["ripe"] == "yes" else "store"} for row in apples(4000)]
    save(folder / "apples.csv", sold)
    save(folder / "development.csv", apples(2000))
    save(folder / "blind.csv", apples(1000))
    items = []
    for number in range(600):
        first, second, sign = draw.randrange(1000), draw.randrange(1000), draw.choice("+*")
        kind, answer = ("sums", first + second) if sign == "+" else ("products", first * second)
        items.append({"id": number, "task": kind, "question": f"{first} {sign} {second}", "answer": answer})
    save(folder / "questions.csv", items, ["id", "task", "question"])
    save(folder / "answers.csv", items, ["id", "task", "answer"])
    save(folder / "adder.csv", [item for item in items if item["task"] == "sums"], ["id", "answer"])


def runs(folder):
    rows = apples(1000)
    save(folder / "labels.csv", rows, ["id", "ripe"])
    for name, model in {"old": by_weight, "new": by_everything}.items():
        save(folder / f"{name}.csv", predicted(rows, model))
        marks = [{"id": row["id"], "score": int(model(row) == (row["ripe"] == "yes"))} for row in rows]
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(mark)}\n" for mark in marks))


def tables(folder):
    for name in ("prices", "stock"):
        rows = [{**row, "price": round(row["grams"] / 3 + draw.gauss(0, 9), 2)} for row in apples(2000)]
        save(folder / f"{name}.csv", rows)
    save(folder / "orchards.csv", [{**row, "orchard": draw.randrange(500)} for row in apples(3000)])


WRITERS = {each.__name__: each for each in (course, task, runs, tables)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", choices=WRITERS)
name = parser.parse_args().folder
draw.seed(name)  # so that no two folders share a row
Path(name).mkdir(exist_ok=True)
WRITERS[name](Path(name))
print(f"Wrote {name}/: {', '.join(sorted(path.name for path in Path(name).iterdir()))}")
