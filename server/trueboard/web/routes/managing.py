"""The host's forms for a class: rosters, teams, people and their tokens."""

from typing import Annotated
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Path, Response
from fastapi.concurrency import run_in_threadpool

from trueboard.api import bodies
from trueboard.errors import Invalid, Problem
from trueboard.files.writing import report_csv
from trueboard.schemas import LARGEST_ID, Input, validated
from trueboard.sizes import LARGEST_ROSTER
from trueboard.teams import people, rosters
from trueboard.teams import service as teams
from trueboard.teams.schemas import Move, RosterColumns, TeamEdit, TeamToken
from trueboard.web.forms import Fields, Refusal, TheFields, chosen_file, retry_key_of, text_fields
from trueboard.web.host_page import act, host_page
from trueboard.web.visits import HOST, CompetitionVisit, PageNumber, Search, TheCompetitionVisit

router = APIRouter(prefix="/competitions/{slug}/host", dependencies=[HOST])

Id = Annotated[int, Path(ge=1, le=LARGEST_ID)]


class _Opened(Input):
    asked_at: float | None


def _back(page: int, search: str, changed: int = 0) -> str:
    return f"/host?{urlencode({'page': page, 'q': search, 'changed': changed})}#teams"


@router.post("/teams/{team_id}")
def edit_team(
    visit: TheCompetitionVisit, team_id: Id, fields: TheFields, page: PageNumber = 1, q: Search = ""
) -> Response:
    def action() -> None:
        teams.edit(visit.backend, visit.competition, team_id, validated(TeamEdit, dict(fields)))

    return act(visit, "teams", fields, action, _back(page, q, team_id if "disqualified" in fields else 0))


@router.post("/members/{member_id}")
def move(
    visit: TheCompetitionVisit, member_id: Id, fields: TheFields, page: PageNumber = 1, q: Search = ""
) -> Response:
    def action() -> None:
        people.move(visit.backend, visit.competition, member_id, validated(Move, dict(fields)).team)

    return act(visit, "teams", fields, action, _back(page, q))


@router.post("/teams/{team_id}/token")
def reissue_for_team(visit: TheCompetitionVisit, team_id: Id, fields: TheFields) -> Response:
    return _reissue(visit, "teams", fields, {"team_id": team_id})


@router.post("/members/{member_id}/token")
def reissue_for_person(visit: TheCompetitionVisit, member_id: Id, fields: TheFields) -> Response:
    return _reissue(visit, "teams", fields, {"id": member_id})


@router.post("/tokens")
def reissue_for_everyone(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    if "sure" not in fields:
        problem = Invalid(
            f"Every token of {visit.competition.slug} would stop working. Tick the box to confirm it."
        )
        return host_page(visit, Refusal("tokens", problem))
    return _reissue(visit, "tokens", fields, {})


def _reissue(visit: CompetitionVisit, form: str, fields: Fields, whose: dict[str, int]) -> Response:
    try:
        asked_at = validated(_Opened, {"asked_at": fields.get("asked_at")}).asked_at
        made = people.reissue(visit.backend, visit.competition, whose, retry_key_of(fields), asked_at)
    except Problem as problem:
        return host_page(visit, Refusal(form, problem))
    return _tokens_page(visit, made, [])


@router.post("/roster")
async def import_roster(visit: TheCompetitionVisit) -> Response:
    fields = Fields()
    try:
        async with bodies.form(visit.request, LARGEST_ROSTER) as data:
            fields = text_fields(data)
            content = await chosen_file(data, "file", "roster file").read()
        columns = validated(RosterColumns, {name: fields.get(name) for name in RosterColumns.model_fields})
        roster = await run_in_threadpool(
            rosters.import_roster, visit.backend, visit.competition, content, columns, retry_key_of(fields)
        )
    except Problem as problem:
        return await run_in_threadpool(host_page, visit, Refusal("roster", problem, fields))
    return await run_in_threadpool(_tokens_page, visit, roster.items, roster.notes)


def _tokens_page(visit: CompetitionVisit, made: list[TeamToken], notes: list[str]) -> Response:
    # The server keeps no token to serve later, so the file is part of the page.
    rows = ([each.member, each.roster_id, each.token, each.name] for each in made)
    table = report_csv(["name", "roster_id", "token", "team"], rows)
    return visit.page(
        "tokens.html", made=made, notes=notes, as_file=f"data:text/csv;charset=utf-8,{quote(table)}"
    )
