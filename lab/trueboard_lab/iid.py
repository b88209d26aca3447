"""The i.i.d. world of the published bounds: every label is a fair coin, so every model's population error is ½."""

from dataclasses import dataclass

import numpy as np

from trueboard.core.answer_key import AnswerKey
from trueboard.core.mechanisms.base import Spec
from trueboard.core.metrics import Metric
from trueboard_attacker.board import Strategy
from trueboard_lab.board import LabBoard

POPULATION_ERROR = 0.5


@dataclass(frozen=True)
class Errors:
    largest_error: float  # of any released score, against the population
    final_gap: float  # the final model's exact test error less its population error


def coin_holdout(rng: np.random.Generator, test_size: int) -> AnswerKey:
    """The first `test_size` rows are the sample. One more is held back, because a `AnswerKey` needs one."""
    labels = rng.integers(2, size=test_size + 1, dtype=np.uint8)
    return AnswerKey(Metric(), labels, rng.permutation(test_size))


def attack(spec: Spec, strategy: Strategy, n: int, k: int, rng: np.random.Generator) -> Errors:
    """One competition on a fresh sample. A `gaussian` spec must give σ or ε: its default σ is for a pool."""
    board = LabBoard(spec, coin_holdout(rng, n), k, rng)
    final = board.run(strategy, rng)
    largest = max(abs(record.score - POPULATION_ERROR) for record in board.records)
    return Errors(largest, final.test_score - POPULATION_ERROR)
