"""The one way in which scores are released."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import insert, select

from trueboard.backend import Backend
from trueboard.competitions import schedule
from trueboard.competitions.rules import Rules
from trueboard.core.board import Board
from trueboard.core.errors import NoEntries
from trueboard.errors import Unavailable
from trueboard.storage.arrivals import Arrival, Arrivals, grace_left
from trueboard.storage.board_store import BoardStore
from trueboard.storage.ledger import Ledger, lock
from trueboard.storage.lines import lines
from trueboard.storage.records import Incoming
from trueboard.storage.tables import releases

_PAUSE_SECONDS = 0.2
_PATIENCE_SECONDS = 10


@dataclass(frozen=True)
class Locked:
    """A competition under its lock. Changes to the ledger's fields are saved with everything else."""

    rules: Rules
    ledger: Ledger
    store: BoardStore
    board: Board[Incoming]

    def release_fold(
        self, *, request_key: str | None = None, automatic: bool = False, even_if_empty: bool = False
    ) -> None:
        """Score every line's entry on the next fold. The schedule spends none on the host's baselines alone."""
        ledger, query = self.ledger, select(lines.c.id, lines.c.disqualified, lines.c.baseline)
        rows = self.store.connection.execute(query.filter_by(competition_id=ledger.competition_id)).all()
        barred = {row.id for row in rows if row.disqualified}
        idle = {row.id for row in rows if row.baseline and automatic}
        verdicts = self.board.check(barred, idle, even_if_empty)
        self.store.connection.execute(
            insert(releases).values(
                competition_id=ledger.competition_id,
                round=ledger.released_rounds,
                entries=len(verdicts),
                released_at=ledger.now,
                automatic=automatic,
                request_key=request_key,
            )
        )
        if ledger.scheduled_at is not None:  # one that the host calls takes the next scheduled one's place
            self.schedule_after(ledger.scheduled_at)

    def catch_up(self, arrivals: Arrivals) -> None:
        """The close, and a release at the deadline itself, wait for every upload that was on time."""
        ledger = self.ledger
        waits = ledger.is_closing and arrivals.holds_the_close(self.store.connection, ledger)
        self.store.is_closed = False  # whatever is due fell before the deadline
        while ledger.release_is_due and not (waits and ledger.next_release == ledger.deadline):
            try:
                self.release_fold(automatic=True)
            except NoEntries:  # the fold is kept for later
                self.schedule_after(ledger.now)
        if ledger.is_closing and not waits:
            ledger.closed_at = ledger.deadline

    def start_the_clock(self) -> None:
        """Without a deadline, checks are timed from the first submission of a team."""
        if self.ledger.first_submission_at is None:
            self.ledger.first_submission_at = self.ledger.now
            if self.ledger.scheduled_at is None:
                self.schedule_after(self.ledger.now)

    def schedule_after(self, time: float) -> None:
        ledger = self.ledger
        started = ledger.first_submission_at if ledger.checks_without_deadline else None
        ledger.scheduled_at = schedule.following(
            self.rules, max(time, ledger.starts_at or 0), ledger.due, ledger.released_rounds, started
        )


@contextmanager
def releasing(
    backend: Backend, competition_id: str, rules: Rules, arrival: Arrival | None = None
) -> Iterator[Locked]:
    """Take the competition's lock, do what the clock has made due, and hand over its board.

    With an `arrival`, the ledger's `now` is when that upload arrived, and so decides whether it is on time.

    The block ends only with the commit, and a refusal or failure anywhere takes everything back. So no score
    is ever seen that was not charged and stored.
    """
    with backend.database.write() as connection:
        ledger = lock(connection, competition_id)
        before, store = dict(vars(ledger)), BoardStore(connection, ledger)
        locked = Locked(rules, ledger, store, Board(rules.mechanism, store, backend.sampler, rules.rank_by))
        # First, so that an entry sent after a scheduled time is never scored by that release.
        locked.catch_up(backend.arrivals)
        if arrival:
            ledger.go_back_to(arrival.time)
        store.is_closed = ledger.is_over
        yield locked
        if changes := ledger.changes_since(before):
            ledger.save(connection, **changes)


def wait_for_the_close(backend: Backend, competition_id: str, rules: Rules, seconds: float = 0) -> Ledger:
    """Catch up. Just after the deadline that takes a moment, or so many `seconds` while uploads are being scored."""
    patience = time.monotonic() + seconds
    while True:
        with releasing(backend, competition_id, rules) as locked:
            ledger = locked.ledger
        if not ledger.is_closing or not (grace_left(ledger) or time.monotonic() < patience):
            return ledger
        time.sleep(grace_left(ledger) or _PAUSE_SECONDS)


def require_closed(backend: Backend, competition_id: str, rules: Rules) -> None:
    if wait_for_the_close(backend, competition_id, rules, _PATIENCE_SECONDS).is_closing:
        raise Unavailable(
            "It closes once the submissions that came in time are scored. Send this again shortly.",
            retry_after=5,
        )
