"""Making tokens so that a form which is sent twice shows the same ones twice.

Only hashes are stored, so a token cannot be looked up again. It is derived instead from a random key that
the sender holds and the server forgets.
"""

import base64
import hmac
from typing import Any

from sqlalchemy import Row, update

from trueboard.storage.database import Database, Now
from trueboard.storage.ledger import Ledger
from trueboard.storage.tables import members
from trueboard.tokens import new_token, token_hash

_RETRY_SECONDS = 600  # after that, a form left in a browser's history shows no token


def token_for(retry_key: str | None, ledger: Ledger, member_id: int) -> str:
    if retry_key is None:
        return new_token("team")
    digest = hmac.digest(retry_key.encode(), f"{ledger.competition_id}/{member_id}".encode(), "sha256")
    return f"tb_team_{base64.urlsafe_b64encode(digest).decode().rstrip('=')}"


def token_just_made(retry_key: str | None, ledger: Ledger, member: Row[Any]) -> str | None:
    """The person's token, if this same form made it a moment ago."""
    if retry_key is None or member.issued_at <= ledger.now - _RETRY_SECONDS:
        return None
    token = token_for(retry_key, ledger, member.id)
    return token if token_hash(token) == member.token_hash else None


def forget(database: Database, hashed: bytes) -> None:
    """After signing out, going back to the form that made the token must not show it again."""
    too_old = Now() - _RETRY_SECONDS
    change = update(members).where(members.c.token_hash == hashed, members.c.issued_at > too_old)
    with database.write() as connection:
        connection.execute(change.values(issued_at=too_old))
