"""Making teams from a class list. Whoever is here already keeps their token, and their team unless regrouped."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import Any

from sqlalchemy import Row, select, update

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.files.cells import quoted
from trueboard.files.roster import Columns, RosterEntry, read_roster
from trueboard.storage.tables import competitions, members, teams
from trueboard.teams import roster_matching as matching
from trueboard.teams.names import as_seen
from trueboard.teams.people import with_links
from trueboard.teams.register import Newcomer, Register
from trueboard.teams.roster_matching import Known
from trueboard.teams.schemas import Regrouped, Roster, RosterOptions
from trueboard.teams.series import locked_series

Homes = Mapping[RosterEntry, str]
"""The name of the team that each person is to be in."""


def import_roster(
    backend: Backend,
    competition: Competition,
    content: bytes,
    options: RosterOptions,
    retry_key: str | None = None,
) -> Roster:
    columns = Columns(options.name_column, options.id_column, options.team_column, options.email_column)
    listed, notes = read_roster(content, columns)
    entries = matching.one_for_each_person(listed, by_name=(options.id_column or "").casefold() == "none")
    if len(entries) < len(listed):
        notes.append(f"Rows that repeat a person: {len(listed) - len(entries):,}. The last of each counts.")
    with locked_series(backend, competition) as series:
        register = series.own
        register.ledger.require_open("no team can join")
        everyone = register.people()
        people = [each for each in everyone if each.from_roster]
        entries, respelt = matching.with_one_spelling_for_each_team(entries, people)
        known = matching.recognise(entries, people)
        addresses = matching.own_addresses(entries, everyone, known)
        homes = _homes(register, entries, people, known, options.regroup)
        moves = _moves(register, known, homes)
        if respelt:
            notes.append(f"Read as another team's name, with other punctuation: {quoted(respelt)}.")
        notes += matching.about_other_ids([each for each in entries if each not in known], people, known)
        notes += _about_the_outcome(entries, known, addresses, homes, options.regroup)
        if options.dry_run:
            notes.append(f"People who would be added: {len(entries) - len(known):,}.")
            return Roster(items=[], moves=moves, notes=notes)
        made = register.just_made(people, retry_key)
        new = register.add_people(_store(register, people, known, addresses, homes), retry_key)
        series.seat_everywhere(new)
        made += new
        if made and backend.settings.links_are_local:
            notes.append(
                "The links open only on the server's own machine. Its operator can set TRUEBOARD_PUBLIC_URL."
            )
        return Roster(items=with_links(backend, competition, register, made), moves=moves, notes=notes)


def _about_the_outcome(
    entries: Sequence[RosterEntry],
    known: Known,
    addresses: Mapping[RosterEntry, str],
    homes: Homes,
    regroup: bool,
) -> Iterator[str]:
    if unusable := [each.name for each in entries if each.email and each not in addresses]:
        yield f"No address is taken for {quoted(unusable)}: it is mistyped, or someone else has it too."
    if known:
        yield f"Here already, with the same token{' and team' * (not regroup)} as before: {len(known):,}."
    if elsewhere := [
        each.name for each in entries if each.team and as_seen(each.team) != as_seen(homes[each])
    ]:
        advice = "" if regroup else " To follow the file, regroup (--regroup)."
        yield f"The file has another team for {quoted(elsewhere)}.{advice}"


def _homes(
    register: Register,
    entries: Sequence[RosterEntry],
    people: Sequence[Row[Any]],
    known: Known,
    regroup: bool,
) -> Homes:
    mates = defaultdict(list)
    for person in people:
        mates[person.team].append(person)
    renamed = select(teams.c.first_name_key, teams.c.name).filter_by(**register.own).order_by(teams.c.id)
    called = {} if regroup else matching.renamed_teams(known)
    called |= {key: name for key, name in register.connection.execute(renamed) if key and name in mates}
    called |= {as_seen(name): name for name in mates}
    for entry in entries:
        if entry.team and (regroup or entry not in known):
            called.setdefault(as_seen(entry.team), entry.team)
    joined = {called.get(as_seen(each.team)) for each in entries if each.team}
    taken, numbers = set(map(as_seen, called.values())), defaultdict[str, Iterator[int]](lambda: count(2))

    def home_of(entry: RosterEntry) -> str:
        person = known.get(entry)
        if person and not regroup:
            return str(person.team)
        if entry.team:
            return called[as_seen(entry.team)]
        if person and len(mates[person.team]) == 1 and person.team not in joined:  # alone already
            return str(person.team)
        name = entry.name
        while as_seen(name) in taken:  # a number tells namesakes apart, since ids are for the host alone
            name = f"{entry.name[:72]} ({next(numbers[as_seen(entry.name)])})"
        taken.add(as_seen(name))
        return name

    homes = {entry: home_of(entry) for entry in entries}
    register.require_free([name for name in homes.values() if name not in mates])
    return homes


def _moves(register: Register, known: Known, homes: Homes) -> list[Regrouped]:
    return [
        Regrouped(
            member_id=person.id,
            member=person.name,
            old_team=person.team,
            new_team=homes[entry],
            submissions_left=register.team(person.team_id).submissions,
        )
        for entry, person in known.items()
        if homes[entry] != person.team
    ]


def _store(
    register: Register,
    people: Sequence[Row[Any]],
    known: Known,
    addresses: Mapping[RosterEntry, str],
    homes: Homes,
) -> list[Newcomer]:
    """It makes the teams and brings those who are here up to date, and gives the others."""
    connection, ids = register.connection, {each.team: each.team_id for each in people}
    connection.execute(
        update(competitions).filter_by(id=register.ledger.competition_id).values(registration="roster")
    )
    new = [name for name in dict.fromkeys(homes.values()) if name not in ids]
    ids.update(zip(new, register.add_teams(new), strict=True))
    readdressed = [
        person.id for entry, person in known.items() if addresses.get(entry, person.email) != person.email
    ]
    own = update(members).filter_by(**register.own)
    # First, since two people may exchange their addresses.
    connection.execute(own.where(members.c.id.in_(readdressed)).values(email=None, mailed_at=None))
    for entry, person in known.items():
        current = {
            "team_id": ids[homes[entry]],
            "roster_id": person.roster_id or entry.roster_id,
            "email": addresses.get(entry, person.email),
            "gradebook": json.dumps(json.loads(person.gradebook or "{}") | dict(entry.gradebook)),
        }
        connection.execute(own.where(members.c.id == person.id), current)
    for team_id in {each.team_id for each in known.values()} - {ids[name] for name in homes.values()}:
        register.drop_if_unused(team_id)
    return [
        Newcomer(
            ids[team],
            team,
            each.name,
            each.roster_id,
            True,
            addresses.get(each),
            json.dumps(dict(each.gradebook)),
        )
        for each, team in homes.items()
        if each not in known
    ]
