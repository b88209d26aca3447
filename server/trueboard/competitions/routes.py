from collections.abc import Callable, Sequence
from typing import TypeVar

from fastapi import APIRouter, Request, Response
from starlette.datastructures import UploadFile

from trueboard.accounts.actors import Actor
from trueboard.accounts.dependencies import Anyone, TheActor, needs
from trueboard.api import bodies, documentation
from trueboard.api.dependencies import TheBackend, TheWindow
from trueboard.backend import Backend
from trueboard.competition_settings import CompetitionEdit, NewCompetition
from trueboard.competitions import (
    announcing,
    changing_files,
    creation,
    downloading,
    enrolment,
    privacy,
    service,
    settings_file,
)
from trueboard.competitions.dependencies import TheCompetition
from trueboard.competitions.schemas import (
    Announced,
    Announcement,
    AppliedSettings,
    CreatedCompetition,
    FileAnswers,
    NewAnnouncement,
    PublicCompetition,
)
from trueboard.datasets.data_files import Upload
from trueboard.errors import Invalid
from trueboard.schemas import Model, Page, validated
from trueboard.sizes import LARGEST_BODY

router = APIRouter(prefix="/competitions", tags=["competitions"])

T = TypeVar("T")

_UPLOAD = {
    "type": "string",
    "description": "A random key, under which the files wait while you answer questions.",
}
_DATA = {"type": "array", "items": documentation.FILE}
_CREATION = documentation.request_body(
    {
        "application/json": documentation.schema_of(NewCompetition),
        "multipart/form-data": {
            "type": "object",
            "required": ["settings", "solution"],
            "properties": {
                "settings": {"type": "string", "description": "The same JSON, without `synthetic`."},
                "solution": documentation.FILE,
                "data": _DATA,
                "upload": _UPLOAD,
            },
        },
    }
)
_ANSWERS = {"type": "string", "description": "JSON with the lists `drop` and `keep`."}
_MORE_FILES = documentation.request_body(
    {
        "multipart/form-data": {
            "type": "object",
            "required": ["data"],
            "properties": {"data": _DATA, "settings": _ANSWERS, "upload": _UPLOAD},
        }
    }
)


@router.post("", status_code=201, dependencies=[needs("create")], openapi_extra=_CREATION)
async def create_competition(request: Request, backend: TheBackend, actor: TheActor) -> CreatedCompetition:
    """Create a competition from a table or class folders and data files, or with synthetic labels."""
    return await _with_files(request, actor, NewCompetition, _inheriting(creation.create, backend, actor))


@router.post("/dry-run", dependencies=[needs("create")], openapi_extra=_CREATION)
async def review_competition(request: Request, backend: TheBackend, actor: TheActor) -> CreatedCompetition:
    """What creating it would answer, with every question, warning and refusal. Nothing is stored."""
    return await _with_files(request, actor, NewCompetition, _inheriting(creation.dry_run, backend, actor))


def _inheriting(act: Callable[..., T], backend: Backend, actor: Actor) -> Callable[..., T]:
    return lambda settings, *rest: act(backend, enrolment.with_inherited(backend, settings, actor), *rest)


async def _with_files(
    request: Request,
    actor: Actor,
    model: type[Model],
    act: Callable[[Model, bytes | None, Sequence[Upload], str | None], T],
) -> T:
    if bodies.media_type(request) != "multipart/form-data":
        settings = await bodies.JsonReader(model)(request)
        return await bodies.run_heavy(request, lambda: act(settings, None, [], actor.owner_id))
    async with bodies.form(request, LARGEST_BODY) as form:
        if unknown := set(form) - {"settings", "solution", "data", "upload"}:
            raise Invalid(
                f"The form takes settings, solution, data and upload, not {min(unknown)[:50]!r}.",
                reason="unknown_part",
            )
        data = [
            (each.filename or "", each.file) for each in form.getlist("data") if isinstance(each, UploadFile)
        ]
        if len(data) != len(form.getlist("data")):
            raise Invalid("Send each data file with a file name.", reason="file_name")

        def read_and_act() -> T:
            settings = validated(model, bodies.part(form, "settings") if "settings" in form else b"{}")
            solution = bodies.part(form, "solution") if "solution" in form else None
            key = bodies.part(form, "upload")[:64].hex() if "upload" in form else None
            waiting = request.app.state.waiting_uploads
            with waiting.files(actor.owner_id, key, solution, data) as (solution, files):
                return act(settings, solution, files, actor.owner_id)

        return await bodies.run_heavy(request, read_and_act)


