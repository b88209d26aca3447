"""The host's forms for entries: baselines and late work."""

from typing import Annotated

from fastapi import APIRouter, Path, Response
from fastapi.concurrency import run_in_threadpool

from trueboard.api import bodies
from trueboard.competitions import service as competitions
from trueboard.competitions.schemas import CompetitionEdit
from trueboard.errors import Problem
from trueboard.schemas import LARGEST_ID, validated
from trueboard.submissions import baselines, late
from trueboard.submissions import service as submissions
from trueboard.submissions.schemas import Admission, NewBaseline
from trueboard.web.forms import Fields, Refusal, TheFields, chosen_file, text_fields
from trueboard.web.host_page import act, host_page
from trueboard.web.rendering import redirect
from trueboard.web.visits import HOST, TheCompetitionVisit

router = APIRouter(prefix="/competitions/{slug}/host", dependencies=[HOST])


@router.post("/baselines")
async def enter_baseline(visit: TheCompetitionVisit) -> Response:
    backend, competition, fields = visit.backend, visit.competition, Fields()
    try:
        limit = await run_in_threadpool(submissions.largest_table, backend, competition)
        async with bodies.form(visit.request, limit) as data:
            fields = text_fields(data)
            baseline = validated(NewBaseline, {"name": fields.get("baseline", "")})
            content = chosen_file(data, "predictions", "file of predictions").file.read
            await bodies.run_heavy(
                visit.request, lambda: baselines.enter(backend, competition, baseline, content())
            )
    except Problem as problem:
        return await run_in_threadpool(host_page, visit, Refusal("baseline", problem, fields))
    return redirect(visit.path)


@router.post("/late")
def allow_late_work(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    def action() -> None:
        competitions.edit(
            visit.backend, visit.competition, validated(CompetitionEdit, {"late": fields.get("late")})
        )

    return act(visit, "late", fields, action, "/host#late")


@router.post("/late/{submission_id}")
def admit(
    visit: TheCompetitionVisit, submission_id: Annotated[int, Path(ge=1, le=LARGEST_ID)], fields: TheFields
) -> Response:
    def action() -> None:
        late.admit(
            visit.backend, visit.competition, submission_id, validated(Admission, dict(fields)).admitted
        )

    return act(visit, "late", fields, action, "/host#late")
