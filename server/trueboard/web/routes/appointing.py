"""The host's forms for hosts and assistants."""

from fastapi import APIRouter, Response

from trueboard.accounts.schemas import Addressee, Appointment
from trueboard.schemas import validated
from trueboard.teams import staff
from trueboard.web.auth import TheCompetitionVisit, needs, refused_on
from trueboard.web.forms import TheFields
from trueboard.web.host_page import host_page
from trueboard.web.rendering import redirect

router = APIRouter(
    prefix="/competitions/{slug}/host/hosts", dependencies=[needs("appoint"), refused_on(host_page, "hosts")]
)


@router.post("")
def add(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    made = staff.appoint(visit.backend, visit.competition, visit.actor, validated(Appointment, dict(fields)))
    return visit.page("appointed.html", made=made)


@router.post("/remove")
def remove(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    staff.dismiss(visit.backend, visit.competition, visit.actor, validated(Addressee, dict(fields)).email)
    return redirect(f"{visit.path}/host#hosts")
