"""Figures that are worked out from stored predictions. The caller chooses rows that the reader may know about."""

import hashlib
from collections.abc import Collection, Sequence
from functools import partial

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.core.answer_key import Part
from trueboard.core.statistics import ranks
from trueboard.core.statistics.ranks import Summary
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
            return ranks.summarise(evaluation, part)
        return None

    # After a check every reader needs all of them. Each is read inside the cache, so readers share the work.
    found = {each: backend.summaries.get(f"{prefix}{each}", partial(load, each)) for each in ids}
    return {each: summary for each, summary in found.items() if summary}


def possible_ranks(
    backend: Backend,
    competition: Competition,
    part: Part,
    ids: Sequence[int],
    unplaced: int,
    wanted: Sequence[int],
) -> dict[int, tuple[int, int]]:
    """For the `wanted` submissions, among `ids` and so many more entries that could lie anywhere."""
    # Without influence values, every entry would be resampled whenever the board changes.
    if not competition.rules.metric.has_influence or len(ids) > MOST_COMPARED_ENTRIES:
        return {}

    def work_out() -> dict[int, tuple[int, int]]:
        known = summaries(backend, competition, part, ids)
        places = {each: place for place, each in enumerate(ids)}
        asked = [each for each in wanted if each in places]
        entries = [*map(known.get, ids), *[None] * unplaced]
        found = ranks.possible_ranks(entries, [places[each] for each in asked])
        return {each: span for each, span in zip(asked, found, strict=True) if span}

    question = hashlib.sha256(repr((part, sorted(ids), unplaced, wanted)).encode()).hexdigest()
    answer: dict[int, tuple[int, int]] = backend.ranks.get(f"{competition.labels_key}/{question}", work_out)
    return answer
