"""How many digits a score is written with."""

from collections.abc import Callable, Iterable
from decimal import Decimal

_MOST = 15
_MOST_RELEASED = 8


def as_released(score: float, digits: int | None = None, separator: str = "") -> str | None:
    """A rounded score with every digit that it has, filled up to so many. None for one that was not rounded."""
    exact = Decimal(repr(score)).normalize()
    has = len(exact.as_tuple().digits)
    if has > _MOST_RELEASED or not exact.is_finite():
        return None
    place = exact.adjusted() if score else -1
    filled = (
        exact.quantize(Decimal(1).scaleb(place + 1 - max(has, digits or 0))) if score or digits else exact
    )
    return f"{filled:{separator}f}" if -6 < place < 12 else f"{filled:e}"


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
