"""What a host does with entries: baselines, late work, corrections and copies."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool

from trueboard.accounts.dependencies import needs
from trueboard.api import bodies, documentation
from trueboard.api.dependencies import Id, TheBackend, TheWindow
from trueboard.competitions.dependencies import TheCompetition
from trueboard.schemas import Page
from trueboard.sizes import LARGEST_BODY
from trueboard.submissions import baselines, correcting, late, service, similar
from trueboard.submissions.schemas import (
    Admission,
    Baseline,
    BaselineEdit,
    CorrectionOptions,
    CorrectionReport,
    LateEntry,
    NewBaseline,
    Receipt,
    Similar,
)

router = APIRouter(prefix="/competitions/{slug}", tags=["submissions"])

_A_TABLE = documentation.request_body(documentation.TABLE)


@router.post("/baselines", dependencies=[needs("manage")], status_code=201, openapi_extra=_A_TABLE)
async def enter_baseline(
    request: Request,
    backend: TheBackend,
    competition: TheCompetition,
    baseline: Annotated[NewBaseline, Query()],
) -> Receipt:
    """Put a line on the boards that takes no rank. It uses one answer of the budget."""
    limit = await run_in_threadpool(service.largest_table, backend, competition)
    async with bodies.upload(request, limit) as (content, _):
        return await bodies.run_heavy(
            request, lambda: baselines.enter(backend, competition, baseline, content())
        )


@router.get("/baselines", dependencies=[needs("see_teams")])
def list_baselines(backend: TheBackend, competition: TheCompetition) -> Page[Baseline]:
    return Page(items=baselines.listing(backend, competition), next=None)


@router.patch("/baselines/{baseline_id}", dependencies=[needs("manage")])
def edit_baseline(
    backend: TheBackend, competition: TheCompetition, baseline_id: Id, changes: bodies.Json[BaselineEdit]
) -> Baseline:
    """Change a baseline's words or points, or withdraw it."""
    return baselines.edit(backend, competition, baseline_id, changes)


@router.get("/late", dependencies=[needs("see_entries")])
def list_late_entries(backend: TheBackend, competition: TheCompetition, window: TheWindow) -> Page[LateEntry]:
    """The submissions that came after the close."""
    return late.listing(backend, competition, window)


@router.patch("/late/{submission_id}", dependencies=[needs("manage")])
def admit_late_entry(
    backend: TheBackend, competition: TheCompetition, submission_id: Id, admission: bodies.Json[Admission]
) -> LateEntry:
    """Make a late submission its team's entry on the final board, or take it off again."""
    return late.admit(backend, competition, submission_id, admission)


@router.post("/corrections", dependencies=[needs("see_labels")], openapi_extra=_A_TABLE)
async def correct_labels(
    request: Request,
    backend: TheBackend,
    competition: TheCompetition,
    options: Annotated[CorrectionOptions, Query()],
) -> CorrectionReport:
    """Replace wrong labels from a fixed solution, and score every submission again."""
    async with bodies.upload(request, LARGEST_BODY) as (content, _):
        return await bodies.run_heavy(
            request, lambda: correcting.correct(backend, competition, content(), options)
        )


@router.get("/similar", dependencies=[needs("see_entries")])
async def similar_entries(request: Request, backend: TheBackend, competition: TheCompetition) -> Similar:
    """Groups of teams whose predictions agree far more than models of that quality do."""
    return await bodies.run_heavy(request, lambda: similar.groups(backend, competition))
