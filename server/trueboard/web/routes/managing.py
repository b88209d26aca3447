"""The host's forms for a class: rosters, teams, people and their tokens."""

import base64
from typing import Annotated
from urllib.parse import quote, urlencode

from fastapi import APIRouter, Depends, Response
from fastapi.concurrency import run_in_threadpool

from trueboard.api.dependencies import Id
from trueboard.errors import Invalid
from trueboard.files.writing import tokens_csv
from trueboard.schemas import Input, validated
from trueboard.sizes import LARGEST_ROSTER
from trueboard.teams import extensions, mailing, people, rosters
from trueboard.teams import service as teams
from trueboard.teams.schemas import Extension, Move, RosterOptions, TeamEdit, TeamToken
from trueboard.web.auth import (
    CompetitionVisit,
    PageNumber,
    Search,
    TheCompetitionVisit,
    needs,
    refused_on,
    visit_to,
)
from trueboard.web.forms import Fields, TheFields, as_utc, chosen_file, retry_key_of, sent_form
from trueboard.web.host_page import host_page
from trueboard.web.rendering import redirect

router = APIRouter(prefix="/competitions/{slug}/host")


class _Opened(Input):
    asked_at: float | None


def _teams_as_shown(visit: TheCompetitionVisit, page: PageNumber = 1, q: Search = "") -> str:
    return f"{visit.path}/host?{urlencode({'page': page, 'q': q})}"


Back = Annotated[str, Depends(_teams_as_shown)]
_AT_TEAMS = refused_on(host_page, "teams")


@router.post("/teams/{team_id}", dependencies=[needs("manage"), _AT_TEAMS])
def edit_team(visit: TheCompetitionVisit, team_id: Id, fields: TheFields, back: Back) -> Response:
    teams.edit(visit.backend, visit.competition, team_id, validated(TeamEdit, dict(fields)))
    return redirect(f"{back}&changed={team_id if 'disqualified' in fields else 0}#teams")


@router.post("/teams/{team_id}/extension", dependencies=[needs("extend"), _AT_TEAMS])
def extend(visit: TheCompetitionVisit, team_id: Id, fields: TheFields, back: Back) -> Response:
    wanted = validated(Extension, {"until": None if "undo" in fields else as_utc(fields.get("until", ""))})
    extensions.extend(visit.backend, visit.competition, visit.actor, team_id, wanted)
    return redirect(f"{back}#teams")


@router.post("/members/{member_id}", dependencies=[needs("manage"), _AT_TEAMS])
def move(visit: TheCompetitionVisit, member_id: Id, fields: TheFields, back: Back) -> Response:
    people.move(visit.backend, visit.competition, member_id, validated(Move, dict(fields)))
    return redirect(f"{back}#teams")


@router.post("/members/{member_id}/remove", dependencies=[needs("manage"), _AT_TEAMS])
def remove(visit: TheCompetitionVisit, member_id: Id, back: Back) -> Response:
    people.remove(visit.backend, visit.competition, member_id)
    return redirect(f"{back}#teams")


@router.post("/mailings", dependencies=[needs("manage"), _AT_TEAMS])
def mail_links(visit: TheCompetitionVisit) -> Response:
    return visit.page("mailed.html", done=mailing.mail_links(visit.backend, visit.competition))


@router.post("/teams/{team_id}/token", dependencies=[needs("reissue"), _AT_TEAMS])
def reissue_for_team(visit: TheCompetitionVisit, team_id: Id, fields: TheFields) -> Response:
    return _reissue(visit, fields, {"team_id": team_id})


@router.post("/members/{member_id}/token", dependencies=[needs("reissue"), _AT_TEAMS])
def reissue_for_person(visit: TheCompetitionVisit, member_id: Id, fields: TheFields) -> Response:
    return _reissue(visit, fields, {"id": member_id})


@router.post("/tokens", dependencies=[needs("reissue"), refused_on(host_page, "tokens")])
def reissue_for_everyone(visit: TheCompetitionVisit, fields: TheFields) -> Response:
    if "sure" not in fields:
        raise Invalid(
            f"Every token of {visit.competition.slug} would stop working. Tick the box to confirm it."
        )
    return _reissue(visit, fields, {})


def _reissue(visit: CompetitionVisit, fields: Fields, whose: dict[str, int]) -> Response:
    asked_at = validated(_Opened, {"asked_at": fields.get("asked_at")}).asked_at
    made = people.reissue(visit.backend, visit.competition, whose, retry_key_of(fields), asked_at)
    return _tokens_page(visit, made, [])


@router.post("/roster", dependencies=[needs("manage"), refused_on(host_page, "roster")])
async def import_roster(visit: TheCompetitionVisit) -> Response:
    async with sent_form(visit.request, 2 * LARGEST_ROSTER) as (fields, data):
        is_previewed = "previewed" in fields
        content = _carried(fields) if is_previewed else await chosen_file(data, "file", "roster file").read()
    return await run_in_threadpool(_preview_or_import, visit, fields, content, is_previewed)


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
    with_new_teams = visit_to(visit, visit.competition.slug)
    return _tokens_page(with_new_teams, roster.items, roster.notes)


def _tokens_page(visit: CompetitionVisit, made: list[TeamToken], notes: list[str]) -> Response:
    # The server keeps no token to serve later, so the file is part of the page.
    table = tokens_csv(made)
    return visit.page(
        "tokens.html", made=made, notes=notes, as_file=f"data:text/csv;charset=utf-8,{quote(table)}"
    )
