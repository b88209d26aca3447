"""Work that comes after the close. It is on no board unless the host admits it."""

from sqlalchemy import and_, select

from trueboard.backend import Backend
from trueboard.competitions.release import Locked
from trueboard.competitions.service import Competition
from trueboard.datasets.store import open_competitions_hiding_rows_of
from trueboard.errors import Conflict, NotFound
from trueboard.schemas import Page, Window, moment
from trueboard.storage.tables import submissions, teams
from trueboard.submissions.schemas import LateEntry
from trueboard.teams.register import locked_register

_LATE = (
    select(submissions, teams.c.name, teams.c.admitted_id)
    .join(
        teams,
        and_(teams.c.competition_id == submissions.c.competition_id, teams.c.id == submissions.c.team_id),
    )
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
        rows = connection.execute(query.limit(window.limit + 1)).all()
    items = [
        LateEntry(
            id=row.id,
            team=row.name,
            score=competition.rules.mechanism.terms.rounded(row.population_score),
            created_at=moment(row.created_at),
            admitted=row.admitted_id == row.id,
        )
        for row in rows
    ]
    return window.page(items, lambda last: last.id)


def admit(backend: Backend, competition: Competition, submission_id: int, admitted: bool) -> LateEntry:
    """An admitted entry takes the place of its team's finals, and of any that was admitted before."""
    query = _LATE.where(submissions.c.competition_id == competition.id, submissions.c.id == submission_id)
    with locked_register(backend, competition.id) as register:
        row = register.connection.execute(query).first()
        if row is None:
            raise NotFound(f"There is no late submission {submission_id}. `trueboard late` lists them.")
        if admitted or row.admitted_id == submission_id:
            register.change_team(row.team_id, admitted_id=submission_id if admitted else None)
            register.change_boards()
    return listing(backend, competition, Window(limit=1, after=submission_id - 1)).items[0]
