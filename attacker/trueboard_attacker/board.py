"""All that a strategy can see and do, over HTTP and in the lab alike."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray


class Board(Protocol):
    """A model is an array in pool order: class indices, or for log loss a row of probabilities each."""

    pool_size: int
    test_size: int
    classes: Sequence[str]
    metric: str
    mechanism: str
    sigma: float | None
    teams: int
    """How many accounts the submissions are spread over, in turn."""

    @property
    def remaining(self) -> int:
        """How many models the strategy may still submit. One more is kept for the model that it returns."""

    def submit(self, predictions: NDArray[Any]) -> NDArray[np.float64]:
        """Submit a model or a stack of them, and get the released score of each: NaN where there is none."""


Strategy = Callable[[Board, np.random.Generator], NDArray[Any]]
