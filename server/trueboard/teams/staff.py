"""A competition's hosts and assistants."""

from sqlalchemy import Connection, delete, insert, select, update

from trueboard.accounts import links
from trueboard.accounts.actors import Actor
from trueboard.accounts.permissions import may
from trueboard.accounts.schemas import Appointment, Staff, StaffToken
from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.errors import Conflict, NotFound
from trueboard.storage.ledger import lock
from trueboard.storage.tables import competitions, staff
from trueboard.tokens import new_token, token_hash


def listing(backend: Backend, competition: Competition) -> list[Staff]:
    query = (
        select(staff).filter_by(competition_id=competition.id).order_by(staff.c.role.desc(), staff.c.email)
    )
    with backend.database.read() as connection:
        return [Staff(email=each.email, role=each.role) for each in connection.execute(query)]


def appoint(backend: Backend, competition: Competition, actor: Actor, wanted: Appointment) -> StaffToken:
    """Appointing someone again replaces their token, so one that was seen never gains another role."""
    token, seat = new_token("host"), {"competition_id": competition.id, "email": wanted.email}
    if wanted.role != "host":
        _require_another(actor, competition, wanted.email)
    with backend.database.write() as connection:
        lock(connection, competition.id)
        old = connection.execute(delete(staff).filter_by(**seat).returning(*staff.c)).first()
        if old and old.token_hash and old.role == wanted.role:
            _replace_in_series(connection, actor, old.token_hash, token_hash(token))
        connection.execute(insert(staff).values(**seat, role=wanted.role, token_hash=token_hash(token)))
        path = f"/competitions/{competition.slug}/host"
        [link] = links.for_tokens(connection, backend.settings, [token], path)
    return StaffToken(email=wanted.email, role=wanted.role, token=token, link=link)


def _replace_in_series(connection: Connection, actor: Actor, old: bytes, new: bytes) -> None:
    """Only where the actor appoints too, or the new token would let them into the others."""
    series = select(competitions.c.id, competitions.c.slug).join(staff).where(staff.c.token_hash == old)
    own = [each.id for each in connection.execute(series) if may(actor, "appoint", each.slug)]
    seats = update(staff).where(staff.c.token_hash == old, staff.c.competition_id.in_(own))
    connection.execute(seats.values(token_hash=new))


def dismiss(backend: Backend, competition: Competition, actor: Actor, email: str) -> None:
    _require_another(actor, competition, email)
    with backend.database.write() as connection:
        lock(connection, competition.id)
        if not connection.execute(
            delete(staff).filter_by(competition_id=competition.id, email=email)
        ).rowcount:
            raise NotFound(f"{email} is no host or assistant of {competition.slug}.")


def _require_another(actor: Actor, competition: Competition, email: str) -> None:
    own = actor.seat(competition.slug, "host")
    if own and own.email == email and not actor.is_operator:
        raise Conflict("You would lock yourself out. Ask another host to change your role.", "own_role")
