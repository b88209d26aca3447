"""Who asks for a page. These dependencies read cookies only, so they run before any body is read."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Query, Request, Response

from trueboard.api.dependencies import TheBackend
from trueboard.backend import Backend
from trueboard.competitions import privacy
from trueboard.competitions.service import Competition, public
from trueboard.errors import Conflict, Unauthorized
from trueboard.storage import admin_token
from trueboard.teams import access
from trueboard.teams import service as teams
from trueboard.teams.schemas import Team
from trueboard.web.forms import Refusal
from trueboard.web.promises import promise_of
from trueboard.web.rendering import render
from trueboard.web.sessions import HOST_COOKIE, team_cookie

PageNumber = Annotated[int, Query(ge=1, le=1_000_000)]
Search = Annotated[str, Query(max_length=200)]


@dataclass(frozen=True)
class Visit:
    request: Request
    backend: Backend
    host_token: bytes | None  # its hash

    @property
    def is_host(self) -> bool:
        return self.host_token is not None

    @property
    def tokens(self) -> privacy.Tokens:
        """A team's cookie is sent only to its own competition's pages."""
        return [self.host_token] if self.host_token else []

    def page(self, template: str, refusal: Refusal | None = None, **context: Any) -> Response:
        return render(template, refusal, is_host=self.is_host, **context)


@dataclass(frozen=True)
class CompetitionVisit(Visit):
    competition: Competition
    member: access.Member | None
    team: Team | None

    @property
    def path(self) -> str:
        return f"/competitions/{self.competition.slug}"

    def page(self, template: str, refusal: Refusal | None = None, **context: Any) -> Response:
        """Templates get the API's public type, which has no field for a secret."""
        competition = self.competition
        shared = {
            "competition": public(competition),
            "promise": promise_of(competition.guarantee, competition.rules.metric),
            "now": competition.ledger.now,
            "path": self.path,
            "team": self.team,
        }
        return super().page(template, refusal, **(shared | context))

    def require_member(self) -> access.Member:
        if self.member is None:
            raise Unauthorized("You are not signed in to a team here. Sign in with its token, and try again.")
        return self.member


def _visit(request: Request, backend: TheBackend) -> Visit:
    hashed = HOST_COOKIE.token_hash(backend.database, request)
    is_host = hashed is not None and admin_token.is_admin(backend.database, hashed)
    return Visit(request, backend, hashed if is_host else None)


TheVisit = Annotated[Visit, Depends(_visit)]


def visit_to(visit: Visit, slug: str, team_token: bytes | None) -> CompetitionVisit:
    """For the holder of the token with this hash, which need not be valid."""
    backend = visit.backend
    competition = privacy.find_for(backend, slug, [*visit.tokens, *filter(None, [team_token])])
    member = access.member_for(backend.database, team_token, slug) if team_token else None
    team = teams.own_team(backend, member) if member else None
    return CompetitionVisit(visit.request, backend, visit.host_token, competition, member, team)


def _competition_visit(visit: TheVisit, slug: str) -> CompetitionVisit:
    return visit_to(visit, slug, team_cookie(slug).token_hash(visit.backend.database, visit.request))


TheCompetitionVisit = Annotated[CompetitionVisit, Depends(_competition_visit)]


async def _require_host(visit: TheVisit) -> None:
    if not visit.is_host:
        raise Unauthorized("This is for the host. Sign in with the admin token, and try again.")


async def _require_member(visit: TheCompetitionVisit, team: int | None = None) -> None:
    """A form names the team that its page showed. Another may have signed in since, from a second tab."""
    if team not in (None, visit.require_member().team_id):
        raise Conflict(
            "Another team has signed in on this browser since that page was opened, so nothing was sent."
        )


HOST = Depends(_require_host)
MEMBER = Depends(_require_member)
