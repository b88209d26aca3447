"""A competition's terms: who has accepted them, and the downloads and submissions that wait for that."""

from typing import Any

from sqlalchemy import Connection, Row, and_, insert, select

from trueboard.accounts.actors import Actor
from trueboard.accounts.permissions import may
from trueboard.backend import Backend
from trueboard.competitions.rules import Rules
from trueboard.competitions.service import Competition, rules_of
from trueboard.core.lines import HOST
from trueboard.errors import Forbidden
from trueboard.files.writing import report_csv
from trueboard.schemas import moment
from trueboard.storage.database import Now
from trueboard.storage.records import Member
from trueboard.storage.tables import acceptances, competitions, members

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


def carry_over(connection: Connection, source: str, competition_id: str) -> None:
    """To a new competition whose members are copies of the source's, if its terms are the same."""
    both = select(competitions.c.rules).where(competitions.c.id.in_([source, competition_id]))
    if len({Rules.model_validate_json(each).terms_of_use for each in connection.scalars(both)}) > 1:
        return
    # Someone who has left is passed over, since a newcomer here may get their number.
    query = _ACCEPTED.with_only_columns(acceptances).where(members.c.competition_id == source)
    if rows := [{**each, "competition_id": competition_id} for each in connection.execute(query).mappings()]:
        connection.execute(insert(acceptances), rows)


def has_accepted(backend: Backend, competition_id: str, token_hash: bytes | None) -> bool:
    query = _ACCEPTED.where(members.c.competition_id == competition_id, members.c.token_hash == token_hash)
    with backend.database.read() as connection:
        return connection.scalar(query) is not None


def require_accepted(backend: Backend, competition: Competition, actor: Actor) -> None:
    if competition.rules.terms_of_use and not may(actor, "see_entries", competition.slug):
        seat = actor.seat(competition.slug, "member")
        if not (seat and has_accepted(backend, competition.id, seat.token_hash)):
            raise not_accepted(competition.slug, "The downloads are for members who have accepted the terms.")


def require_of_sender(backend: Backend, member: Member) -> None:
    if member.team_id == HOST or not rules_of(backend, member.competition_id).terms_of_use:
        return
    if not has_accepted(backend, member.competition_id, member.token_hash):
        raise not_accepted(member.slug, "Submitting needs your acceptance of the terms.")


def not_accepted(slug: str, rule: str) -> Forbidden:
    return Forbidden(
        f"{rule} Read and accept them at /competitions/{slug}/team. "
        f"`trueboard terms {slug}` shows them too, and `trueboard join --accept-terms` accepts them.",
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
