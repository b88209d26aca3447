"""The home page, and a competition with its live board."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from trueboard.api.downloads import download
from trueboard.competition_settings import SLUG
from trueboard.competitions import privacy
from trueboard.competitions import service as competitions
from trueboard.leaderboard import live
from trueboard.schemas import EVERYTHING
from trueboard.web.auth import PageNumber, Search, TheCompetitionVisit, TheVisit
from trueboard.web.board import Closeness, axis_for
from trueboard.web.paging import sheet_of

router = APIRouter()


@router.get("/")
def home(
    visit: TheVisit, page: PageNumber = 1, deleted: Annotated[str, Query(pattern=f"{SLUG}|^$")] = ""
) -> Response:
    newest_first = privacy.listing_for(visit.backend, EVERYTHING, visit.actor).items[::-1]
    open_first = sorted(newest_first, key=lambda each: each.status == "closed")
    is_gone = visit.actor.is_known and deleted not in [each.slug for each in open_first]
    return visit.page("home.html", sheet=sheet_of(open_first, page), deleted=deleted if is_gone else None)


@router.get("/competitions/{slug}")
def live_board(
    visit: TheCompetitionVisit, page: PageNumber = 1, q: Search = "", by: live.Order = "live"
) -> Response:
    competition = visit.competition
    everyone = live.standings(visit.backend, competition, by=by).items
    standings = [each for each in everyone if not each.baseline]
    sheet = sheet_of(standings, page, q)
    # The baselines and a team's own line are on every page.
    wanted = {each.team for each in sheet.rows} | {visit.team.name if visit.team else None}
    lines = [each for each in everyone if each.baseline or each.team in wanted]
    live.add_statistics(visit.backend, competition, lines)
    return visit.page(
        "board.html",
        sheet=sheet,
        rows=[each for each in lines if not each.baseline],
        lines=lines,
        by=by,
        shared_best=competition.rules.mechanism.state_scope == "global",
        leader=standings[0] if standings else None,
        closeness=Closeness(standings, competition.rules.metric, competition.guarantee.sigma),
        axis=axis_for(standings),
    )


# A browser's session does not reach the API, whose files need a token where the competition is private.


@router.get("/competitions/{slug}/sample-submission")
def sample_submission(visit: TheCompetitionVisit) -> Response:
    parts = competitions.sample_submission(visit.backend, visit.competition)
    return _not_kept(download("sample_submission.csv", parts, "text/csv"))


@router.get("/competitions/{slug}/files/{name}")
def data_file(visit: TheCompetitionVisit, name: str) -> Response:
    file, parts = competitions.data_file(visit.backend, visit.competition, name)
    return _not_kept(download(file.name, parts, "application/octet-stream", file.size))


def _not_kept(response: Response) -> Response:
    response.headers["Cache-Control"] = "no-store"
    return response
