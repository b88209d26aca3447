"""Joining and signing in. These are the ways into a private competition, so they find it by what was typed."""

from fastapi import APIRouter, Response

from trueboard.api.dependencies import address_of, refuse_token
from trueboard.competitions import privacy
from trueboard.errors import Problem
from trueboard.schemas import validated
from trueboard.teams import retries
from trueboard.teams import service as teams
from trueboard.teams.schemas import NewTeam
from trueboard.tokens import token_hash
from trueboard.web.forms import Refusal, TheFields, retry_key_of
from trueboard.web.rendering import redirect
from trueboard.web.sessions import team_cookie
from trueboard.web.visits import CompetitionVisit, TheCompetitionVisit, TheVisit, visit_to

router = APIRouter(prefix="/competitions/{slug}/team")


@router.post("/join")
def join(visit: TheVisit, slug: str, fields: TheFields) -> Response:
    backend, request, code = visit.backend, visit.request, fields.get("invite_code")
    backend.registrations.count(address_of(request))
    competition = privacy.find_for(backend, slug, visit.tokens, code)
    try:
        wanted = validated(NewTeam, {"name": fields.get("name", ""), "invite_code": code})
        made = teams.join(backend, competition, wanted, retry_key_of(fields))
    except Problem as problem:
        refused = CompetitionVisit(request, backend, visit.host_token, competition, None, None)
        return refused.page("join.html", Refusal("join", problem, fields))
    # No redirect: the token is shown in this response, and goes into no address.
    inside = visit_to(visit, slug, token_hash(made.token))
    return _signed_in(inside, inside.page("joined.html", made=made), token_hash(made.token))


@router.post("/sign-in")
def sign_in(visit: TheVisit, slug: str, fields: TheFields) -> Response:
    hashed = token_hash(fields.get("token", ""))
    inside = visit_to(visit, slug, hashed)
    try:
        if inside.member is None:
            refuse_token(
                visit.request, "That is not the token of a team here. The host can reissue a lost one."
            )
    except Problem as problem:
        return inside.page("join.html", Refusal("sign-in", problem))
    return _signed_in(inside, redirect(f"{inside.path}/team"), hashed)


def _signed_in(visit: CompetitionVisit, response: Response, hashed: bytes) -> Response:
    return team_cookie(visit.competition.slug).sign_in(
        visit.backend.database, visit.request, response, hashed
    )


@router.post("/sign-out")
def sign_out(visit: TheCompetitionVisit) -> Response:
    competition = visit.competition
    if visit.member and visit.member.token_hash:
        retries.forget(visit.backend.database, visit.member.token_hash)
    then = redirect("/" if competition.private else visit.path)
    return team_cookie(competition.slug).sign_out(visit.backend.database, visit.request, then)
