"""Whose a team's token is. Every look-up goes to the database, so a replaced token stops working everywhere at once."""

from dataclasses import dataclass

from sqlalchemy import bindparam, select

from trueboard.storage.database import Database
from trueboard.storage.statements import Statement
from trueboard.storage.tables import competitions, teams

_MEMBER = Statement(
    select(teams.c.competition_id, competitions.c.slug, teams.c.id)
    .join_from(teams, competitions)
    .where(teams.c.token_hash == bindparam("token"))
)


@dataclass(frozen=True)
class Member:
    """The holder of a team's token."""

    competition_id: str
    slug: str
    team_id: int
    token_hash: bytes


def member_for(database: Database, hashed: bytes) -> Member | None:
    with database.read() as connection:
        row = _MEMBER.first(connection, token=hashed)
    return None if row is None else Member(row[0], row[1], row[2], hashed)
