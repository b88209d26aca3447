"""Answering a team's submissions. Only `release` calls this, with the competition locked."""

import hashlib
import json
import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sqlalchemy import Connection, bindparam, delete, insert, select, update

from trueboard.competitions.ledger import Ledger
from trueboard.competitions.rules import Rules
from trueboard.core.holdout import Evaluation
from trueboard.core.mechanisms.base import Answer, Turn
from trueboard.core.noise import discrete_gaussian
from trueboard.errors import Conflict, Forbidden, TooMany, Unauthorized
from trueboard.schemas import moment
from trueboard.storage.statements import Statement
from trueboard.storage.tables import idempotency_keys, mechanism_states, submissions, teams
from trueboard.submissions.rows import PUBLIC_COLUMNS, Stored, public_fields, released_columns, secret_columns
from trueboard.submissions.schemas import Envelope, Receipt
from trueboard.submissions.standing import STANDING_COLUMNS, advance

_DAY = 86_400
_COUNTS = ("submissions", "day", "day_submissions", "latest_id", "entry_id")
_TEAM_COLUMNS = ("competition_id", "id", "disqualified", *_COUNTS, *STANDING_COLUMNS)

# Each of these fits one index alone. Given a choice, a database with no statistics on a new competition
# may pick an index that reads all of it.
_HOLDS_TOKEN = teams.c.token_hash == bindparam("token")
_TEAM = Statement(select(*(teams.c[name] for name in _TEAM_COLUMNS)).where(_HOLDS_TOKEN))
_SAVE_TEAM = Statement(update(teams).where(_HOLDS_TOKEN))
_EARLIER = select(*PUBLIC_COLUMNS, submissions.c.digest)
_WITH_DIGEST = Statement(_EARLIER.where(submissions.c.digest == bindparam("digest")))
_WITH_DIGESTS = _EARLIER.where(submissions.c.digest.in_(bindparam("digests", expanding=True)))
_KEY = Statement(
    select(idempotency_keys.c.request_digest, idempotency_keys.c.submission_ids).where(
        idempotency_keys.c.competition_id == bindparam("competition"),
        idempotency_keys.c.team_id == bindparam("team"),
        idempotency_keys.c.key == bindparam("key"),
    )
)
_STORE = Statement(insert(submissions))
_STORE_KEY = Statement(insert(idempotency_keys))


@dataclass(frozen=True)
class Delivery:
    """Valid submissions from the holder of a token, measured already so that the lock is held briefly."""

    token_hash: bytes
    evaluations: Sequence[Evaluation]
    envelope: Envelope

    @property
    def digest(self) -> bytes:
        return hashlib.sha256(
            b"".join(each.digest for each in self.evaluations) + bytes([self.envelope.blind])
        ).digest()


def answer(connection: Connection, ledger: Ledger, rules: Rules, delivery: Delivery) -> list[Receipt]:
    """Every check comes before any change, and none of them looks at a secret."""
    team = _team(connection, ledger, delivery)
    owner = {"competition": ledger.competition_id, "team": team["id"]}
    envelope, digests = delivery.envelope, [_own_digest(team, each) for each in delivery.evaluations]
    earlier = _sent_before(connection, digests)

    if (ids := _replayed_ids(connection, owner, delivery)) is not None:
        by_id = {row["id"]: row for row in earlier}
        return [_receipt(by_id[each], ledger, rules) for each in ids]

    # A scored submission stands in for a blind repeat, but a blind one has no score to give.
    usable = sorted(
        (row for row in earlier if envelope.blind or not row["blind"]), key=lambda row: -row["blind"]
    )
    stored: dict[bytes, Stored] = {row["digest"]: row for row in usable}
    fresh = {
        digest: each
        for digest, each in zip(digests, delivery.evaluations, strict=True)
        if digest not in stored
    }
    before = dict(team)
    if fresh:
        ledger.require_open("it takes no more submissions")
        _check_quotas(team, ledger, rules, len(fresh))
        _check_budget(ledger, rules, 0 if envelope.blind else len(fresh))
        stored |= {row["digest"]: row for row in _store(connection, ledger, rules, team, fresh, envelope)}
    if rules.rounds and not envelope.blind and not ledger.is_over:
        # Going back to an earlier entry is harmless here: the next release uses fresh rows.
        team["entry_id"] = team["latest_id"] = stored[digests[-1]]["id"]
    if team != before:
        changes = {name: team[name] for name in (*_COUNTS, *STANDING_COLUMNS)}
        _SAVE_TEAM.run(connection, [{"token": delivery.token_hash, **changes}])
    if envelope.idempotency_key:
        _remember_key(connection, owner, delivery, [stored[digest]["id"] for digest in digests])
    return [_receipt(stored[digest], ledger, rules) for digest in digests]


def _team(connection: Connection, ledger: Ledger, delivery: Delivery) -> dict[str, Any]:
    row = _TEAM.first(connection, token=delivery.token_hash)
    if row is None or row[0] != ledger.competition_id:
        raise Unauthorized("This token has been replaced. Ask the host for the new one.")
    team = dict(zip(_TEAM_COLUMNS, row, strict=True))
    if team["disqualified"]:
        raise Forbidden("The host has disqualified this team.", "team_disqualified")
    return team


