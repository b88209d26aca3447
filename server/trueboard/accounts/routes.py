from typing import Annotated

from fastapi import APIRouter, Depends, Request

from trueboard.accounts import mail, service
from trueboard.accounts.actors import Actor
from trueboard.accounts.dependencies import TheActor, needs
from trueboard.accounts.schemas import AccountToken, Addressee, Creator, Email, NewCreator, OwnAccount
from trueboard.api import bodies
from trueboard.api.dependencies import TheBackend, address_of
from trueboard.errors import Unauthorized
from trueboard.schemas import Page

router = APIRouter(tags=["accounts"])


async def _known(actor: TheActor) -> Actor:
    if not actor.is_known:
        raise Unauthorized("This needs a token, as `Authorization: Bearer TOKEN`.")
    return actor


Known = Annotated[Actor, Depends(_known)]


@router.get("/account")
def own_account(actor: Known) -> OwnAccount:
    """Whom the token speaks for, and their role in each competition that it opens."""
    return service.own_account(actor)


@router.post("/account/token")
def replace_account_token(backend: TheBackend, actor: Known) -> AccountToken:
    """Replace the token that opens your whole account."""
    return service.replace_token(backend.database, service.require_account(actor, "This").email)


@router.post("/sign-in-links", status_code=204)
def ask_for_link(request: Request, backend: TheBackend, addressee: bodies.Json[Addressee]) -> None:
    """Mail a link that signs a browser in. The answer is the same whether or not the address is known."""
    mail.mail_link(backend, addressee.email, "/account", address_of(request))


@router.get("/creators", dependencies=[needs("grant")])
def list_creators(backend: TheBackend) -> Page[Creator]:
    """Those who may create competitions, beside the operator."""
    return Page(items=service.creators(backend.database), next=None)


@router.post("/creators", status_code=201, dependencies=[needs("grant")])
def add_creator(backend: TheBackend, addressee: bodies.Json[Addressee]) -> NewCreator:
    """Let someone create competitions. They are the host of their own, and see no others."""
    return service.let_create(backend, addressee.email)


@router.delete("/creators/{email}", status_code=204, dependencies=[needs("grant")])
def remove_creator(backend: TheBackend, email: Email) -> None:
    """They stay the host of the competitions that they have."""
    service.stop_creating(backend.database, email)
