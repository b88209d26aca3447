"""Figures that are worked out from stored predictions. The caller chooses rows that the reader may know about."""

import hashlib
from collections.abc import Collection, Sequence
from functools import partial

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.core.answer_key import Part
from trueboard.core.statistics.intervals import Summary, summarise
from trueboard.core.statistics.ranks import possible_ranks
from trueboard.leaderboard.schemas import BoardLine
from trueboard.sizes import MOST_COMPARED_ENTRIES
from trueboard.submissions import stored


def summaries(
    backend: Backend, competition: Competition, part: Part, ids: Collection[int]
) -> dict[int, Summary]:
    """Without the submissions that have no stored predictions."""
    rules = competition.rules
    if rules.models or not rules.keep_predictions or rules.scoring.why_unavailable:
        return {}
    prefix = f"{competition.labels_key}/{part}/"

    def load(submission_id: int) -> Summary | None:
        for _, evaluation in stored.evaluations(backend, competition, [submission_id]):
            return summarise(evaluation, part)
        return None

    # After a check every reader needs all of them. Each is read inside the cache, so readers share the work.
    found = {each: backend.summaries.get(f"{prefix}{each}", partial(load, each)) for each in ids}
    return {each: summary for each, summary in found.items() if summary}


def add_possible_ranks(
    backend: Backend,
    competition: Competition,
    part: Part,
    ids: Sequence[int],
    unplaced: int,
    lines: Sequence[BoardLine],
) -> None:
    """Among the submissions with these `ids`, and so many more entries that could lie anywhere."""
    terms, places = competition.rules.mechanism.terms, {each: place for place, each in enumerate(ids)}
    for summary in summaries(backend, competition, part, [each.submission_id for each in lines[:1]]).values():
        for line in lines:
            line.why_no_interval = summary.footing.why_none
    # Without influence values, every entry would be resampled whenever the board changes.
    if not terms.metric.has_influence or len(ids) > MOST_COMPARED_ENTRIES:
        return
    asked = [each for each in lines if each.submission_id in places]
    wanted = [places[each.submission_id] for each in asked]

    def work_out() -> list[tuple[int, int] | None]:
        known = summaries(backend, competition, part, ids)
        steps = [terms.loss_of_a_digit(each.score) for each in asked]
        return possible_ranks([*map(known.get, ids), *[None] * unplaced], wanted, steps)

    question = hashlib.sha256(repr((part, ids, unplaced, wanted)).encode()).hexdigest()
    for line, span in zip(
        asked, backend.ranks.get(f"{competition.labels_key}/{question}", work_out), strict=True
    ):
        line.possible_ranks = span
