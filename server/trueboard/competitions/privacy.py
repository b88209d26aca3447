"""Who may know of a competition. To anyone else, a private one is exactly a slug that nobody has used."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, and_, exists, or_, select

from trueboard.backend import Backend
from trueboard.competitions import service
from trueboard.competitions.schemas import PublicCompetition
from trueboard.schemas import Page, Window
from trueboard.storage.tables import competitions, credentials, members
from trueboard.tokens import token_hash

Tokens = Sequence[bytes]
"""The hashes of the tokens that a request stands for. They need not be valid."""


def find_for(
    backend: Backend, slug: str, tokens: Tokens, invite_code: str | None = None
) -> service.Competition:
    return service.find(backend, slug, _known_to(tokens, invite_code))


def listing_for(backend: Backend, window: Window, tokens: Tokens) -> Page[PublicCompetition]:
    return service.listing(backend, window, _known_to(tokens, None))


def _known_to(tokens: Tokens, invite_code: str | None) -> ColumnElement[bool]:
    ways: list[ColumnElement[bool]] = [~competitions.c.private]
    if tokens:
        ways += [
            exists(select(1).where(credentials.c.name == "admin", credentials.c.token_hash.in_(tokens))),
            competitions.c.id.in_(select(members.c.competition_id).where(members.c.token_hash.in_(tokens))),
        ]
    if invite_code:
        is_right = competitions.c.invite_hash == token_hash(invite_code)
        ways.append(and_(competitions.c.registration == "invite", is_right))
    return or_(*ways)
