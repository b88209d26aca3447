"""A submission's row in the database, with what was released kept apart from what is secret."""

from collections.abc import Mapping
from typing import Any

from trueboard.competitions.rules import Rules
from trueboard.core.holdout import Evaluation
from trueboard.core.mechanisms.base import Answer
from trueboard.schemas import interval, moment
from trueboard.storage.tables import submissions

Stored = Mapping[Any, Any]

PUBLIC_COLUMNS = [
    submissions.c[name] for name in ("id", "score", "low", "high", "improved", "blind", "note", "created_at")
]


def released_columns(rules: Rules, answer: Answer) -> dict[str, Any]:
    """An answer in the metric's own terms, as a submission's row holds it."""
    low, high = rules.metric.interval(answer.interval or (None, None))
    score = None if answer.loss is None else rules.metric.score(answer.loss)
    return {"score": score, "low": low, "high": high, "improved": answer.improved}


def secret_columns(rules: Rules, evaluation: Evaluation, given: Answer) -> dict[str, Any]:
    score, unclipped = rules.metric.score, evaluation.unclipped
    return {
        "test_score": score(evaluation.test_loss),
        "population_score": score(evaluation.heldback_loss),
        "unclipped_test_score": score(unclipped[0]) if unclipped else None,
        "unclipped_population_score": score(unclipped[1]) if unclipped else None,
        "sealed": None if given.sealed is None else given.sealed.astype("<f8").tobytes(),
    }


def public_fields(row: Stored) -> dict[str, Any]:
    fields = {name: row[name] for name in ("id", "score", "improved", "blind", "note")}
    return {**fields, "interval": interval(row["low"], row["high"]), "created_at": moment(row["created_at"])}
