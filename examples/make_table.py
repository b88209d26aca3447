"""Write trees.csv: 40,000 made-up trees with three measurements and a species, for a first competition."""

import csv
import random
from pathlib import Path

MEANS = {"oak": (20, 9, 11), "elm": (24, 8, 8)}  # height, girth, leaf length

draw = random.Random(0)
with Path("trees.csv").open("w", newline="") as file:
    table = csv.writer(file)
    table.writerow(["height", "girth", "leaf_length", "species"])
    for _ in range(40_000):
        species = draw.choice(list(MEANS))
        table.writerow([*(round(draw.gauss(mean, mean / 6), 2) for mean in MEANS[species]), species])
