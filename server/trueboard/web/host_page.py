"""The host's page for one competition, which each of its forms comes back to."""

from fastapi import Response

from trueboard.competition_settings import EDITABLE
from trueboard.competitions.service import Competition
from trueboard.leaderboard import live, results
from trueboard.leaderboard.checks import worth_checking
from trueboard.leaderboard.schemas import Standing
from trueboard.schemas import EVERYTHING
from trueboard.submissions import baselines, late, releases
from trueboard.teams import service as teams
from trueboard.teams import staff
from trueboard.web.auth import CompetitionVisit
from trueboard.web.forms import Refusal
from trueboard.web.paging import sheet_of


def host_page(
    visit: CompetitionVisit,
    refusal: Refusal | None = None,
    page: int = 1,
    search: str = "",
    released: int = 0,
    changed: int = 0,
) -> Response:
    backend, competition = visit.backend, visit.competition
    everyone = teams.listing(backend, competition, EVERYTHING).items
    standings = live.standings(backend, competition)
    with backend.database.read() as connection:
        extended = competition.ledger.teams_with_more_time(connection)
    return visit.page(
        "host.html",
        refusal,
        sheet=sheet_of(everyone, page, search, "all_names"),
        idle_teams=sum(not (each.submissions or each.disqualified) for each in everyone),
        extended=extended,
        marked=list(dict.fromkeys(each.team for each in standings if each.marked)),
        releases=releases.past_releases(backend, competition, EVERYTHING).items,
        baselines=baselines.listing(backend, competition),
        editable=EDITABLE,
        sends_mail=bool(backend.settings.smtp_host),
        released=released,
        changed=changed,
        deleted_files=competition.deleted_files,
        failures=results.failures(backend, competition) if visit.may("see_labels") else [],
        staff=staff.listing(backend, competition),
        check_advice=_check_advice(competition, standings),
        late_entries=late.listing(backend, competition, EVERYTHING).items if competition.is_closed else [],
    )


def _check_advice(competition: Competition, standings: list[Standing]) -> str | None:
    """For a host who runs the checks by hand."""
    mechanism, ledger = competition.rules.mechanism, competition.ledger
    left = len(mechanism.folds) - ledger.released_rounds
    return (
        worth_checking(standings, left) if mechanism.has_checks and left and not ledger.next_release else None
    )
