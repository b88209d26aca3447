"""The live board. It holds released scores, and what may be worked out from rows whose scores are out."""

import math
from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import Row, bindparam, select

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.core.lines import marked
from trueboard.errors import Invalid
from trueboard.leaderboard import breakdown, paired
from trueboard.leaderboard.checks import checks_by_line
from trueboard.leaderboard.ranking import Place, page_of, places
from trueboard.leaderboard.schemas import ABOUT_A_LINE, Check, Standing
from trueboard.schemas import Page, Window, interval
from trueboard.storage.lines import lines
from trueboard.storage.tables import submissions

Order = Literal["live", "checked"]

# With a join, a database may start from the submissions and read them all.
_UNANSWERED = select(submissions.c.unanswered).where(
    submissions.c.competition_id == lines.c.competition_id, submissions.c.id == lines.c.shown_id
)
_LINES = select(lines, _UNANSWERED.scalar_subquery().label("unanswered")).where(
    lines.c.competition_id == bindparam("competition"), ~lines.c.disqualified, lines.c.shown_id.is_not(None)
)


def board(
    backend: Backend, competition: Competition, window: Window, by: Order = "live", task: str | None = None
) -> Page[Standing]:
    everyone = standings(backend, competition, by)
    page = page_of(
        breakdown.in_task_order(backend, competition, rows_of(competition), everyone, task), window
    )
    add_statistics(backend, competition, page.items, everyone)
    return page


def standings(backend: Backend, competition: Competition, by: Order = "live") -> list[Standing]:
    """Without the figures that need predictions. A baseline stands below those that beat it, and a marked team last."""
    if by == "checked" and not competition.rules.mechanism.has_checks:
        raise Invalid("This competition has no checks, so its board cannot be ordered by checked score.")
    with backend.database.read() as connection:
        rows = connection.execute(_LINES, {"competition": competition.id}).all()
    rank_key, at_fault = competition.rules.metric.rank_key, marked(rows)

    def order(row: Row[Any]) -> tuple[bool, float, bool, int]:
        score = row.checked_score if by == "checked" or row.id in at_fault else row.shown_score
        return (
            row.id in at_fault,
            math.inf if score is None else rank_key(score),
            not row.baseline,
            row.shown_id,
        )

    ordered = sorted(zip(map(order, rows), rows, strict=True))
    keys = [
        key if is_team and not is_marked and key < math.inf else None
        for (is_marked, key, is_team, _), _ in ordered
    ]
    checks = checks_by_line(backend, competition)
    return [
        _standing(row, place, row.id in at_fault, checks.get(row.id, []))
        for (_, row), place in zip(ordered, places(keys), strict=True)
    ]


def _standing(row: Row[Any], place: Place, is_marked: bool, checks: list[Check]) -> Standing:
    return Standing(
        **place._asdict(),
        **{name: getattr(row, name) for name in ABOUT_A_LINE},
        line_id=row.id,
        score=row.shown_score,
        interval=interval(row.shown_low, row.shown_high),
        submission_id=row.shown_id,
        submissions=row.submissions,
        checked_submission_id=row.checked_id,
        checked_score=row.checked_score,
        checked_interval=interval(row.checked_low, row.checked_high),
        # A pass says nothing of another entry.
        held_up=None if row.held_up and row.checked_id != row.shown_id else row.held_up,
        marked=is_marked,
        checks=checks,
    )


def rows_of(competition: Competition) -> slice | None:
    """Those behind every line's score, if more may be told of them."""
    return competition.rules.mechanism.rows_of_board(
        competition.ledger.released_rounds, competition.rules.rank_by
    )


def add_statistics(
    backend: Backend, competition: Competition, wanted: Sequence[Standing], everyone: Sequence[Standing]
) -> None:
    """Their possible ranks among everyone, and their further scores."""
    rows = rows_of(competition)
    if rows is None or not wanted:
        return
    breakdown.add_scores(backend, competition, rows, wanted)
    entries = [each for each in everyone if not each.baseline]
    # A marked team's live score says nothing of where it belongs, so it could be ahead of anyone.
    trusted = sorted(each.submission_id for each in entries if not each.marked)
    paired.add_possible_ranks(backend, competition, rows, trusted, len(entries) - len(trusted), wanted)
