from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Header, Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from trueboard.accounts.dependencies import TheActor, needs
from trueboard.accounts.permissions import may
from trueboard.api import bodies, documentation, downloads
from trueboard.api.dependencies import Id, TheBackend, TheWindow, backend_of
from trueboard.competitions.dependencies import TheCompetition
from trueboard.errors import Unsupported
from trueboard.files.predictions import Format
from trueboard.schemas import Page, validated
from trueboard.sizes import LARGEST_ATTACHMENTS
from trueboard.submissions import attachments, releases, service, stored, uploads
from trueboard.submissions.schemas import (
    Envelope,
    IdempotencyKey,
    Receipt,
    Receipts,
    Release,
    ReleaseRequest,
    Submission,
)
from trueboard.teams.dependencies import TheMember, member_of

router = APIRouter(prefix="/competitions/{slug}", tags=["submissions"])

_MODEL = "application/onnx"
_FORMATS: dict[str, Format] = {
    "application/json": "json",
    "application/octet-stream": "packed",
    "text/csv": "table",
    "text/tab-separated-values": "table",
    "multipart/form-data": "table",
    "application/gzip": "table",
    "application/zip": "table",
    "application/vnd.apache.parquet": "table",
    "application/jsonl": "table",
    "application/x-ndjson": "table",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "table",
}

_PREDICTIONS = {
    "type": "object",
    "required": ["predictions"],
    "properties": {
        "ids": {"type": ["array", "null"], "items": {}},
        "predictions": {"type": "array", "items": {}},
    },
}
_FORM = {
    "type": "object",
    "required": ["file"],
    "properties": {"file": documentation.FILE, "attachment": {"type": "array", "items": documentation.FILE}},
}
_BATCH = {
    "type": "object",
    "required": ["submissions"],
    "properties": {"submissions": {"type": "array", "items": _PREDICTIONS}},
}


def _documented(content: dict[str, Any]) -> dict[str, Any]:
    fields = Envelope.model_json_schema()["properties"]
    parameters = [
        {"name": name, "in": "query", "schema": fields[name]}
        for name in ("note", "entry", "link", "entry_note", "blind", "order")
    ]
    parameters.append({"name": "Idempotency-Key", "in": "header", "schema": fields["idempotency_key"]})
    parameters.append({"name": "slug", "in": "path", "required": True, "schema": {"type": "string"}})
    content = {**content, "application/octet-stream": documentation.FILE}
    return {**documentation.request_body(content), "parameters": parameters, "security": [{"token": []}]}


_ONE = _documented(
    {
        "application/json": _PREDICTIONS,
        _MODEL: documentation.FILE,
        **documentation.TABLE,
        "multipart/form-data": _FORM,
    }
)
_SEVERAL = _documented({"application/json": _BATCH})


# These two ask FastAPI for nothing: resolving its dependencies would take longer than scoring does.
@router.post("/submissions", status_code=201, response_model=Receipt, openapi_extra=_ONE)
async def submit(request: Request) -> Response:
    """Submit predictions for every row, or a model where `models` is set. A repeat gets the stored answer."""
    [receipt] = await _receive(request, batch=False)
    return _created(receipt)


@router.post("/submissions/batch", status_code=201, response_model=Receipts, openapi_extra=_SEVERAL)
async def submit_batch(request: Request) -> Response:
    """Up to 1,000 submissions, answered in order: all of them, or none."""
    return _created(Receipts(items=await _receive(request, batch=True)))


def _created(answer: Receipt | Receipts) -> Response:
    return Response(answer.model_dump_json(), 201, media_type="application/json")


