"""Read train.csv and test.csv of the trees, and write predictions.csv: the species whose mean leaf is nearest."""

import csv
from pathlib import Path
from statistics import mean

train, test = (
    list(csv.DictReader(Path(name).read_text().splitlines())) for name in ("train.csv", "test.csv")
)
leaves = {
    species: mean(float(tree["leaf_length"]) for tree in train if tree["species"] == species)
    for species in {tree["species"] for tree in train}
}
with Path("predictions.csv").open("w", newline="") as file:
    table = csv.writer(file)
    table.writerow(["id", "species"])
    for tree in test:
        table.writerow(
            [tree["id"], min(leaves, key=lambda each: abs(leaves[each] - float(tree["leaf_length"])))]
        )
