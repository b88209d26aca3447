"""What a `Holdout` returns and raises."""

from dataclasses import dataclass, field
from typing import Any

_HELD_UP = {True: ", so the live score held up", False: ", so the live score did not hold up", None: ""}


@dataclass(frozen=True)
class Answer:
    """`float(answer)` is its score, and `print(answer)` says what it means."""

    score: float | None
    """None only under `rounds`, until the predictions are checked."""
    interval: tuple[float | None, float | None] | None = None
    """Where the held-back score lies, with 95% confidence for all answers at once. None unless that is proved."""
    held_up: bool | None = None
    """From `check` and `close`: true if it held up, false if it did not, and None if the rows cannot tell."""
    improved: bool | None = None
    """Under `ladder`: false if the score is only that of the best so far."""
    gain: float | None = None
    """From `check` and `close`: how much better it is than the first candidate, on the same unused rows."""
    gain_interval: tuple[float, float] | None = None
    """Where the true gain lies, with 95% confidence. If there is none, `why_no_interval` says why."""
    why_no_interval: str | None = None
    scored_on: str = field(default="", compare=False)
    """Such as "250 held-back items"."""

    @property
    def gain_is_real(self) -> bool:
        return self.gain_interval is not None and self.gain_interval[0] > 0

    def __float__(self) -> float:
        if self.score is None:
            raise HoldoutError(
                "This mechanism gives no score at once. Call check(predictions) for one.", "no_score"
            )
        return self.score

    def __str__(self) -> str:
        if self.score is None:
            return "It has no score until it is checked."
        said = "The best so far scores" if self.improved is False else "It scores"
        said += f" {_short(self.score)}" + f" on {self.scored_on}" * bool(self.scored_on)
        said += _HELD_UP[self.held_up]
        if self.gain is None:
            return f"{said}."
        if self.gain_interval == (0, 0):
            return f"{said}; it is no different from the first candidate."
        said += f"; its gain over the first candidate is {_short(self.gain)}"
        if self.gain_interval is None:
            return f"{said}, with no interval since {self.why_no_interval}."
        low, high = self.gain_interval
        verdict = "is real" if low > 0 else "is a real loss" if high < 0 else "could be luck"
        return f"{said} (95% interval {_short(low)} to {_short(high)}), which {verdict}."


@dataclass(frozen=True)
class PairedDifference:
    """Two tries on the live rows. A search fits those rows, so only `check` and `close` call a gain real."""

    score_a: float
    score_b: float
    difference: float  # the first one's score less the second's
    interval: tuple[float, float] | None
    p_value: float | None  # two-sided
    why_no_interval: str | None
    scored_on: str

    def __str__(self) -> str:
        said = f"They score {_short(self.score_a)} and {_short(self.score_b)} on {self.scored_on}"
        if self.interval is None:
            return f"{said}, with no interval since {self.why_no_interval}."
        return (
            f"{said}, a difference of {_short(self.difference)} (95% interval {_short(self.interval[0])} to "
            f"{_short(self.interval[1])}, if neither was tuned or picked by its live score)."
        )


@dataclass(frozen=True)
class Try:
    """A line of `Holdout.history()`."""

    number: int  # from 1
    name: str | None
    candidate: Any  # of a graded holdout, where JSON can hold it
    score: float | None  # the live one
    check: Answer | None
    close: Answer | None


class HoldoutError(ValueError):
    """A call was refused, and used none of the budget. The message says what to change, and `code` never changes.

    Where one code has many causes, `reason` tells them apart, and never changes either.
    """

    def __init__(self, message: str, code: str = "invalid_settings", *, reason: str | None = None) -> None:
        super().__init__(message)
        self.code, self.reason = code, reason


class BudgetSpent(HoldoutError):
    """No answer or no check is left. Candidates that were answered before still get their answer."""


def _short(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.{3 if abs(value) < 1 else 4}g}"
