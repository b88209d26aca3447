"""What routes ask for. No route declares a body to FastAPI, which would read it before any of these ran."""

from typing import Annotated, NoReturn

from fastapi import Depends, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from trueboard.backend import Backend
from trueboard.competitions import service
from trueboard.errors import Forbidden, Unauthorized
from trueboard.schemas import Window
from trueboard.teams import access
from trueboard.tokens import token_hash

_bearer = HTTPBearer(auto_error=False, scheme_name="token", description="The admin token, or a team's.")
_Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]


async def backend_of(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


TheBackend = Annotated[Backend, Depends(backend_of)]


def address_of(request: Request) -> str:
    return request.client.host if request.client else ""


def refuse_token(request: Request, detail: str) -> NoReturn:
    """Only failures are limited, so one person's wrong token cannot lock a class out."""
    request.app.state.backend.failed_sign_ins.count(address_of(request))
    raise Unauthorized(detail)


def _is_admin(request: Request, backend: TheBackend, credentials: _Credentials) -> bool:
    if credentials is None:
        return False
    hashed = token_hash(credentials.credentials)
    if access.is_admin(backend.database, hashed):
        return True
    if access.member_for(backend.database, hashed) is None:
        refuse_token(
            request, "The token is not valid on this server. Check TRUEBOARD_ADMIN_TOKEN or TRUEBOARD_TOKEN."
        )
    return False


IsAdmin = Annotated[bool, Depends(_is_admin)]


async def _require_admin(is_admin: IsAdmin, credentials: _Credentials) -> None:
    if credentials is None:
        raise Unauthorized(
            "This needs the admin token (TRUEBOARD_ADMIN_TOKEN), as `Authorization: Bearer TOKEN`."
        )
    if not is_admin:
        raise Forbidden("This needs the admin token, not a team's.")


def _member(request: Request, slug: str, credentials: _Credentials) -> access.Member:
    backend: Backend = request.app.state.backend
    if credentials is None:
        raise Unauthorized(
            "This needs a team's token, as `Authorization: Bearer TOKEN`. `trueboard join` gets one."
        )
    hashed = token_hash(credentials.credentials)
    member = access.member_for(backend.database, hashed)
    if member is None or member.slug != slug:
        service.find(backend, slug)  # a misspelt slug is the likelier mistake
        if access.is_admin(backend.database, hashed):
            raise Forbidden("This needs a team's token, not the admin's. `trueboard join` gets one.")
        refuse_token(
            request, f"The token is not that of a team in {slug!r}. Join, or ask the host to reissue yours."
        )
    return member


async def member_of(request: Request) -> access.Member:
    """`TheMember`, for a route that takes no dependencies."""
    backend, slug, credentials = (
        await backend_of(request),
        request.path_params["slug"],
        await _bearer(request),
    )
    # A read of SQLite waits for no writer and no network, and is quicker than the way to a thread and back.
    if backend.database.sqlite_path and credentials:
        member = access.member_for(backend.database, token_hash(credentials.credentials))
        if member is not None and member.slug == slug:
            return member
    return await run_in_threadpool(_member, request, slug, credentials)


def _competition(backend: TheBackend, slug: str) -> service.Competition:
    return service.find(backend, slug)


async def _window(
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    cursor: Annotated[
        str | None, Query(pattern=r"^[0-9]{1,9}$", description="The `next` of the page before.")
    ] = None,
) -> Window:
    return Window(limit=limit, after=int(cursor or 0))


ADMIN = Depends(_require_admin)
TheMember = Annotated[access.Member, Depends(_member)]
TheCompetition = Annotated[service.Competition, Depends(_competition)]
TheWindow = Annotated[Window, Depends(_window)]
