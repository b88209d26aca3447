"""Work that comes after the close. It is on no board unless the host admits it."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, select

from trueboard.backend import Backend
from trueboard.competitions.release import Locked
from trueboard.competitions.service import Competition
from trueboard.core.lines import finals
from trueboard.datasets.store import open_competitions_hiding_rows_of
from trueboard.errors import Conflict, NotFound
from trueboard.schemas import Page, Window, moment
from trueboard.storage.lines import CHOICES, IS_ITS_LINE, lines
from trueboard.storage.tables import submissions
from trueboard.submissions.schemas import Admission, LateEntry
from trueboard.teams.register import locked_register

_LATE = (
    select(submissions, lines.c.team, lines.c.entry, *CHOICES)
    .join_from(submissions, lines, IS_ITS_LINE)
    .where(submissions.c.late)
    .order_by(submissions.c.id)
)


def require_allowed(locked: Locked) -> None:
    """It is asked at every submission, since a competition on the same rows may have opened meanwhile."""
    if open_competitions_hiding_rows_of(locked.store.connection, locked.ledger.competition_id):
        # The other may be private, so it is not named.
        raise Conflict("The competition has closed, and late scoring is paused.", "competition_closed")


def listing(backend: Backend, competition: Competition, window: Window) -> Page[LateEntry]:
    query = _LATE.where(submissions.c.competition_id == competition.id, submissions.c.id > window.after)
    with backend.database.read() as connection:
        items = _described(connection, competition, connection.execute(query.limit(window.limit + 1)).all())
    return window.page(items, lambda last: last.id)


def _described(connection: Connection, competition: Competition, rows: Sequence[Row[Any]]) -> list[LateEntry]:
    rounded, key = competition.rules.mechanism.terms.rounded, competition.rules.metric.rank_key
    query = select(submissions.c.id, submissions.c.population_score).filter_by(competition_id=competition.id)
    counting = query.where(submissions.c.id.in_({each for row in rows for each in finals(row)}))
    keys = {at: key(rounded(score)) for at, score in connection.execute(counting)}
    return [
        LateEntry(
            id=row.id,
            team=row.team,
            entry=row.entry,
            score=rounded(row.population_score),
            created_at=moment(row.created_at),
            admitted=row.admitted_id == row.id,
            is_worse=any(keys[each] < key(rounded(row.population_score)) for each in finals(row)),
        )
        for row in rows
    ]


def admit(backend: Backend, competition: Competition, submission_id: int, wanted: Admission) -> LateEntry:
    """An admitted entry takes the place of its line's finals, and of any that was admitted before."""
    query = _LATE.where(submissions.c.competition_id == competition.id, submissions.c.id == submission_id)
    with locked_register(backend, competition.id) as register:
        row = register.connection.execute(query).first()
        if row is None:
            raise NotFound(f"There is no late submission {submission_id}. `trueboard late` lists them.")
        [entry] = _described(register.connection, competition, [row])
        if wanted.admitted and entry.is_worse and not wanted.even_if_worse:
            raise Conflict(
                f"Submission {submission_id} scores {entry.score}, and would replace a better entry of "
                f"{row.team!r}. To admit it all the same, set even_if_worse (--even-if-worse).",
                "worse_entry",
            )
        if wanted.admitted or entry.admitted:
            register.change_entry(row.line_id, admitted_id=submission_id if wanted.admitted else None)
            register.change_boards()
    return listing(backend, competition, Window(limit=1, after=submission_id - 1)).items[0]
