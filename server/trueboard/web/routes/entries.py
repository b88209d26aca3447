"""The host's forms for entries: baselines, late work, corrections and copies."""

import hashlib

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from trueboard.api import bodies
from trueboard.api.dependencies import Id
from trueboard.competition_settings import CompetitionEdit
from trueboard.competitions import service as competitions
from trueboard.schemas import validated
from trueboard.sizes import LARGEST_BODY
from trueboard.submissions import baselines, correcting, late, similar
from trueboard.submissions import service as submissions
from trueboard.submissions.schemas import Admission, BaselineEdit, CorrectionOptions, NewBaseline
from trueboard.web.auth import CompetitionVisit, TheCompetitionVisit, needs, refused_on
from trueboard.web.forms import Fields, Refusal, TheFields, chosen_file, sent_form, typed_in
from trueboard.web.host_page import host_page
from trueboard.web.rendering import redirect

router = APIRouter(prefix="/competitions/{slug}/host")


@router.post("/baselines", dependencies=[needs("manage"), refused_on(host_page, "baseline")])
async def enter_baseline(visit: TheCompetitionVisit) -> Response:
    backend, competition = visit.backend, visit.competition
    limit = await run_in_threadpool(submissions.largest_table, backend, competition)
    async with sent_form(visit.request, limit) as (fields, data):
        wanted = {
            "name": fields.get("baseline", ""),
            "points": fields.get("points"),
            "link": fields.get("link"),
        }
        baseline = validated(NewBaseline, wanted)
        content = chosen_file(data, "predictions", "file of predictions").file.read
        await bodies.run_heavy(
            visit.request, lambda: baselines.enter(backend, competition, baseline, content())
        )
    return redirect(visit.path)


@router.post("/baselines/{baseline_id}", dependencies=[needs("manage"), refused_on(host_page, "baselines")])
def edit_baseline(visit: TheCompetitionVisit, baseline_id: Id, fields: TheFields) -> Response:
    baselines.edit(visit.backend, visit.competition, baseline_id, validated(BaselineEdit, dict(fields)))
    return redirect(f"{visit.path}/host#baselines")


@router.post("/late", dependencies=[needs("manage"), refused_on(host_page, "late")])
def allow_late_work(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    competitions.edit(
        visit.backend, visit.competition, validated(CompetitionEdit, {"late": fields.get("late")})
    )
    return redirect(f"{visit.path}/host#late")


@router.post("/late/{submission_id}", dependencies=[needs("manage"), refused_on(host_page, "late")])
def admit(visit: TheCompetitionVisit, submission_id: Id, fields: TheFields) -> Response:
    late.admit(visit.backend, visit.competition, submission_id, validated(Admission, dict(fields)))
    return redirect(f"{visit.path}/host#late")


@router.get("/similar", dependencies=[needs("see_entries")])
async def similar_entries(visit: TheCompetitionVisit) -> Response:
    found = await bodies.run_heavy(visit.request, lambda: similar.groups(visit.backend, visit.competition))
    return visit.page("similar.html", found=found)


@router.get("/correct", dependencies=[needs("see_labels")])
def correction_form(visit: TheCompetitionVisit) -> Response:
    return _correction_page(visit)


def _correction_page(visit: CompetitionVisit, refusal: Refusal | None = None) -> Response:
    return visit.page("correct.html", refusal, typed=typed_in(visit.request), report=None)


@router.post("/correct", dependencies=[needs("see_labels"), refused_on(_correction_page, "correct")])
async def preview_or_correct(visit: TheCompetitionVisit) -> Response:
    async with sent_form(visit.request, LARGEST_BODY) as (fields, data):
        content = chosen_file(data, "solution", "solution file").file.read
        return await bodies.run_heavy(visit.request, lambda: _preview_or_correct(visit, fields, content()))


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
