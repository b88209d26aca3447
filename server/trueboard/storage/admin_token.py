"""The admin token's hash."""

from collections.abc import Callable

from sqlalchemy import delete, insert, select

from trueboard.storage.database import Database
from trueboard.storage.tables import credentials
from trueboard.tokens import token_hash

_ADMIN = select(credentials.c.token_hash).filter_by(name="admin")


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
