"""Telling which rows of a class list are one person, and which people and teams are here already."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import Row

from trueboard.accounts.schemas import as_address
from trueboard.errors import Conflict, Invalid, InvalidFile
from trueboard.files.cells import quoted
from trueboard.files.roster import RosterEntry
from trueboard.schemas import validated
from trueboard.teams.names import as_seen
from trueboard.teams.schemas import RosterRow

Known = Mapping[RosterEntry, Row[Any]]


def one_for_each_person(listed: Sequence[RosterEntry], by_name: bool) -> list[RosterEntry]:
    """A form or a quiz has a row for each attempt. Without ids, only the host knows that these are no namesakes."""
    latest: dict[tuple[str | None, ...], RosterEntry] = {}
    owners: dict[str, str] = {}
    for entry in listed:
        try:
            validated(RosterRow, {"name": entry.name, "id": entry.roster_id or "", "team": entry.team})
        except Invalid as error:
            raise InvalidFile(
                f"Row {entry.row} of the roster: {error.detail}", reason="unfit_name"
            ) from error
        name = as_seen(entry.name)
        key = (
            (_plain_id(entry.roster_id), name) if entry.roster_id else (None, name, as_seen(entry.team or ""))
        )
        if key in latest and not (entry.roster_id or by_name):
            raise InvalidFile(
                f"{entry.name!r} is repeated, with no id. If these are two people, give them ids. If each name is "
                "one person, set id_column to none (--id-column none).",
                reason="repeated_name",
            )
        if entry.roster_id and as_seen(owners.setdefault(entry.roster_id, entry.name)) != name:
            raise InvalidFile(
                f"Each person in the roster needs their own id. {owners[entry.roster_id]!r} and {entry.name!r} "
                f"both have {entry.roster_id!r}.",
                reason="repeated_id",
            )
        latest[key] = entry
    return list(latest.values())


def with_one_spelling_for_each_team(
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


def _may_be_one_person(namesake: Row[Any], entry: RosterEntry) -> bool:
    one, other = namesake.roster_id, entry.roster_id
    same_address = namesake.email is not None and namesake.email == as_address(entry.email or "")
    return same_address or not (one and other) or _plain_id(one) == _plain_id(other)


def recognise(entries: Sequence[RosterEntry], people: Sequence[Row[Any]]) -> Known:
    """By id, and by name where either side has no id or only writes it differently, or both have one address."""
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
        if fitting := [each for each in namesakes if _may_be_one_person(each, entry)]:
            same_team = (each for each in fitting if as_seen(each.team) == as_seen(entry.team or ""))
            known[entry] = next(same_team, fitting[0])
            namesakes.remove(known[entry])
    return known


def _words(name: str) -> frozenset[str]:
    """One system writes `Stone, Ada` where another writes `Ada Stone`."""
    return frozenset(re.findall(r"[^\s,]+", as_seen(name)) or [name])


def about_other_ids(newcomers: Sequence[RosterEntry], people: Sequence[Row[Any]], known: Known) -> list[str]:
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


def renamed_teams(known: Known) -> dict[str, str]:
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


def own_addresses(
    entries: Sequence[RosterEntry], everyone: Sequence[Row[Any]], known: Known
) -> dict[RosterEntry, str]:
    """Those that are well formed and one person's alone."""
    listed = {each: address for each in entries if (address := as_address(each.email or ""))}
    counts = Counter(listed.values())
    usable = {entry: address for entry, address in listed.items() if counts[address] == 1}
    while True:  # whoever is refused a new address keeps their old one, which another row may have asked for
        renewed = {known[each].id for each in usable if each in known}
        kept = {each.email for each in everyone if each.id not in renewed}
        if kept.isdisjoint(usable.values()):
            return usable
        usable = {entry: address for entry, address in usable.items() if address not in kept}
