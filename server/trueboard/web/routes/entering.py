"""Joining and signing in. These are the ways into a private competition, so they find it by what was typed."""

from fastapi import APIRouter, Response

from trueboard.accounts.actors import identify
from trueboard.api.dependencies import address_of, refuse_token
from trueboard.competitions import privacy
from trueboard.errors import NotFound, Problem
from trueboard.schemas import validated
from trueboard.teams import joining, retries
from trueboard.teams.schemas import NewTeam
from trueboard.tokens import token_hash
from trueboard.web import sessions
from trueboard.web.auth import CompetitionVisit, TheCompetitionVisit, TheVisit, visit_to
from trueboard.web.forms import Refusal, TheFields, retry_key_of
from trueboard.web.rendering import redirect

router = APIRouter(prefix="/competitions/{slug}/team")


@router.post("/join")
def join(visit: TheVisit, slug: str, fields: TheFields) -> Response:
    backend, request, code = visit.backend, visit.request, fields.get("invite_code")
    backend.registrations.count(address_of(request))
    competition = privacy.find_for(backend, slug, visit.actor, code)
    try:
        wanted = validated(
            NewTeam,
            {"name": fields.get("name", ""), "invite_code": code, "accept_terms": "accept_terms" in fields},
        )
        made = joining.join(backend, competition, visit.actor, wanted, retry_key_of(fields))
    except Problem as problem:
        refused = CompetitionVisit(request, backend, visit.tokens, visit.actor, competition, None, None)
        return refused.page("join.html", Refusal("join", problem, fields))
    # No redirect: the token is shown in this response, and goes into no address.
    hashed = token_hash(made.token)
    return visit.sign_in(visit_to(visit, slug, hashed).page("joined.html", made=made), hashed)


@router.post("/sign-in")
def sign_in(visit: TheVisit, slug: str, fields: TheFields) -> Response:
    hashed = token_hash(fields.get("token", ""))
    try:
        if not identify(visit.backend.database, [hashed]).seat(slug, "member"):
            refuse_token(
                visit.request, "That is not the token of a team here. The host can reissue a lost one."
            )
    except Problem as problem:
        try:
            return visit_to(visit, slug).page("join.html", Refusal("sign-in", problem))
        except NotFound:
            return visit.page("sign_in.html", Refusal("sign-in", problem), then="/")
    return visit.sign_in(redirect(f"/competitions/{slug}/team"), hashed)


@router.post("/sign-out")
def sign_out(visit: TheCompetitionVisit) -> Response:
    competition, database = visit.competition, visit.backend.database
    seats = [each for each in visit.actor.seats if (each.slug, each.role) == (competition.slug, "member")]
    if visit.member and visit.member.token_hash:
        retries.forget(database, visit.member.token_hash)
    sessions.sign_out(database, visit.request, [each.opened_by for each in seats])
    return redirect("/" if competition.private else visit.path)
