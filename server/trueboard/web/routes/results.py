"""The final board, the plots of exact scores, exports, and the comparison of several competitions."""

from functools import partial
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Query, Response

from trueboard.api import downloads
from trueboard.api.caching import etag_of, worked_out_once
from trueboard.api.dependencies import Id
from trueboard.competitions import privacy
from trueboard.competitions import service as competitions
from trueboard.competitions.service import Competition
from trueboard.errors import Conflict, Forbidden, Invalid, NotFound
from trueboard.leaderboard import exports, final
from trueboard.leaderboard.results import ExactScores
from trueboard.schemas import EVERYTHING
from trueboard.submissions import attachments, stored
from trueboard.web import pictures
from trueboard.web.auth import (
    CompetitionVisit,
    PageNumber,
    Search,
    TheCompetitionVisit,
    TheVisit,
    Visit,
    needs,
)
from trueboard.web.forms import Refusal
from trueboard.web.guarantees import assurance_of
from trueboard.web.paging import sheet_of
from trueboard.web.rendering import html, picture

router = APIRouter()

_MOST_COMPARED = 24

Slugs = Annotated[list[str], Query(default_factory=list)]


@router.get("/competitions/{slug}/results")
def results(
    visit: TheCompetitionVisit,
    page: PageNumber = 1,
    q: Search = "",
    peek: bool = False,
    task: str | None = None,
) -> Response:
    competition = visit.competition
    try:
        exact = pictures.exact_scores(visit, competition, peek)
    except (Forbidden, Conflict):
        exact = None
    if not competition.is_closed:
        return _results(visit, page, q, task, exact)
    viewer = visit.actor, visit.team, exact is None, visit.phases
    key = (
        "results page",
        competition.ledger.version,
        etag_of((competitions.public(competition), viewer)),
        page,
        q,
        task,
    )
    return html(
        worked_out_once(visit.backend, key, lambda: bytes(_results(visit, page, q, task, exact).body)).content
    )


def _results(
    visit: CompetitionVisit, page: int, q: str, task: str | None, exact: ExactScores | None
) -> Response:
    competition = visit.competition
    everyone = final.in_order(visit.backend, competition, task) if competition.is_closed else []
    sheet = sheet_of([each for each in everyone if not each.baseline], page, q, "all_names")
    wanted = {each.line_id for each in sheet.rows}
    lines = [each for each in everyone if each.baseline or each.line_id in wanted]
    lines = final.with_statistics(visit.backend, competition, lines) if lines else []
    return visit.page(
        "results.html",
        sheet=sheet,
        rows=[each for each in lines if not each.baseline],
        lines=lines,
        why_missing="they could give away the unpublished features"
        if competition.rules.models
        else f"the predictions are not stored: {stored.why_missing(competition)}"
        if not competition.rules.scoring.why_unavailable
        else "the server lacks the metric's plug-in",
        task=task,
        exact=exact,
    )


@router.get("/competitions/{slug}/submissions/{submission_id}/predictions.csv")
def predictions(visit: TheCompetitionVisit, submission_id: Id) -> Response:
    team_id = None if visit.may("see_entries") else visit.require_member().team_id
    name, key = (
        f"{visit.competition.slug}-submission-{submission_id}.csv",
        (visit.competition.id, submission_id),
    )
    write = partial(
        stored.as_csv, visit.backend, visit.competition, submission_id, team_id, visit.may("see_labels")
    )
    return downloads.written(visit.request, name, key, write)


@router.get("/competitions/{slug}/submissions/{submission_id}/attachments.zip")
def submissions_attachments(visit: TheCompetitionVisit, submission_id: Id) -> Response:
    team_id = None if visit.may("see_entries") else visit.require_member().team_id
    parts = attachments.of_submission(visit.backend, visit.competition, submission_id, team_id)
    return downloads.download(
        f"{visit.competition.slug}-submission-{submission_id}.zip", parts, "application/zip"
    )


@router.get("/competitions/{slug}/attachments.zip", dependencies=[needs("see_entries")])
def finals_attachments(visit: TheCompetitionVisit) -> Response:
    parts = attachments.of_finals(visit.backend, visit.competition)
    return downloads.download(f"{visit.competition.slug}-attachments.zip", parts, "application/zip")


@router.get("/competitions/{slug}/plots/{name}.svg")
async def plot(
    visit: TheCompetitionVisit,
    name: pictures.Plot,
    theme: pictures.Theme = "light",
    peek: bool = False,
) -> Response:
    return picture(await pictures.plot(visit, visit.competition, name, theme, peek))


@router.get("/competitions/{slug}/{table}.csv")
def export(
    visit: TheCompetitionVisit, table: exports.Export, peek: bool = False, gradebook: exports.For = None
) -> Response:
    """The API's export, for a host who holds a session and no token."""
    competition = visit.competition
    content = exports.export(visit.backend, competition, table, visit.actor, peek, gradebook)
    return downloads.table(visit.request, f"{competition.slug}-{gradebook or table}.csv", content)


def _compared(visit: TheVisit, slug: Slugs) -> list[Competition]:
    slugs = dict.fromkeys(slug)
    if not 1 <= len(slugs) <= _MOST_COMPARED:
        raise Invalid(f"Choose from 1 to {_MOST_COMPARED} competitions to compare.")
    return [privacy.find_for(visit.backend, each, visit.actor) for each in slugs]


@router.get("/compare")
def compare(visit: TheVisit, slug: Slugs) -> Response:
    try:
        runs = [_run(visit, each) for each in _compared(visit, slug)] if slug else []
        refusal = None
    except (Invalid, NotFound, Forbidden, Conflict) as problem:
        runs, refusal = [], Refusal("compare", problem)
    choices = [
        each
        for each in privacy.listing_for(visit.backend, EVERYTHING, visit.actor).items
        if visit.may("see_labels", each.slug) or (each.status == "closed" and each.publish_results)
    ]
    query = urlencode([("slug", each) for each in dict.fromkeys(slug)])
    # It makes the picture's address new whenever a followed competition has moved on.
    moment = sum(run["competition"].submissions + (run["competition"].released_rounds or 0) for run in runs)
    return visit.page(
        "compare.html", refusal, runs=runs, choices=choices, chosen=slug, query=query, moment=moment
    )


def _run(visit: Visit, competition: Competition) -> dict[str, Any]:
    if not (competition.is_closed or pictures.sees_labels(visit, competition)):
        raise Conflict(f"{competition.slug} is open. It can be compared once it closes.", "competition_open")
    return {
        "exact": pictures.exact_scores(visit, competition, peek=pictures.sees_labels(visit, competition)),
        "competition": competitions.public(competition),
        "assurance": assurance_of(competition.guarantee, competition.rules, bool(competition.corrections)),
    }


@router.get("/compare.svg")
async def comparison(
    visit: TheVisit,
    compared: Annotated[list[Competition], Depends(_compared)],
    columns: Annotated[int, Query(ge=1, le=3)] = 3,
    theme: pictures.Theme = "light",
) -> Response:
    return picture(await pictures.comparison(visit, compared, columns, theme))
