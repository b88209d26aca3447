"""What routes ask for. No route declares a body to FastAPI, which would read it before any of these ran."""

from typing import Annotated, NoReturn

from fastapi import Depends, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from sqlalchemy import select

from trueboard.backend import Backend
from trueboard.errors import Forbidden, Unauthorized
from trueboard.schemas import Window
from trueboard.storage import admin_token
from trueboard.storage.tables import members
from trueboard.tokens import token_hash

bearer = HTTPBearer(auto_error=False, scheme_name="token", description="A team's token.")
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]
_host_bearer = HTTPBearer(auto_error=False, scheme_name="admin_token", description="The host's token.")
_HostCredentials = Annotated[HTTPAuthorizationCredentials | None, Depends(_host_bearer)]


async def backend_of(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


TheBackend = Annotated[Backend, Depends(backend_of)]


async def _tokens(request: Request) -> list[bytes]:
    credentials = await bearer(request)  # not as a dependency, which would document every route as a team's
    return [token_hash(credentials.credentials)] if credentials else []


TheTokens = Annotated[list[bytes], Depends(_tokens)]


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def refuse_token(request: Request, detail: str) -> NoReturn:
    """Only failures are limited, so one person's wrong token cannot lock a class out."""
    request.app.state.backend.failed_sign_ins.count(address_of(request))
    raise Unauthorized(detail)


def _is_admin(request: Request, backend: TheBackend, credentials: _HostCredentials) -> bool:
    if credentials is None:
        return False
    hashed = token_hash(credentials.credentials)
    if admin_token.is_admin(backend.database, hashed):
        return True
    with backend.database.read() as connection:
        team = connection.scalar(select(members.c.id).filter_by(token_hash=hashed).limit(1))
    if team is None:
        refuse_token(
            request, "The token is not valid on this server. Check TRUEBOARD_ADMIN_TOKEN or TRUEBOARD_TOKEN."
        )
    return False


IsAdmin = Annotated[bool, Depends(_is_admin)]


async def _require_admin(is_admin: IsAdmin, credentials: _HostCredentials) -> None:
    if credentials is None:
        raise Unauthorized(
            "This needs the admin token (TRUEBOARD_ADMIN_TOKEN), as `Authorization: Bearer TOKEN`."
        )
    if not is_admin:
        raise Forbidden("This needs the admin token, not a team's.")


async def _window(
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    cursor: Annotated[
        str | None, Query(pattern=r"^[0-9]{1,9}$", description="The `next` of the page before.")
    ] = None,
) -> Window:
    return Window(limit=limit, after=int(cursor or 0))


ADMIN = Depends(_require_admin)
TheWindow = Annotated[Window, Depends(_window)]
