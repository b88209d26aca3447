"""The words for `held_up`, which every page, command and export uses."""

from collections.abc import Sequence
from typing import Any, Protocol

VERDICTS: dict[bool | None, str] = {True: "held up", False: "did not hold up", None: "cannot tell"}

MEANINGS: dict[bool | None, str] = {
    True: "These rows rule out a large drop: the true error is under one and a half times the live one.",
    False: "Chance does not explain a drop so large. Tuning on live scores can cause one.",
    None: "These rows can neither prove a drop nor rule one out.",
}


class _Line(Protocol):
    marked: bool
    submission_id: int

    @property
    def checks(self) -> Sequence[Any]: ...


def own_checks(line: _Line) -> list[Any]:
    """Those of the submission that a line of a board shows. A verdict says nothing of any other."""
    return [each for each in line.checks if each.submission_id == line.submission_id]


def verdict_of(line: _Line) -> str | None:
    """A mark on its team comes before a pass. None if nothing has tested the line's submission."""
    if line.marked:
        return VERDICTS[False]
    return VERDICTS[own[-1].held_up] if (own := own_checks(line)) else None
