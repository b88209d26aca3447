"""The final board, the plots of exact scores, exports, and the comparison of several competitions."""

from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Query, Response

from trueboard.api.dependencies import TheBackend
from trueboard.api.downloads import download
from trueboard.competitions import service as competitions
from trueboard.competitions.dependencies import TheCompetition
from trueboard.competitions.service import Competition
from trueboard.errors import Conflict, Forbidden, Invalid, NotFound
from trueboard.leaderboard import exports
from trueboard.leaderboard import service as boards
from trueboard.schemas import EVERYTHING
from trueboard.web import pictures
from trueboard.web.forms import Refusal
from trueboard.web.paging import sheet_of
from trueboard.web.promises import promise_of
from trueboard.web.rendering import picture
from trueboard.web.visits import PageNumber, Search, TheCompetitionVisit, TheVisit, Visit

router = APIRouter()

_MOST_COMPARED = 24

Slugs = Annotated[list[str], Query(default_factory=list)]


@router.get("/competitions/{slug}/results")
def results(visit: TheCompetitionVisit, page: PageNumber = 1, q: Search = "", peek: bool = False) -> Response:
    competition = visit.competition
    final = boards.final(visit.backend, competition, EVERYTHING).items if competition.is_closed else []
    try:
        exact = pictures.exact_scores(visit, competition, peek)
    except (Forbidden, Conflict):
        exact = None
    return visit.page("results.html", sheet=sheet_of(final, page, q), exact=exact)


@router.get("/competitions/{slug}/plots/{name}.svg")
async def plot(
    visit: TheVisit,
    competition: TheCompetition,
    name: pictures.Plot,
    theme: pictures.Theme = "light",
    peek: bool = False,
) -> Response:
    return picture(await pictures.plot(visit, competition, name, theme, peek))


@router.get("/competitions/{slug}/{table}.csv")
def export(
    visit: TheVisit, competition: TheCompetition, table: exports.Export, peek: bool = False
) -> Response:
    """The API's export, for a host who holds a session and no token."""
    content = exports.export(visit.backend, competition, table, is_admin=visit.is_host, peek=peek)
    response = download(f"{competition.slug}-{table}.csv", [content], "text/csv", len(content))
    response.headers["Cache-Control"] = "no-store"
    return response


def _compared(backend: TheBackend, slug: Slugs) -> list[Competition]:
    slugs = dict.fromkeys(slug)
    if not 1 <= len(slugs) <= _MOST_COMPARED:
        raise Invalid(f"Choose from 1 to {_MOST_COMPARED} competitions to compare.")
    return [competitions.find(backend, each) for each in slugs]


@router.get("/compare")
def compare(visit: TheVisit, slug: Slugs) -> Response:
    try:
        runs = [_run(visit, each) for each in _compared(visit.backend, slug)] if slug else []
        refusal = None
    except (Invalid, NotFound, Forbidden, Conflict) as problem:
        runs, refusal = [], Refusal("compare", problem)
    choices = [
        each
        for each in competitions.listing(visit.backend, EVERYTHING).items
        if each.status == "closed" and (each.publish_results or visit.is_host)
    ]
    query = urlencode([("slug", each) for each in dict.fromkeys(slug)])
    return visit.page("compare.html", refusal, runs=runs, choices=choices, chosen=slug, query=query)


def _run(visit: Visit, competition: Competition) -> dict[str, object]:
    if not competition.is_closed:
        raise Conflict(f"{competition.slug} is open. It can be compared once it closes.", "competition_open")
    return {
        "exact": pictures.exact_scores(visit, competition),
        "competition": competitions.public(competition),
        "promise": promise_of(competition.guarantee, competition.rules.metric),
    }


@router.get("/compare.svg")
async def comparison(
    visit: TheVisit,
    compared: Annotated[list[Competition], Depends(_compared)],
    columns: Annotated[int, Query(ge=1, le=3)] = 3,
    theme: pictures.Theme = "light",
) -> Response:
    return picture(await pictures.comparison(visit, compared, columns, theme))
