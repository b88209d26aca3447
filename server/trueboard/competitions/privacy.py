"""Who may know of a competition. To anyone else, a private one is exactly a slug that nobody has used."""

from collections import defaultdict

from sqlalchemy import ColumnElement, and_, or_, true

from trueboard.accounts.actors import Actor
from trueboard.accounts.permissions import may
from trueboard.backend import Backend
from trueboard.competitions import service
from trueboard.competitions.schemas import PublicCompetition
from trueboard.schemas import Page, Window
from trueboard.storage.tables import competitions
from trueboard.tokens import token_hash


def find_for(
    backend: Backend, slug: str, actor: Actor, invite_code: str | None = None
) -> service.Competition:
    ways: list[ColumnElement[bool]] = [true() if may(actor, "see", slug) else ~competitions.c.private]
    if invite_code:
        is_right = competitions.c.invite_hash == token_hash(invite_code)
        ways.append(and_(competitions.c.registration == "invite", is_right))
    return service.find(backend, slug, or_(*ways))


def listing_for(backend: Backend, window: Window, actor: Actor) -> Page[PublicCompetition]:
    found = service.oldest_first(backend, _seen_by(actor), window)
    return window.page(list(map(service.public, found)), lambda _: window.after + window.limit)


def phases_for(backend: Backend, competition: service.Competition, actor: Actor) -> list[service.Competition]:
    in_series = competitions.c.series_id == competition.series_id
    return service.oldest_first(backend, and_(in_series, _seen_by(actor)))


def series_for(backend: Backend, actor: Actor) -> list[list[PublicCompetition]]:
    """The phases of each series, oldest first. A competition that stands alone is a series of one."""
    found = defaultdict(list)
    for each in service.oldest_first(backend, _seen_by(actor)):
        found[each.series_id].append(service.public(each))
    return list(found.values())


def _seen_by(actor: Actor) -> ColumnElement[bool]:
    own = competitions.c.slug.in_([seat.slug for seat in actor.seats if may(actor, "see", seat.slug)])
    return true() if may(actor, "see") else or_(~competitions.c.private, own)
