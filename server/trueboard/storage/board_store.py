"""A competition's rows as its board's store, within the transaction that holds its lock."""

import zlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, delete, insert, select, update

from trueboard.core.arrays import Array
from trueboard.core.lines import Line, Shown
from trueboard.core.mechanisms.base import FoldScore, Verdict
from trueboard.core.store import Scored
from trueboard.storage.ledger import Ledger
from trueboard.storage.records import EntryRecord, Incoming, PublicRecord
from trueboard.storage.statements import Statement
from trueboard.storage.store import PUBLIC_COLUMNS, CompetitionRows
from trueboard.storage.tables import entries, mechanism_states, scores, submissions

_EARLIER = select(submissions.c.digest, *PUBLIC_COLUMNS)
_WITH_DIGEST = Statement(_EARLIER.where(submissions.c.digest == bindparam("digest")))
_WITH_DIGESTS = _EARLIER.where(submissions.c.digest.in_(bindparam("digests", expanding=True)))
_ADD_SUBMISSION, _ADD_SCORE = Statement(insert(submissions)), Statement(insert(scores))


class BoardStore(CompetitionRows):
    def __init__(self, connection: Connection, ledger: Ledger) -> None:
        super().__init__(connection, ledger.competition_id)
        self.progress = ledger
        self.is_closed = ledger.is_over
        self.records: dict[int, PublicRecord] = {}
        """Of the submissions that the board has found or added, by id."""
        self._taken: dict[int, EntryRecord] = {}

    def close(self) -> None:
        self.progress.closed_at, self.is_closed = self.progress.now, True

    def take(self, entry: EntryRecord) -> None:
        """The board then finds its line here, and the rest of it is saved with the line."""
        self._taken[entry.id] = entry

    def earlier(self, line_id: int, digests: Sequence[bytes]) -> list[tuple[bytes, Scored]]:
        """A digest covers the competition and the line already."""
        if len(digests) == 1 and not _WITH_DIGEST.first(self.connection, digest=digests[0]):
            return []  # the usual case, at the least cost
        found = []
        for digest, *columns in self.connection.execute(_WITH_DIGESTS, {"digests": list(digests)}):
            record = PublicRecord(*columns)
            self.records[record.id] = record
            found.append((digest, Scored(*(getattr(record, name) for name in Scored._fields))))
        return found

    def add(self, line_id: int, new: Sequence[tuple[Incoming, Scored]]) -> None:
        rows, folds, spent = [], [], self.progress.released_rounds
        for before, (sent, scored) in enumerate(new, self.progress.answered - len(new)):
            failed = sent.failed and not scored.blind  # which uses no budget, so it must learn nothing
            self.records[scored.id] = record = PublicRecord(
                **scored._asdict(),
                note=sent.note,
                failed=failed,
                unanswered=sent.evaluation.unanswered_count,
                created_at=self.progress.now,
            )
            turn = {"answered_before": None if scored.blind or scored.late else before}
            rows.append(
                {
                    **self._own,
                    **record._asdict(),
                    **sent.secrets._asdict(),
                    **turn,
                    "line_id": line_id,
                    "digest": sent.digest,
                }
            )
            for number, fold in enumerate([] if scored.late else sent.folds[spent:], spent + 1):
                which = {"submission_id": scored.id, "round": number, "line_id": line_id}
                folds.append({**self._own, **which, **fold._asdict()})
        _ADD_SUBMISSION.run(self.connection, rows)
        if folds:
            _ADD_SCORE.run(self.connection, folds)

    def unmarked(self, line_id: int) -> list[int]:
        marked = select(scores.c.submission_id).filter_by(**self._own, line_id=line_id, held_up=False)
        own = select(submissions.c.id).filter_by(**self._own, line_id=line_id)
        return list(self.connection.scalars(own.where(submissions.c.id.not_in(marked))))

    def line(self, line_id: int) -> Line:
        return self._taken[line_id].line

    def save_line(self, line_id: int, line: Line) -> None:
        self._taken[line_id].line = line
        self.save_entry(self._taken[line_id])

    def lines(self) -> dict[int, Line]:
        return {entry.id: entry.line for entry in self.all_entries()}

    def save_lines(self, lines: Mapping[int, Line]) -> None:
        self.update(entries, {(line_id,): vars(line) for line_id, line in lines.items()}, "id")

    def fold_scores(self, number: int) -> dict[int, dict[int, FoldScore]]:
        query = select(
            scores.c.line_id, scores.c.submission_id, *(scores.c[name] for name in FoldScore._fields)
        )
        found: dict[int, dict[int, FoldScore]] = defaultdict(dict)
        for line_id, submission_id, *measured in self.connection.execute(
            query.filter_by(**self._own, round=number)
        ):
            found[line_id][submission_id] = FoldScore(*measured)
        return found

    def save_verdicts(self, number: int, verdicts: Sequence[Verdict]) -> None:
        rows = {
            (each.submission_id, number): {**each.shown._asdict(), "held_up": each.held_up}
            for each in verdicts
        }
        self.update(scores, rows, "submission_id", "round")

    def save_scores(self, scores: Mapping[int, Shown]) -> None:
        self.update(submissions, {(at,): each._asdict() for at, each in scores.items()}, "id")

    def state(self, owner: int) -> Array | None:
        saved = self.connection.scalar(select(mechanism_states.c.state).filter_by(**self._own, line_id=owner))
        return None if saved is None else np.frombuffer(zlib.decompress(saved), "<f8")

    def save_state(self, owner: int, state: Array) -> None:
        content = zlib.compress(state.astype("<f8").data, 1)
        self.connection.execute(delete(mechanism_states).filter_by(**self._own, line_id=owner))
        self.connection.execute(insert(mechanism_states), {**self._own, "line_id": owner, "state": content})

    def update(self, table: Any, rows: Mapping[Any, Mapping[str, Any]], *keys: str) -> None:
        """`rows` are by the values of `keys`. Those that set the same columns go in one statement."""
        alike = defaultdict(list)
        for key, values in rows.items():
            where = {f"at_{name}": at for name, at in zip(keys, key, strict=True)}
            alike[tuple(values)].append({**values, **where})
        change = update(table).filter_by(**self._own)
        change = change.where(*(table.c[name] == bindparam(f"at_{name}") for name in keys))
        for batch in alike.values():
            self.connection.execute(change, batch)
