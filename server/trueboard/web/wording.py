"""Numbers, times and names as the pages write them."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal

from jinja2 import pass_context
from jinja2.runtime import Context

from trueboard.core.metrics import METRICS, Interval
from trueboard.sizes import in_words
from trueboard_client.digits import as_released, enough_digits

_DIGITS = 5
_FOR_OTHERS: list[tuple[str, str | Callable[[re.Match[str]], str]]] = [
    (r" \((?:--|\?)[a-z][^()]{0,60}\)", ""),
    (r"; `trueboard [^`]*`[^.]*", ""),
    (r" `trueboard [^`]*`[^.]*\.", ""),
    (r"\b([a-z_]+)\.(\d+): ", lambda found: f"{found[1]}, item {int(found[2]) + 1}: "),
    (r"\bmechanism\.([a-z_]+): ", r"\1: "),
    (r"Input should be a valid integer[^;.]*", "must be a whole number"),
    (r"Input should be a valid number[^;.]*", "must be a number, such as 0.5"),
    (r"Input should be a valid boolean[^;.]*", "must be true or false"),
    (r"Input should be a valid datetime[^;]*[^;.]", "must be a date and time, such as 2030-01-31 17:00"),
    (r"Input should be ", "must be "),
    (r"String should have at least 1 character", "must not be empty"),
    (r"(String|Value|List) should have (at most|at least) ([\d,]+ \w+)[^;.]*", r"must have \2 \3"),
    (
        r"\bslug: String should match pattern '[^']*'",
        "slug: may hold only a-z, 0-9, - and _, and starts with neither sign",
    ),
    (r"String should match pattern '[^']*'", "is not in the form that is asked for"),
    (r"Field required", "must be filled in"),
    # The forms take times in UTC, without an offset.
    (
        r"(needs|must be a date and time with) its UTC offset[^;.]*",
        "must be a date and time, such as 2030-01-31 17:00",
    ),
    (r"(?<=resets at )\d{4}-[\d-]{5}T00:00:00Z", "midnight UTC"),
]
# By form, the labels of the settings that its refusals name. A declared setting's field shows its name already.
_LABELS = {
    "roster": {"name_column": "Names", "id_column": "Ids", "team_column": "Teams"},
    "close": {"end_extensions": "End the extensions too"},
    "correct": {"some_rows": "It lists only the rows to change"},
}


def score(value: float | None, digits: int = _DIGITS, rounding: str = ROUND_HALF_EVEN) -> str:
    """So many decimals, or significant digits for a value that is very large or very small."""
    if value is None:
        return "–"
    exact = Decimal(f"{value:.15g}")
    if value == 0 or 1e-3 <= abs(value) < 1e6:
        return f"{exact.quantize(Decimal(1).scaleb(-digits), rounding):,}"
    return f"{exact.quantize(Decimal(1).scaleb(exact.adjusted() - digits + 1), rounding):e}"


@pass_context
def _score_on_a_page(context: Context, value: float | None, digits: int = _DIGITS) -> str:
    """A score that was rounded for release is written with just the digits that it was released with."""
    released = getattr(context.get("competition"), "digits", None)
    return (value is not None and as_released(value, released, ",")) or score(value, digits)


def digits_for(scores: Iterable[float | None]) -> int:
    return enough_digits(scores, score, _DIGITS)


def plain(message: str, form: str = "") -> str:
    """A message without the parts that are for a terminal or a program.

    Messages name a setting and then its flag or query in brackets, and give a command a sentence or clause of its own.
    """
    for pattern, kept in _FOR_OTHERS:
        message = re.sub(pattern, kept, message)
    for name, label in _LABELS.get(form, {}).items():
        message = re.sub(
            rf"(?<!['\w]){name}(?!['\w])", f"“{label}”", message
        )  # a file's own words are quoted
    return message


def interval(ends: Interval | None) -> str:
    """Rounded outward, so that the written interval holds the true one."""
    if ends is None:
        return "–"
    low, high = (
        (end is not None and as_released(end, separator=",")) or score(end, _DIGITS, rounding)
        for end, rounding in zip(ends, (ROUND_FLOOR, ROUND_CEILING), strict=True)
    )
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
    return "in under a minute" if seconds > 0 else "passed"


_WRITERS: list[Callable[..., object]] = [
    plain,
    digits_for,
    interval,
    figure,
    counted,
    metric,
    day,
    utc,
    time_left,
]
FILTERS = {
    **{each.__name__: each for each in _WRITERS},
    "score": _score_on_a_page,
    "number": "{:,}".format,
    "size": in_words,
}
