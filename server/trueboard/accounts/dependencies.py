"""Who sends an API request, and the guard in front of a route. Both run before its body is read."""

from typing import Annotated, Any

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from trueboard.accounts.actors import Actor, identify
from trueboard.accounts.permissions import Action, require, who_may
from trueboard.api.dependencies import TheBackend, TheTokens, refuse_token
from trueboard.errors import Unauthorized

# It only makes the OpenAPI document say which routes take such a token.
_HOSTS_TOKEN = Depends(HTTPBearer(auto_error=False, scheme_name="admin_token", description="A host's token."))


def _anyone(backend: TheBackend, tokens: TheTokens) -> Actor:
    return identify(backend.database, tokens)


Anyone = Annotated[Actor, Depends(_anyone)]
"""A token that is not valid counts as none."""


async def _actor(request: Request, actor: Anyone, tokens: TheTokens, _: Any = _HOSTS_TOKEN) -> Actor:
    if tokens and not actor.is_known:
        refuse_token(
            request, "The token is not valid on this server. Check TRUEBOARD_ADMIN_TOKEN or TRUEBOARD_TOKEN."
        )
    return actor


TheActor = Annotated[Actor, Depends(_actor)]
"""A token is optional, and one that is not valid is refused."""


def needs(action: Action) -> Any:
    async def guard(request: Request, actor: TheActor) -> None:
        if not actor.is_known:
            raise Unauthorized(
                f"This is for {who_may(action)}. Send your token (TRUEBOARD_ADMIN_TOKEN) as "
                "`Authorization: Bearer TOKEN`."
            )
        require(actor, action, request.path_params.get("slug"))

    return Depends(guard)
