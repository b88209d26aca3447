"""The home page, and a competition with its live board."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from trueboard.api.caching import is_unchanged
from trueboard.competition_settings import SLUG
from trueboard.competitions import downloading, privacy
from trueboard.leaderboard import live
from trueboard.web import live_page
from trueboard.web.auth import PageNumber, Search, TheCompetitionVisit, TheVisit
from trueboard.web.paging import sheet_of

router = APIRouter()


@router.get("/")
def home(
    visit: TheVisit, page: PageNumber = 1, deleted: Annotated[str, Query(pattern=f"{SLUG}|^$")] = ""
) -> Response:
    newest_first = privacy.series_for(visit.backend, visit.actor)[::-1]
    open_first = sorted(newest_first, key=lambda phases: all(each.status == "closed" for each in phases))
    is_gone = visit.actor.is_known and deleted not in [each.slug for phases in open_first for each in phases]
    return visit.page("home.html", sheet=sheet_of(open_first, page), deleted=deleted if is_gone else None)


@router.get("/competitions/{slug}")
def live_board(
    visit: TheCompetitionVisit,
    page: PageNumber = 1,
    q: Search = "",
    by: live.Order = "live",
    task: str | None = None,
) -> Response:
    may_lag = "max-stale" in visit.request.headers.get("Cache-Control", "")  # as site.js polls
    shown = live_page.snapshot(visit.backend, visit.competition, by, may_lag)
    if is_unchanged(visit.request, etag := shown.etag(visit)):
        response = Response(status_code=304)
    else:
        response = visit.page(
            "board.html", **shown.context(page, q, visit.team.name if visit.team else None, task)
        )
    response.headers["ETag"] = etag
    return response


# A browser's session does not reach the API, whose files need a token where the competition is private.


@router.get("/competitions/{slug}/sample-submission")
def sample_submission(visit: TheCompetitionVisit) -> Response:
    return downloading.sample_submission(visit.request, visit.backend, visit.competition, visit.actor)


@router.get("/competitions/{slug}/files/{name}")
def data_file(visit: TheCompetitionVisit, name: str) -> Response:
    return downloading.data_file(visit.request, visit.backend, visit.competition, visit.actor, name)
