"""What a `Holdout` returns and raises."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Answer:
    """`float(answer)` is its score."""

    score: float | None
    """None only under `rounds`, until the predictions are checked."""
    interval: tuple[float | None, float | None] | None = None
    """Where the held-back score lies, with 95% confidence for all answers at once. None unless that is proved."""
    held_up: bool | None = None
    """From `check` and `close`: true if it held up, false if it did not, and None if the rows cannot tell."""
    improved: bool | None = None
    """Under `ladder`: false if the score is only that of the best so far."""

    def __float__(self) -> float:
        if self.score is None:
            raise HoldoutError("This mechanism gives no score at once. Call check(predictions) for one.")
        return self.score


class HoldoutError(ValueError):
    """A call was refused, at no cost. The message says what to change."""


class BudgetSpent(HoldoutError):
    """No answer or no check is left. Predictions that were answered before still get their answer."""
