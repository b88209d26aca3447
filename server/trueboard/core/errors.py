class ParameterError(ValueError):
    """Parameters that no competition can run with. The message says what to change."""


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
    """Nothing is held back, so a blind submission would get no score even at the close."""


class NoFoldLeft(Exception):
    """Every fold has been released."""


class NoEntries(Exception):
    """No team has an entry to score, so a release would only waste its fold."""
