"""The host's own entries. Each is a team with no members, so the mechanism answers and charges it as any other."""

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.storage.records import Member
from trueboard.submissions import service
from trueboard.submissions.schemas import Envelope, NewBaseline, Receipt
from trueboard.teams.register import locked_register


def enter(backend: Backend, competition: Competition, baseline: NewBaseline, content: bytes) -> Receipt:
    """Sending the same one again gets the stored answer."""
    envelope, ledger = Envelope(order=baseline.order), competition.ledger
    with locked_register(backend, competition.id) as register:
        register.ledger.require_open("it takes no more baselines")
        team = register.team_called(baseline.name)
        team_id = team.id if team and team.baseline else register.add_teams([baseline.name], baseline=True)[0]
    sender = Member(competition.id, competition.slug, team_id, None, ledger.corrections)
    try:
        return service.submit(backend, sender, content, "table", envelope)[0]
    finally:
        with locked_register(backend, competition.id) as register:
            if register.team_called(baseline.name):
                register.drop_if_unused(team_id)
