"""What is read and written of a team at each submission, as typed records."""

import json
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, bindparam, func, insert, select, update

from trueboard.core.lines import HOST, Line
from trueboard.storage.records import Counts, EntryRecord, KeyRecord, Member, PublicRecord, TeamRecord
from trueboard.storage.statements import Statement
from trueboard.storage.tables import (
    competitions,
    entries,
    idempotency_keys,
    ledgers,
    members,
    submissions,
    teams,
)

PUBLIC_COLUMNS = [submissions.c[name] for name in PublicRecord._fields]

_COUNTS, _LINE = ([field.name for field in fields(each)] for each in (Counts, Line))
_TEAM_COLUMNS = [teams.c[name] for name in ("disqualified", "extension", *_COUNTS)]
_ABOUT_ENTRY = ("id", "name", "link", "note", "submissions")
_ENTRIES = select(*(entries.c[name] for name in (*_ABOUT_ENTRY, *_LINE))).where(
    entries.c.competition_id == bindparam("competition")
)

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
_TEAMS_ENTRIES = Statement(_ENTRIES.where(entries.c.team_id == bindparam("team")))
_SAVE_ENTRY = Statement(
    update(entries).where(
        entries.c.competition_id == bindparam("competition"), entries.c.id == bindparam("line")
    )
)
_IN_COMPETITION = submissions.c.competition_id == bindparam("competition")
_THIS_SUBMISSION = (_IN_COMPETITION, submissions.c.id == bindparam("submission"))
_PREDICTIONS = Statement(select(submissions.c.predictions).where(*_THIS_SUBMISSION))
_KEY = Statement(
    select(idempotency_keys.c.request_digest, idempotency_keys.c.submission_ids).where(
        idempotency_keys.c.competition_id == bindparam("competition"),
        idempotency_keys.c.team_id == bindparam("team"),
        idempotency_keys.c.key == bindparam("key"),
    )
)
_ADD_KEY = Statement(insert(idempotency_keys))


def member_with(connection: Connection, token_hash: bytes, slug: str) -> Member | None:
    row = _MEMBER.first(connection, token=token_hash, slug=slug)
    return None if row is None else Member(row[0], slug, row[1], token_hash, row[2])


class CompetitionRows:
    """One competition's rows, within one transaction."""

    def __init__(self, connection: Connection, competition_id: str) -> None:
        self.connection = connection
        self._id = competition_id
        self._own = {"competition_id": competition_id}

    def team_of(self, member: Member) -> TeamRecord | None:
        """None if the sender no longer speaks for that team. Nothing is counted against the host."""
        if member.team_id == HOST:
            return TeamRecord(HOST, False, None, Counts(0, 0, 0, 0, 0))
        row = _TEAM.first(self.connection, token=member.token_hash, competition=self._id, team=member.team_id)
        if row is None or row[0] != member.team_id:
            return None
        return TeamRecord(row[0], bool(row[1]), row[2], Counts(*row[3:]))

    def save_team(self, team: TeamRecord) -> None:
        _SAVE_TEAM.run(self.connection, [{"competition": self._id, "team": team.id, **vars(team.counts)}])

    def entries_of(self, team_id: int) -> list[EntryRecord]:
        return list(map(_entry, _TEAMS_ENTRIES.all(self.connection, competition=self._id, team=team_id)))

    def all_entries(self) -> list[EntryRecord]:
        return list(map(_entry, self.connection.execute(_ENTRIES, {"competition": self._id})))

    def add_entry(self, team_id: int, name: str | None) -> EntryRecord:
        line_id = (self.connection.scalar(select(func.max(entries.c.id)).filter_by(**self._own)) or 0) + 1
        self.connection.execute(
            insert(entries), {**self._own, "id": line_id, "team_id": team_id, "name": name}
        )
        return EntryRecord(line_id, name, line=Line(team_id))

    def save_entry(self, entry: EntryRecord) -> None:
        about = {name: getattr(entry, name) for name in _ABOUT_ENTRY[1:]}
        _SAVE_ENTRY.run(
            self.connection, [{"competition": self._id, "line": entry.id, **about, **vars(entry.line)}]
        )

    def predictions_name(self, submission_id: int) -> str | None:
        """None if its predictions were not kept."""
        row = _PREDICTIONS.first(self.connection, competition=self._id, submission=submission_id)
        return row[0] if row else None

    def key(self, team_id: int, key: str) -> KeyRecord | None:
        row = _KEY.first(self.connection, competition=self._id, team=team_id, key=key)
        return row and KeyRecord(bytes(row[0]), json.loads(row[1]))

    def add_key(self, team_id: int, key: str, record: KeyRecord) -> None:
        row = {"request_digest": record.request_digest, "submission_ids": json.dumps(record.submission_ids)}
        _ADD_KEY.run(self.connection, [{**self._own, "team_id": team_id, "key": key, **row}])


def _entry(row: Sequence[Any]) -> EntryRecord:
    line_id, name, link, note, count, *rest = row
    line = Line(*rest)
    line.held_up = None if line.held_up is None else bool(line.held_up)  # SQLite's driver gives 0 or 1
    return EntryRecord(line_id, name, link, note, count, line)
