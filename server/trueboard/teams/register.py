"""A competition's teams and people, under its lock."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from sqlalchemy import Column, Connection, Row, Table, and_, delete, func, insert, select, update

from trueboard.backend import Backend
from trueboard.competitions.enrolment import NEW_TEAM
from trueboard.core.lines import HOST
from trueboard.errors import Conflict, NotFound
from trueboard.files.cells import quoted
from trueboard.storage.ledger import lock
from trueboard.storage.tables import competitions, entries, members, teams
from trueboard.teams import retries
from trueboard.teams.names import as_seen
from trueboard.teams.schemas import TeamToken
from trueboard.tokens import token_hash

PEOPLE = (
    select(members, teams.c.name.label("team"))
    .join(teams, and_(teams.c.competition_id == members.c.competition_id, teams.c.id == members.c.team_id))
    .order_by(members.c.id)
)


class Newcomer(NamedTuple):
    team_id: int
    team: str
    name: str
    roster_id: str | None = None
    from_roster: bool = False
    email: str | None = None
    gradebook: str | None = None


class Register:
    def __init__(self, connection: Connection, competition_id: str) -> None:
        self.connection = connection
        self.ledger = lock(connection, competition_id)
        self.own = {"competition_id": competition_id}

    def team(self, team_id: int) -> Row[Any]:
        row = self.connection.execute(select(teams).filter_by(**self.own, id=team_id)).first()
        if row is None:
            raise NotFound(f"There is no team {team_id}. `trueboard teams list` shows them.")
        return row

    def team_called(self, name: str) -> Row[Any] | None:
        return self.connection.execute(select(teams).filter_by(**self.own, name_key=as_seen(name))).first()

    def people(self, **wanted: object) -> Sequence[Row[Any]]:
        conditions = (members.c[name] == value for name, value in {**self.own, **wanted}.items())
        return self.connection.execute(PEOPLE.where(*conditions)).all()

    def person(self, member_id: int) -> Row[Any]:
        for row in self.people(id=member_id):
            return row
        raise NotFound(f"There is no person {member_id}. `trueboard teams list` shows them.")

    def require_free(self, names: Sequence[str], besides: int = 0) -> None:
        """The boards list a baseline by its name, so no team may share it."""
        query, keys = (
            select(teams.c.name).filter_by(**self.own).where(teams.c.id != besides),
            set(map(as_seen, names)),
        )
        baselines = self.connection.scalars(select(entries.c.name).filter_by(**self.own, team_id=HOST))
        taken = [each for each in baselines if as_seen(each) in keys]
        taken += self.connection.scalars(query.where(teams.c.name_key.in_(keys)))
        if taken:
            raise Conflict(
                f"The name {quoted(taken)} is taken. Choose another. If it is yours, use its token, or ask the "
                "host to reissue a lost one.",
                "name_taken",
            )

    def add_teams(self, names: Sequence[str]) -> list[int]:
        if not names:
            return []
        self.require_free(names)
        shared = {**self.own, **NEW_TEAM, "created_at": self.ledger.now}
        numbered = dict(enumerate(names, self._next_id(teams, competitions.c.removed_team_id)))
        rows = [
            {**shared, "id": at, "name": name, "name_key": as_seen(name)} for at, name in numbered.items()
        ]
        self.connection.execute(insert(teams), rows)
        self.ledger.save(self.connection, teams=self.ledger.teams + len(rows))
        return list(numbered)

    def change_team(self, team_id: int, **values: Any) -> None:
        self.connection.execute(update(teams).filter_by(**self.own, id=team_id).values(values))

    def change_entry(self, line_id: int, **values: Any) -> None:
        self.connection.execute(update(entries).filter_by(**self.own, id=line_id).values(values))

    def drop_if_unused(self, team_id: int) -> None:
        """A team that has sent something stays, so that no released score loses its owner."""
        team = self.team(team_id)
        if not (
            team.submissions or team.stored_bytes or team.day_submissions or self.people(team_id=team_id)
        ):
            self._remove(teams, competitions.c.removed_team_id, team_id)
            self.ledger.save(self.connection, teams=self.ledger.teams - 1)

    def add_people(self, newcomers: Sequence[Newcomer], retry_key: str | None) -> list[TeamToken]:
        made, rows = [], []
        for member_id, each in enumerate(newcomers, self._next_id(members, competitions.c.removed_member_id)):
            token = retries.token_for(retry_key, self.ledger, member_id)
            made.append(with_token(each, member_id, token))
            rows.append(
                {name: value for name, value in each._asdict().items() if name != "team"}
                | {**self.own, "id": member_id, "token_hash": token_hash(token), "issued_at": self.ledger.now}
            )
        if rows:
            self.connection.execute(insert(members), rows)
        return made

    def copy_people(self, seats: Sequence[tuple[Row[Any], int]]) -> None:
        """Each is a person of another phase, with the id of their team here."""
        numbered = enumerate(seats, self._next_id(members, competitions.c.removed_member_id))
        rows = [
            {each.name: getattr(person, each.name) for each in members.c}
            | {**self.own, "id": at, "team_id": team_id}
            for at, (person, team_id) in numbered
        ]
        if rows:
            self.connection.execute(insert(members), rows)

    def remove_person(self, person: Row[Any]) -> None:
        self._remove(members, competitions.c.removed_member_id, person.id)
        self.drop_if_unused(person.team_id)

    def just_made(self, people: Sequence[Row[Any]], retry_key: str | None) -> list[TeamToken]:
        """The tokens that an earlier sending of the same form gave to any of these people."""
        tokens = (retries.token_just_made(retry_key, self.ledger, each) for each in people)
        return [with_token(each, each.id, token) for each, token in zip(people, tokens, strict=True) if token]

    def change_boards(self) -> None:
        self.ledger.save(self.connection, revision=self.ledger.revision + 1)

    def _remove(self, table: Table, highest_removed: Column[int], row_id: int) -> None:
        self.connection.execute(delete(table).filter_by(**self.own, id=row_id))
        record = update(competitions).filter_by(id=self.ledger.competition_id).where(highest_removed < row_id)
        self.connection.execute(record.values({highest_removed: row_id}))

    def _next_id(self, table: Table, highest_removed: Column[int]) -> int:
        highest = select(func.max(table.c.id)).filter_by(**self.own).scalar_subquery()
        both = select(highest, highest_removed).where(competitions.c.id == self.ledger.competition_id)
        return int(max(each or 0 for each in self.connection.execute(both).one())) + 1


@contextmanager
def locked_register(backend: Backend, competition_id: str) -> Iterator[Register]:
    with backend.database.write() as connection:
        yield Register(connection, competition_id)


def with_token(person: Newcomer | Row[Any], member_id: int, token: str) -> TeamToken:
    return TeamToken(
        id=person.team_id,
        name=person.team,
        token=token,
        roster_id=person.roster_id,
        member_id=member_id,
        member=person.name,
        email=person.email,
    )
