"""Who asks for a page. These dependencies read cookies only, so they run before any body is read."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response

from trueboard.accounts.actors import Actor, identify, member_in
from trueboard.accounts.permissions import Action, may, require, who_may
from trueboard.api.arriving import with_arrival
from trueboard.api.dependencies import TheBackend
from trueboard.backend import Backend
from trueboard.competitions import privacy
from trueboard.competitions.schemas import PublicCompetition
from trueboard.competitions.service import Competition, public
from trueboard.errors import Conflict, Unauthorized
from trueboard.storage.records import Member
from trueboard.teams import service as teams
from trueboard.teams.schemas import Team
from trueboard.web import sessions
from trueboard.web.forms import Refusal, typed_in
from trueboard.web.guarantees import assurance_of
from trueboard.web.rendering import render

PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]
Search = Annotated[str, Query(max_length=200)]


@dataclass(frozen=True)
class Visit:
    request: Request
    backend: Backend
    tokens: list[bytes]  # the hashes of those that the browser is signed in with
    actor: Actor

    def may(self, action: Action, slug: str | None = None) -> bool:
        """By default, in the competition that the page's address names."""
        return may(self.actor, action, slug or self.request.path_params.get("slug"))

    def page(self, template: str, refusal: Refusal | None = None, **context: Any) -> Response:
        shared = {"may": self.may, "actor": self.actor, "ways_in": self.backend.settings.ways_in}
        return render(template, refusal, **shared, **context)

    def sign_in(self, response: Response, hashed: bytes) -> Response:
        """A browser stays signed in elsewhere, but is in one account, and in one team of each competition."""
        database = self.backend.database
        new = identify(database, [hashed])
        replaced = [each for each in self.tokens if _clash(new, identify(database, [each]))]
        seconds = sessions.DAY if new.is_operator else sessions.LONGEST
        return sessions.sign_in(database, self.request, response, hashed, seconds, replaced)


def _clash(new: Actor, old: Actor) -> bool:
    if old.account:
        return new.account is not None
    return any(new.seat(each.slug, "member") for each in old.seats if each.role == "member")


@dataclass(frozen=True)
class CompetitionVisit(Visit):
    competition: Competition
    member: Member | None
    team: Team | None

    @property
    def path(self) -> str:
        return f"/competitions/{self.competition.slug}"

    @cached_property
    def phases(self) -> list[PublicCompetition]:
        return list(map(public, privacy.phases_for(self.backend, self.competition, self.actor)))

    def page(self, template: str, refusal: Refusal | None = None, **context: Any) -> Response:
        """Templates get the API's public type, which has no field for a secret."""
        competition, extension = self.competition, self.team.extension if self.team else None
        shared = {
            "competition": public(competition),
            "assurance": assurance_of(
                competition.guarantee, competition.rules, bool(competition.corrections)
            ),
            "now": competition.ledger.now,
            "is_past_due": competition.ledger.is_past_due(extension.timestamp() if extension else None),
            "path": self.path,
            "phases": self.phases,
            "team": self.team,
        }
        return super().page(template, refusal, **(shared | context))

    def require_member(self) -> Member:
        if self.member is None:
            raise Unauthorized("You are not signed in to a team here. Sign in, and try again.")
        return with_arrival(self.member, self.request)


def _visit(request: Request, backend: TheBackend) -> Visit:
    tokens = sessions.tokens_of(backend.database, request)
    return Visit(request, backend, tokens, identify(backend.database, tokens))


TheVisit = Annotated[Visit, Depends(_visit)]


def visit_to(visit: Visit, slug: str, new_token: bytes | None = None) -> CompetitionVisit:
    """`new_token` is the hash of one that the browser is about to be signed in with."""
    backend = visit.backend
    actor = identify(backend.database, [new_token, *visit.tokens]) if new_token else visit.actor
    competition = privacy.find_for(backend, slug, actor)
    member = member_in(backend.database, actor, slug)
    team = teams.own_team(backend, member) if member else None
    return CompetitionVisit(visit.request, backend, visit.tokens, actor, competition, member, team)


def _competition_visit(visit: TheVisit, slug: str) -> CompetitionVisit:
    return visit_to(visit, slug)


TheCompetitionVisit = Annotated[CompetitionVisit, Depends(_competition_visit)]


def needs(action: Action) -> Any:
    async def guard(visit: TheVisit) -> None:
        # Whoever has no part in running it may well be a host whose sign-in has ended.
        if not (visit.may(action) or visit.may("see_teams")):
            raise Unauthorized(f"This is for {who_may(action)}. Sign in, and try again.")
        require(visit.actor, action, visit.request.path_params.get("slug"))

    return Depends(guard)


def refused_on(page: Callable[[CompetitionVisit, Refusal], Response], form: str) -> Any:
    """Whatever the route refuses is shown on that page, in the form of that name. Put it after the route's guard."""

    async def note(visit: TheCompetitionVisit) -> None:
        request = visit.request
        request.state.show_refusal = lambda problem: page(visit, Refusal(form, problem, typed_in(request)))

    return Depends(note)


async def _require_member(visit: TheCompetitionVisit, team: int | None = None) -> None:
    """A form names the team that its page showed. Another may have signed in since, from a second tab."""
    if team not in (None, visit.require_member().team_id):
        raise Conflict(
            "Another team has signed in on this browser since that page was opened, so nothing was sent."
        )


MEMBER = Depends(_require_member)