async def _receive(request: Request, batch: bool) -> list[Receipt]:
    member = await member_of(request)
    backend, media_type = await backend_of(request), bodies.media_type(request)
    with uploads.counting_refusals(backend, member):
        form = _FORMATS.get(media_type)
        if await uploads.takes_models(backend, member):
            if batch:
                raise Unsupported(f"This competition takes one model at a time, as {_MODEL}, and no batch.")
            form = "table"  # any file, which must turn out to be a model
        elif media_type == _MODEL:
            raise Unsupported("This competition runs no models. Submit the model's predictions.")
        if form is None or (batch and form == "table"):
            offered = "application/json" if batch else "text/csv, multipart/form-data, application/json"
            raise Unsupported(f"Set Content-Type to {offered} or application/octet-stream.")
        # Unknown parameters are refused: a misspelt `blind` must not spend the budget.
        envelope = validated(
            Envelope, {**request.query_params, "idempotency_key": request.headers.get("Idempotency-Key")}
        )
        limit = await uploads.limit_for(backend, member, form, batch)
        attached: list[UploadFile] = []
        room = LARGEST_ATTACHMENTS if media_type in ("multipart/form-data", "application/zip") else 0
        async with bodies.upload(request, limit + room, attached) as (content, size):
            most_bytes = limit if form == "table" else size
            return await uploads.score(
                request,
                backend,
                member,
                content,
                form,
                envelope,
                most_bytes=most_bytes,
                batch=batch,
                attached=attached,
            )


@router.get("/submissions")
def list_submissions(
    backend: TheBackend, member: TheMember, competition: TheCompetition, window: TheWindow
) -> Page[Submission]:
    """The team's own submissions, oldest first."""
    return service.own_submissions(backend, competition, member, window)


@router.get(
    "/submissions/{submission_id}/predictions",
    openapi_extra=documentation.OR_A_TEAMS_TOKEN,
    **documentation.returns_file("text/csv"),
)
async def stored_predictions(
    request: Request,
    backend: TheBackend,
    actor: TheActor,
    competition: TheCompetition,
    submission_id: Id,
) -> Response:
    """A submission's predictions as CSV, for its team and the host."""
    team_id = None if may(actor, "see_entries", competition.slug) else (await member_of(request)).team_id
    name, key = f"{competition.slug}-submission-{submission_id}.csv", (competition.id, submission_id)
    sees_labels = may(actor, "see_labels", competition.slug)
    write = partial(stored.as_csv, backend, competition, submission_id, team_id, sees_labels)
    return await run_in_threadpool(downloads.written, request, name, key, write)


@router.get("/submissions/{submission_id}/attachments.zip", **documentation.returns_file("application/zip"))
async def submissions_attachments(
    request: Request,
    backend: TheBackend,
    actor: TheActor,
    competition: TheCompetition,
    submission_id: Id,
) -> Response:
    """What was attached to a submission, for its team and the host."""
    team_id = None if may(actor, "see_entries", competition.slug) else (await member_of(request)).team_id
    parts = await run_in_threadpool(attachments.of_submission, backend, competition, submission_id, team_id)
    return downloads.download(f"{competition.slug}-submission-{submission_id}.zip", parts, "application/zip")


@router.get(
    "/attachments.zip", dependencies=[needs("see_entries")], **documentation.returns_file("application/zip")
)
def finals_attachments(backend: TheBackend, competition: TheCompetition) -> Response:
    """What was attached to each team's finals, or else its latest attachments."""
    return downloads.download(
        f"{competition.slug}-attachments.zip", attachments.of_finals(backend, competition), "application/zip"
    )


@router.post(
    "/releases",
    dependencies=[needs("manage")],
    openapi_extra=documentation.json_request(ReleaseRequest, required=False),
)
def release_round(
    backend: TheBackend,
    competition: TheCompetition,
    wanted: bodies.Json[ReleaseRequest],
    idempotency_key: Annotated[IdempotencyKey | None, Header()] = None,
) -> Release:
    """Run a check, or a release of `rounds`: score every team's entry on fresh rows."""
    return releases.release_round(backend, competition, wanted.round, idempotency_key)


@router.get("/releases")
def list_releases(backend: TheBackend, competition: TheCompetition, window: TheWindow) -> Page[Release]:
    return releases.past_releases(backend, competition, window)
