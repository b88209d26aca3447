"""Figures that are worked out from stored predictions. The caller chooses rows that the reader may know about."""

import hashlib
from collections.abc import Collection, Sequence
from functools import cache, partial

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.core.answer_key import TEST, Evaluation, Part
from trueboard.core.statistics.intervals import Summary, summarise
from trueboard.core.statistics.ranks import possible_ranks
from trueboard.core.tasks import on_task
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


def _summaries_by_task(
    backend: Backend, competition: Competition, part: Part, submission_id: int
) -> list[Summary | None]:
    @cache  # the predictions are read once for all tasks
    def evaluation() -> Evaluation | None:
        return dict(stored.evaluations(backend, competition, [submission_id])).get(submission_id)

    def load(task: int) -> Summary | None:
        own = on_task(whole, part, task) if (whole := evaluation()) else None
        return summarise(own, TEST) if own else None

    prefix, count = (
        f"{competition.labels_key}/{part}/{submission_id}/task ",
        len(competition.rules.scoring.tasks),
    )
    return [backend.summaries.get(f"{prefix}{task}", partial(load, task)) for task in range(count)]


def add_possible_ranks(
    backend: Backend,
    competition: Competition,
    part: Part,
    ids: Sequence[int],
    unplaced: int,
    lines: Sequence[BoardLine],
) -> None:
    """Among the submissions with these `ids`, and so many more entries that could lie anywhere. Also by task."""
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

    @cache
    def by_task() -> list[list[Summary | None]]:
        return [_summaries_by_task(backend, competition, part, each) for each in ids]

    def work_out_task(at: int, name: str) -> list[tuple[int, int] | None]:
        steps = [terms.loss_of_a_digit(each.tasks.get(name, each).score) for each in asked]
        return possible_ranks([*(each[at] for each in by_task()), *[None] * unplaced], wanted, steps)

    question = (
        f"{competition.labels_key}/{hashlib.sha256(repr((part, ids, unplaced, wanted)).encode()).hexdigest()}"
    )
    for line, span in zip(asked, backend.ranks.get(question, work_out), strict=True):
        line.possible_ranks = span
    for at, name in enumerate(competition.rules.scoring.tasks):
        if any(name in each.tasks for each in asked):
            spans = backend.ranks.get(f"{question}/{at}", partial(work_out_task, at, name))
            for line, span in zip(asked, spans, strict=True):
                if name in line.tasks:
                    line.tasks[name].possible_ranks = span
