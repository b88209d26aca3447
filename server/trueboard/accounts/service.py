"""Accounts: opening one for an address that has been proved, its token, and the right to create."""

import secrets
from contextlib import suppress

from sqlalchemy import exc, insert, select, update

from trueboard.accounts.actors import Account, Actor
from trueboard.accounts.permissions import may
from trueboard.accounts.schemas import AccountToken, Creator, NewCreator, OwnAccount, RoleIn
from trueboard.backend import Backend
from trueboard.errors import Forbidden, NotFound
from trueboard.storage.database import Database, Now
from trueboard.storage.tables import accounts
from trueboard.tokens import new_token, token_hash


def open_account(database: Database, email: str) -> bytes:
    """The key that its browser sessions stand for. Call it only once the address is proved, or for the operator."""
    new = {"id": secrets.token_hex(16), "session_key": secrets.token_bytes(32), "created_at": Now()}
    with suppress(exc.IntegrityError), database.write() as connection:  # most often it exists
        connection.execute(insert(accounts).values(email=email, may_create=False, **new))
    with database.read() as connection:
        key: bytes = connection.execute(select(accounts.c.session_key).filter_by(email=email)).scalar_one()
    return key


def own_account(actor: Actor) -> OwnAccount:
    roles = sorted({(seat.slug, seat.role) for seat in actor.seats})
    return OwnAccount(
        email=actor.account.email if actor.account else None,
        may_create=may(actor, "create"),
        roles=[RoleIn(competition=slug, role=role) for slug, role in roles],
    )


def require_account(actor: Actor, purpose: str) -> Account:
    if actor.account is None:
        raise Forbidden(
            f"{purpose} needs a verified address. Sign in at /sign-in with a mailed link or single sign-on. "
            "For a program, make a token at /account.",
            "address_not_verified",
        )
    return actor.account


def replace_token(database: Database, email: str) -> AccountToken:
    token = new_token("account")
    with database.write() as connection:
        connection.execute(update(accounts).filter_by(email=email).values(token_hash=token_hash(token)))
    return AccountToken(token=token)


def creators(database: Database) -> list[Creator]:
    query = select(accounts.c.email).filter_by(may_create=True).order_by(accounts.c.email)
    with database.read() as connection:
        return [Creator(email=email) for email in connection.scalars(query)]


def let_create(backend: Backend, email: str) -> NewCreator:
    """Where nobody can prove an address, the operator vouches for it, and passes its account's token on."""
    open_account(backend.database, email)
    with backend.database.write() as connection:
        connection.execute(update(accounts).filter_by(email=email).values(may_create=True))
    token = None if backend.settings.ways_in else replace_token(backend.database, email).token
    return NewCreator(email=email, token=token)


def stop_creating(database: Database, email: str) -> None:
    change = update(accounts).filter_by(email=email, may_create=True).values(may_create=False)
    with database.write() as connection:
        if not connection.execute(change).rowcount:
            raise NotFound(f"{email} has no right to create competitions.")
