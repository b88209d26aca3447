"""The one way in which scores are released."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from sqlalchemy import insert

from trueboard.backend import Backend
from trueboard.competitions import schedule
from trueboard.competitions.rules import Rules
from trueboard.core.errors import NoEntries
from trueboard.core.track import Track
from trueboard.storage.ledger import Ledger, lock
from trueboard.storage.store import Store
from trueboard.storage.tables import releases


@dataclass(frozen=True)
class Locked:
    """A competition under its lock. Changes to the ledger's fields are saved with everything else."""

    rules: Rules
    ledger: Ledger
    store: Store
    track: Track

    def release_fold(self, *, request_key: str | None = None, automatic: bool = False) -> None:
        """Score every team's entry on the next fold."""
        ledger, store, mechanism = self.ledger, self.store, self.rules.mechanism
        teams, number = store.teams(), ledger.released_rounds + 1
        lines = {team.id: team.line for team in teams if team.counts.submissions}
        barred = {team.id for team in teams if team.disqualified}
        verdicts = self.track.release(lines, store.fold_scores(number), barred)
        store.save_verdicts(
            number, verdicts.values(), self.rules.metric, as_scores=not mechanism.scores_at_once
        )
        store.save_lines(lines)
        store.connection.execute(
            insert(releases).values(
                competition_id=ledger.competition_id,
                round=number,
                entries=len(verdicts),
                released_at=ledger.now,
                automatic=automatic,
                request_key=request_key,
            )
        )
        if ledger.scheduled_at is not None:  # one that the host calls takes the next scheduled one's place
            ledger.scheduled_at = self._following(ledger.scheduled_at)

    def catch_up(self) -> None:
        ledger = self.ledger
        while ledger.release_is_due:
            try:
                self.release_fold(automatic=True)
            except NoEntries:  # the fold is kept for later
                ledger.scheduled_at = self._following(ledger.now)
        if ledger.is_over and ledger.closed_at is None:
            ledger.closed_at = ledger.deadline

    def _following(self, time: float) -> float | None:
        return schedule.following(self.rules, time, self.ledger.deadline, self.ledger.released_rounds)


@contextmanager
def releasing(backend: Backend, competition_id: str, rules: Rules) -> Iterator[Locked]:
    """Take the competition's lock, do what the clock has made due, and hand over its track.

    The block ends only with the commit, and a refusal or failure anywhere takes everything back. So no score
    is ever seen that was not charged and stored.
    """
    with backend.database.write() as connection:
        ledger, store = lock(connection, competition_id), Store(connection, competition_id)
        before = dict(vars(ledger))
        locked = Locked(
            rules, ledger, store, Track(rules.mechanism, backend.sampler, rules.rank_by, ledger, store)
        )
        locked.catch_up()  # first, so that an entry sent after a scheduled time is never scored by that release
        yield locked
        if changes := {name: value for name, value in vars(ledger).items() if value != before[name]}:
            ledger.save(connection, **changes)
