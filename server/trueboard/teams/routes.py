from typing import Annotated

from fastapi import APIRouter, Depends, Path, Request
from fastapi.concurrency import run_in_threadpool

from trueboard.api import bodies, documentation
from trueboard.api.dependencies import ADMIN, TheBackend, TheWindow, address_of
from trueboard.competitions.dependencies import TheCompetition
from trueboard.schemas import LARGEST_ID, Page
from trueboard.sizes import LARGEST_ROSTER
from trueboard.teams import service
from trueboard.teams.dependencies import TheMember
from trueboard.teams.schemas import Finals, NewTeam, Roster, Team, TeamEdit, TeamToken

router = APIRouter(prefix="/competitions/{slug}", tags=["teams"])

TeamId = Annotated[int, Path(ge=1, le=LARGEST_ID)]


@router.post("/teams", status_code=201, openapi_extra=documentation.json_request(NewTeam))
def join(
    request: Request,
    backend: TheBackend,
    competition: TheCompetition,
    team: Annotated[NewTeam, Depends(bodies.json_body(NewTeam))],
) -> TeamToken:
    """Register a team. Keep the token: it is not shown again."""
    return service.join(backend, competition, team, address_of(request))


@router.get("/teams", dependencies=[ADMIN])
def list_teams(backend: TheBackend, competition: TheCompetition, window: TheWindow) -> Page[Team]:
    return service.listing(backend, competition, window)


@router.post(
    "/roster",
    status_code=201,
    dependencies=[ADMIN],
    openapi_extra=documentation.request_body(documentation.TABLE),
)
async def import_roster(request: Request, backend: TheBackend, competition: TheCompetition) -> Roster:
    """Make a team for each row of a table with the columns `name` and, if wanted, `id`. Registration closes."""
    async with bodies.upload(request, LARGEST_ROSTER) as (content, _):
        return Roster(
            items=await run_in_threadpool(lambda: service.import_roster(backend, competition, content()))
        )


@router.patch("/teams/{team_id}", dependencies=[ADMIN], openapi_extra=documentation.json_request(TeamEdit))
def edit_team(
    backend: TheBackend,
    competition: TheCompetition,
    team_id: TeamId,
    edit: Annotated[TeamEdit, Depends(bodies.json_body(TeamEdit))],
) -> Team:
    """Disqualify a team, or reinstate it."""
    return service.set_disqualified(backend, competition, team_id, edit.disqualified)


@router.post("/teams/{team_id}/token", dependencies=[ADMIN])
def reissue_token(backend: TheBackend, competition: TheCompetition, team_id: TeamId) -> TeamToken:
    """Replace a team's token. The old one stops working."""
    return service.reissue_token(backend, competition, team_id)


@router.get("/team")
def own_team(backend: TheBackend, member: TheMember, _: TheCompetition) -> Team:
    """The team that the token belongs to."""
    return service.own_team(backend, member)


@router.put("/team/finals", openapi_extra=documentation.json_request(Finals))
def pick_finals(
    backend: TheBackend,
    member: TheMember,
    _: TheCompetition,
    finals: Annotated[Finals, Depends(bodies.json_body(Finals))],
) -> Team:
    """Pick up to two submissions for the final board. An empty list restores the default."""
    return service.pick_finals(backend, member, finals.submission_ids)
