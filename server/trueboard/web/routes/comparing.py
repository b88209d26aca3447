"""Two submissions, head to head."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from trueboard.errors import Conflict, Forbidden, Invalid, NotFound, TooMany
from trueboard.leaderboard import final, live, versus
from trueboard.leaderboard.ranking import page_of
from trueboard.schemas import LARGEST_ID, Window
from trueboard.submissions import service as submissions
from trueboard.web.auth import CompetitionVisit, TheCompetitionVisit
from trueboard.web.forms import Refusal

router = APIRouter()

_OFFERED = Window(limit=500, after=0)

Choice = Annotated[int | None, Query(ge=1, le=LARGEST_ID)]


@router.get("/competitions/{slug}/versus")
def head_to_head(visit: TheCompetitionVisit, a: Choice = None, b: Choice = None) -> Response:
    backend, competition, is_admin = visit.backend, visit.competition, visit.may("see_labels")
    try:
        part = versus.rows_to_compare(backend, competition, is_admin)
    except (Conflict, Forbidden) as problem:
        return visit.page("versus.html", why_not=problem.detail, found=None)
    found, refusal, team_id = None, None, visit.member.team_id if visit.member else None
    if a and b:
        try:
            found = versus.versus(backend, competition, a, b, is_admin=is_admin, team_id=team_id)
        except (Conflict, Forbidden, Invalid, NotFound, TooMany) as problem:
            refusal = Refusal("versus", problem)
    names = _names(visit)
    for each in versus.incomparable(backend, competition, part, list(names)):
        del names[each]
    names |= {each: f"#{each}" for each in (a, b) if each and each not in names}
    first, second = [*names, None, None][:2]
    chosen = {"a": a or first, "b": b or second}
    return visit.page("versus.html", refusal, why_not=None, found=found, names=names, **chosen)


def _names(visit: CompetitionVisit) -> dict[int, str]:
    """The board's entries, and then the team's own submissions."""
    backend, competition = visit.backend, visit.competition
    if competition.is_closed:
        lines = final.standings(backend, competition)[: _OFFERED.limit]
        names = {each.submission_id: each.all_names.strip() for each in lines}
    else:
        shown = page_of(live.standings(backend, competition), _OFFERED).items
        names = {each.submission_id: each.all_names.strip() for each in shown}
    if visit.member and visit.team:
        sent = submissions.own_submissions(
            backend, competition, visit.member, _OFFERED, newest_first=True
        ).items
        own = (
            visit.team.finals
            if competition.is_closed
            else [each.id for each in sent if each.score is not None]
        )
        names |= dict.fromkeys(own, visit.team.name)
    return {each: f"{name}, #{each}" for each, name in names.items()}
