"""Ranks and pages, alike for the live board and the final one."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from trueboard.schemas import Page, Window

T = TypeVar("T")


class Place(NamedTuple):
    rank: int | None
    tied: bool


def places(keys: Sequence[float | None]) -> list[Place]:
    """For lines in the board's order. Equal keys share a rank, and a line whose key is None takes none."""
    first: dict[float | None, int] = {}
    ranked = [key for key in keys if key is not None]
    for rank, key in enumerate(ranked, 1):
        first.setdefault(key, rank)
    counts: Counter[float | None] = Counter(ranked)
    return [Place(first.get(key), counts[key] > 1) for key in keys]


def page_of(lines: Sequence[T], window: Window) -> Page[T]:
    return window.page(
        lines[window.after : window.after + window.limit + 1], lambda _: window.after + window.limit
    )
