from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse

from trueboard.api import documentation
from trueboard.api.dependencies import IsAdmin, TheBackend, TheWindow
from trueboard.api.downloads import download
from trueboard.competitions.dependencies import TheCompetition
from trueboard.leaderboard import exports, service
from trueboard.leaderboard.schemas import FinalStanding, Results, Standing
from trueboard.schemas import Page

router = APIRouter(prefix="/competitions/{slug}", tags=["boards"])

Peek = Annotated[bool, Query(description="Lets the host see exact scores while the competition is open.")]


@router.get("/leaderboard")
def leaderboard(backend: TheBackend, competition: TheCompetition, window: TheWindow) -> Page[Standing]:
    """The live board, from released scores. The earlier entry wins a tie."""
    return service.live(backend, competition, window)


@router.get("/final")
def final(backend: TheBackend, competition: TheCompetition, window: TheWindow) -> Page[FinalStanding]:
    """Once closed: each team's final submissions, ranked exactly on the held-back set."""
    return service.final(backend, competition, window)


@router.get("/results", openapi_extra=documentation.TOKEN_IS_OPTIONAL)
def results(
    backend: TheBackend, is_admin: IsAdmin, competition: TheCompetition, window: TheWindow, peek: Peek = False
) -> Results:
    """Every submission's exact scores: for the host, and once closed for anyone if `publish_results` is set."""
    return service.results(backend, competition, window, is_admin=is_admin, peek=peek)


@router.get(
    "/{table}.csv", openapi_extra=documentation.TOKEN_IS_OPTIONAL, **documentation.returns_file("text/csv")
)
def export(
    backend: TheBackend,
    is_admin: IsAdmin,
    competition: TheCompetition,
    table: exports.Export,
    peek: Peek = False,
) -> StreamingResponse:
    """A whole table as CSV, for those who may see it as JSON."""
    content = exports.export(backend, competition, table, is_admin=is_admin, peek=peek)
    return download(f"{competition.slug}-{table}.csv", [content], "text/csv", len(content))
