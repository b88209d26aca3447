"""Making teams so that a request which is sent twice gets the same tokens twice.

Only hashes are stored, so a token cannot be looked up again. It is derived instead from a random key that
the sender holds and the server forgets.
"""

import base64
import hmac
from collections.abc import Sequence

from sqlalchemy import Connection, select

from trueboard.storage.ledger import Ledger
from trueboard.storage.tables import teams
from trueboard.teams.schemas import TeamToken
from trueboard.tokens import token_hash

_RETRY_SECONDS = 600  # after that, a form left in a browser's history shows no token


def token_for(retry_key: str, ledger: Ledger, name_key: str) -> str:
    digest = hmac.digest(retry_key.encode(), f"{ledger.competition_id}/{name_key}".encode(), "sha256")
    return f"tb_team_{base64.urlsafe_b64encode(digest).decode().rstrip('=')}"


def already_made(connection: Connection, ledger: Ledger, tokens: Sequence[str]) -> list[TeamToken]:
    """The teams that hold these tokens, if every one of them was made a moment ago."""
    by_hash = {token_hash(token): token for token in tokens}
    query = select(teams.c.id, teams.c.name, teams.c.roster_id, teams.c.token_hash).where(
        teams.c.token_hash.in_(by_hash), teams.c.created_at > ledger.now - _RETRY_SECONDS
    )
    made = [
        TeamToken(id=row.id, name=row.name, token=by_hash[row.token_hash], roster_id=row.roster_id)
        for row in connection.execute(query.order_by(teams.c.id))
    ]
    return made if len(made) == len(tokens) else []
