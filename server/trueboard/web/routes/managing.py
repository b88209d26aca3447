"""The host's forms for a class: rosters, teams, people and their tokens."""

import base64
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from trueboard.api import bodies
from trueboard.api.dependencies import Id
from trueboard.errors import Invalid, Problem
from trueboard.files.writing import tokens_csv
from trueboard.schemas import Input, validated
from trueboard.sizes import LARGEST_ROSTER
from trueboard.teams import extensions, mailing, people, rosters
from trueboard.teams import service as teams
from trueboard.teams.schemas import Extension, Move, RosterOptions, TeamEdit, TeamToken
from trueboard.web.auth import CompetitionVisit, PageNumber, Search, TheCompetitionVisit, needs
from trueboard.web.forms import Fields, Refusal, TheFields, as_utc, chosen_file, retry_key_of, text_fields
from trueboard.web.host_page import act, host_page

router = APIRouter(prefix="/competitions/{slug}/host")


class _Opened(Input):
    asked_at: float | None


def _back(page: int, search: str, changed: int = 0) -> str:
    return f"/host?{urlencode({'page': page, 'q': search, 'changed': changed})}#teams"


@router.post("/teams/{team_id}", dependencies=[needs("manage")])
def edit_team(
    visit: TheCompetitionVisit, team_id: Id, fields: TheFields, page: PageNumber = 1, q: Search = ""
) -> Response:
    def action() -> None:
        teams.edit(visit.backend, visit.competition, team_id, validated(TeamEdit, dict(fields)))

    return act(visit, "teams", fields, action, _back(page, q, team_id if "disqualified" in fields else 0))


@router.post("/teams/{team_id}/extension", dependencies=[needs("extend")])
def extend(
    visit: TheCompetitionVisit, team_id: Id, fields: TheFields, page: PageNumber = 1, q: Search = ""
) -> Response:
    def action() -> None:
        wanted = validated(
            Extension, {"until": None if "undo" in fields else as_utc(fields.get("until", ""))}
        )
        extensions.extend(visit.backend, visit.competition, visit.actor, team_id, wanted)

    return act(visit, "teams", fields, action, _back(page, q))


@router.post("/members/{member_id}", dependencies=[needs("manage")])
def move(
    visit: TheCompetitionVisit, member_id: Id, fields: TheFields, page: PageNumber = 1, q: Search = ""
) -> Response:
    def action() -> None:
        people.move(visit.backend, visit.competition, member_id, validated(Move, dict(fields)))

    return act(visit, "teams", fields, action, _back(page, q))


@router.post("/members/{member_id}/remove", dependencies=[needs("manage")])
def remove(
    visit: TheCompetitionVisit, member_id: Id, fields: TheFields, page: PageNumber = 1, q: Search = ""
) -> Response:
    return act(
        visit,
        "teams",
        fields,
        lambda: people.remove(visit.backend, visit.competition, member_id),
        _back(page, q),
    )


@router.post("/mailings", dependencies=[needs("manage")])
def mail_links(visit: TheCompetitionVisit) -> Response:
    try:
        done = mailing.mail_links(visit.backend, visit.competition)
    except Problem as problem:
        return host_page(visit, Refusal("teams", problem))
    return visit.page("mailed.html", done=done)


@router.post("/teams/{team_id}/token", dependencies=[needs("reissue")])
def reissue_for_team(visit: TheCompetitionVisit, team_id: Id, fields: TheFields) -> Response:
    return _reissue(visit, "teams", fields, {"team_id": team_id})


@router.post("/members/{member_id}/token", dependencies=[needs("reissue")])
def reissue_for_person(visit: TheCompetitionVisit, member_id: Id, fields: TheFields) -> Response:
    return _reissue(visit, "teams", fields, {"id": member_id})


@router.post("/tokens", dependencies=[needs("reissue")])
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


@router.post("/roster", dependencies=[needs("manage")])
async def import_roster(visit: TheCompetitionVisit) -> Response:
    fields = Fields()
    try:
        async with bodies.form(visit.request, 2 * LARGEST_ROSTER) as data:
            fields = text_fields(data)
            is_previewed = "previewed" in fields
            content = (
                _carried(fields) if is_previewed else await chosen_file(data, "file", "roster file").read()
            )
        return await run_in_threadpool(_preview_or_import, visit, fields, content, is_previewed)
    except Problem as problem:
        return await run_in_threadpool(host_page, visit, Refusal("roster", problem, fields))


def _carried(fields: Fields) -> bytes:
    """The preview's page carries the file, so that what is applied is what was shown."""
    try:
        return base64.b64decode("".join(fields.getlist("previewed")), validate=True)
    except ValueError as error:
        raise Invalid("The roster did not arrive whole. Choose the file again.") from error


def _preview_or_import(
    visit: CompetitionVisit, fields: Fields, content: bytes, is_previewed: bool
) -> Response:
    given = {name: fields[name] for name in RosterOptions.model_fields if name in fields}
    options = validated(RosterOptions, given | {"dry_run": "regroup" in fields and not is_previewed})
    roster = rosters.import_roster(visit.backend, visit.competition, content, options, retry_key_of(fields))
    if options.dry_run:
        return visit.page(
            "regroup.html", roster=roster, given=given, content=base64.b64encode(content).decode()
        )
    if roster.moves:
        roster.notes.append(f"People moved: {len(roster.moves):,}.")
    return _tokens_page(visit, roster.items, roster.notes)


def _tokens_page(visit: CompetitionVisit, made: list[TeamToken], notes: list[str]) -> Response:
    # The server keeps no token to serve later, so the file is part of the page.
    table = tokens_csv(made)
    return visit.page(
        "tokens.html", made=made, notes=notes, as_file=f"data:text/csv;charset=utf-8,{quote(table)}"
    )
