"""The team whose token a request carries."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from trueboard.api.dependencies import Credentials, backend_of, bearer, refuse_token
from trueboard.backend import Backend
from trueboard.competitions import privacy
from trueboard.errors import Forbidden, Unauthorized
from trueboard.storage import admin_token
from trueboard.teams import access
from trueboard.tokens import token_hash


def _member(request: Request, slug: str, credentials: Credentials) -> access.Member:
    backend: Backend = request.app.state.backend
    if credentials is None:
        raise Unauthorized(
            "This needs a team's token, as `Authorization: Bearer TOKEN`. `trueboard join` gets one."
        )
    hashed = token_hash(credentials.credentials)
    member = access.member_for(backend.database, hashed, slug)
    if member is None:
        privacy.find_for(backend, slug, [hashed])  # a misspelt slug is the likelier mistake
        if admin_token.is_admin(backend.database, hashed):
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
        await bearer(request),
    )
    # A read of SQLite waits for no writer and no network, and is quicker than the way to a thread and back.
    if backend.database.sqlite_path and credentials:
        member = access.member_for(backend.database, token_hash(credentials.credentials), slug)
        if member is not None:
            return member
    return await run_in_threadpool(_member, request, slug, credentials)


TheMember = Annotated[access.Member, Depends(_member)]
