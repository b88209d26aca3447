from collections.abc import Callable
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Request
from fastapi.responses import StreamingResponse
from starlette.datastructures import UploadFile

from trueboard.accounts.dependencies import Anyone, needs
from trueboard.api import bodies, documentation
from trueboard.api.dependencies import TheBackend, TheWindow
from trueboard.api.downloads import download
from trueboard.competition_settings import CompetitionEdit, NewCompetition
from trueboard.competitions import creation, privacy, service
from trueboard.competitions.dependencies import TheCompetition
from trueboard.competitions.schemas import CreatedCompetition, PublicCompetition
from trueboard.errors import Invalid
from trueboard.schemas import Page, validated
from trueboard.sizes import LARGEST_BODY

router = APIRouter(prefix="/competitions", tags=["competitions"])

_CREATION = documentation.request_body(
    {
        "application/json": documentation.schema_of(NewCompetition),
        "multipart/form-data": {
            "type": "object",
            "required": ["settings", "solution"],
            "properties": {
                "settings": {"type": "string", "description": "The same JSON, without `synthetic`."},
                "solution": documentation.FILE,
                "data": {"type": "array", "items": documentation.FILE},
            },
        },
    }
)


@router.post("", status_code=201, dependencies=[needs("create")], openapi_extra=_CREATION)
async def create_competition(request: Request, backend: TheBackend) -> CreatedCompetition:
    """Create a competition with a synthetic pool, or from a solution file and data files."""
    return await _with_new_competition(request, partial(creation.create, backend))


@router.post("/dry-run", dependencies=[needs("create")], openapi_extra=_CREATION)
async def review_competition(request: Request, backend: TheBackend) -> CreatedCompetition:
    """What creating it would answer, with every warning and refusal. Nothing is stored."""
    return await _with_new_competition(request, partial(creation.dry_run, backend))


async def _with_new_competition(
    request: Request, act: Callable[..., CreatedCompetition]
) -> CreatedCompetition:
    if bodies.media_type(request) != "multipart/form-data":
        settings = await bodies.json_body(NewCompetition)(request)
        return await bodies.run_heavy(request, lambda: act(settings, None, []))
    async with bodies.form(request, LARGEST_BODY) as form:
        if unknown := set(form) - {"settings", "solution", "data"}:
            raise Invalid(f"The form takes settings, solution and data, not {min(unknown)[:50]!r}.")
        data = [
            (each.filename or "", each.file) for each in form.getlist("data") if isinstance(each, UploadFile)
        ]
        if len(data) != len(form.getlist("data")):
            raise Invalid("Send each data file with a file name.")

        def read_and_act() -> CreatedCompetition:
            settings = validated(NewCompetition, bodies.part(form, "settings"))
            solution = bodies.part(form, "solution") if "solution" in form else None
            return act(settings, solution, data)

        return await bodies.run_heavy(request, read_and_act)


@router.get("")
def list_competitions(backend: TheBackend, window: TheWindow, actor: Anyone) -> Page[PublicCompetition]:
    """A private one is listed only for its host and its teams."""
    return privacy.listing_for(backend, window, actor)


@router.get("/{slug}")
def get_competition(competition: TheCompetition) -> PublicCompetition:
    return service.public(competition)


@router.patch(
    "/{slug}", dependencies=[needs("manage")], openapi_extra=documentation.json_request(CompetitionEdit)
)
def edit_competition(
    backend: TheBackend,
    competition: TheCompetition,
    changes: Annotated[CompetitionEdit, Depends(bodies.json_body(CompetitionEdit))],
) -> PublicCompetition:
    """Change the title, the description, the quotas, late scoring, or a deadline that has not passed."""
    return service.public(service.edit(backend, competition, changes))


@router.delete("/{slug}", status_code=204, dependencies=[needs("manage")])
def delete_competition(backend: TheBackend, competition: TheCompetition) -> None:
    """Delete it for good, with its teams, submissions and files."""
    service.remove(backend, competition)


@router.post("/{slug}/close", dependencies=[needs("manage")])
def close_competition(backend: TheBackend, competition: TheCompetition) -> PublicCompetition:
    """End it for good. Closing it again changes nothing."""
    return service.public(service.close(backend, competition))


@router.get("/{slug}/sample-submission", **documentation.returns_file("text/csv"))
def sample_submission(backend: TheBackend, competition: TheCompetition) -> StreamingResponse:
    """A valid submission, with the ids in pool order."""
    return download("sample_submission.csv", service.sample_submission(backend, competition), "text/csv")


@router.get("/{slug}/files/{name}", **documentation.returns_file("application/octet-stream"))
def data_file(backend: TheBackend, competition: TheCompetition, name: str) -> StreamingResponse:
    file, parts = service.data_file(backend, competition, name)
    return download(file.name, parts, "application/octet-stream", file.size)


@router.delete("/{slug}/files/{name}", status_code=204, dependencies=[needs("manage")])
def delete_data_file(backend: TheBackend, competition: TheCompetition, name: str) -> None:
    """Delete a data file for good. Whoever has downloaded it keeps it."""
    service.remove_file(backend, competition, name)
