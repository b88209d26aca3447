"""A competition's terms: who has accepted them, and the downloads that wait for that."""

from typing import Any

from sqlalchemy import Connection, Row, and_, insert, select

from trueboard.accounts.actors import Actor
from trueboard.accounts.permissions import may
from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.errors import Forbidden
from trueboard.files.writing import report_csv
from trueboard.schemas import moment
from trueboard.storage.database import Now
from trueboard.storage.tables import acceptances, members

_ACCEPTED = select(acceptances.c.member_id).join(
    members,
    and_(members.c.competition_id == acceptances.c.competition_id, members.c.id == acceptances.c.member_id),
)


def record(connection: Connection, person: Row[Any]) -> None:
    """Under the competition's lock. The first time counts."""
    whose = {"competition_id": person.competition_id, "member_id": person.id}
    if connection.execute(select(acceptances).filter_by(**whose)).first() is None:
        about = {"name": person.name, "email": person.email, "team": person.team}
        connection.execute(insert(acceptances).values(**whose, **about, accepted_at=Now()))


def are_waiting_for(backend: Backend, competition: Competition, actor: Actor) -> bool:
    if not competition.rules.terms_of_use or may(actor, "see_entries", competition.slug):
        return False
    if (seat := actor.seat(competition.slug, "member")) is None:
        return True
    query = _ACCEPTED.where(
        members.c.competition_id == competition.id, members.c.token_hash == seat.token_hash
    )
    with backend.database.read() as connection:
        return connection.scalar(query) is None


def require_accepted(backend: Backend, competition: Competition, actor: Actor) -> None:
    if are_waiting_for(backend, competition, actor):
        raise not_accepted(competition, "The downloads are for members who have accepted the terms.")


def not_accepted(competition: Competition, rule: str) -> Forbidden:
    return Forbidden(
        f"{rule} Read them at /competitions/{competition.slug}/team, or with `trueboard terms "
        f"{competition.slug}`. Then accept them there, or with `trueboard join --accept-terms`.",
        "terms_not_accepted",
    )


def acceptances_csv(backend: Backend, competition: Competition) -> bytes:
    query = select(acceptances).filter_by(competition_id=competition.id).order_by(acceptances.c.accepted_at)
    with backend.database.read() as connection:
        rows = connection.execute(query).all()
    return report_csv(
        ["name", "email", "team", "accepted_at"],
        (
            [each.name, each.email, each.team, f"{moment(each.accepted_at):%Y-%m-%dT%H:%M:%SZ}"]
            for each in rows
        ),
    )
