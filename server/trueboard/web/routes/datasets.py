"""A host's pages for data: adding files to a competition, and the list of datasets."""

from fastapi import APIRouter, Response
from starlette.datastructures import FormData

from trueboard.api import bodies
from trueboard.competitions.changing_files import add_files
from trueboard.competitions.schemas import FileAnswers
from trueboard.datasets import service
from trueboard.datasets.questions import NeedsAnswer
from trueboard.errors import Invalid, Problem
from trueboard.schemas import validated
from trueboard.sizes import LARGEST_BODY
from trueboard.web.answering import Dialogue
from trueboard.web.auth import CompetitionVisit, TheCompetitionVisit, TheVisit, Visit, needs, refused_on
from trueboard.web.forms import Fields, Refusal, TheFields, chosen_files, sent_form
from trueboard.web.rendering import redirect

router = APIRouter()


@router.get("/competitions/{slug}/host/files", dependencies=[needs("manage")])
def files_form(visit: TheCompetitionVisit) -> Response:
    return _files_page(visit)


def _files_page(visit: CompetitionVisit, refusal: Refusal | None = None) -> Response:
    return visit.page("add_files.html", refusal, dialogue=Dialogue())


@router.post(
    "/competitions/{slug}/host/files", dependencies=[needs("manage"), refused_on(_files_page, "files")]
)
async def publish_files(visit: TheCompetitionVisit) -> Response:
    async with sent_form(visit.request, LARGEST_BODY) as (fields, data):
        return await bodies.run_heavy(visit.request, lambda: _publish(visit, data, fields))


def _publish(visit: CompetitionVisit, data: FormData, fields: Fields) -> Response:
    sent = [(each.filename or "", each.file) for each in chosen_files(data, "data")]
    dialogue, owner_id = Dialogue.of(fields, bool(sent)), visit.actor.owner_id
    answers = validated(FileAnswers, dialogue.applied_to({}))
    waiting = visit.request.app.state.waiting_uploads
    try:
        with waiting.files(owner_id, dialogue.upload, None, sent) as (_, files):
            add_files(visit.backend, visit.competition, files, answers, owner_id)
    except NeedsAnswer as asking:
        dialogue.questions = asking.questions
        return visit.page("add_files.html", dialogue=dialogue)
    return redirect(visit.path)


@router.get("/host/datasets")
def list_datasets(visit: TheVisit) -> Response:
    if not visit.may("create"):
        return visit.page("sign_in.html", then="/host/datasets")
    return _listing(visit)


@router.post("/host/datasets/{name}/delete", dependencies=[needs("create")])
def delete_dataset(visit: TheVisit, fields: TheFields, name: str) -> Response:
    try:
        dataset = service.find(visit.backend, visit.actor.owner_id, name)
        if fields.get("name") != dataset.name:
            raise Invalid(f"Nothing was deleted. To confirm, type {dataset.name}.", reason="not_confirmed")
        service.remove(visit.backend, visit.actor.owner_id, dataset.id)
    except Problem as problem:
        return _listing(visit, Refusal("datasets", problem))
    return redirect("/host/datasets")


def _listing(visit: Visit, refusal: Refusal | None = None) -> Response:
    return visit.page("datasets.html", refusal, datasets=service.listing(visit.backend, visit.actor.owner_id))
