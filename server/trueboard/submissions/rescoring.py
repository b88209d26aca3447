"""Every submission measured against corrected labels, and written back in one transaction."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Row, bindparam, func, select, update

from trueboard.backend import Backend
from trueboard.competitions.release import Locked
from trueboard.competitions.service import Competition
from trueboard.core.answer_key import AnswerKey, Evaluation
from trueboard.core.lines import Line
from trueboard.core.mechanisms.base import FoldScore
from trueboard.errors import Conflict
from trueboard.storage.tables import scores, submissions
from trueboard.submissions import stored
from trueboard.submissions.delivery import exact_scores

AnyRow = Row[*tuple[Any, ...]]


class Remeasured(NamedTuple):
    team_id: int
    columns: dict[str, float | None]  # of its row
    folds: Sequence[FoldScore]
    live_loss: float | None  # what the live board now goes by, where that is scored again


class Rescoring:
    """It measures outside the lock, for the folds that were spent when `competition` was read."""

    def __init__(self, backend: Backend, competition: Competition, key: AnswerKey) -> None:
        self._backend, self._competition, self._key = backend, competition, key
        self._metric, self._mechanism = competition.rules.metric, competition.rules.mechanism
        self._measured: dict[int, Remeasured] = {}
        self._answered = self._last_id = 0

    def catch_up(self) -> int:
        """Measure the submissions that have come since the last call, and say how many there were."""
        first_fold = select(func.min(scores.c.round)).where(
            scores.c.competition_id == submissions.c.competition_id,
            scores.c.submission_id == submissions.c.id,
        )
        query = (
            select(*(submissions.c[name] for name in ("id", "team_id", "blind", "late")))
            .add_columns(first_fold.scalar_subquery().label("first_fold"))
            .where(submissions.c.competition_id == self._competition.id, submissions.c.id > self._last_id)
        )
        with self._backend.database.read() as connection:
            rows = connection.execute(query.order_by(submissions.c.id)).all()
        for row in rows:  # in order, since an answer's rows may depend on how many came before it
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
            shown = {} if row.blind else {"score": columns["population_score"]}
            return Remeasured(row.team_id, columns | shown, [], None)
        spent_then = len(mechanism.folds) if row.first_fold is None else row.first_fold - 1
        then = mechanism.rows_to_rescore(self._answered, spent_then)
        now = mechanism.rows_to_rescore(self._answered, self._competition.ledger.released_rounds)
        self._answered += 1
        if then is not None:
            columns |= {"score": self._metric.score(evaluation.loss(then)), "low": None, "high": None}
        live_loss = None if now is None else evaluation.loss(now)
        return Remeasured(row.team_id, columns, folds, live_loss)

    def write(self, locked: Locked) -> None:
        if locked.ledger.submissions != self._last_id:
            self.catch_up()
        _update(locked, submissions, {(at,): each.columns for at, each in self._measured.items()}, "id")
        released = self._write_folds(locked)
        if self._mechanism.rescores:
            self._write_lines(locked, released)

    def _write_folds(self, locked: Locked) -> list[AnyRow]:
        """The folds to come always get the new labels. It returns the released rows, in the order of release."""
        query = select(scores.c.submission_id, scores.c.round, scores.c.team_id, scores.c.score)
        query = query.filter_by(competition_id=self._competition.id).order_by(scores.c.round)
        changes, released = {}, []
        for row in locked.store.connection.execute(query):
            if row.round > locked.ledger.released_rounds or self._mechanism.rescores:
                changes[row.submission_id, row.round] = self._fold(row)._asdict()
            if row.score is not None and self._mechanism.rescores:
                released.append(row)
                changes[row.submission_id, row.round] |= self._verdict(row)
        _update(locked, scores, changes, "submission_id", "round")
        return released

    def _fold(self, row: AnyRow) -> FoldScore:
        fold: FoldScore = self._measured[row.submission_id].folds[row.round - 1]
        return fold

    def _verdict(self, row: AnyRow) -> dict[str, float | None]:
        return {"score": self._metric.score(self._fold(row).loss), "low": None, "high": None}

    def _write_lines(self, locked: Locked, released: Sequence[AnyRow]) -> None:
        metric, rank_by = self._metric, self._competition.rules.rank_by
        lines: dict[int, Line] = {team.id: team.line for team in locked.store.teams()}
        finals = {team: line.best_id for team, line in lines.items()}
        for line in lines.values():
            line.best_key = None
        for row in released:
            line, loss = lines[row.team_id], self._fold(row).loss
            if self._mechanism.scores_at_once:  # a mark stands: its test was valid for the labels of its time
                line.record_check(metric, row.submission_id, loss, None, line.held_up)
            else:
                line.record(metric, rank_by, row.submission_id, loss)
        if self._mechanism.scores_at_once:
            live: dict[int, dict[int, float]] = defaultdict(dict)
            for submission_id, each in self._measured.items():
                if each.live_loss is not None:
                    live[each.team_id][submission_id] = each.live_loss
            for team, losses in live.items():
                lines[team].rescore(metric, rank_by, losses)
        else:
            _update(locked, submissions, {(row.submission_id,): self._verdict(row) for row in released}, "id")
        if locked.ledger.is_over:  # the close fixed each team's default finals
            for team, line in lines.items():
                line.best_id = finals[team]
        locked.store.save_lines(lines)


def cannot_rescore(competition: Competition) -> Conflict:
    return Conflict(
        f"The labels cannot be corrected, since a submission could not be scored again: "
        f"{stored.why_missing(competition)}. Start a new competition with teams_from (--teams-from), "
        "and ask the teams to send their files again.",
        "predictions_not_kept",
    )


def _update(locked: Locked, table: Any, rows: Mapping[Any, Mapping[str, Any]], *keys: str) -> None:
    """`rows` are by the values of `keys`. Those that set the same columns go in one statement."""
    alike = defaultdict(list)
    for key, values in rows.items():
        alike[tuple(values)].append(
            {**values, **{f"at_{name}": at for name, at in zip(keys, key, strict=True)}}
        )
    change = update(table).where(
        table.c.competition_id == locked.ledger.competition_id,
        *(table.c[name] == bindparam(f"at_{name}") for name in keys),
    )
    for batch in alike.values():
        locked.store.connection.execute(change, batch)
