"""Carrying into a restored copy what cannot be taken back: participants remember the scores that came after it."""

from collections.abc import Iterator
from typing import NamedTuple

from sqlalchemy import delete, insert, text, update

from trueboard.backend import Backend
from trueboard.competitions.release import releasing
from trueboard.competitions.service import rules_of
from trueboard.storage.database import Database
from trueboard.storage.tables import ledgers, mechanism_states

# The database that is replaced may be an earlier release's, and is not upgraded. So no newer column is named.
_LEDGERS = text("SELECT slug, ledgers.* FROM competitions JOIN ledgers ON competition_id = id ORDER BY slug")
_STATES = text("SELECT * FROM mechanism_states")


class _Counts(NamedTuple):
    slug: str
    competition_id: str
    submissions: int
    answered: int
    released_rounds: int
    closed_at: float | None
    deadline: float | None
    usual_deadline: float | None


def _counts(database: Database) -> list[_Counts]:
    with database.read() as connection:
        return [
            _Counts._make(map(row.get, _Counts._fields)) for row in connection.execute(_LEDGERS).mappings()
        ]


class Rewind(NamedTuple):
    """A competition that has moved on since the copy was made."""

    then: _Counts | None
    now: _Counts

    @property
    def in_words(self) -> str:
        then, now = self
        if then is None:
            return f"{now.slug} was created after the backup. It is lost, and so is the record of which rows it used."
        said = []
        if lost := now.submissions - then.submissions:
            said.append(f"Submissions lost: {lost:,}. Their answers still count against the budget.")
        if checks := range(then.released_rounds + 1, now.released_rounds + 1):
            said.append(
                f"Checks or releases undone: {', '.join(map(str, checks))}. They are run again on the entries in "
                "the backup, so that their rows are never fresh again."
            )
        if now.closed_at is not None and then.closed_at is None:
            said.append("It closed after the backup, and stays closed.")
        elif now.deadline != then.deadline:
            said.append("It keeps its newer deadline.")
        return f"{now.slug}: {' '.join(said)}"


def rewinds(copy: Database, replaced: Database) -> Iterator[Rewind]:
    before = {each.competition_id: each for each in _counts(copy)}
    for now in _counts(replaced):
        then = before.get(now.competition_id)
        # The copy may be the later of the two.
        if then is None or (then != now and then.closed_at is None and then.submissions <= now.submissions):
            yield Rewind(then, now)


def carry_over(backend: Backend, replaced: Database, found: list[Rewind]) -> None:
    """Into the copy, which is the `backend`'s database. Doing it again changes nothing."""
    with replaced.read() as connection:
        shared = {of: state for of, owner, state in connection.execute(_STATES) if not owner}
    for now in (each.now for each in found if each.then):
        own = {"competition_id": now.competition_id}
        with backend.database.write() as connection:  # first, or the older deadline could close it
            connection.execute(
                update(ledgers)
                .filter_by(**own)
                .values(deadline=now.deadline, usual_deadline=now.usual_deadline)
            )
        with releasing(backend, now.competition_id, rules_of(backend, now.competition_id)) as locked:
            ledger, connection = locked.ledger, locked.store.connection
            while ledger.released_rounds < now.released_rounds and not ledger.is_over:
                locked.release_fold(even_if_empty=True)
            ledger.answered = max(ledger.answered, now.answered)
            ledger.closed_at = ledger.closed_at or now.closed_at
            if state := shared.get(now.competition_id):
                connection.execute(delete(mechanism_states).filter_by(**own, line_id=0))
                connection.execute(insert(mechanism_states).values(**own, line_id=0, state=state))