@router.get("")
def list_competitions(backend: TheBackend, window: TheWindow, actor: Anyone) -> Page[PublicCompetition]:
    """A private one is listed only for its host and its teams."""
    return privacy.listing_for(backend, window, actor)


@router.get("/{slug}")
def get_competition(competition: TheCompetition) -> PublicCompetition:
    return service.public(competition)


@router.patch("/{slug}", dependencies=[needs("manage")])
def edit_competition(
    backend: TheBackend, competition: TheCompetition, changes: bodies.Json[CompetitionEdit]
) -> PublicCompetition:
    """Change those settings that can change, or allow late scores."""
    return service.public(service.edit(backend, competition, changes))


@router.put("/{slug}/settings", dependencies=[needs("manage")])
def apply_settings(
    backend: TheBackend, competition: TheCompetition, wanted: bodies.Json[NewCompetition]
) -> AppliedSettings:
    """From settings as for creating: change those that can change, and name the others that differ."""
    return settings_file.apply(backend, competition, wanted)


@router.get(
    "/{slug}/competition.toml",
    dependencies=[needs("manage")],
    **documentation.returns_file("application/toml"),
)
def competition_file(
    backend: TheBackend, competition: TheCompetition, actor: TheActor, phases: bool = False
) -> Response:
    """Its settings as a file, or with `phases` those of its whole series."""
    return downloading.competition_file(backend, competition, actor, phases)


@router.get("/{slug}/phases")
def list_phases(backend: TheBackend, competition: TheCompetition, actor: Anyone) -> Page[PublicCompetition]:
    """The competitions of its series, with itself, oldest first."""
    return Page(items=list(map(service.public, privacy.phases_for(backend, competition, actor))), next=None)


@router.get("/{slug}/announcements")
def list_announcements(competition: TheCompetition) -> Page[Announcement]:
    """Newest first, with corrections and changes to the start or the deadline."""
    return Page(items=list(competition.announcements), next=None)


@router.post("/{slug}/announcements", status_code=201, dependencies=[needs("manage")])
def announce(
    backend: TheBackend, competition: TheCompetition, wanted: bodies.Json[NewAnnouncement]
) -> Announced:
    """Post to its page, and mail the members where the server sends mail."""
    return announcing.announce(backend, competition, wanted)


@router.delete("/{slug}", status_code=204, dependencies=[needs("manage")])
def delete_competition(backend: TheBackend, competition: TheCompetition) -> None:
    """Delete it for good, with its teams, submissions and files."""
    service.remove(backend, competition)


@router.post("/{slug}/close", dependencies=[needs("manage")])
def close_competition(
    backend: TheBackend, competition: TheCompetition, end_extensions: bool = False
) -> PublicCompetition:
    """End it for good. While a team's extension runs, it needs `end_extensions`. Closing again changes nothing."""
    return service.public(service.close(backend, competition, end_extensions))


@router.get("/{slug}/sample-submission", **documentation.returns_file("text/csv"))
def sample_submission(
    request: Request, backend: TheBackend, competition: TheCompetition, actor: Anyone
) -> Response:
    """A valid submission, with the id of every hidden row."""
    return downloading.sample_submission(request, backend, competition, actor)


@router.get("/{slug}/files/{name}", **documentation.returns_file("application/octet-stream"))
def data_file(
    request: Request, backend: TheBackend, competition: TheCompetition, name: str, actor: Anyone
) -> Response:
    return downloading.data_file(request, backend, competition, actor, name)


@router.post("/{slug}/files", dependencies=[needs("manage")], openapi_extra=_MORE_FILES)
async def add_data_files(
    request: Request, backend: TheBackend, competition: TheCompetition, actor: TheActor
) -> PublicCompetition:
    """Publish more data files, or replace those of the same names. They are tested as when it was created."""

    def add(
        answers: FileAnswers, _: bytes | None, data: Sequence[Upload], owner_id: str | None
    ) -> PublicCompetition:
        changing_files.add_files(backend, competition, data, answers, owner_id)
        return service.public(service.find(backend, competition.slug))

    return await _with_files(request, actor, FileAnswers, add)


@router.delete("/{slug}/files/{name}", status_code=204, dependencies=[needs("manage")])
def delete_data_file(backend: TheBackend, competition: TheCompetition, name: str) -> None:
    """Delete a data file for good. Whoever has downloaded it keeps it."""
    changing_files.remove_file(backend, competition, name)
