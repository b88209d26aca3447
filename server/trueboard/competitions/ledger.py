"""The part of a competition that changes, and the lock that every change to it takes."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import Connection, bindparam, select, update

from trueboard.competitions.rules import Rules
from trueboard.errors import Conflict, NotFound
from trueboard.storage.database import Now
from trueboard.storage.statements import Statement
from trueboard.storage.tables import ledgers

LEDGER_COLUMNS = [*ledgers.c, Now().label("now")]

_THIS_ONE = ledgers.c.competition_id == bindparam("competition")
_LOCK = Statement(select(*LEDGER_COLUMNS).where(_THIS_ONE).with_for_update())
_SAVE = Statement(update(ledgers).where(_THIS_ONE))
_NOW = Statement(select(Now()))


@dataclass
class Ledger:
    competition_id: str
    answered: int
    submissions: int
    teams: int
    released_rounds: int
    most_entries: int
    deadline: float | None
    closed_at: float | None
    now: float

    @property
    def is_over(self) -> bool:
        """No answer may be given. Secrets may be shown only once `closed_at` is committed."""
        return self.closed_at is not None or (self.deadline is not None and self.now >= self.deadline)

    def require_open(self, consequence: str) -> None:
        if self.is_over:
            raise Conflict(f"The competition has closed, so {consequence}.", "competition_closed")

    def remaining(self, rules: Rules) -> int | None:
        return None if rules.max_submissions is None else rules.max_submissions - self.answered

    def next_release(self, rules: Rules) -> float | None:
        if self.closed_at is not None or self.released_rounds >= len(rules.release_times):
            return None
        time = rules.release_times[self.released_rounds].timestamp()
        return time if self.deadline is None or time <= self.deadline else None

    def release_is_due(self, rules: Rules) -> bool:
        time = self.next_release(rules)
        return time is not None and time <= self.now

    def is_behind(self, rules: Rules) -> bool:
        """A release or the deadline has come, and has not been recorded yet."""
        return self.release_is_due(rules) or (self.is_over and self.closed_at is None)

    def save(self, connection: Connection, **changes: Any) -> None:
        _SAVE.run(connection, [{"competition": self.competition_id, **changes}])
        vars(self).update(changes)


def lock(connection: Connection, competition_id: str) -> Ledger:
    """Call it first in a write transaction. SQLite has no FOR UPDATE, and holds its one lock already."""
    row = _LOCK.first(connection, competition=competition_id)
    if row is None:
        raise NotFound("The competition has been deleted.")
    ledger = Ledger(*row)
    if connection.dialect.name == "postgresql":  # it may have read its clock before waiting for the lock
        [ledger.now] = _NOW.first(connection)
    return ledger
