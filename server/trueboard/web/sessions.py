"""A browser's sessions. Each stands for a token, which never goes into a cookie."""

from dataclasses import dataclass

from fastapi import Request, Response
from sqlalchemy import bindparam, delete, insert, select

from trueboard.storage.database import Database, Now
from trueboard.storage.tables import sessions
from trueboard.tokens import new_token, token_hash

_DAY = 86_400
_MOST_FOR_A_TOKEN = 50  # so that signing in again and again cannot fill the database

_TOKEN = select(sessions.c.token_hash).where(
    sessions.c.session_hash == bindparam("session"), sessions.c.expires_at > Now()
)


@dataclass(frozen=True)
class Cookie:
    name: str
    path: str
    seconds: int

    def token_hash(self, database: Database, request: Request) -> bytes | None:
        """The token that opened the session. The caller checks that it still belongs to someone."""
        if not (session := request.cookies.get(self.name)):
            return None
        with database.read() as connection:
            hashed: bytes | None = connection.scalar(_TOKEN, {"session": token_hash(session)})
        return hashed

    def sign_in(self, database: Database, request: Request, response: Response, hashed: bytes) -> Response:
        session = new_token("session")
        oldest = (
            select(sessions.c.session_hash)
            .filter_by(token_hash=hashed)
            .order_by(sessions.c.expires_at.desc())
            .offset(_MOST_FOR_A_TOKEN - 1)
        )
        with database.write() as connection:
            now = connection.execute(select(Now())).scalar_one()
            connection.execute(
                delete(sessions).where((sessions.c.expires_at <= now) | sessions.c.session_hash.in_(oldest))
            )
            connection.execute(
                insert(sessions).values(
                    session_hash=token_hash(session), token_hash=hashed, expires_at=now + self.seconds
                )
            )
        return self._set(request, response, session, self.seconds)

    def sign_out(self, database: Database, request: Request, response: Response) -> Response:
        if session := request.cookies.get(self.name):
            with database.write() as connection:
                connection.execute(delete(sessions).filter_by(session_hash=token_hash(session)))
        return self._set(request, response, "", 0)

    def _set(self, request: Request, response: Response, value: str, seconds: int) -> Response:
        # Origin tells of TLS that ends at a proxy, whether or not the proxy's own headers are trusted.
        is_https = request.url.scheme == "https" or request.headers.get("Origin", "").startswith("https:")
        response.set_cookie(
            self.name, value, seconds, path=self.path, secure=is_https, httponly=True, samesite="lax"
        )
        return response


HOST_COOKIE = Cookie("trueboard_host", "/", _DAY)


def team_cookie(slug: str) -> Cookie:
    """Its path lets one browser be in a team of each competition."""
    return Cookie("trueboard_team", f"/competitions/{slug}", 30 * _DAY)
