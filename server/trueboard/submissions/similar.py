"""Which teams' entries look like copies of each other. It reads predictions and released scores, and no secret."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Row, and_, select

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.core import likeness
from trueboard.errors import Conflict
from trueboard.storage.tables import submissions, teams
from trueboard.submissions import stored
from trueboard.submissions.schemas import Similar, SimilarPair

_MOST_ENTRIES = 1200
_MOST_PAIRS = 1000
_COUNTING = ("admitted_id", "first_pick", "second_pick", "shown_id", "best_id", "latest_id")


def pairs(backend: Backend, competition: Competition) -> Similar:
    if not competition.rules.keep_predictions:
        raise Conflict(
            f"Entries cannot be compared: {stored.why_missing(competition)}.", "predictions_not_kept"
        )
    chosen = {row.id: row for row in _chosen(backend, competition)}
    symbols = {
        submission_id: likeness.symbols_of(evaluation.predictions)
        for submission_id, evaluation in stored.evaluations(backend, competition, chosen)
    }
    rows = [chosen[each] for each in sorted(symbols) if not chosen[each].baseline]
    entries = [
        likeness.Entry(row.team_id, None if row.improved is False else row.score, symbols[row.id])
        for row in rows
    ]
    found = likeness.alike(entries, [symbols[each] for each in symbols if chosen[each].baseline])
    items = [
        SimilarPair(
            teams=(rows[each.first].name, rows[each.second].name),
            submission_ids=(rows[each.first].id, rows[each.second].id),
            agreement=1 - each.difference,
            usual_agreement=None if each.usual_difference is None else 1 - each.usual_difference,
        )
        for each in found[:_MOST_PAIRS]
    ]
    return Similar(
        items=items, pairs=len(found), compared=len(symbols), submissions=competition.ledger.submissions
    )


def _chosen(backend: Backend, competition: Competition) -> Sequence[Row[Any]]:
    """Each team takes a turn: first with the entries that count, and then with its latest."""
    query = (
        select(*(submissions.c[name] for name in ("id", "team_id", "score", "improved")))
        .add_columns(*(teams.c[name] for name in ("name", "baseline", *_COUNTING)))
        .join(teams, and_(teams.c.competition_id == competition.id, teams.c.id == submissions.c.team_id))
        .where(submissions.c.competition_id == competition.id, submissions.c.predictions.is_not(None))
    )
    with backend.database.read() as connection:
        rows = connection.execute(query).all()
    turns, taken = {}, Counter[int]()
    for row in sorted(rows, key=lambda row: (row.id not in row[-len(_COUNTING) :], -row.id)):
        turns[row.id] = taken[row.team_id]
        taken[row.team_id] += 1
    return sorted(rows, key=lambda row: turns[row.id])[:_MOST_ENTRIES]
