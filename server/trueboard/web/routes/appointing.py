"""The host's forms for hosts and assistants."""

from fastapi import APIRouter, Response

from trueboard.accounts.schemas import Addressee, Appointment
from trueboard.errors import Problem
from trueboard.schemas import validated
from trueboard.teams import staff
from trueboard.web.auth import TheCompetitionVisit, needs
from trueboard.web.forms import Refusal, TheFields
from trueboard.web.host_page import act, host_page

router = APIRouter(prefix="/competitions/{slug}/host/hosts", dependencies=[needs("appoint")])


@router.post("")
def add(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    try:
        made = staff.appoint(
            visit.backend, visit.competition, visit.actor, validated(Appointment, dict(fields))
        )
    except Problem as problem:
        return host_page(visit, Refusal("hosts", problem, fields))
    return visit.page("appointed.html", made=made)


@router.post("/remove")
def remove(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    def action() -> None:
        staff.dismiss(visit.backend, visit.competition, visit.actor, validated(Addressee, dict(fields)).email)

    return act(visit, "hosts", fields, action, "/host#hosts")
