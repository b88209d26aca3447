"""The team whose token a request carries."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.concurrency import run_in_threadpool

from trueboard.accounts.actors import identify, member_for, member_in
from trueboard.accounts.permissions import may
from trueboard.api.arriving import with_arrival
from trueboard.api.dependencies import Credentials, backend_of, bearer, refuse_token
from trueboard.backend import Backend
from trueboard.competitions import privacy
from trueboard.errors import Forbidden, Unauthorized
from trueboard.storage.records import Member
from trueboard.tokens import token_hash


def _member(request: Request, slug: str, credentials: Credentials) -> Member:
    backend: Backend = request.app.state.backend
    if credentials is None:
        raise Unauthorized(
            "This needs a team's token, as `Authorization: Bearer TOKEN`. `trueboard join` gets one."
        )
    actor = identify(backend.database, [token_hash(credentials.credentials)])
    member = member_in(backend.database, actor, slug)
    if member is None:
        privacy.find_for(backend, slug, actor)  # a misspelt slug is the likelier mistake
        if may(actor, "see", slug):
            raise Forbidden("This needs a team's token, not a host's. `trueboard join` gets one.")
        refuse_token(
            request, f"The token is not that of a team in {slug!r}. Join, or ask the host to reissue yours."
        )
    return with_arrival(member, request)


async def member_of(request: Request) -> Member:
    """`TheMember`, for a route that takes no dependencies."""
    backend, slug, credentials = (
        await backend_of(request),
        request.path_params["slug"],
        await bearer(request),
    )
    # A read of SQLite waits for no writer and no network, and is quicker than the way to a thread and back.
    if backend.database.sqlite_path and credentials:
        member = member_for(backend.database, token_hash(credentials.credentials), slug)
        if member is not None:
            return with_arrival(member, request)
    return await run_in_threadpool(_member, request, slug, credentials)


TheMember = Annotated[Member, Depends(_member)]
