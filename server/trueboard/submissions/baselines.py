"""The host's own entries. The mechanism answers and charges each as any other."""

from decimal import Decimal

from sqlalchemy import Connection, select

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.core.lines import HOST
from trueboard.errors import NotFound
from trueboard.storage.records import Member
from trueboard.storage.tables import entries
from trueboard.submissions import service
from trueboard.submissions.schemas import Baseline, BaselineEdit, Envelope, NewBaseline, Receipt
from trueboard.teams.names import as_seen
from trueboard.teams.register import locked_register


def enter(backend: Backend, competition: Competition, baseline: NewBaseline, content: bytes) -> Receipt:
    """Sending the same one again gets the stored answer."""
    competition.ledger.require_open("it takes no more baselines")
    envelope = Envelope(
        order=baseline.order, entry=baseline.name, link=baseline.link, entry_note=baseline.note
    )
    sender = Member(competition.id, competition.slug, HOST, None, competition.ledger.corrections)
    [receipt] = service.submit(backend, sender, content, "table", envelope)
    for each in listing(backend, competition):
        if baseline.points is not None and as_seen(each.name) == as_seen(baseline.name):
            edit(backend, competition, each.id, BaselineEdit(points=baseline.points))
    return receipt


def listing(backend: Backend, competition: Competition) -> list[Baseline]:
    with backend.database.read() as connection:
        return _found(connection, competition_id=competition.id)


def _found(connection: Connection, **which: object) -> list[Baseline]:
    query = select(entries).filter_by(team_id=HOST, **which).order_by(entries.c.id)
    return [Baseline(**row) for row in connection.execute(query).mappings()]


def edit(backend: Backend, competition: Competition, line_id: int, changes: BaselineEdit) -> Baseline:
    """It works after the close too."""
    with locked_register(backend, competition.id) as register:
        for baseline in _found(register.connection, **register.own, id=line_id):
            if changes.name and as_seen(changes.name) != as_seen(baseline.name):
                register.require_free([changes.name])
            if values := changes.model_dump(exclude_none=True):
                register.change_entry(line_id, **values)
                register.change_boards()
            return baseline.model_copy(update=values)
    raise NotFound(f"There is no baseline {line_id}.")


def points_by_name(backend: Backend, competition: Competition) -> dict[str, Decimal]:
    """Of those on the boards that carry any. They are decimals, so that 0.1 and 0.2 add up to 0.3."""
    counting = (each for each in listing(backend, competition) if each.points and not each.withdrawn)
    return {each.name: Decimal(f"{each.points:.12g}") for each in counting}
