"""The uploads that have arrived and have no answer yet, so that a close can wait for those that are on time.

A process knows its own. It tells the others through the table `holds`, but only of uploads that keep it busy for a
while, so a quick submission costs no write. A close leaves a short grace for such a hold to be written.
"""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select

from trueboard.errors import Unavailable
from trueboard.storage.database import Database, Now
from trueboard.storage.ledger import Ledger
from trueboard.storage.tables import competitions, holds

_GRACE_SECONDS = 1.5
# One team's queue of slow models must not keep the final board back for ever.
_LONGEST_WAIT_SECONDS = 3600

# A sender can make the server slow to read, by not taking an earlier answer on the same connection.
_LONGEST_EXCUSE_SECONDS = 30

_TICK_SECONDS = 0.1
_RENEWAL_SECONDS = 2.0
_LEASE_SECONDS = 15.0  # a process that has died holds a close no longer than this


@dataclass(eq=False)
class Arrival:
    """One upload, on the clock of `time.monotonic`.

    Its time is its request's start, plus however long the server had to wait for its bytes. So it is when the
    last byte arrived, or would have arrived had the server been free to read it, within a limit.
    """

    slug: str
    _time: float
    _waiting_since: float | None = None

    @property
    def time(self) -> float:
        since = self._waiting_since
        return self._time if since is None else self._time + time.monotonic() - since

    @property
    def age(self) -> float:
        return time.monotonic() - self.time

    def was_whole_at(self, last_byte: float) -> None:
        self._time = min(max(self._time, last_byte - _LONGEST_EXCUSE_SECONDS), last_byte)

    @contextmanager
    def waiting_for_bytes(self) -> Iterator[None]:
        self._waiting_since = time.monotonic()
        try:
            yield
        finally:
            self._waiting_since, self._time = None, self.time


def grace_left(ledger: Ledger) -> float:
    return max(0, (ledger.deadline or 0) + _GRACE_SECONDS - ledger.now)


class Arrivals:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._process = secrets.token_hex(12)
        self.unanswered: set[Arrival] = set()

    def holds_the_close(self, connection: Connection, ledger: Ledger) -> bool:
        return grace_left(ledger) > 0 or self.any_before(connection, ledger, ledger.deadline or 0)

    def any_before(self, connection: Connection, ledger: Ledger, end: float) -> bool:
        """Whether some process has an upload that arrived before `end`, on the database's clock."""
        if ledger.now >= end + _LONGEST_WAIT_SECONDS:
            return False
        slug = connection.scalar(select(competitions.c.slug).filter_by(id=ledger.competition_id))
        if any(each.slug == slug and ledger.time_of(each.time) < end for each in list(self.unanswered)):
            return True
        elsewhere = select(holds.c.process).where(
            holds.c.slug == slug,
            holds.c.process != self._process,
            holds.c.oldest < end,
            holds.c.expires_at > Now(),
        )
        return connection.scalar(elsewhere.limit(1)) is not None

    @contextmanager
    def telling_the_others(self) -> Iterator[None]:
        stop = threading.Event()
        thread = threading.Thread(target=self._keep_holds, args=[stop], daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _keep_holds(self, stop: threading.Event) -> None:
        held: dict[str, Arrival] = {}
        written_at, is_last = 0.0, False
        while not is_last:
            is_last = stop.wait(_TICK_SECONDS)
            newest_first = sorted(self.unanswered, key=lambda each: -each.time)
            oldest = {
                each.slug: each for each in newest_first if each.age > _TICK_SECONDS or each.slug in held
            }
            if oldest != held or (held and time.monotonic() > written_at + _RENEWAL_SECONDS):
                with suppress(Unavailable):  # the next tick tries again
                    self._write(oldest)
                    held, written_at = oldest, time.monotonic()

    def _write(self, oldest: dict[str, Arrival]) -> None:
        with self._database.write() as connection:
            is_void = (holds.c.process == self._process) | (
                holds.c.expires_at < Now() - _LONGEST_WAIT_SECONDS
            )
            connection.execute(delete(holds).where(is_void))
            now = connection.execute(
                select(Now())
            ).scalar_one()  # before the ages, so that none seems too late
            for slug, arrival in oldest.items():
                times = {"oldest": now - arrival.age, "expires_at": now + _LEASE_SECONDS}
                connection.execute(insert(holds).values(process=self._process, slug=slug, **times))
