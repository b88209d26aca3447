"""Types that every domain's requests and responses share."""

import unicodedata
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, TypeVar

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    BeforeValidator,
    StringConstraints,
    ValidationError,
)

from trueboard.core.metrics import Interval
from trueboard.core.parameters import Parameters
from trueboard.errors import Invalid
from trueboard.sizes import LONGEST_CELL

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)

LARGEST_ID = 2**31 - 1


class Input(Parameters):
    """A request's body or query."""


class Page(BaseModel, Generic[T]):
    items: list[T]
    next: str | None


class Window(BaseModel):
    """The part of a list that is asked for. What `after` counts is up to each list."""

    limit: int = 100
    after: int = 0

    def page(self, items: Sequence[T], position: Callable[[T], int]) -> Page[T]:
        """`items` were fetched with one extra, which tells whether more follow."""
        shown = list(items[: self.limit])
        return Page(items=shown, next=str(position(shown[-1])) if len(items) > self.limit else None)


EVERYTHING = Window(limit=LARGEST_ID - 1)


def _one_line(text: str) -> str:
    if not text.isprintable() and any(
        unicodedata.category(each) in ("Cc", "Cs", "Zl", "Zp") for each in text
    ):
        raise ValueError("must be one line, with no control characters")
    return text


def _lines(text: str) -> str:
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in set(text) - set("\r\n\t")):
        raise ValueError("must hold no control characters")
    return text


def _written_out(value: Any) -> Any:
    # pydantic would read a bare number, such as 20270115, as seconds since 1970.
    if not isinstance(value, datetime) and not (isinstance(value, str) and "-" in value[1:]):
        raise ValueError("must be a date and time with its UTC offset, such as 2030-01-31T17:00+01:00")
    return value


def _in_range(moment: datetime) -> datetime:
    if not 1971 <= moment.year <= 2999:
        raise ValueError("must lie between the years 1971 and 2999")
    return moment.astimezone(UTC)


OneLine = AfterValidator(_one_line)
PlainLines = AfterValidator(_lines)
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_CELL), OneLine
]
Moment = Annotated[AwareDatetime, BeforeValidator(_written_out), AfterValidator(_in_range)]


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def in_utc(seconds: float) -> str:
    return f"{moment(seconds):%Y-%m-%d %H:%M} UTC"


def interval(low: float | None, high: float | None) -> Interval | None:
    return None if low is None and high is None else (low, high)


def validated(model: type[Model], content: bytes | str | dict[str, Any]) -> Model:
    """JSON or a dictionary as a model, or a refusal that names the fields at fault."""
    try:
        return (
            model.model_validate(content) if isinstance(content, dict) else model.model_validate_json(content)
        )
    except ValidationError as error:
        raise refusal_of(error.errors(include_input=False)) from error


def refusal_of(errors: Sequence[Any]) -> Invalid:
    """From pydantic's errors. A validator that refuses with a reason of its own keeps it."""
    own = getattr(errors[0].get("ctx", {}).get("error"), "reason", None)
    usual = {"extra_forbidden": "unknown_field", "missing": "missing_field"}.get(
        errors[0]["type"], "bad_value"
    )
    return Invalid(describe(errors), reason=own or usual)


def describe(errors: Sequence[Any]) -> str:
    def one(error: Any) -> str:
        where = ".".join(str(part)[:50] for part in error["loc"] if part not in ("query", "path", "header"))
        message = error["msg"].removeprefix("Value error, ")[:300]
        if error["type"] == "timezone_aware":
            message = "needs its UTC offset, such as 2030-01-31T17:00+01:00 or 2030-01-31T16:00Z"
        return f"{where}: {message}" if where else str(message)

    return "; ".join(map(one, errors[:5])).rstrip(".") + "."
