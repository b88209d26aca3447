"""Making teams from a class list. Whoever is here already keeps their team and their token."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

from sqlalchemy import Row, select, update

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.errors import Conflict, Invalid, InvalidFile
from trueboard.files.cells import quoted
from trueboard.files.roster import Columns, RosterEntry, read_roster
from trueboard.schemas import validated
from trueboard.storage.tables import competitions, members, teams
from trueboard.teams.names import as_seen
from trueboard.teams.people import with_links
from trueboard.teams.register import Newcomer, Register, locked_register
from trueboard.teams.schemas import Roster, RosterColumns, RosterRow

Known = Mapping[RosterEntry, Row[Any]]


def import_roster(
    backend: Backend,
    competition: Competition,
    content: bytes,
    columns: RosterColumns,
    retry_key: str | None = None,
) -> Roster:
    listed, notes = read_roster(content, Columns(columns.name_column, columns.id_column, columns.team_column))
    entries = _one_for_each_person(listed, by_name=(columns.id_column or "").casefold() == "none")
    if len(entries) < len(listed):
        notes.append(f"Rows that repeat a person: {len(listed) - len(entries):,}. The last of each counts.")
    with locked_register(backend, competition.id) as register:
        register.ledger.require_open("no team can join")
        register.connection.execute(
            update(competitions).filter_by(id=competition.id).values(registration="roster")
        )
        people = [each for each in register.people() if each.from_roster]
        entries, respelt = _with_one_spelling_for_each_team(entries, people)
        if respelt:
            notes.append(f"Read as another team's name, with other punctuation: {quoted(respelt)}.")
        known = _recognise(entries, people)
        newcomers = [each for each in entries if each not in known]
        notes += _about_other_ids(newcomers, people, known)
        for entry, person in known.items():
            if entry.roster_id and not person.roster_id:
                own = update(members).filter_by(**register.own, id=person.id)
                register.connection.execute(own.values(roster_id=entry.roster_id))
        made = register.just_made(people, retry_key)
        placed = _in_teams(register, newcomers, people, known)
        made = with_links(backend, competition, register, made + register.add_people(placed, retry_key))
    if known:
        notes.append(f"Here already, with the same token and team as before: {len(known):,}.")
    everyone: list[tuple[RosterEntry, Row[Any] | Newcomer]] = [
        *known.items(),
        *zip(newcomers, placed, strict=True),
    ]
    if moved := [e.name for e, person in everyone if e.team and as_seen(e.team) != as_seen(person.team)]:
        notes.append(f"The file has another team for {quoted(moved)}. `trueboard teams move` moves a person.")
    return Roster(items=made, notes=notes)


def _one_for_each_person(listed: Sequence[RosterEntry], by_name: bool) -> list[RosterEntry]:
    """A form or a quiz has a row for each attempt. Without ids, only the host knows that these are no namesakes."""
    latest: dict[tuple[str | None, ...], RosterEntry] = {}
    owners: dict[str, str] = {}
    for entry in listed:
        try:
            validated(RosterRow, {"name": entry.name, "id": entry.roster_id or "", "team": entry.team})
        except Invalid as error:
            raise InvalidFile(f"Row {entry.row} of the roster: {error.detail}") from error
        name = as_seen(entry.name)
        key = (
            (_plain_id(entry.roster_id), name) if entry.roster_id else (None, name, as_seen(entry.team or ""))
        )
        if key in latest and not (entry.roster_id or by_name):
            raise InvalidFile(
                f"{entry.name!r} is repeated, with no id. If these are two people, give them ids. If each name is "
                "one person, set id_column to none (--id-column none)."
            )
        if entry.roster_id and as_seen(owners.setdefault(entry.roster_id, entry.name)) != name:
            raise InvalidFile(
                f"Each person in the roster needs their own id. {owners[entry.roster_id]!r} and {entry.name!r} "
                f"both have {entry.roster_id!r}."
            )
        latest[key] = entry
    return list(latest.values())


def _with_one_spelling_for_each_team(
    entries: Sequence[RosterEntry], people: Sequence[Row[Any]]
) -> tuple[list[RosterEntry], list[str]]:
    """`Acorn.` is `Acorn`, and `Team-1` is `Team 1`. It also gives the spellings that it replaced."""
    here = {as_seen(each.team) for each in people}
    written = sorted(dict.fromkeys(each.team for each in entries if each.team), key=len)
    spellings: dict[str, str] = {}
    for name in (*(each.team for each in people), *written):
        spellings.setdefault(_without_punctuation(name), name)
    meant = {name: spellings[_without_punctuation(name)] for name in written if as_seen(name) not in here}
    respelt = {name: other for name, other in meant.items() if as_seen(name) != as_seen(other)}
    return [each._replace(team=respelt.get(each.team or "", each.team)) for each in entries], list(respelt)


def _without_punctuation(team: str) -> str:
    """A mark between two digits stays, so that 1.1 is not 11."""
    return re.sub(r"(?<!\d)[\s.,;:!'’\"_-]|[\s.,;:!'’\"_-](?!\d)", "", as_seen(team)) or team


def _plain_id(roster_id: str) -> str:
    """A spreadsheet drops leading zeros, and people type an email address in either case."""
    return roster_id.casefold().lstrip("0")


def _may_be_one_id(one: str | None, other: str | None) -> bool:
    return not (one and other) or _plain_id(one) == _plain_id(other)


def _recognise(entries: Sequence[RosterEntry], people: Sequence[Row[Any]]) -> Known:
    """By id, and by name where either side has no id or only writes it differently."""
    by_id = {each.roster_id: each for each in people if each.roster_id}
    known = {each: by_id.pop(each.roster_id) for each in entries if each.roster_id in by_id}
    for entry, person in known.items():
        listed, stored = _words(entry.name), _words(person.name)
        if not (listed <= stored or stored <= listed):  # a middle name may come or go
            raise Conflict(
                f"Row {entry.row} gives the id {entry.roster_id!r} to {entry.name!r}, and it belongs to "
                f"{person.name!r}. If they are one person, write the name as before. If not, correct the id, or name "
                "another column with id_column (--id-column).",
                "id_taken",
            )
    unmatched = defaultdict(list)
    for person in people:
        if not person.roster_id or person.roster_id in by_id:
            unmatched[_words(person.name)].append(person)
    for entry in (each for each in entries if each not in known):
        namesakes = unmatched[_words(entry.name)]
        if fitting := [each for each in namesakes if _may_be_one_id(each.roster_id, entry.roster_id)]:
            same_team = (each for each in fitting if as_seen(each.team) == as_seen(entry.team or ""))
            known[entry] = next(same_team, fitting[0])
            namesakes.remove(known[entry])
    return known


def _words(name: str) -> frozenset[str]:
    """One system writes `Stone, Ada` where another writes `Ada Stone`."""
    return frozenset(re.findall(r"[^\s,]+", as_seen(name)) or [name])


def _about_other_ids(newcomers: Sequence[RosterEntry], people: Sequence[Row[Any]], known: Known) -> list[str]:
    """The same class under other ids is refused: every student would get a second token and a second grade."""
    matched = {each.id for each in known.values()}
    absent = {_words(each.name) for each in people if each.id not in matched}
    again = [each.name for each in newcomers if _words(each.name) in absent]
    if len(again) > max(1, len(newcomers) / 2):
        raise Conflict(
            f"{quoted(again)} are here already, under other ids. Name the column that the first roster's ids "
            "came from, with id_column (--id-column).",
            "id_taken",
        )
    if not again:
        return []
    return [f"Added as new people, though their names are here under other ids: {quoted(again)}."]


def _renamed_teams(known: Known) -> dict[str, str]:
    """What the file's teams are called here, where both have the same people. Elsewhere someone has changed teams."""
    here, listed = defaultdict(set), defaultdict(set)
    for entry, person in known.items():
        here[as_seen(entry.team or "")].add(person.team)
        listed[person.team].add(as_seen(entry.team or ""))
    never_named = {each.team for each in known.values() if each.team == each.name}
    return {
        key: team
        for key, (team, *others) in here.items()
        if key and not others and listed[team] == {key} and team not in never_named
    }


def _in_teams(
    register: Register, entries: Sequence[RosterEntry], people: Sequence[Row[Any]], known: Known
) -> list[Newcomer]:
    homes = _renamed_teams(known)
    rostered = {as_seen(each.team): each.team for each in people}
    homes |= rostered
    for entry in entries:
        if entry.team:
            homes.setdefault(as_seen(entry.team), entry.team)
    taken, numbers = set(homes), defaultdict[str, Iterator[int]](lambda: count(2))

    def team_of(entry: RosterEntry) -> str:
        if entry.team:
            return str(homes[as_seen(entry.team)])
        name = entry.name
        while as_seen(name) in taken:  # a number tells namesakes apart, since ids are for the host alone
            name = f"{entry.name[:72]} ({next(numbers[as_seen(entry.name)])})"
        taken.add(as_seen(name))
        return name

    names = list(map(team_of, entries))
    register.add_teams([name for name in dict.fromkeys(names) if as_seen(name) not in rostered])
    ids = dict(register.connection.execute(select(teams.c.name, teams.c.id).filter_by(**register.own)).all())
    return [
        Newcomer(ids[team], team, entry.name, entry.roster_id, from_roster=True)
        for entry, team in zip(entries, names, strict=True)
    ]
