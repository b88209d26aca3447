class ParameterError(ValueError):
    """Parameters that no competition can run with. The message says what to change, and `reason` is stable."""

    def __init__(self, message: str, reason: str | None = None) -> None:
        super().__init__(message)
        self.reason = reason


class Unreadable(ValueError):
    """A metric's own refusal of some predictions. It has seen no label."""

    def __init__(self, message: str, row: int | None) -> None:
        super().__init__(message)
        self.row = row


class OverBudget(Exception):
    def __init__(self, left: int, wanted: int) -> None:
        super().__init__(f"{left:,} answers are left in the budget, and this needs {wanted:,}.")
        self.left, self.wanted = left, wanted


class Closed(Exception):
    """The board has closed, and only repeats its earlier answers."""


class NeverScored(Exception):
    """Nothing is held back, so the close would score neither a blind submission nor a pick."""


class TooManyPicks(Exception):
    def __init__(self, count: int) -> None:
        super().__init__(f"Pick at most two submissions of an entry. You picked {count}.")


class NoReleases(Exception):
    """The mechanism never keeps fresh rows."""


class NoFoldLeft(Exception):
    """Every fold has been released."""


class NoEntries(Exception):
    """No team has an entry to score, so a release would only waste its fold."""
