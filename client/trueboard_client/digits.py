"""How many digits a column of scores needs."""

from collections.abc import Callable, Iterable

_MOST = 15


def enough_digits(scores: Iterable[float | None], write: Callable[[float, int], str], least: int) -> int:
    """The fewest with which no two different scores are written alike."""
    different = {float(f"{score:.13g}") for score in scores if score is not None}
    return next(
        (
            digits
            for digits in range(least, _MOST)
            if len({write(each, digits) for each in different}) == len(different)
        ),
        _MOST,
    )
