"""A browser's session. It stands for the tokens that were signed in with, none of which goes into a cookie."""

from collections.abc import Collection

from fastapi import Request, Response
from sqlalchemy import Connection, bindparam, delete, insert, select

from trueboard.storage.database import Database, Now
from trueboard.storage.tables import sessions
from trueboard.tokens import new_token, token_hash

DAY = 86_400
LONGEST = 30 * DAY

_PREFIX = "trueboard_"
_MOST_FOR_A_TOKEN = 50  # so that signing in again and again cannot fill the database

_OWN = sessions.c.session_hash.in_(bindparam("sessions", expanding=True))
_TOKENS = (
    select(sessions.c.token_hash, sessions.c.expires_at)
    .where(_OWN, sessions.c.expires_at > Now())
    .order_by(sessions.c.expires_at.desc())
)


def tokens_of(database: Database, request: Request) -> list[bytes]:
    """Their hashes, the newest first. The caller checks whether each still belongs to someone."""
    if not (own := _sessions_of(request))["sessions"]:
        return []
    with database.read() as connection:
        return list(connection.scalars(_TOKENS, own))


def sign_in(
    database: Database,
    request: Request,
    response: Response,
    hashed: bytes,
    seconds: int,
    replacing: Collection[bytes],
) -> Response:
    """The cookie is new each time, so one that was planted in the browser gains nothing."""
    session, own = new_token("session"), _sessions_of(request)
    with database.write() as connection:
        now = connection.execute(select(Now())).scalar_one()
        kept = {token: end for token, end in connection.execute(_TOKENS, own) if token not in replacing}
        connection.execute(delete(sessions).where(_OWN), own)
        _make_room(connection, hashed)
        rows = [
            {"session_hash": token_hash(session), "token_hash": token, "expires_at": end}
            for token, end in {**kept, hashed: now + seconds}.items()
        ]
        connection.execute(insert(sessions), rows)
    return set_cookie(request, response, f"{_PREFIX}session", session, LONGEST)


def _make_room(connection: Connection, hashed: bytes) -> None:
    its_own = sessions.c.token_hash == hashed
    newest_first = select(sessions.c.session_hash).where(its_own).order_by(sessions.c.expires_at.desc())
    is_old = its_own & sessions.c.session_hash.in_(newest_first.offset(_MOST_FOR_A_TOKEN - 1))
    connection.execute(delete(sessions).where(is_old | (sessions.c.expires_at <= Now())))


def sign_out(database: Database, request: Request, tokens: Collection[bytes]) -> None:
    with database.write() as connection:
        connection.execute(
            delete(sessions).where(_OWN, sessions.c.token_hash.in_(list(tokens))), _sessions_of(request)
        )


def _sessions_of(request: Request) -> dict[str, list[bytes]]:
    cookies = request.cookies.items()
    return {"sessions": [token_hash(value) for name, value in cookies if name.startswith(_PREFIX)]}


def set_cookie(request: Request, response: Response, name: str, value: str, seconds: int) -> Response:
    # Origin and the configured address tell of TLS that ends at a proxy, even if its own headers are not trusted.
    seen_at = request.headers.get("Origin") or request.app.state.backend.settings.public_address
    is_https = request.url.scheme == "https" or seen_at.startswith("https:")
    response.set_cookie(name, value, seconds, secure=is_https, httponly=True, samesite="lax")
    return response
