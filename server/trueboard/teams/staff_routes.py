from fastapi import APIRouter

from trueboard.accounts.dependencies import TheActor, needs
from trueboard.accounts.schemas import Appointment, Email, Staff, StaffToken
from trueboard.api import bodies
from trueboard.api.dependencies import TheBackend
from trueboard.competitions.dependencies import TheCompetition
from trueboard.schemas import Page
from trueboard.teams import staff

router = APIRouter(prefix="/competitions/{slug}/hosts", tags=["accounts"])


@router.get("", dependencies=[needs("see_teams")])
def list_hosts(backend: TheBackend, competition: TheCompetition) -> Page[Staff]:
    """Its hosts and assistants. The server's operator is a host of every competition, and is not listed."""
    return Page(items=staff.listing(backend, competition), next=None)


@router.post("", status_code=201, dependencies=[needs("appoint")])
def add_host(
    backend: TheBackend, actor: TheActor, competition: TheCompetition, wanted: bodies.Json[Appointment]
) -> StaffToken:
    """Make someone a host or an assistant. Adding them again replaces their role and their token."""
    return staff.appoint(backend, competition, actor, wanted)


@router.delete("/{email}", status_code=204, dependencies=[needs("appoint")])
def remove_host(backend: TheBackend, actor: TheActor, competition: TheCompetition, email: Email) -> None:
    """Take a host or an assistant off this competition."""
    staff.dismiss(backend, competition, actor, email)
