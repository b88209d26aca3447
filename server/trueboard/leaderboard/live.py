"""The live board. It holds released scores, and what may be worked out from rows whose scores are out."""

from collections.abc import Sequence
from typing import Any, Literal

from sqlalchemy import Select, bindparam, func, select

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.errors import Invalid
from trueboard.leaderboard import breakdown, paired
from trueboard.leaderboard.checks import checks_by_team
from trueboard.leaderboard.schemas import LiveBaseline, Standing, paged_with_baselines
from trueboard.schemas import Page, Window, interval
from trueboard.storage.tables import teams

Order = Literal["live", "checked"]

_SHOWN = ("id", "name", "submissions", "shown_id", "shown_score", "shown_low", "shown_high")
_CHECKED = ("checked_id", "checked_score", "checked_low", "checked_high", "held_up")
_ON_THE_BOARD = (
    teams.c.competition_id == bindparam("competition"),
    ~teams.c.disqualified,
    teams.c.shown_id.is_not(None),
)
_RANKED = (*_ON_THE_BOARD, ~teams.c.baseline)
_KEYS = {  # by the order, and by whether higher is better
    ("live", False): teams.c.shown_key,
    ("live", True): teams.c.shown_key,
    ("checked", False): teams.c.checked_score,
    ("checked", True): -teams.c.checked_score,
}
_LINES = {
    order: select(key.label("key"), *(teams.c[name] for name in (*_SHOWN, *_CHECKED))).order_by(
        key.nulls_last(), teams.c.shown_id
    )
    for order, key in _KEYS.items()
}
_QUERIES = {
    order: lines.where(*_RANKED).limit(bindparam("limit")).offset(bindparam("offset"))
    for order, lines in _LINES.items()
}
_BASELINES = {order: lines.where(*_ON_THE_BOARD, teams.c.baseline) for order, lines in _LINES.items()}


def board(
    backend: Backend, competition: Competition, window: Window, by: Order = "live"
) -> Page[LiveBaseline | Standing]:
    page = without_ranks(backend, competition, window, by)
    add_statistics(backend, competition, page.items)
    return Page(items=paged_with_baselines(page, window, baselines(backend, competition, by)), next=page.next)


def baselines(backend: Backend, competition: Competition, by: Order = "live") -> list[LiveBaseline]:
    order, own = (by, competition.rules.metric.higher_is_better), {"competition": competition.id}
    with backend.database.read() as connection:
        rows = connection.execute(_BASELINES[order], own).all()
        ahead = [connection.execute(_teams_ahead(_KEYS[order], row.key), own).scalar_one() for row in rows]
    checks = checks_by_team(backend, competition)
    lines = [
        LiveBaseline(teams_ahead=count, checks=checks.get(row.id, []), **_fields(row))
        for row, count in zip(rows, ahead, strict=True)
    ]
    breakdown.add_scores(backend, competition, _rows_behind_it(competition), lines)
    return lines


def _teams_ahead(column: Any, key: float | None) -> Select[int]:
    return select(func.count()).where(*_RANKED, column.is_not(None) if key is None else column < key)


def without_ranks(
    backend: Backend, competition: Competition, window: Window, by: Order = "live"
) -> Page[Standing]:
    """For a caller that shows only some of the lines, and adds their possible ranks itself."""
    if by == "checked" and not competition.rules.mechanism.has_checks:
        raise Invalid("This competition has no checks, so its board cannot be ordered by checked score.")
    order, own = (by, competition.rules.metric.higher_is_better), {"competition": competition.id}
    with backend.database.read() as connection:
        rows = connection.execute(
            _QUERIES[order], {**own, "limit": window.limit + 1, "offset": window.after}
        ).all()
        shared = 1
        if rows and window.after:  # a tie may have begun on an earlier page
            shared += connection.execute(_teams_ahead(_KEYS[order], rows[0].key), own).scalar_one()
    checks = checks_by_team(backend, competition)
    standings = []
    for place, row in enumerate(rows):
        rank = window.after + place + 1
        shared = rank if place and row.key != rows[place - 1].key else shared
        standings.append(
            Standing(rank=rank, shared_rank=shared, checks=checks.get(row.id, []), **_fields(row))
        )
    return window.page(standings, lambda last: last.rank)


def submission_shown(backend: Backend, competition: Competition, team_id: int) -> int | None:
    """The submission on a team's line, if it has a line."""
    query = select(teams.c.shown_id).where(*_RANKED, teams.c.id == team_id)
    with backend.database.read() as connection:
        return connection.execute(query, {"competition": competition.id}).scalar()


def _fields(row: Sequence[Any]) -> dict[str, Any]:
    _, _, name, count, shown_id, score, low, high, checked_id, checked, checked_low, checked_high, held_up = (
        row
    )
    return {
        "team": name,
        "score": score,
        "interval": interval(low, high),
        "submission_id": shown_id,
        "submissions": count,
        "checked_submission_id": checked_id,
        "checked_score": checked,
        "checked_interval": interval(checked_low, checked_high),
        # A pass says nothing of an entry that came after it.
        "held_up": None if held_up and checked_id != shown_id else held_up,
    }


def _rows_behind_it(competition: Competition) -> slice | None:
    rules = competition.rules
    # Where scores wait for a release, the best of each team's may come from different folds.
    are_alike = rules.mechanism.scores_at_once or rules.rank_by == "latest"
    return rules.mechanism.open_rows(competition.ledger.released_rounds) if are_alike else None


def add_statistics(backend: Backend, competition: Competition, standings: Sequence[Standing]) -> None:
    """Their possible ranks and their further scores."""
    rows = _rows_behind_it(competition)
    breakdown.add_scores(backend, competition, rows, standings)
    if rows is None or not standings:
        return
    with backend.database.read() as connection:
        lines = connection.execute(
            select(teams.c.shown_id, teams.c.held_up).where(*_RANKED), {"competition": competition.id}
        ).all()
    # A marked team's live score says nothing of where it belongs.
    trusted = [shown_id for shown_id, held_up in lines if held_up is not False]
    found = paired.possible_ranks(
        backend,
        competition,
        rows,
        trusted,
        len(lines) - len(trusted),
        [each.submission_id for each in standings],
    )
    for standing in standings:
        standing.possible_ranks = found.get(standing.submission_id)
