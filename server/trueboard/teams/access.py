"""Who holds a token. Every look-up goes to the database, so a replaced token stops working everywhere at once."""

import hmac
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import bindparam, delete, insert, select

from trueboard.storage.database import Database
from trueboard.storage.statements import Statement
from trueboard.storage.tables import competitions, credentials, teams
from trueboard.tokens import token_hash

_MEMBER = Statement(
    select(teams.c.competition_id, competitions.c.slug, teams.c.id)
    .join_from(teams, competitions)
    .where(teams.c.token_hash == bindparam("token"))
)
_ADMIN = select(credentials.c.token_hash).filter_by(name="admin")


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


def is_admin(database: Database, hashed: bytes) -> bool:
    stored = admin_hash(database)
    return stored is not None and hmac.compare_digest(stored, hashed)


def admin_hash(database: Database) -> bytes | None:
    with database.read() as connection:
        stored: bytes | None = connection.scalar(_ADMIN)
    return stored


def set_admin_token(database: Database, token: Callable[[], str], *, replace: bool) -> None:
    """`token` is called only if it will be stored, so of replicas that start together just one makes it."""
    with database.write() as connection:
        database.exclude_other_starts(connection)
        if replace or connection.scalar(_ADMIN) is None:
            connection.execute(delete(credentials).filter_by(name="admin"))
            connection.execute(insert(credentials).values(name="admin", token_hash=token_hash(token())))
