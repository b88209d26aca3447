"""One page of a list that is held whole."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar
from urllib.parse import urlencode

from trueboard.teams.names import as_seen

T = TypeVar("T")

PAGE_SIZE = 50


@dataclass(frozen=True)
class NumberedPage(Generic[T]):
    rows: Sequence[T]
    number: int
    pages: int
    total: int
    search: str

    def query(self, number: int) -> str:
        return urlencode({"page": number, **({"q": self.search} if self.search else {})})


def sheet_of(rows: Sequence[T], number: int, search: str = "", name: str = "team") -> NumberedPage[T]:
    """`search` keeps the rows whose attribute `name` holds it. A number past the end gives the last page."""
    if wanted := as_seen(search):
        rows = [row for row in rows if wanted in as_seen(getattr(row, name))]
    pages = max(1, math.ceil(len(rows) / PAGE_SIZE))
    number = min(number, pages)
    return NumberedPage(rows[(number - 1) * PAGE_SIZE : number * PAGE_SIZE], number, pages, len(rows), search)
