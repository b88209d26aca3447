"""The host's page for one competition, which each of its forms comes back to."""

from collections.abc import Callable

from fastapi import Response

from trueboard.competition_settings import EDITABLE
from trueboard.errors import Problem
from trueboard.leaderboard import live, results
from trueboard.leaderboard.checks import worth_checking
from trueboard.schemas import EVERYTHING
from trueboard.submissions import baselines, late, releases
from trueboard.teams import service as teams
from trueboard.teams import staff
from trueboard.web.auth import CompetitionVisit
from trueboard.web.forms import Fields, Refusal
from trueboard.web.paging import sheet_of
from trueboard.web.rendering import redirect


def host_page(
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
        sheet=sheet_of(teams.listing(backend, competition, EVERYTHING).items, page, search, "all_names"),
        releases=releases.past_releases(backend, competition, EVERYTHING).items,
        baselines=baselines.listing(backend, competition),
        editable=EDITABLE,
        sends_mail=bool(backend.settings.smtp_host),
        released=released,
        changed=changed,
        deleted_files=competition.deleted_files,
        failures=results.failures(backend, competition) if visit.may("see_labels") else [],
        staff=staff.listing(backend, competition),
        check_advice=_check_advice(visit),
        late_entries=late.listing(backend, competition, EVERYTHING).items if competition.is_closed else [],
    )


def _check_advice(visit: CompetitionVisit) -> str | None:
    competition, mechanism = visit.competition, visit.competition.rules.mechanism
    if not mechanism.has_checks:
        return None
    standings = live.standings(visit.backend, competition)
    return worth_checking(standings, len(mechanism.folds) - competition.ledger.released_rounds)


def act(
    visit: CompetitionVisit, form: str, fields: Fields, action: Callable[[], object], then: str
) -> Response:
    try:
        action()
    except Problem as problem:
        return host_page(visit, Refusal(form, problem, fields))
    return redirect(f"{visit.path}{then}")
