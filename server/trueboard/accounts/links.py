"""Links that sign a browser in. Opening one only shows a button, so a mail scanner does not use it up."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, delete, insert, select

from trueboard.accounts.service import open_account
from trueboard.errors import Unauthorized
from trueboard.settings import Settings
from trueboard.storage.database import Database, Now
from trueboard.storage.tables import sign_in_links
from trueboard.tokens import new_token, token_hash

INVITATION_DAYS = 14
ASKED_FOR_MINUTES = 30


def for_tokens(connection: Connection, settings: Settings, tokens: Sequence[str], path: str) -> list[str]:
    """Links that a host may see. Each opens what its token opens, and ends when that is replaced."""
    owners = [{"token_hash": token_hash(each)} for each in tokens]
    return _make(connection, settings, owners, path, INVITATION_DAYS * 86_400)


def for_address(database: Database, settings: Settings, email: str, path: str, seconds: int) -> str:
    """A link that opens the whole account. It must go to that address, and nowhere else."""
    with database.write() as connection:
        return _make(connection, settings, [{"email": email}], path, seconds)[0]


def _make(
    connection: Connection, settings: Settings, owners: Sequence[dict[str, Any]], path: str, seconds: int
) -> list[str]:
    now = connection.execute(select(Now())).scalar_one()
    keys = [new_token("link") for _ in owners]
    shared = {"path": path, "expires_at": now + seconds}
    if rows := [
        {"link_hash": token_hash(key), **owner, **shared} for key, owner in zip(keys, owners, strict=True)
    ]:
        connection.execute(delete(sign_in_links).where(sign_in_links.c.expires_at <= now))
        connection.execute(insert(sign_in_links), rows)
    return [f"{settings.public_address}/sign-in/link?key={key}" for key in keys]


def look_at(database: Database, key: str) -> Row[Any]:
    with database.read() as connection:
        return _found(connection.execute(select(sign_in_links).where(*_valid(key))).first())


def use(database: Database, key: str) -> tuple[bytes, str]:
    """What the browser's session is to stand for, and the page to go to."""
    with database.write() as connection:
        used = delete(sign_in_links).where(*_valid(key)).returning(*sign_in_links.c)
        link = _found(connection.execute(used).first())
    return link.token_hash or open_account(database, link.email), link.path


def _valid(key: str) -> list[Any]:
    return [sign_in_links.c.link_hash == token_hash(key), sign_in_links.c.expires_at > Now()]


def spent() -> Unauthorized:
    return Unauthorized("This link has been used, or has expired. Sign in another way.", "link_expired")


def _found(link: Row[Any] | None) -> Row[Any]:
    if link is None:
        raise spent()
    return link
