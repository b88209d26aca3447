"""Someone who joins one phase of a series has a seat in the later ones too, with the same token."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, Row, select

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.storage.tables import competitions
from trueboard.teams.names import as_seen
from trueboard.teams.register import Register
from trueboard.teams.schemas import TeamToken

_PHASES = select(
    *(competitions.c[name] for name in ("id", "teams_from_id", "registration", "invite_hash", "private"))
).order_by(competitions.c.created_at, competitions.c.slug)


class Series:
    """Every phase under its lock. They are taken oldest first, so two requests never wait for each other."""

    def __init__(self, connection: Connection, competition: Competition) -> None:
        self._connection, self._id = connection, competition.id
        self._phases = _PHASES.filter_by(series_id=competition.series_id)
        self._registers: dict[str, Register] = {}
        # Until none is new: a phase may have been created while this waited for the one before it.
        while new := [each for each in connection.scalars(self._phases) if each not in self._registers]:
            self._registers |= {each: Register(connection, each) for each in new}
        self.own = self._registers.get(competition.id) or Register(connection, competition.id)

    def others(self, for_newcomers: bool = False) -> list[Register]:
        """Those that take teams from this one, and earlier ones that let in the same people, if still on."""
        phases = {each.id: each for each in self._connection.execute(self._phases)}
        first = phases[self._id]
        while (earlier := phases.get(first.teams_from_id)) and _let_in_alike(earlier, first):
            first = earlier
        reached = [first.id]
        for source in reached:
            later = (each for each in phases.values() if each.teams_from_id == source)
            reached += [each.id for each in later if not for_newcomers or _is_enough_for(first, each)]
        registers = (self._registers[each] for each in reached if each != self._id)
        return [each for each in registers if not each.ledger.is_past_due()]

    def seat_everywhere(self, made: Sequence[TeamToken]) -> None:
        if made and (others := self.others(for_newcomers=True)):
            everyone, new = self.own.people(), {each.member_id for each in made}
            for other in others:
                _seat(other, everyone, new)


def _let_in_alike(earlier: Any, later: Any) -> bool:
    ways = {(each.registration, each.invite_hash) for each in (earlier, later)}
    return len(ways) == 1 and later.registration != "roster"


def _is_enough_for(joined: Any, later: Any) -> bool:
    """Joining an earlier phase is no way round a later one's privacy, invite code or verified addresses."""
    if joined.registration == "roster" or _let_in_alike(joined, later):
        return True
    if later.registration in ("invite", "verified"):
        return False
    return joined.registration == "invite" or not later.private


def _seat(other: Register, everyone: Sequence[Row[Any]], new: set[int]) -> None:
    """A name that other people's team has there is refused, so that nobody gets into a team by its name."""
    there = other.people()
    known = {key for each in there for key in (each.email, each.roster_id) if key}
    newcomers = [each for each in everyone if each.id in new and not known & {each.email, each.roster_id}]
    tokens_here, tokens_there = _tokens_by_team(everyone), _tokens_by_team(there)
    team_there = {each.token_hash: each.team_id for each in there}
    listed = {as_seen(each.team): each.team_id for each in there if each.from_roster}
    old_teams = {each.team_id for each in everyone if each.id not in new}
    made: dict[int, int] = {}
    seats = []
    for person in newcomers:
        mates = tokens_here[person.team_id]
        homes = (team_there[each] for each in mates if each in team_there)
        home = made.get(person.team_id) or next((each for each in homes if tokens_there[each] <= mates), None)
        if person.from_roster:
            home = listed.get(as_seen(person.team), home)
        # A team that the host has removed or regrouped there does not come back by an invitation.
        if home is None and (person.from_roster or person.team_id not in old_teams):
            home = made[person.team_id] = other.add_teams([person.team])[0]
        if home is not None:
            seats.append((person, home))
    other.copy_people(seats)


def _tokens_by_team(people: Sequence[Row[Any]]) -> dict[int, set[bytes]]:
    found = defaultdict(set)
    for each in people:
        found[each.team_id].add(each.token_hash)
    return found


@contextmanager
def locked_series(backend: Backend, competition: Competition) -> Iterator[Series]:
    with backend.database.write() as connection:
        yield Series(connection, competition)
