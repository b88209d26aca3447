"""Every submission's exact scores. A function that reads one checks for itself that it may be shown."""

from sqlalchemy import func, select

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.datasets.service import is_hidden_elsewhere
from trueboard.errors import Conflict, Forbidden
from trueboard.leaderboard import final
from trueboard.leaderboard.checks import checks_by_line, closing_check
from trueboard.leaderboard.schemas import Result, Results
from trueboard.schemas import Window
from trueboard.storage.lines import IS_ITS_LINE, lines
from trueboard.storage.tables import scores, submissions


def require_results(
    backend: Backend, competition: Competition, *, is_admin: bool, peek: bool = False
) -> None:
    if not is_admin and not (competition.is_closed and competition.rules.publish_results):
        when = " until the competition closes" if competition.rules.publish_results else ""
        raise Forbidden(f"Exact scores are for the host alone{when}.", "results_private")
    if not is_admin and is_hidden_elsewhere(backend, competition.id):
        raise Forbidden(
            "Exact scores are for the host alone while another competition that hides the same rows is open.",
            "results_private",
        )
    if not competition.is_closed and not peek:
        raise Conflict(
            "The competition is open. Close it, or peek (?peek=true, --peek) and tell no participant what you see.",
            "competition_open",
        )


def results(
    backend: Backend, competition: Competition, window: Window, *, is_admin: bool, peek: bool = False
) -> Results:
    require_results(backend, competition, is_admin=is_admin, peek=peek)
    fields = [submissions.c[name] for name in Result.model_fields if name in submissions.c]
    query = (
        select(lines.c.team, lines.c.entry, *fields)
        .join_from(submissions, lines, IS_ITS_LINE)
        .where(submissions.c.competition_id == competition.id, submissions.c.id > window.after)
        .order_by(submissions.c.id)
        .limit(window.limit + 1)
    )
    with backend.database.read() as connection:
        items = {row["id"]: Result(**row) for row in connection.execute(query).mappings()}
    for checks in checks_by_line(backend, competition).values():
        for check in checks:
            if item := items.get(check.submission_id):
                item.checked_score = check.checked_score
                item.held_up = False if item.held_up is False else check.held_up
    for submission_id in items.keys() & final.tested_at_close(backend, competition):
        item = items[submission_id]
        if item.held_up is not False and (closing := closing_check(backend, competition, submission_id)):
            item.held_up = closing.held_up
    own_gap, fold_gap = backend.boards.get(
        f"gaps/{competition.ledger.version}", lambda: _gaps(backend, competition)
    )
    page = window.page(list(items.values()), lambda last: last.id)
    return Results(
        max_gap=max((gap for gap in (own_gap, fold_gap) if gap is not None), default=None),
        checked_gap=fold_gap if competition.rules.mechanism.has_checks else None,
        items=page.items,
        next=page.next,
    )


def failures(backend: Backend, competition: Competition) -> list[int]:
    """For the host alone: the latest submissions on which a plug-in failed."""
    if not competition.rules.metric.definition.is_plugin:
        return []
    query = select(submissions.c.id).filter_by(competition_id=competition.id, metric_failed=True)
    with backend.database.read() as connection:
        return list(connection.scalars(query.order_by(submissions.c.id.desc()).limit(20)))


def _gaps(backend: Backend, competition: Competition) -> tuple[float | None, float | None]:
    """The largest among the submissions' own scores, and among those that releases gave."""
    own = select(func.max(func.abs(submissions.c.score - submissions.c.population_score))).where(
        submissions.c.competition_id == competition.id,
        submissions.c.improved.is_not(False),  # a Ladder's repeated score is that of another submission
    )
    folds = select(func.max(func.abs(scores.c.score - submissions.c.population_score))).where(
        scores.c.competition_id == competition.id,
        submissions.c.competition_id == scores.c.competition_id,
        submissions.c.id == scores.c.submission_id,
    )
    with backend.database.read() as connection:
        return connection.scalar(own), connection.scalar(folds)
