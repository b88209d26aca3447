"""The host's own entries. Each is a team with no members, so the mechanism answers and charges it as any other."""

from decimal import Decimal

from sqlalchemy import select

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.storage.records import Member
from trueboard.storage.tables import teams
from trueboard.submissions import service
from trueboard.submissions.schemas import Envelope, NewBaseline, Receipt
from trueboard.teams.register import locked_register
from trueboard.teams.schemas import TeamEdit
from trueboard.teams.service import edit


def enter(backend: Backend, competition: Competition, baseline: NewBaseline, content: bytes) -> Receipt:
    """Sending the same one again gets the stored answer."""
    envelope, ledger = Envelope(order=baseline.order), competition.ledger
    with locked_register(backend, competition.id) as register:
        register.ledger.require_open("it takes no more baselines")
        team = register.team_called(baseline.name)
        team_id = team.id if team and team.baseline else register.add_teams([baseline.name], baseline=True)[0]
    sender = Member(competition.id, competition.slug, team_id, None, ledger.corrections)
    try:
        [receipt] = service.submit(backend, sender, content, "table", envelope)
    finally:
        with locked_register(backend, competition.id) as register:
            if register.team_called(baseline.name):
                register.drop_if_unused(team_id)
    if baseline.points is not None:
        edit(backend, competition, team_id, TeamEdit(points=baseline.points))
    return receipt


def points_by_name(backend: Backend, competition: Competition) -> dict[str, Decimal]:
    """Of those on the boards that carry any. They are decimals, so that 0.1 and 0.2 add up to 0.3."""
    query = select(teams.c.name, teams.c.points).filter_by(competition_id=competition.id, disqualified=False)
    with backend.database.read() as connection:
        rows = connection.execute(query.where(teams.c.points > 0))
        return {name: Decimal(f"{points:.12g}") for name, points in rows}
