"""The live board. It holds released scores, and what may be worked out from rows whose scores are out."""

import math
from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import Row, bindparam, select

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.errors import Invalid
from trueboard.leaderboard import breakdown, paired
from trueboard.leaderboard.checks import checks_by_team
from trueboard.leaderboard.ranking import page_of, places
from trueboard.leaderboard.schemas import Standing
from trueboard.schemas import Page, Window, interval
from trueboard.storage.tables import teams

Order = Literal["live", "checked"]

_SHOWN = ("id", "name", "baseline", "submissions", "shown_id", "shown_score", "shown_low", "shown_high")
_CHECKED = ("checked_id", "checked_score", "checked_low", "checked_high", "held_up")
_ON_THE_BOARD = (
    teams.c.competition_id == bindparam("competition"),
    ~teams.c.disqualified,
    teams.c.shown_id.is_not(None),
)
_LINES = select(*(teams.c[name] for name in (*_SHOWN, *_CHECKED))).where(*_ON_THE_BOARD)


def board(backend: Backend, competition: Competition, window: Window, by: Order = "live") -> Page[Standing]:
    page = page_of(everyone := standings(backend, competition, by), window)
    add_statistics(backend, competition, page.items, everyone)
    return page


def standings(backend: Backend, competition: Competition, by: Order = "live") -> list[Standing]:
    """Without the figures that need predictions. A baseline stands below those that beat it, and a marked team last."""
    if by == "checked" and not competition.rules.mechanism.has_checks:
        raise Invalid("This competition has no checks, so its board cannot be ordered by checked score.")
    with backend.database.read() as connection:
        rows = connection.execute(_LINES, {"competition": competition.id}).all()
    rank_key = competition.rules.metric.rank_key

    def order(row: Row[Any]) -> tuple[bool, float, bool, int]:
        score = row.checked_score if by == "checked" or row.held_up is False else row.shown_score
        return (
            row.held_up is False,
            math.inf if score is None else rank_key(score),
            not row.baseline,
            row.shown_id,
        )

    ordered = sorted(zip(map(order, rows), rows, strict=True))
    keys = [
        key if is_team and not is_marked and key < math.inf else None
        for (is_marked, key, is_team, _), _ in ordered
    ]
    checks = checks_by_team(backend, competition)
    return [
        Standing(rank=rank, tied=tied, checks=checks.get(row.id, []), **_fields(row))
        for (_, row), (rank, tied) in zip(ordered, places(keys), strict=True)
    ]


def submission_shown(backend: Backend, competition: Competition, team_id: int) -> int | None:
    """The submission on a team's line, if it has a line."""
    query = select(teams.c.shown_id).where(*_ON_THE_BOARD, teams.c.id == team_id)
    with backend.database.read() as connection:
        return connection.execute(query, {"competition": competition.id}).scalar()


def is_marked(backend: Backend, competition: Competition, team_id: int) -> bool:
    query = select(teams.c.held_up).filter_by(competition_id=competition.id, id=team_id)
    with backend.database.read() as connection:
        return connection.scalar(query) is False


def _fields(row: Sequence[Any]) -> dict[str, Any]:
    _, name, baseline, count, shown_id, score, low, high, checked_id, checked, *checked_ends, held_up = row
    return {
        "team": name,
        "baseline": baseline,
        "score": score,
        "interval": interval(low, high),
        "submission_id": shown_id,
        "submissions": count,
        "checked_submission_id": checked_id,
        "checked_score": checked,
        "checked_interval": interval(*checked_ends),
        # A pass says nothing of another entry.
        "held_up": None if held_up and checked_id != shown_id else held_up,
    }


def add_statistics(
    backend: Backend, competition: Competition, lines: Sequence[Standing], everyone: Sequence[Standing]
) -> None:
    """Their possible ranks among everyone, and their further scores."""
    rules = competition.rules
    rows = rules.mechanism.rows_of_board(competition.ledger.released_rounds, rules.rank_by)
    if rows is None or not lines:
        return
    breakdown.add_scores(backend, competition, rows, lines)
    entries = [each for each in everyone if not each.baseline]
    # A marked team's live score says nothing of where it belongs, so it could be ahead of anyone.
    trusted = sorted(each.submission_id for each in entries if each.held_up is not False)
    paired.add_possible_ranks(backend, competition, rows, trusted, len(entries) - len(trusted), lines)
