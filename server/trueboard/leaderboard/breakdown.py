"""A submission's further scores: by each metric of `also`, by task and by target."""

from collections.abc import Collection, Sequence
from functools import partial

from trueboard.backend import Backend
from trueboard.competitions.rules import Rules
from trueboard.competitions.service import Competition
from trueboard.core.answer_key import Evaluation, Part
from trueboard.leaderboard.schemas import BoardLine
from trueboard.submissions import stored

Scores = dict[str, float]


def add_scores(backend: Backend, competition: Competition, part: Part, lines: Sequence[BoardLine]) -> None:
    found = _scores(backend, competition, part, [each.submission_id for each in lines])
    for line in lines:
        line.scores = found.get(line.submission_id, {})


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
        taken = {metric.name, *scoring.also}
        by_part = evaluation.scorer().losses_by_part(rows)
        for kind, names, losses in zip(
            ("task", "target"), (scoring.tasks, scoring.targets), by_part, strict=True
        ):
            keys = [f"{kind} {name}" if name in taken else name for name in names]
            found |= {key: metric.score(losses[at]) for at, key in enumerate(keys) if at in losses}
            taken |= set(keys)
    found = {metric.name: metric.score(evaluation.loss(part)), **found}
    return {name: rules.mechanism.terms.rounded(score) for name, score in found.items()}
