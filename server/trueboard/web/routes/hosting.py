"""The host's page for one competition: releasing, closing, editing, and managing teams."""

from collections.abc import Callable
from typing import Annotated, Any
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Path, Query, Response
from fastapi.concurrency import run_in_threadpool

from trueboard.api import bodies
from trueboard.competitions import service as competitions
from trueboard.competitions.schemas import CompetitionEdit
from trueboard.errors import Invalid, Problem
from trueboard.files.writing import report_csv
from trueboard.leaderboard import live
from trueboard.leaderboard.checks import worth_checking
from trueboard.schemas import EVERYTHING, LARGEST_ID, validated
from trueboard.sizes import LARGEST_ROSTER
from trueboard.submissions import releases
from trueboard.submissions.schemas import ReleaseRequest
from trueboard.teams import service as teams
from trueboard.teams.schemas import TeamEdit, TeamToken
from trueboard.web.forms import Fields, Refusal, TheFields, as_utc, chosen_file, retry_key_of, text_fields
from trueboard.web.paging import sheet_of
from trueboard.web.rendering import redirect
from trueboard.web.visits import HOST, CompetitionVisit, PageNumber, Search, TheCompetitionVisit

router = APIRouter(prefix="/competitions/{slug}/host")

TeamId = Annotated[int, Path(ge=1, le=LARGEST_ID)]


@router.get("")
def host_page(
    visit: TheCompetitionVisit, page: PageNumber = 1, q: Search = "", released: int = 0, changed: int = 0
) -> Response:
    """`released` is the round, and `changed` the team, that a form has just acted on."""
    if not visit.is_host:
        return visit.page("sign_in.html", then=f"{visit.path}/host")
    return _page(visit, page=page, search=q, released=released, changed=changed)


def _page(
    visit: CompetitionVisit,
    refusal: Refusal | None = None,
    page: int = 1,
    search: str = "",
    released: int = 0,
    changed: int = 0,
) -> Response:
    backend, competition = visit.backend, visit.competition
    return visit.page(
        "host.html",
        refusal,
        sheet=sheet_of(teams.listing(backend, competition, EVERYTHING).items, page, search, "name"),
        releases=releases.past_releases(backend, competition, EVERYTHING).items,
        released=released,
        changed=changed,
        check_advice=_check_advice(visit),
    )


def _check_advice(visit: CompetitionVisit) -> str | None:
    competition, mechanism = visit.competition, visit.competition.rules.mechanism
    if not mechanism.has_checks:
        return None
    standings = live.without_ranks(visit.backend, competition, EVERYTHING).items
    return worth_checking(standings, len(mechanism.folds) - competition.ledger.released_rounds)


@router.get("/predictions", dependencies=[HOST])
def predictions(
    visit: TheCompetitionVisit, submission: Annotated[int, Query(ge=1, le=LARGEST_ID)]
) -> Response:
    return redirect(f"{visit.path}/submissions/{submission}/predictions.csv")


def _act(
    visit: CompetitionVisit, form: str, fields: Fields, action: Callable[[], object], then: str
) -> Response:
    try:
        action()
    except Problem as problem:
        return _page(visit, Refusal(form, problem, fields))
    return redirect(f"{visit.path}{then}")


@router.post("/release", dependencies=[HOST])
def release(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    def action() -> None:
        # The form names its round, so sending it twice does not spend a second fold.
        wanted = validated(ReleaseRequest, {"round": fields.get("round", "")})
        releases.release_round(visit.backend, visit.competition, wanted.round)

    return _act(visit, "release", fields, action, f"/host?{urlencode({'released': fields.get('round')})}")


@router.post("/close", dependencies=[HOST])
def close(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    def action() -> None:
        if "sure" not in fields:
            raise Invalid("Closing cannot be undone. Tick the box to confirm it.")
        competitions.close(visit.backend, visit.competition)

    return _act(visit, "close", fields, action, "/results")


@router.post("/edit", dependencies=[HOST])
def edit(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    # What was not touched is not written back: another tab may have changed it, and the form shows whole minutes.
    changes: dict[str, Any] = {
        name: fields.get(name, "")
        for name in ("title", "description")
        if fields.get(name, "") != fields.get(f"shown_{name}", "")
    }
    if (deadline := fields.get("deadline")) != fields.get("shown_deadline"):
        changes["deadline"] = deadline and as_utc(deadline)

    def action() -> None:
        competitions.edit(visit.backend, visit.competition, validated(CompetitionEdit, changes))

    return _act(visit, "edit", fields, action, "")


@router.post("/teams/{team_id}", dependencies=[HOST])
def disqualify(
    visit: TheCompetitionVisit, team_id: TeamId, fields: TheFields, page: PageNumber = 1, q: Search = ""
) -> Response:
    def action() -> None:
        wanted = validated(TeamEdit, dict(fields))
        teams.set_disqualified(visit.backend, visit.competition, team_id, wanted.disqualified)

    return _act(
        visit, "teams", fields, action, f"/host?{urlencode({'page': page, 'q': q, 'changed': team_id})}#teams"
    )


@router.post("/teams/{team_id}/token", dependencies=[HOST])
def reissue_token(visit: TheCompetitionVisit, team_id: TeamId) -> Response:
    return _tokens_page(visit, [teams.reissue_token(visit.backend, visit.competition, team_id)])


@router.post("/roster", dependencies=[HOST])
async def import_roster(visit: TheCompetitionVisit) -> Response:
    try:
        async with bodies.form(visit.request, LARGEST_ROSTER) as data:
            content = await chosen_file(data, "file", "roster file").read()
            retry_key = retry_key_of(text_fields(data))
        made = await run_in_threadpool(
            teams.import_roster, visit.backend, visit.competition, content, retry_key
        )
    except Problem as problem:
        return await run_in_threadpool(_page, visit, Refusal("roster", problem))
    return await run_in_threadpool(_tokens_page, visit, made)


def _tokens_page(visit: CompetitionVisit, made: list[TeamToken]) -> Response:
    # The server keeps no token to serve later, so the file is part of the page.
    table = report_csv(
        ["name", "roster_id", "token"], ([each.name, each.roster_id, each.token] for each in made)
    )
    return visit.page("tokens.html", made=made, as_file=f"data:text/csv;charset=utf-8,{quote(table)}")
