"""Your own attack on two classes: keep each random change that improves the released score.

trueboard-attack SLUG --strategy examples/my_attack.py:attack --submissions 500
"""

import numpy as np


def attack(board, rng):
    best = rng.integers(2, size=board.pool_size)  # indices into board.classes, in pool order
    best_error = np.inf
    while board.remaining:
        candidate = best.copy()
        rows = rng.random(board.pool_size) < 0.01
        candidate[rows] = 1 - candidate[rows]
        [score] = board.submit(candidate)
        error = 1 - score if board.higher_is_better else score
        if error < best_error:
            best, best_error = candidate, error
    return best  # the final submission
