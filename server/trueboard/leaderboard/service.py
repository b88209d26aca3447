"""The boards. A function that reads an exact score checks for itself that it may be shown."""

from typing import Any

from sqlalchemy import ColumnElement, FromClause, and_, bindparam, case, func, select, union_all

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.errors import Conflict, Forbidden
from trueboard.leaderboard.schemas import FinalStanding, Result, Results, Standing
from trueboard.schemas import EVERYTHING, Page, Window, interval
from trueboard.storage.tables import round_scores, submissions, teams

_RANKED = (teams.c.competition_id == bindparam("competition"), ~teams.c.disqualified)
_LIVE = (
    select(
        *(
            teams.c[name]
            for name in ("name", "shown_score", "shown_low", "shown_high", "shown_id", "submissions")
        )
    )
    .where(*_RANKED, teams.c.shown_id.is_not(None))
    .order_by(teams.c.shown_key, teams.c.shown_id)
    .limit(bindparam("limit"))
    .offset(bindparam("offset"))
)


def live(backend: Backend, competition: Competition, window: Window) -> Page[Standing]:
    with backend.database.read() as connection:
        rows = connection.execute(
            _LIVE, {"competition": competition.id, "limit": window.limit + 1, "offset": window.after}
        )
        standings = [
            Standing(
                rank=rank,
                team=name,
                score=score,
                interval=interval(low, high),
                submission_id=shown,
                submissions=count,
            )
            for rank, (name, score, low, high, shown, count) in enumerate(rows, window.after + 1)
        ]
    return window.page(standings, lambda last: last.rank)


def final(backend: Backend, competition: Competition, window: Window) -> Page[FinalStanding]:
    if not competition.is_closed:
        raise Conflict("The final board appears when the competition closes.", "competition_open")
    by_default = teams.c.first_pick.is_(None)
    finals = union_all(
        *(
            select(
                teams.c.name,
                submissions.c.id,
                submissions.c.population_score,
                submissions.c.unclipped_population_score,
            )
            .join(submissions, _submission(teams, case((by_default, default), else_=pick)))
            .where(*_RANKED)
            for default, pick in (
                (teams.c.latest_id, teams.c.first_pick),
                (teams.c.best_id, teams.c.second_pick),
            )
        )
    )
    with backend.database.read() as connection:
        rows = connection.execute(finals, {"competition": competition.id}).all()
    best: dict[str, Any] = {}
    for row in sorted(
        rows, key=lambda row: (competition.rules.metric.rank_key(row.population_score), row.id)
    ):
        best.setdefault(row.name, row)
    was = {standing.team: standing for standing in live(backend, competition, EVERYTHING).items}
    shown = list(enumerate(best.values(), 1))[window.after : window.after + window.limit + 1]
    return window.page(
        [_final_standing(rank, row, was.get(row.name)) for rank, row in shown], lambda last: last.rank
    )


def _final_standing(rank: int, row: Any, before: Standing | None) -> FinalStanding:
    return FinalStanding(
        rank=rank,
        team=row.name,
        score=row.population_score,
        unclipped_score=row.unclipped_population_score,
        submission_id=row.id,
        live_rank=before.rank if before else None,
        live_score=before.score if before else None,
        move=before.rank - rank if before else None,
    )


def require_results(competition: Competition, *, is_admin: bool, peek: bool = False) -> None:
    if not is_admin and not (competition.is_closed and competition.rules.publish_results):
        when = " until the competition closes" if competition.rules.publish_results else ""
        raise Forbidden(f"Exact scores are for the host alone{when}.", "results_private")
    if not competition.is_closed and not peek:
        raise Conflict(
            "The competition is open. Close it, or look with ?peek=true (--peek) and tell no participant what you see.",
            "competition_open",
        )


def results(
    backend: Backend, competition: Competition, window: Window, *, is_admin: bool, peek: bool = False
) -> Results:
    require_results(competition, is_admin=is_admin, peek=peek)
    fields = [submissions.c[name] for name in Result.model_fields if name != "team"]
    query = (
        select(teams.c.name.label("team"), *fields)
        .join_from(
            submissions,
            teams,
            and_(teams.c.competition_id == submissions.c.competition_id, teams.c.id == submissions.c.team_id),
        )
        .where(submissions.c.competition_id == competition.id, submissions.c.id > window.after)
        .order_by(submissions.c.id)
        .limit(window.limit + 1)
    )
    # A submission's row holds only its latest score, and `rounds` may have released several.
    released = round_scores if competition.rules.rounds else submissions
    gap = select(func.max(func.abs(released.c.score - submissions.c.population_score))).where(
        released.c.competition_id == competition.id
    )
    if released is round_scores:
        gap = gap.where(_submission(round_scores, round_scores.c.submission_id))
    with backend.database.read() as connection:
        items = [Result(**row) for row in connection.execute(query).mappings()]
        max_gap = connection.scalar(gap)
    page = window.page(items, lambda last: last.id)
    return Results(max_gap=max_gap, items=page.items, next=page.next)


def _submission(beside: FromClause, submission_id: ColumnElement[Any]) -> ColumnElement[bool]:
    return and_(submissions.c.competition_id == beside.c.competition_id, submissions.c.id == submission_id)
