"""Numbers, times and names as the pages write them."""

from collections.abc import Callable
from datetime import UTC, datetime
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal

from trueboard.core.metrics import METRICS, Interval
from trueboard.sizes import in_words

_DIGITS = 5


def score(value: float | None, rounding: str = ROUND_HALF_EVEN) -> str:
    """Five decimals, or five significant digits for a value that is very large or very small."""
    if value is None:
        return "–"
    exact = Decimal(f"{value:.15g}")
    if value == 0 or 1e-3 <= abs(value) < 1e6:
        return f"{exact.quantize(Decimal(1).scaleb(-_DIGITS), rounding):,}"
    return f"{exact.quantize(Decimal(1).scaleb(exact.adjusted() - _DIGITS + 1), rounding):e}"


def interval(ends: Interval | None) -> str:
    """Rounded outward, so that the written interval holds the true one."""
    if ends is None:
        return "–"
    low, high = score(ends[0], ROUND_FLOOR), score(ends[1], ROUND_CEILING)
    if ends[0] is None:
        return f"at most {high}"
    return f"at least {low}" if ends[1] is None else f"{low} to {high}"


def figure(value: float | None) -> str:
    return "–" if value is None else f"{value:.3g}"


def counted(count: int, noun: str, plural: str | None = None) -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def metric(name: str) -> str:
    return METRICS[name].title if name in METRICS else name


def day(time: datetime) -> str:
    return f"{time.astimezone(UTC):%d %b %Y}".removeprefix("0")


def utc(time: datetime) -> str:
    return f"{day(time)}, {time.astimezone(UTC):%H:%M} UTC"


def time_left(time: datetime, now: float) -> str:
    """Rounded down, so that nobody counts on time that is not there."""
    seconds = time.timestamp() - now
    for unit, length, fewest in (("day", 86_400, 2), ("hour", 3600, 2), ("minute", 60, 1)):
        if seconds >= fewest * length:
            return f"in {counted(int(seconds // length), unit)}"
    return "in under a minute"


FILTERS: dict[str, Callable[..., str]] = {
    **{each.__name__: each for each in (score, interval, figure, counted, metric, day, utc, time_left)},
    "number": "{:,}".format,
    "size": in_words,
}
