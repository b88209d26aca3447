from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool

from trueboard.accounts.dependencies import Anyone, TheActor, needs
from trueboard.accounts.schemas import Email
from trueboard.api import bodies, documentation
from trueboard.api.dependencies import Id, TheBackend, TheWindow, address_of
from trueboard.competitions import privacy
from trueboard.competitions.dependencies import TheCompetition
from trueboard.schemas import Page
from trueboard.sizes import LARGEST_ROSTER
from trueboard.teams import extensions, joining, mailing, people, rosters, service
from trueboard.teams.dependencies import TheMember
from trueboard.teams.schemas import (
    Extension,
    Finals,
    Invitation,
    Mailing,
    Move,
    NewTeam,
    Roster,
    RosterOptions,
    Team,
    TeamEdit,
    TeamToken,
    Tokens,
)

router = APIRouter(prefix="/competitions/{slug}", tags=["teams"])


@router.post("/teams", status_code=201)
def join(
    request: Request, backend: TheBackend, slug: str, actor: Anyone, team: bodies.Json[NewTeam]
) -> TeamToken:
    """Register a team, or join one that has invited your address. Keep the token: it is not shown again."""
    # First, so that the limit tells nobody which slugs exist.
    backend.registrations.count(address_of(request))
    return joining.join(backend, privacy.find_for(backend, slug, actor, team.invite_code), actor, team)


@router.get("/teams", dependencies=[needs("see_teams")])
def list_teams(backend: TheBackend, competition: TheCompetition, window: TheWindow) -> Page[Team]:
    return service.listing(backend, competition, window)


@router.post(
    "/roster",
    status_code=201,
    dependencies=[needs("manage")],
    openapi_extra=documentation.request_body(documentation.TABLE),
)
async def import_roster(
    request: Request,
    backend: TheBackend,
    competition: TheCompetition,
    options: Annotated[RosterOptions, Query()],
) -> Roster:
    """Give a token to each person of a class list who has none yet. Registration closes."""
    async with bodies.upload(request, LARGEST_ROSTER) as (content, _):
        return await run_in_threadpool(
            lambda: rosters.import_roster(backend, competition, content(), options)
        )


@router.patch("/teams/{team_id}", dependencies=[needs("manage")])
def edit_team(
    backend: TheBackend, competition: TheCompetition, team_id: Id, edit: bodies.Json[TeamEdit]
) -> Team:
    """Rename a team, disqualify it or reinstate it."""
    return service.edit(backend, competition, team_id, edit)


@router.put("/teams/{team_id}/extension", dependencies=[needs("extend")])
def extend(
    backend: TheBackend,
    actor: TheActor,
    competition: TheCompetition,
    team_id: Id,
    wanted: bodies.Json[Extension],
) -> Team:
    """Give one team a later deadline. The competition closes when the last extension ends."""
    return extensions.extend(backend, competition, actor, team_id, wanted)


@router.post("/teams/{team_id}/token", dependencies=[needs("reissue")])
def reissue_token(backend: TheBackend, competition: TheCompetition, team_id: Id) -> Tokens:
    """Replace the token of each member of a team. The old ones stop working, in the whole series."""
    return Tokens(items=people.reissue(backend, competition, {"team_id": team_id}))


@router.post("/members/{member_id}/token", dependencies=[needs("reissue")])
def reissue_member_token(backend: TheBackend, competition: TheCompetition, member_id: Id) -> TeamToken:
    """Replace one person's token."""
    return people.reissue(backend, competition, {"id": member_id})[0]


@router.post("/tokens", dependencies=[needs("reissue")])
def reissue_all_tokens(backend: TheBackend, competition: TheCompetition) -> Tokens:
    """Replace everyone's token."""
    return Tokens(items=people.reissue(backend, competition, {}))


@router.patch("/members/{member_id}", dependencies=[needs("manage")])
def move_member(
    backend: TheBackend, competition: TheCompetition, member_id: Id, move: bodies.Json[Move]
) -> Team:
    """Move a person to another team. Their token goes with them, and what they sent stays."""
    return people.move(backend, competition, member_id, move)


@router.delete("/members/{member_id}", status_code=204, dependencies=[needs("manage")])
def remove_member(backend: TheBackend, competition: TheCompetition, member_id: Id) -> None:
    """Take a person out of this competition. What they sent stays with their team."""
    people.remove(backend, competition, member_id)


@router.post("/mailings", dependencies=[needs("manage")])
def mail_links(backend: TheBackend, competition: TheCompetition) -> Mailing:
    """Mail a link that signs them in to each member who has not been sent one."""
    return mailing.mail_links(backend, competition)


@router.post("/team/members", status_code=201)
def invite_member(
    backend: TheBackend, member: TheMember, competition: TheCompetition, invitation: bodies.Json[Invitation]
) -> TeamToken:
    """Where teams register themselves, add someone to your team, with a token of their own."""
    return people.invite(backend, competition, member, invitation.name)


@router.delete("/team/members/{member_id}", status_code=204)
def remove_teammate(
    backend: TheBackend, member: TheMember, competition: TheCompetition, member_id: Id
) -> None:
    """Where teams register themselves, remove a teammate who joined after you."""
    people.remove_teammate(backend, competition, member, member_id)


@router.put("/team/invitations/{email}")
def invite_address(backend: TheBackend, member: TheMember, competition: TheCompetition, email: Email) -> Team:
    """Where joining needs a verified address, let this one's owner join your team by its name."""
    return joining.invite_address(backend, competition, member, email)


@router.delete("/team/invitations/{email}")
def withdraw_invitation(
    backend: TheBackend, member: TheMember, competition: TheCompetition, email: Email
) -> Team:
    return joining.invite_address(backend, competition, member, email, undo=True)


@router.post("/team/terms", status_code=204)
def accept_terms(backend: TheBackend, member: TheMember, competition: TheCompetition) -> None:
    """Accept the competition's `terms`, so that you can download and submit."""
    joining.accept_terms(backend, competition, member)


@router.post("/team/token")
def replace_own_token(backend: TheBackend, member: TheMember) -> TeamToken:
    """Replace your own token. It works in this competition's series, and opens nothing else of your account."""
    return people.replace_own_token(backend, member)


@router.get("/team")
def own_team(backend: TheBackend, member: TheMember, _: TheCompetition) -> Team:
    """The team that the token belongs to."""
    return service.own_team(backend, member)


@router.put("/team/finals")
def pick_finals(
    backend: TheBackend, member: TheMember, _: TheCompetition, finals: bodies.Json[Finals]
) -> Team:
    """Pick up to two submissions of an entry for the final board. An empty list restores the default."""
    return service.pick_finals(backend, member, finals.submission_ids)
