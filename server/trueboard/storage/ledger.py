"""The part of a competition that changes, and the lock that every change to it takes."""

import time
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, bindparam, func, select, update

from trueboard.core.store import Progress
from trueboard.errors import Conflict, NotFound
from trueboard.schemas import in_utc
from trueboard.storage.database import Now
from trueboard.storage.statements import Statement
from trueboard.storage.tables import ledgers, teams

LEDGER_COLUMNS = [*ledgers.c, Now().label("now")]

_NAMES = [column.name for column in LEDGER_COLUMNS]
_THIS_ONE = ledgers.c.competition_id == bindparam("competition")
_LOCK = Statement(select(*LEDGER_COLUMNS).where(_THIS_ONE).with_for_update())
_SAVE = Statement(update(ledgers).where(_THIS_ONE))
_NOW = Statement(select(Now()))


@dataclass(kw_only=True)
class Ledger(Progress):
    competition_id: str
    teams: int
    revision: int  # counts the host's changes to what the boards show
    announcements: int = 0
    scheduled_at: float | None
    starts_at: float | None = None
    deadline: float | None  # when it closes: at the end of the last extension, if there is one
    usual_deadline: float | None = None
    closed_at: float | None
    team_quota: int | None
    daily_quota: int | None
    first_submission_at: float | None = None
    checks_without_deadline: bool = True
    late: bool  # it goes on scoring after the close
    now: float
    read_at: float = field(default_factory=time.monotonic)  # the same moment, on this process's clock

    @classmethod
    def of(cls, row: Any) -> "Ledger":
        """From the values of LEDGER_COLUMNS."""
        return cls(**dict(zip(_NAMES, row, strict=True)))

    def time_of(self, monotonic: float) -> float:
        """A time of this process, on the database's clock."""
        return self.now - (self.read_at - monotonic)

    def go_back_to(self, monotonic: float) -> None:
        """Judge what follows as of when its request arrived, however long that has waited since."""
        self.now, self.read_at = round(self.time_of(monotonic), 6), monotonic

    @property
    def has_started(self) -> bool:
        return self.starts_at is None or self.now >= self.starts_at

    def require_started(self, consequence: str) -> None:
        if self.starts_at and not self.has_started:
            raise Conflict(f"It starts at {in_utc(self.starts_at)}. Until then {consequence}.", "not_started")

    @property
    def is_over(self) -> bool:
        """No answer may be given. Secrets may be shown only once `closed_at` is committed."""
        return self.closed_at is not None or (self.deadline is not None and self.now >= self.deadline)

    @property
    def is_closing(self) -> bool:
        """The deadline has passed, and the close is not recorded yet."""
        return self.is_over and self.closed_at is None

    def require_open(self, consequence: str) -> None:
        if self.is_over:
            raise Conflict(f"The competition has closed, so {consequence}.", "competition_closed")

    @property
    def due(self) -> float | None:
        """The deadline that is announced, and that holds for a team with no extension."""
        return self.deadline and min(self.deadline, self.usual_deadline or self.deadline)

    def is_past_due(self, extension: float | None = None) -> bool:
        return self.is_over or (self.due is not None and self.now >= max(self.due, extension or 0))

    def require_on_time(self, consequence: str, extension: float | None = None) -> None:
        self.require_open(consequence)
        if self.is_past_due(extension):
            raise Conflict(f"The deadline has passed, so {consequence}.", "competition_closed")

    def deadlines_for(self, connection: Connection, due: float | None) -> dict[str, float | None]:
        """The two fields as they must be for that announced deadline and the teams' extensions."""
        last = connection.scalar(
            select(func.max(teams.c.extension)).filter_by(competition_id=self.competition_id)
        )
        is_extended = due is not None and last is not None and last > due
        return {"deadline": last if is_extended else due, "usual_deadline": due if is_extended else None}

    def teams_with_more_time(self, connection: Connection) -> list[str]:
        """The names of those whose extension is running, or is yet to begin."""
        if self.is_over or self.due is None:
            return []
        query = select(teams.c.name).filter_by(competition_id=self.competition_id).order_by(teams.c.id)
        return list(connection.scalars(query.where(teams.c.extension > max(self.due, self.now))))

    @property
    def next_release(self) -> float | None:
        time = self.scheduled_at
        is_off = time is None or self.closed_at is not None or (self.due is not None and time > self.due)
        return None if is_off else time

    @property
    def release_is_due(self) -> bool:
        return self.next_release is not None and self.next_release <= self.now

    @property
    def is_behind(self) -> bool:
        """A release or the deadline has come, and has not been recorded yet."""
        return self.release_is_due or self.is_closing

    @property
    def version(self) -> str:
        """Differs whenever the boards or the results may. It keys what is worked out from them."""
        return f"{self.competition_id}/{self.submissions}/{self.released_rounds}/{self.revision}/{self.closed_at}"

    def changes_since(self, before: dict[str, Any]) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if value != before[name] and name in ledgers.c
        }

    def save(self, connection: Connection, **changes: Any) -> None:
        _SAVE.run(connection, [{"competition": self.competition_id, **changes}])
        vars(self).update(changes)


def lock(connection: Connection, competition_id: str) -> Ledger:
    """Call it first in a write transaction. SQLite has no FOR UPDATE, and holds its one lock already."""
    row = _LOCK.first(connection, competition=competition_id)
    if row is None:
        raise NotFound("The competition has been deleted.")
    ledger = Ledger.of(row)
    if connection.dialect.name == "postgresql":  # it may have read its clock before waiting for the lock
        [ledger.now], ledger.read_at = _NOW.first(connection), time.monotonic()
    return ledger