def _own_digest(team: dict[str, Any], evaluation: Evaluation) -> bytes:
    """Stands for these predictions from this team. No other team's can be equal to it."""
    return hashlib.sha256(f"{team['competition_id']}/{team['id']}/".encode() + evaluation.digest).digest()


def _sent_before(connection: Connection, digests: list[bytes]) -> Sequence[Stored]:
    if len(digests) == 1 and not _WITH_DIGEST.first(connection, digest=digests[0]):
        return []  # the usual case, at the least cost
    return connection.execute(_WITH_DIGESTS, {"digests": digests}).mappings().all()


def _replayed_ids(connection: Connection, owner: dict[str, Any], delivery: Delivery) -> list[int] | None:
    key = delivery.envelope.idempotency_key
    row = _KEY.first(connection, **owner, key=key) if key else None
    if row is None:
        return None
    request_digest, submission_ids = row
    if request_digest != delivery.digest:
        raise Conflict(
            "This Idempotency-Key was used for another submission. Use a new key.", "idempotency_key_reused"
        )
    return list(json.loads(submission_ids))


def _remember_key(connection: Connection, owner: dict[str, Any], delivery: Delivery, ids: list[int]) -> None:
    row = {
        "competition_id": owner["competition"],
        "team_id": owner["team"],
        "key": delivery.envelope.idempotency_key,
        "request_digest": delivery.digest,
        "submission_ids": json.dumps(ids),
    }
    _STORE_KEY.run(connection, [row])


def _sent_today(team: dict[str, Any], ledger: Ledger) -> int:
    return int(team["day_submissions"]) if team["day"] == ledger.now // _DAY else 0


def _check_quotas(team: dict[str, Any], ledger: Ledger, rules: Rules, count: int) -> None:
    if rules.team_quota and (left := rules.team_quota - team["submissions"]) < count:
        detail = f"Your team has {left:,} of its {rules.team_quota:,} submissions left, and this quota does not reset."
        raise TooMany(detail, "quota_exceeded")
    if rules.daily_quota and (left := rules.daily_quota - _sent_today(team, ledger)) < count:
        reset = (ledger.now // _DAY + 1) * _DAY
        detail = (
            f"Your team has {left:,} of its {rules.daily_quota:,} submissions a day left. "
            f"The quota resets at {moment(reset):%Y-%m-%dT%H:%M:%SZ}."
        )
        raise TooMany(detail, "quota_exceeded", retry_after=math.ceil(reset - ledger.now))


def _check_budget(ledger: Ledger, rules: Rules, count: int) -> None:
    left = ledger.remaining(rules)
    if left is not None and left < count:
        raise Conflict(
            f"{left:,} of the competition's {rules.max_submissions:,} answers are left, and this needs {count:,}. "
            "A blind submission (?blind=true, --no-score) needs none, and can be one of your finals.",
            "budget_exhausted",
        )


def _store(
    connection: Connection,
    ledger: Ledger,
    rules: Rules,
    team: dict[str, Any],
    fresh: dict[bytes, Evaluation],
    envelope: Envelope,
) -> list[dict[str, Any]]:
    """Charge, answer and store."""
    turn, first_id = Turn(ledger.answered, discrete_gaussian), ledger.submissions + 1
    charge = 0 if envelope.blind else len(fresh)
    ledger.save(connection, answered=ledger.answered + charge, submissions=ledger.submissions + len(fresh))
    answers = (
        _ask(connection, ledger, rules, team["id"], list(fresh.values()), turn)
        if charge
        else [Answer(None)] * len(fresh)
    )
    shared = {
        "competition_id": ledger.competition_id,
        "team_id": team["id"],
        "blind": envelope.blind,
        "note": envelope.note,
        "created_at": ledger.now,
    }
    rows = [
        {"id": number, "digest": digest, **shared}
        | released_columns(rules, given)
        | secret_columns(rules, fresh[digest], given)
        for number, (digest, given) in enumerate(zip(fresh, answers, strict=True), first_id)
    ]
    _STORE.run(connection, rows)
    for row in rows:
        advance(team, rules, row)
    team.update(
        submissions=team["submissions"] + len(rows),
        day=int(ledger.now // _DAY),
        day_submissions=_sent_today(team, ledger) + len(rows),
        latest_id=rows[-1]["id"],
    )
    return rows


def _ask(
    connection: Connection, ledger: Ledger, rules: Rules, team_id: int, fresh: list[Evaluation], turn: Turn
) -> list[Answer]:
    """The mechanism's answers. Its own state commits with them."""
    mechanism = rules.mechanism
    if mechanism.state_scope is None:
        return mechanism.answer(fresh, turn)
    key = {
        "competition_id": ledger.competition_id,
        "team_id": team_id if mechanism.state_scope == "team" else 0,
    }
    saved = connection.scalar(select(mechanism_states.c.state).filter_by(**key))
    before = turn.state = None if saved is None else np.frombuffer(zlib.decompress(saved), "<f8")
    answers = mechanism.answer(fresh, turn)
    if turn.state is not None and turn.state is not before:
        connection.execute(delete(mechanism_states).filter_by(**key))
        connection.execute(
            insert(mechanism_states), {**key, "state": zlib.compress(turn.state.astype("<f8").data, 1)}
        )
    return answers


def _receipt(row: Stored, ledger: Ledger, rules: Rules) -> Receipt:
    return Receipt(**public_fields(row), remaining=ledger.remaining(rules))
