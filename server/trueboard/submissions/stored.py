"""A submission's stored predictions, for the features that need them."""

from collections.abc import Collection, Iterator

from sqlalchemy import select

from trueboard.backend import Backend
from trueboard.competitions.pools import pool_of
from trueboard.competitions.service import Competition
from trueboard.core.answer_key import AnswerKey, Evaluation
from trueboard.core.lines import HOST
from trueboard.errors import Conflict, Forbidden, NotFound
from trueboard.files.writing import predictions_csv
from trueboard.storage import predictions
from trueboard.storage.store import CompetitionRows
from trueboard.storage.tables import submissions


def require_no_model(competition: Competition) -> None:
    """For whatever would show a team more of the predictions than their scores."""
    if competition.rules.models:
        raise Forbidden(
            "A model's predictions could give away the unpublished features, so teams get only scores.",
            "predictions_withheld",
        )


def why_missing(competition: Competition) -> str:
    if competition.rules.keep_predictions:
        return "it was made before this server kept predictions"
    return "this competition does not keep predictions"


def evaluations(
    backend: Backend, competition: Competition, ids: Collection[int], key: AnswerKey | None = None
) -> Iterator[tuple[int, Evaluation]]:
    """One at a time, and without those whose predictions were not kept. The caller decides what may be shown."""
    competition.rules.require_plugins()
    key = key or pool_of(backend, competition.id, competition.rules, competition.ledger.corrections).holdout
    for submission_id in sorted(ids):
        with backend.database.read() as connection:
            name = CompetitionRows(connection, competition.id).predictions_name(submission_id)
        if name is not None:
            content = predictions.load(backend.database, competition.id, name)
            yield submission_id, key.evaluate(key.restore(content))


def evaluation(backend: Backend, competition: Competition, submission_id: int) -> Evaluation:
    for _, found in evaluations(backend, competition, [submission_id]):
        return found
    raise Conflict(
        f"The predictions of submission {submission_id} are not stored: {why_missing(competition)}.",
        "predictions_not_kept",
    )


def as_csv(
    backend: Backend,
    competition: Competition,
    submission_id: int,
    team_id: int | None,
    sees_labels: bool = False,
) -> Iterator[bytes]:
    """For that team, or with None for a host or an assistant."""
    if team_id is not None:
        require_no_model(competition)
    query = select(submissions.c.team_id).filter_by(competition_id=competition.id, id=submission_id)
    with backend.database.read() as connection:
        owner = connection.scalar(query)
    if owner is None or team_id not in (None, owner):
        raise NotFound(f"{'There is' if team_id is None else 'Your team has'} no submission {submission_id}.")
    if owner == HOST and not sees_labels:
        raise Forbidden("A baseline may be made from the labels, so its predictions are for the hosts.")
    shape = pool_of(backend, competition.id, competition.rules).shape
    found = evaluation(backend, competition, submission_id)
    return predictions_csv(shape, found.predictions, found.unanswered)
