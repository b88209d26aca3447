"""Creating a competition: the same form is sent once to be reviewed, and again to confirm."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import FormData

from trueboard.accounts.permissions import require
from trueboard.api import bodies
from trueboard.competitions import creation, enrolment, privacy, service
from trueboard.datasets.questions import NeedsAnswer
from trueboard.datasets.waiting import WaitingUploads
from trueboard.errors import Problem
from trueboard.schemas import EVERYTHING
from trueboard.sizes import LARGEST_BODY
from trueboard.tokens import new_token
from trueboard.web import new_competition
from trueboard.web.answering import Dialogue
from trueboard.web.auth import TheVisit, Visit, needs
from trueboard.web.forms import Fields, Refusal, chosen_file, chosen_files, sent_form, typed_in
from trueboard.web.rendering import redirect

router = APIRouter(prefix="/host/new")


@router.get("")
def blank_form(visit: TheVisit, earlier: Annotated[str, Query(alias="from")] = "") -> Response:
    if not visit.may("create"):
        return visit.page("sign_in.html", then="/host/new")
    if not earlier:
        return _page(visit, Fields())
    require(visit.actor, "manage", earlier)
    return _page(visit, new_competition.fields_from(service.find(visit.backend, earlier)))


@router.post("", dependencies=[needs("create")])
async def review_or_create(visit: TheVisit) -> Response:
    try:
        async with sent_form(visit.request, LARGEST_BODY) as (fields, data):
            return await bodies.run_heavy(visit.request, lambda: _review_or_create(visit, data, fields))
    except Problem as problem:
        return await run_in_threadpool(_page, visit, typed_in(visit.request), Refusal("new", problem))


def _review_or_create(visit: Visit, data: FormData, fields: Fields) -> Response:
    sent = [(each.filename or "", each.file) for each in chosen_files(data, "data")]
    has_table = fields.get("source") != "synthetic" and bool(
        chosen_files(data, "solution") or "upload" not in fields
    )
    dialogue, owner_id = Dialogue.of(fields, has_table or bool(sent)), visit.actor.owner_id
    settings = enrolment.with_inherited(
        visit.backend, new_competition.settings_from(fields, dialogue), visit.actor
    )
    table = chosen_file(data, "solution", "solution file").file.read() if has_table else None
    waiting: WaitingUploads = visit.request.app.state.waiting_uploads
    try:
        with waiting.files(owner_id, dialogue.upload, table, sent) as (solution, files):
            fingerprint = new_competition.fingerprint(settings, solution, files)
            if fields.get("confirm") == fingerprint:
                creation.create(visit.backend, settings, solution, files, owner_id)
                return redirect(f"/competitions/{settings.slug}/host")
            approved = creation.check(visit.backend, settings, solution, files, owner_id)
    except NeedsAnswer as asking:
        dialogue.questions = asking.questions
        return _page(visit, fields, dialogue=dialogue)
    if dialogue.upload:
        waiting.keep(owner_id, dialogue.upload, solution, files)
    return _page(visit, fields, review=new_competition.review(approved, fingerprint), dialogue=dialogue)


def _page(
    visit: Visit,
    fields: Fields,
    refusal: Refusal | None = None,
    review: new_competition.Review | None = None,
    dialogue: Dialogue | None = None,
) -> Response:
    # The invite code is made with the form, so the host has it whatever becomes of the last response.
    typed = {"invite_code": new_token("invite"), **fields}
    seen = privacy.listing_for(visit.backend, EVERYTHING, visit.actor).items[::-1]
    return visit.page(
        "new.html",
        refusal,
        earlier={each.slug: f"{each.title} ({each.slug})" for each in seen if visit.may("manage", each.slug)},
        typed=typed,
        changed=new_competition.changed(fields),
        review=review,
        dialogue=dialogue or Dialogue(),
        **new_competition.layout(),
    )
