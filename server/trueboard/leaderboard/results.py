"""Every submission's exact scores. A function that reads one checks for itself that it may be shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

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


class Point(NamedTuple):
    score: float | None
    test_score: float
    population_score: float
    improved: bool | None
    note: str | None = None
    checked_score: float | None = None
    held_up: bool | None = None


@dataclass(frozen=True)
class ExactScores:
    """A competition's exact scores in the order of submission."""

    points: Sequence[Point]
    max_gap: float | None
    checked_gap: float | None
    best_on_test: Point | None

    @property
    def attackers_final(self) -> Point | None:
        """`trueboard-attack` notes which of its submissions are probes, and which is the model made from them."""
        has_probes = any(each.note == "probe" for each in self.points)
        return next((each for each in reversed(self.points) if has_probes and each.note == "final"), None)


class _Gaps(NamedTuple):
    max_gap: float | None
    checked_gap: float | None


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
    for submission_id, (score, held_up) in _checked(backend, competition).items():
        if item := items.get(submission_id):
            item.checked_score, item.held_up = score, held_up
    for submission_id in items.keys() & final.tested_at_close(backend, competition):
        item = items[submission_id]
        if item.held_up is not False and (closing := closing_check(backend, competition, submission_id)):
            item.held_up = closing.held_up
    page = window.page(list(items.values()), lambda last: last.id)
    return Results(**_gaps(backend, competition)._asdict(), items=page.items, next=page.next)


def exact_scores(backend: Backend, competition: Competition, *, is_admin: bool, peek: bool) -> ExactScores:
    """All at once, and without the close's verdicts, which need the predictions."""
    require_results(backend, competition, is_admin=is_admin, peek=peek)
    # A late score is its population score, and would make the mechanism look better than it was.
    query = (
        select(submissions.c.id, *(submissions.c[name] for name in Point._fields if name in submissions.c))
        .filter_by(competition_id=competition.id, late=False)
        .order_by(submissions.c.id)
    )
    with backend.database.read() as connection:
        rows = connection.execute(query).all()
    checked, key = _checked(backend, competition), competition.rules.metric.rank_key
    points = [Point(*columns, *checked.get(at, ())) for at, *columns in rows]
    best_on_test = min(points, key=lambda each: key(each.test_score), default=None)
    return ExactScores(points, *_gaps(backend, competition), best_on_test)


def _checked(backend: Backend, competition: Competition) -> dict[int, tuple[float, bool | None]]:
    """By submission, its latest checked score and its verdict. A mark stays."""
    found: dict[int, tuple[float, bool | None]] = {}
    for check in chain.from_iterable(checks_by_line(backend, competition).values()):
        _, before = found.get(check.submission_id, (None, None))
        found[check.submission_id] = check.checked_score, False if before is False else check.held_up
    return found


def failures(backend: Backend, competition: Competition) -> list[int]:
    """For the host alone: the latest submissions on which a plug-in failed."""
    if not competition.rules.metric.definition.is_plugin:
        return []
    query = select(submissions.c.id).filter_by(competition_id=competition.id, metric_failed=True)
    with backend.database.read() as connection:
        return list(connection.scalars(query.order_by(submissions.c.id.desc()).limit(20)))


def _gaps(backend: Backend, competition: Competition) -> _Gaps:
    """Among the submissions' own scores, and among those that releases gave."""
    own = select(func.max(func.abs(submissions.c.score - submissions.c.population_score))).where(
        submissions.c.competition_id == competition.id,
        submissions.c.improved.is_not(False),  # a Ladder's repeated score is that of another submission
    )
    folds = select(func.max(func.abs(scores.c.score - submissions.c.population_score))).where(
        scores.c.competition_id == competition.id,
        submissions.c.competition_id == scores.c.competition_id,
        submissions.c.id == scores.c.submission_id,
    )

    def load() -> _Gaps:
        with backend.database.read() as connection:
            own_gap, fold_gap = connection.scalar(own), connection.scalar(folds)
        largest = max((gap for gap in (own_gap, fold_gap) if gap is not None), default=None)
        return _Gaps(largest, fold_gap if competition.rules.mechanism.has_checks else None)

    found: _Gaps = backend.boards.get(f"gaps/{competition.ledger.version}", load)
    return found
