"""Who holds some tokens. Every look-up goes to the database, so a replaced token stops working at once.

A seat is a person's role in one competition. It is opened by its own token, which a host may have seen and
which therefore opens nothing outside that series. It is also opened by the account of the address that the
host gave it. An account exists only for an address that its owner has proved.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from sqlalchemy import bindparam, literal, or_, select, union_all

from trueboard.storage.database import Database
from trueboard.storage.records import Member
from trueboard.storage.store import member_with
from trueboard.storage.tables import accounts, competitions, credentials, members, staff

StaffRole = Literal["host", "assistant"]
Role = Literal[StaffRole, "member"]


class Account(NamedTuple):
    id: str
    email: str
    may_create: bool


class Seat(NamedTuple):
    slug: str
    role: Role
    email: str | None
    token_hash: bytes | None
    opened_by: bytes  # the hash of the actor's token: the seat's own, or the account's


@dataclass(frozen=True)
class Actor:
    is_operator: bool = False
    account: Account | None = None
    seats: Sequence[Seat] = ()

    @property
    def is_known(self) -> bool:
        return self.is_operator or self.account is not None or bool(self.seats)

    @property
    def owner_id(self) -> str | None:
        """Whose datasets it has. None stands for the operator. A host who has only a seat's token owns none."""
        return None if self.is_operator else self.account.id if self.account else "nobody"

    def seat(self, slug: str | None, role: Role) -> Seat | None:
        return next((each for each in self.seats if (each.slug, each.role) == (slug, role)), None)


_TOKENS = bindparam("tokens", type_=accounts.c.token_hash.type, expanding=True)
_EMAIL = bindparam("email", type_=accounts.c.email.type)
_OPERATOR = select(credentials.c.name).where(credentials.c.token_hash.in_(_TOKENS))
_ACCOUNT = select(accounts).where(accounts.c.token_hash.in_(_TOKENS) | accounts.c.session_key.in_(_TOKENS))
_SEATS = union_all(
    *(
        select(competitions.c.slug, role, table.c.email, table.c.token_hash)
        .join_from(table, competitions)
        .where(or_(table.c.token_hash.in_(_TOKENS), table.c.email == _EMAIL))
        for table, role in ((staff, staff.c.role), (members, literal("member")))
    )
)


def identify(database: Database, tokens: Sequence[bytes]) -> Actor:
    """`tokens` are hashes, and need not be valid. Where two give the same role in one competition, the first counts."""
    if not tokens:
        return Actor()
    tokens = list(tokens)
    with database.read() as connection:
        is_operator = connection.scalar(_OPERATOR, {"tokens": tokens}) is not None
        row = connection.execute(_ACCOUNT, {"tokens": tokens}).first()
        found = connection.execute(_SEATS, {"tokens": tokens, "email": row.email if row else None}).all()
    seats = [
        Seat(each.slug, each.role, each.email, each.token_hash, token)
        for token in tokens
        for each in found
        if token == each.token_hash
        or (row and token in (row.token_hash, row.session_key) and each.email == row.email)
    ]
    return Actor(is_operator, Account(row.id, row.email, row.may_create) if row else None, seats)


def member_in(database: Database, actor: Actor, slug: str) -> Member | None:
    seat = actor.seat(slug, "member")
    return member_for(database, seat.token_hash, slug) if seat and seat.token_hash else None


def member_for(database: Database, hashed: bytes, slug: str) -> Member | None:
    """By a member's own token, in one query. It serves a whole series, so the slug says which is meant."""
    with database.read() as connection:
        return member_with(connection, hashed, slug) if slug.isascii() and slug.isprintable() else None
