"""A submission's further scores: by each metric of `also`, by task and by target."""

import math
from collections.abc import Collection, Sequence
from functools import partial
from typing import TypeVar

from trueboard.backend import Backend
from trueboard.competitions.rules import Rules
from trueboard.competitions.service import Competition
from trueboard.core.answer_key import Evaluation, Part
from trueboard.errors import Invalid
from trueboard.files.cells import quoted
from trueboard.leaderboard.schemas import BoardLine, TaskScore
from trueboard.submissions import stored

Scores = dict[str, float]
L = TypeVar("L", bound=BoardLine)


def add_scores(backend: Backend, competition: Competition, part: Part, lines: Sequence[BoardLine]) -> None:
    found = _scores(backend, competition, part, [each.submission_id for each in lines])
    keys = _task_keys(competition.rules)
    for line in lines:
        line.scores = own = found.get(line.submission_id, {})
        line.tasks = {task: TaskScore(score=own[key]) for task, key in keys.items() if key in own}


def _task_keys(rules: Rules) -> dict[str, str]:
    """Each task's name among the scores, where a metric may have it already."""
    taken = {rules.metric.name, *rules.scoring.also}
    return {name: f"task {name}" if name in taken else name for name in rules.scoring.tasks}


def in_task_order(
    backend: Backend, competition: Competition, part: Part | None, lines: Sequence[L], task: str | None
) -> Sequence[L]:
    """The best on that task first. Each line keeps its overall rank, and marked ones stay last."""
    rules = competition.rules
    if task is None:
        return lines
    if (name := _task_keys(rules).get(task)) is None:
        known = f"Its tasks are {quoted(rules.scoring.tasks)}." if rules.scoring.tasks else "It has no tasks."
        raise Invalid(f"{competition.slug} has no task {task[:100]!r}. {known}", reason="no_such_task")
    if part is None or rules.models or not rules.keep_predictions:
        raise Invalid(
            "This board shows no scores by task, so it cannot be ordered by one.", reason="no_task_scores"
        )
    found = _scores(backend, competition, part, [each.submission_id for each in lines])
    keys = {at: rules.metric.rank_key(scores[name]) for at, scores in found.items() if name in scores}
    return sorted(lines, key=lambda each: (each.marked, keys.get(each.submission_id, math.inf)))


def _scores(
    backend: Backend, competition: Competition, part: Part, ids: Collection[int]
) -> dict[int, Scores]:
    """The caller chooses rows that the reader may know about."""
    rules = competition.rules
    if (
        rules.models
        or rules.scoring.why_unavailable
        or not (rules.scoring.also or rules.scoring.tasks or rules.scoring.targets)
    ):
        return {}
    prefix = f"scores/{competition.id}/{competition.ledger.corrections}/{part}/"

    def load(submission_id: int) -> Scores:
        for _, evaluation in stored.evaluations(backend, competition, [submission_id]):
            return _work_out(rules, evaluation, part)
        return {}

    # Each is read inside the cache, so that readers who come together share the work.
    return {each: backend.scores.get(f"{prefix}{each}", partial(load, each)) for each in ids}


def _work_out(rules: Rules, evaluation: Evaluation, part: Part) -> Scores:
    metric, scoring, rows = rules.metric, rules.scoring, evaluation.key.rows(part)
    found = {extra.name: extra.score(evaluation.scorer(extra).loss(rows)) for extra in metric.extras}
    if scoring.tasks or scoring.targets:
        tasks = list(_task_keys(rules).values())
        taken = {metric.name, *scoring.also, *tasks}
        targets = [f"target {name}" if name in taken else name for name in scoring.targets]
        for keys, losses in zip((tasks, targets), evaluation.scorer().losses_by_part(rows), strict=True):
            found |= {key: metric.score(losses[at]) for at, key in enumerate(keys) if at in losses}
    found = {metric.name: metric.score(evaluation.loss(part)), **found}
    return {name: rules.mechanism.terms.rounded(score) for name, score in found.items()}
