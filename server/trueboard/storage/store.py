"""What is read and written once for each submission or release, as typed records."""

import json
import zlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from trueboard.core.arrays import Array
from trueboard.core.lines import Line
from trueboard.core.mechanisms.base import FoldScore, Verdict
from trueboard.core.metrics import Metric
from trueboard.storage.records import Counts, KeyRecord, Member, PublicRecord, SecretRecord, TeamRecord
from trueboard.storage.statements import Statement
from trueboard.storage.tables import (
    competitions,
    idempotency_keys,
    ledgers,
    mechanism_states,
    members,
    scores,
    submissions,
    teams,
)

PUBLIC_COLUMNS = [submissions.c[name] for name in PublicRecord._fields]

_COUNTS, _LINE = ([field.name for field in fields(each)] for each in (Counts, Line))
_TEAM_COLUMNS = [teams.c[name] for name in ("id", "disqualified", "baseline", *_COUNTS, *_LINE)]

# Each of these fits one index alone. Given a choice, a database with no statistics on a new competition
# may pick an index that reads all of it.
_HOLDS_TOKEN = members.c.token_hash == bindparam("token")
_MEMBER = Statement(
    select(members.c.competition_id, members.c.team_id, ledgers.c.corrections)
    .join_from(members, competitions)
    .join(ledgers)
    .where(_HOLDS_TOKEN, competitions.c.slug == bindparam("slug"))
)
_THIS_TEAM = (teams.c.competition_id == bindparam("competition"), teams.c.id == bindparam("team"))
_HOLDER = (
    select(members.c.team_id)
    .where(_HOLDS_TOKEN, members.c.competition_id == bindparam("competition"))
    .scalar_subquery()
)
_TEAM = Statement(select(_HOLDER, *_TEAM_COLUMNS).where(*_THIS_TEAM))
_SAVE_TEAM = Statement(update(teams).where(*_THIS_TEAM))
_EARLIER = select(submissions.c.digest, *PUBLIC_COLUMNS)
_WITH_DIGEST = Statement(_EARLIER.where(submissions.c.digest == bindparam("digest")))
_WITH_DIGESTS = _EARLIER.where(submissions.c.digest.in_(bindparam("digests", expanding=True)))
_IN_COMPETITION = submissions.c.competition_id == bindparam("competition")
_THIS_SUBMISSION = (_IN_COMPETITION, submissions.c.id == bindparam("submission"))
_PREDICTIONS = Statement(select(submissions.c.predictions).where(*_THIS_SUBMISSION))
_OWNER = select(submissions.c.team_id).where(*_THIS_SUBMISSION).correlate(None).scalar_subquery()
_SCORED = Statement(
    select(func.count()).where(
        _IN_COMPETITION, submissions.c.team_id == _OWNER, ~submissions.c.blind, ~submissions.c.late
    )
)
_KEY = Statement(
    select(idempotency_keys.c.request_digest, idempotency_keys.c.submission_ids).where(
        idempotency_keys.c.competition_id == bindparam("competition"),
        idempotency_keys.c.team_id == bindparam("team"),
        idempotency_keys.c.key == bindparam("key"),
    )
)
_ADD_SUBMISSION, _ADD_SCORE, _ADD_KEY = (
    Statement(insert(each)) for each in (submissions, scores, idempotency_keys)
)


def member_with(connection: Connection, token_hash: bytes, slug: str) -> Member | None:
    row = _MEMBER.first(connection, token=token_hash, slug=slug)
    return None if row is None else Member(row[0], slug, row[1], token_hash, row[2])


