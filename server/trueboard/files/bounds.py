"""How much of a table a reader takes. A file past a bound is refused before the rest of it is parsed."""

from typing import NamedTuple

from trueboard.errors import InvalidFile, TooLarge
from trueboard.sizes import in_words


class TooManyRows(InvalidFile):
    """The caller knows the reason for the bound, and can word this better."""


class Bounds(NamedTuple):
    size: int  # in bytes, once unpacked
    rows: int  # below the header
    columns: int

    def check_size(self, size: int) -> None:
        if size > self.size:
            raise unpacks_too_large(self.size)

    def check_rows(self, count: int) -> None:
        if count > self.rows:
            raise TooManyRows(f"The table may have at most {self.rows:,} rows.")

    def check_columns(self, count: int) -> None:
        if count > self.columns:
            raise InvalidFile(
                f"The table may have at most {self.columns:,} columns.", reason="too_many_columns"
            )


def unpacks_too_large(limit: int) -> TooLarge:
    return TooLarge(f"The file unpacks to more than the limit of {in_words(limit)}.")
