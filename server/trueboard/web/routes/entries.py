"""The host's forms for entries: baselines, late work, corrections and copies."""

import hashlib

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from trueboard.api import bodies
from trueboard.api.dependencies import Id
from trueboard.competition_settings import CompetitionEdit
from trueboard.competitions import service as competitions
from trueboard.errors import Problem
from trueboard.schemas import validated
from trueboard.sizes import LARGEST_BODY
from trueboard.submissions import baselines, correcting, late, similar
from trueboard.submissions import service as submissions
from trueboard.submissions.schemas import Admission, BaselineEdit, CorrectionOptions, NewBaseline
from trueboard.web.auth import CompetitionVisit, TheCompetitionVisit, needs
from trueboard.web.forms import Fields, Refusal, TheFields, chosen_file, text_fields
from trueboard.web.host_page import act, host_page
from trueboard.web.rendering import redirect

router = APIRouter(prefix="/competitions/{slug}/host")


@router.post("/baselines", dependencies=[needs("manage")])
async def enter_baseline(visit: TheCompetitionVisit) -> Response:
    backend, competition, fields = visit.backend, visit.competition, Fields()
    try:
        limit = await run_in_threadpool(submissions.largest_table, backend, competition)
        async with bodies.form(visit.request, limit) as data:
            fields = text_fields(data)
            baseline = validated(
                NewBaseline,
                {
                    "name": fields.get("baseline", ""),
                    "points": fields.get("points"),
                    "link": fields.get("link"),
                },
            )
            content = chosen_file(data, "predictions", "file of predictions").file.read
            await bodies.run_heavy(
                visit.request, lambda: baselines.enter(backend, competition, baseline, content())
            )
    except Problem as problem:
        return await run_in_threadpool(host_page, visit, Refusal("baseline", problem, fields))
    return redirect(visit.path)


@router.post("/baselines/{baseline_id}", dependencies=[needs("manage")])
def edit_baseline(visit: TheCompetitionVisit, baseline_id: Id, fields: TheFields) -> Response:
    def action() -> None:
        baselines.edit(visit.backend, visit.competition, baseline_id, validated(BaselineEdit, dict(fields)))

    return act(visit, "baselines", fields, action, "/host#baselines")


@router.post("/late", dependencies=[needs("manage")])
def allow_late_work(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    def action() -> None:
        competitions.edit(
            visit.backend, visit.competition, validated(CompetitionEdit, {"late": fields.get("late")})
        )

    return act(visit, "late", fields, action, "/host#late")


@router.post("/late/{submission_id}", dependencies=[needs("manage")])
def admit(visit: TheCompetitionVisit, submission_id: Id, fields: TheFields) -> Response:
    def action() -> None:
        late.admit(visit.backend, visit.competition, submission_id, validated(Admission, dict(fields)))

    return act(visit, "late", fields, action, "/host#late")


@router.get("/similar", dependencies=[needs("see_entries")])
async def similar_entries(visit: TheCompetitionVisit) -> Response:
    found = await bodies.run_heavy(visit.request, lambda: similar.groups(visit.backend, visit.competition))
    return visit.page("similar.html", found=found)


@router.get("/correct", dependencies=[needs("see_labels")])
def correction_form(visit: TheCompetitionVisit) -> Response:
    return visit.page("correct.html", typed=Fields(), report=None)


@router.post("/correct", dependencies=[needs("see_labels")])
async def preview_or_correct(visit: TheCompetitionVisit) -> Response:
    fields = Fields()
    try:
        async with bodies.form(visit.request, LARGEST_BODY) as data:
            fields, content = text_fields(data), chosen_file(data, "solution", "solution file").file.read
            return await bodies.run_heavy(
                visit.request, lambda: _preview_or_correct(visit, fields, content())
            )
    except Problem as problem:
        return visit.page("correct.html", Refusal("correct", problem), typed=fields, report=None)


def _preview_or_correct(visit: CompetitionVisit, fields: Fields, content: bytes) -> Response:
    # The button that confirms carries this, so that what is applied is what was previewed.
    fingerprint = hashlib.sha256(content).hexdigest()
    is_confirmed = fields.get("confirm") == fingerprint
    wanted = {"note": fields.get("note"), "some_rows": "some_rows" in fields, "dry_run": not is_confirmed}
    options = validated(CorrectionOptions, {**wanted, "after": fields.get("after") if is_confirmed else None})
    report = correcting.correct(visit.backend, visit.competition, content, options)
    if is_confirmed:
        return redirect(visit.path)
    return visit.page("correct.html", typed=fields, report=report, fingerprint=fingerprint)
