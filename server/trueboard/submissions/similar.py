"""Which teams' entries look like copies of each other. It reads predictions and released scores, and no secret."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from sqlalchemy import Row, select

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.core import likeness
from trueboard.core.answer_key import Evaluation
from trueboard.core.arrays import Array
from trueboard.errors import Conflict
from trueboard.storage.lines import IS_ITS_LINE, lines
from trueboard.storage.tables import submissions
from trueboard.submissions import stored
from trueboard.submissions.schemas import Similar, SimilarGroup

_MOST_ENTRIES = 1200
_COUNTING = ("admitted_id", "first_pick", "second_pick", "shown_id", "best_id", "latest_id")


def groups(backend: Backend, competition: Competition) -> Similar:
    if not competition.rules.keep_predictions:
        raise Conflict(
            f"Entries cannot be compared: {stored.why_missing(competition)}.", "predictions_not_kept"
        )
    chosen = {row.id: row for row in _chosen(backend, competition)}
    symbols = {
        submission_id: likeness.symbols_of(_without_gaps(evaluation))
        for submission_id, evaluation in stored.evaluations(backend, competition, chosen)
    }
    rows = [chosen[each] for each in sorted(symbols) if not chosen[each].baseline]
    entries = [
        likeness.Compared(row.team_id, None if row.improved is False else row.score, symbols[row.id])
        for row in rows
    ]
    found = likeness.alike(entries, [symbols[each] for each in symbols if chosen[each].baseline])
    items = [_group(links, rows) for links in likeness.groups_of(found, [row.team_id for row in rows])]
    return Similar(items=items, compared=len(symbols), submissions=competition.ledger.submissions)


def _without_gaps(evaluation: Evaluation) -> Array:
    """Shared gaps are no agreement, so each gets one of its own answers. Only equal entries draw the same."""
    values, gaps = evaluation.predictions, evaluation.unanswered
    if gaps is None:
        return values
    rows, draw = np.arange(len(values)), np.random.default_rng(list(evaluation.digest))
    rows[gaps] = draw.choice(rows[~gaps], evaluation.unanswered_count)
    return np.asarray(values[rows])


def _group(links: Sequence[likeness.Pair], rows: Sequence[Row[Any]]) -> SimilarGroup:
    """Each team is there with its entry from the closest pair that it is in."""
    entries: dict[int, int] = {}
    for at in (end for each in links for end in (each.first, each.second)):
        entries.setdefault(rows[at].team_id, at)
    members, closest = [rows[at] for at in sorted(entries.values())], links[0]
    return SimilarGroup(
        teams=[row.team for row in members],
        submission_ids=[row.id for row in members],
        agreement=1 - closest.difference,
        usual_agreement=None if closest.usual_difference is None else 1 - closest.usual_difference,
    )


def _chosen(backend: Backend, competition: Competition) -> Sequence[Row[Any]]:
    """Each team takes a turn: first with the entries that count, and then with its latest."""
    query = (
        select(*(submissions.c[name] for name in ("id", "team_id", "score", "improved")))
        .add_columns(*(lines.c[name] for name in ("team", "baseline", *_COUNTING)))
        .join_from(submissions, lines, IS_ITS_LINE)
        .where(submissions.c.competition_id == competition.id, submissions.c.predictions.is_not(None))
    )
    with backend.database.read() as connection:
        rows = connection.execute(query).all()
    turns, taken = {}, Counter[int]()
    for row in sorted(rows, key=lambda row: (row.id not in row[-len(_COUNTING) :], -row.id)):
        turns[row.id] = taken[row.team_id]
        taken[row.team_id] += 1
    return sorted(rows, key=lambda row: turns[row.id])[:_MOST_ENTRIES]
