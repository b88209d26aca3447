"""What routes ask for. No route declares a body to FastAPI, which would read it before any of these ran."""

from typing import Annotated, NoReturn

from fastapi import Depends, Path, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from trueboard.backend import Backend
from trueboard.errors import Unauthorized
from trueboard.schemas import LARGEST_ID, Window
from trueboard.tokens import token_hash

bearer = HTTPBearer(auto_error=False, scheme_name="token", description="A team's token.")
Credentials = Annotated[HTTPAuthorizationCredentials | None, Depends(bearer)]
Id = Annotated[int, Path(ge=1, le=LARGEST_ID)]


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


async def _window(
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
    cursor: Annotated[
        str | None, Query(pattern=r"^[0-9]{1,9}$", description="The `next` of the page before.")
    ] = None,
) -> Window:
    return Window(limit=limit, after=int(cursor or 0))


TheWindow = Annotated[Window, Depends(_window)]