class Store:
    """One competition's rows, within one transaction."""

    def __init__(self, connection: Connection, competition_id: str) -> None:
        self.connection = connection
        self._id = competition_id
        self._own = {"competition_id": competition_id}

    def team_of(self, member: Member) -> TeamRecord | None:
        """None if the sender no longer speaks for that team."""
        row = _TEAM.first(self.connection, token=member.token_hash, competition=self._id, team=member.team_id)
        if row is None:
            return None
        team = _team(row[1:])
        return team if row[0] == team.id or (team.baseline and member.token_hash is None) else None

    def save_team(self, team: TeamRecord) -> None:
        which = {"competition": self._id, "team": team.id}
        _SAVE_TEAM.run(self.connection, [{**which, **vars(team.counts), **vars(team.line)}])

    def teams(self) -> list[TeamRecord]:
        return list(map(_team, self.connection.execute(select(*_TEAM_COLUMNS).filter_by(**self._own))))

    def save_lines(self, lines: Mapping[int, Line]) -> None:
        self._update(teams, teams.c.id, {team: vars(line) for team, line in lines.items()})

    def sent_before(self, digests: Sequence[bytes]) -> list[tuple[bytes, PublicRecord]]:
        if len(digests) == 1 and not _WITH_DIGEST.first(self.connection, digest=digests[0]):
            return []  # the usual case, at the least cost
        rows = self.connection.execute(_WITH_DIGESTS, {"digests": list(digests)})
        return [(row[0], PublicRecord(*row[1:])) for row in rows]

    def add_submissions(self, records: Iterable[tuple[PublicRecord, SecretRecord]]) -> None:
        rows = [{**self._own, **public._asdict(), **secret._asdict()} for public, secret in records]
        _ADD_SUBMISSION.run(self.connection, rows)

    def predictions_name(self, submission_id: int) -> str | None:
        """None if its predictions were not kept."""
        row = _PREDICTIONS.first(self.connection, competition=self._id, submission=submission_id)
        return row[0] if row else None

    def scored_by_team_of(self, submission_id: int) -> int:
        """How many scored submissions its team has had."""
        return int(_SCORED.first(self.connection, competition=self._id, submission=submission_id)[0])

    def add_fold_scores(self, team_id: int, measured: Mapping[int, Sequence[FoldScore]], spent: int) -> None:
        """Each submission's scores on the folds after the `spent` ones."""
        rows = [
            {
                **self._own,
                "submission_id": submission_id,
                "round": number,
                "team_id": team_id,
                **score._asdict(),
            }
            for submission_id, own in measured.items()
            for number, score in enumerate(own[spent:], spent + 1)
        ]
        if rows:
            _ADD_SCORE.run(self.connection, rows)

    def fold_scores(self, number: int) -> dict[int, dict[int, FoldScore]]:
        """For one release, by team and then by submission."""
        query = select(
            scores.c.team_id, scores.c.submission_id, *(scores.c[name] for name in FoldScore._fields)
        )
        found: dict[int, dict[int, FoldScore]] = defaultdict(dict)
        for team_id, submission_id, *measured in self.connection.execute(
            query.filter_by(**self._own, round=number)
        ):
            found[team_id][submission_id] = FoldScore(*measured)
        return found

    def save_verdicts(
        self, number: int, verdicts: Iterable[Verdict], metric: Metric, *, as_scores: bool
    ) -> None:
        """`as_scores` also makes each one its submission's own score."""
        shown = {
            each.submission_id: (each, released_columns(metric, each.loss, each.interval))
            for each in verdicts
        }
        rows = {
            submission_id: {**columns, "held_up": verdict.held_up, "detectable": verdict.detectable}
            for submission_id, (verdict, columns) in shown.items()
        }
        self._update(scores, scores.c.submission_id, rows, scores.c.round == number)
        if as_scores:
            self._update(
                submissions, submissions.c.id, {each: columns for each, (_, columns) in shown.items()}
            )

    def key(self, team_id: int, key: str) -> KeyRecord | None:
        row = _KEY.first(self.connection, competition=self._id, team=team_id, key=key)
        return row and KeyRecord(bytes(row[0]), json.loads(row[1]))

    def add_key(self, team_id: int, key: str, record: KeyRecord) -> None:
        row = {"request_digest": record.request_digest, "submission_ids": json.dumps(record.submission_ids)}
        _ADD_KEY.run(self.connection, [{**self._own, "team_id": team_id, "key": key, **row}])

    # With these two it serves as a track's `States`.

    def get(self, owner: int, /) -> Array | None:
        saved = self.connection.scalar(select(mechanism_states.c.state).filter_by(**self._own, team_id=owner))
        return None if saved is None else np.frombuffer(zlib.decompress(saved), "<f8")

    def __setitem__(self, owner: int, state: Array, /) -> None:
        content = zlib.compress(state.astype("<f8").data, 1)
        self.connection.execute(delete(mechanism_states).filter_by(**self._own, team_id=owner))
        self.connection.execute(insert(mechanism_states), {**self._own, "team_id": owner, "state": content})

    def _update(self, table: Any, key: Any, rows: Mapping[int, Mapping[str, Any]], *conditions: Any) -> None:
        if rows:
            change = update(table).where(
                table.c.competition_id == self._id, key == bindparam("row"), *conditions
            )
            self.connection.execute(change, [{"row": row, **values} for row, values in rows.items()])


def released_columns(
    metric: Metric, loss: float | None, interval: tuple[float | None, float | None] | None
) -> dict[str, float | None]:
    """A loss and its interval in the metric's own terms, as rows hold them."""
    low, high = metric.interval(interval or (None, None))
    return {"score": None if loss is None else metric.score(loss), "low": low, "high": high}


def _team(row: Sequence[Any]) -> TeamRecord:
    line = Line(*row[3 + len(_COUNTS) :])
    line.held_up = None if line.held_up is None else bool(line.held_up)  # SQLite's driver gives 0 or 1
    return TeamRecord(row[0], bool(row[1]), bool(row[2]), Counts(*row[3 : 3 + len(_COUNTS)]), line)
