from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from trueboard.accounts.actors import member_in
from trueboard.accounts.dependencies import TheActor
from trueboard.accounts.permissions import may
from trueboard.api import caching, documentation, downloads
from trueboard.api.dependencies import TheBackend, TheWindow
from trueboard.competitions.dependencies import TheCompetition
from trueboard.leaderboard import exports, final, live, results, versus
from trueboard.leaderboard.checks import checks_of_team
from trueboard.leaderboard.schemas import Check, FinalStanding, Results, Standing
from trueboard.schemas import Page
from trueboard.teams.dependencies import TheMember
from trueboard.teams.service import own_team

router = APIRouter(prefix="/competitions/{slug}", tags=["boards"])

Task = Annotated[
    str | None, Query(description="Orders the lines by this task. `rank` stays the overall one.")
]
Peek = Annotated[bool, Query(description="Lets the host see exact scores while the competition is open.")]


@router.get("/leaderboard", response_model=Page[Standing])
def leaderboard(
    request: Request,
    backend: TheBackend,
    competition: TheCompetition,
    window: TheWindow,
    by: live.Order = "live",
    task: Task = None,
) -> Response:
    """The live board, from released scores. Of teams that tie, the earlier entry is listed first."""
    key = "live", competition.ledger.version, window, by, task
    return caching.as_json(request, key, lambda: live.board(backend, competition, window, by, task))


@router.get("/team/checks")
def own_checks(backend: TheBackend, member: TheMember, competition: TheCompetition) -> Page[Check]:
    """What each check found of the team's entries."""
    team = own_team(backend, member)
    with_the_close = [
        check for line in final.lines_of(backend, competition, team.name) for check in line.checks
    ]
    return Page(items=with_the_close or checks_of_team(backend, competition, team), next=None)


@router.get("/final", name="final", response_model=Page[FinalStanding])
def final_board(
    request: Request, backend: TheBackend, competition: TheCompetition, window: TheWindow, task: Task = None
) -> Response:
    """Once closed: each team's final submissions, ranked on the held-back rows."""
    key = "final", competition.ledger.version, window, task
    return caching.as_json(request, key, lambda: final.board(backend, competition, window, task))


@router.get("/versus", name="versus", openapi_extra=documentation.TOKEN_IS_OPTIONAL)
def head_to_head(
    backend: TheBackend,
    actor: TheActor,
    competition: TheCompetition,
    a: versus.SubmissionId,
    b: versus.SubmissionId,
) -> versus.Versus:
    """Whether submission a beats b. A team may name the board's entries and its own, and the host any."""
    member = member_in(backend.database, actor, competition.slug)
    return versus.versus(
        backend,
        competition,
        a,
        b,
        is_admin=may(actor, "see_labels", competition.slug),
        team_id=member.team_id if member else None,
    )


@router.get("/results", name="results", openapi_extra=documentation.TOKEN_IS_OPTIONAL)
def exact_results(
    backend: TheBackend, actor: TheActor, competition: TheCompetition, window: TheWindow, peek: Peek = False
) -> Results:
    """Every submission's exact scores: for the host, and once closed for anyone if `publish_results` is set."""
    return results.results(
        backend, competition, window, is_admin=may(actor, "see_labels", competition.slug), peek=peek
    )


@router.get(
    "/{table}.csv", openapi_extra=documentation.TOKEN_IS_OPTIONAL, **documentation.returns_file("text/csv")
)
def export(
    request: Request,
    backend: TheBackend,
    actor: TheActor,
    competition: TheCompetition,
    table: exports.Export,
    peek: Peek = False,
    gradebook: exports.For = None,
) -> Response:
    """A whole table as CSV, for those who may see it as JSON."""
    content = exports.export(backend, competition, table, actor, peek, gradebook)
    return downloads.table(request, f"{competition.slug}-{table}.csv", content)
