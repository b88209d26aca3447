"""The host's page for one competition: releasing, closing and editing."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Response

from trueboard.competition_settings import EDITABLE, CompetitionEdit
from trueboard.competitions import announcing, downloading
from trueboard.competitions import service as competitions
from trueboard.competitions.changing_files import remove_file
from trueboard.competitions.schemas import NewAnnouncement
from trueboard.errors import Invalid
from trueboard.schemas import LARGEST_ID, validated
from trueboard.submissions import releases
from trueboard.submissions.schemas import ReleaseRequest
from trueboard.web import setting_fields
from trueboard.web.auth import PageNumber, Search, TheCompetitionVisit, needs, refused_on
from trueboard.web.forms import TheFields
from trueboard.web.host_page import host_page
from trueboard.web.rendering import redirect

router = APIRouter(prefix="/competitions/{slug}/host")


@router.get("")
def manage(
    visit: TheCompetitionVisit, page: PageNumber = 1, q: Search = "", released: int = 0, changed: int = 0
) -> Response:
    """`released` is the round, and `changed` the team, that a form has just acted on."""
    if not visit.may("see_teams"):
        return visit.page("sign_in.html", then=f"{visit.path}/host")
    return host_page(visit, page=page, search=q, released=released, changed=changed)


@router.get("/predictions", dependencies=[needs("see_entries")])
def predictions(
    visit: TheCompetitionVisit, submission: Annotated[int, Query(ge=1, le=LARGEST_ID)]
) -> Response:
    return redirect(f"{visit.path}/submissions/{submission}/predictions.csv")


@router.post("/release", dependencies=[needs("manage"), refused_on(host_page, "release")])
def release(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    # The form names its round, so sending it twice does not spend a second fold.
    wanted = validated(ReleaseRequest, {"round": fields.get("round", "")})
    releases.release_round(visit.backend, visit.competition, wanted.round)
    return redirect(f"{visit.path}/host?{urlencode({'released': fields.get('round')})}")


@router.post("/close", dependencies=[needs("manage"), refused_on(host_page, "close")])
def close(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    if "sure" not in fields:
        raise Invalid("Closing cannot be undone. Tick the box to confirm it.")
    competitions.close(visit.backend, visit.competition, "end_extensions" in fields)
    return redirect(f"{visit.path}/results")


@router.post("/edit", dependencies=[needs("manage"), refused_on(host_page, "edit")])
def edit(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    changes = setting_fields.changes(EDITABLE, fields)
    competitions.edit(visit.backend, visit.competition, validated(CompetitionEdit, changes))
    return redirect(visit.path)


@router.post("/announce", dependencies=[needs("manage"), refused_on(host_page, "announce")])
def announce(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    wanted = validated(NewAnnouncement, {"text": fields.get("text", ""), "mail": "mail" in fields})
    done = announcing.announce(visit.backend, visit.competition, wanted)
    return visit.page("announced.html", done=done) if wanted.mail else redirect(f"{visit.path}#announcements")


@router.get("/competition.toml", dependencies=[needs("manage")])
def competition_file(visit: TheCompetitionVisit, phases: bool = False) -> Response:
    return downloading.competition_file(visit.backend, visit.competition, visit.actor, phases)


@router.post("/delete-file", dependencies=[needs("manage"), refused_on(host_page, "delete")])
def delete_file(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    remove_file(visit.backend, visit.competition, fields.get("name", ""))
    return redirect(f"{visit.path}/host#deleting")


@router.post("/delete", dependencies=[needs("manage"), refused_on(host_page, "delete")])
def delete(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    slug = visit.competition.slug
    if fields.get("slug") != slug:
        raise Invalid(f"Nothing was deleted. To confirm, type {slug}.")
    competitions.remove(visit.backend, visit.competition)
    return redirect(f"/?deleted={slug}")
