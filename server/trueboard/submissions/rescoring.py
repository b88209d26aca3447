"""Every submission measured against corrected labels, and written back in one transaction."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sqlalchemy import Row, func, select

from trueboard.backend import Backend
from trueboard.competitions.release import Locked
from trueboard.competitions.service import Competition
from trueboard.core.answer_key import AnswerKey, Evaluation
from trueboard.core.mechanisms.base import FoldScore
from trueboard.errors import Conflict
from trueboard.storage.tables import scores, submissions
from trueboard.submissions import stored
from trueboard.submissions.delivery import exact_scores

AnyRow = Row[*tuple[Any, ...]]


class Remeasured(NamedTuple):
    line_id: int
    columns: dict[str, float | None]  # of its row
    folds: Sequence[FoldScore]
    live_loss: float | None  # what the live board now goes by, where that is scored again


class Rescoring:
    """It measures outside the lock, for the folds that were spent when `competition` was read."""

    def __init__(self, backend: Backend, competition: Competition, key: AnswerKey) -> None:
        self._backend, self._competition, self._key = backend, competition, key
        self._mechanism = competition.rules.mechanism
        self._measured: dict[int, Remeasured] = {}
        self._last_id = 0

    def catch_up(self) -> int:
        """Measure the submissions that have come since the last call, and say how many there were."""
        first_fold = select(func.min(scores.c.round)).where(
            scores.c.competition_id == submissions.c.competition_id,
            scores.c.submission_id == submissions.c.id,
        )
        query = (
            select(*(submissions.c[name] for name in ("id", "line_id", "blind", "late", "answered_before")))
            .add_columns(first_fold.scalar_subquery().label("first_fold"))
            .where(submissions.c.competition_id == self._competition.id, submissions.c.id > self._last_id)
        )
        with self._backend.database.read() as connection:
            rows = connection.execute(query.order_by(submissions.c.id)).all()
        for row in rows:
            found = dict(stored.evaluations(self._backend, self._competition, [row.id], self._key))
            if not found:
                raise cannot_rescore(self._competition)
            self._measured[row.id], self._last_id = self._measure(row, found[row.id]), row.id
        return len(rows)

    def _measure(self, row: AnyRow, evaluation: Evaluation) -> Remeasured:
        mechanism = self._mechanism
        folds = [] if row.blind or row.late else mechanism.measure(evaluation)
        columns = exact_scores(self._competition.rules, evaluation)
        if row.blind or row.late:
            shown = {} if row.blind else {"score": mechanism.terms.score(evaluation.heldback_loss)}
            return Remeasured(row.line_id, columns | shown, [], None)
        spent_then = len(mechanism.folds) if row.first_fold is None else row.first_fold - 1
        then, now = (
            mechanism.rescored(evaluation, row.answered_before, spent)
            for spent in (spent_then, self._competition.ledger.released_rounds)
        )
        if then is not None:
            columns |= mechanism.shown(then)._asdict()
        return Remeasured(row.line_id, columns, folds, now)

    def write(self, locked: Locked) -> None:
        if locked.ledger.submissions != self._last_id:
            self.catch_up()
        locked.store.update(submissions, {(at,): each.columns for at, each in self._measured.items()}, "id")
        query = select(scores.c.submission_id, scores.c.round, scores.c.line_id, scores.c.score)
        query = query.filter_by(competition_id=self._competition.id).order_by(scores.c.round)
        changes, released = {}, []
        for submission_id, number, line_id, score in locked.store.connection.execute(query):
            fold = self._measured[submission_id].folds[number - 1]
            changes[submission_id, number] = fold._asdict()
            if score is not None:
                released.append((line_id, submission_id, fold.loss))
                changes[submission_id, number] |= self._mechanism.shown(fold.loss)._asdict()
        locked.store.update(scores, changes, "submission_id", "round")
        live = [
            (each.line_id, at, each.live_loss)
            for at, each in self._measured.items()
            if each.live_loss is not None
        ]
        locked.board.correct(live, released)


def cannot_rescore(competition: Competition) -> Conflict:
    return Conflict(
        f"The labels cannot be corrected, since a submission could not be scored again: "
        f"{stored.why_missing(competition)}. Start a new competition with teams_from (--teams-from), "
        "and ask the teams to send their files again.",
        "predictions_not_kept",
    )
