"""Which line a submission is for, with the competition locked. A refusal later on takes a new line back."""

from sqlalchemy import select

from trueboard.competitions.release import Locked
from trueboard.core.lines import HOST
from trueboard.errors import Conflict
from trueboard.files.cells import quoted
from trueboard.storage.records import EntryRecord
from trueboard.storage.tables import teams
from trueboard.submissions.schemas import Envelope
from trueboard.teams.names import as_seen


def entry_for(locked: Locked, team_id: int, name: str | None) -> EntryRecord:
    own, most = locked.store.entries_of(team_id), locked.rules.entries_per_team
    for entry in own:
        if as_seen(entry.name or "") == as_seen(name or ""):
            return entry
    if team_id == HOST:
        namesake = select(teams.c.id).filter_by(
            competition_id=locked.ledger.competition_id, name_key=as_seen(name or "")
        )
        if locked.store.connection.scalar(namesake):
            raise Conflict(f"A team is called {name!r}. Choose another name.", "name_taken")
    elif most == 1 and own and None in (name, own[0].name):  # a team's only line needs no name
        return own[0]
    elif len(own) >= most:
        names = [quoted([each.name]) if each.name else "one with no name" for each in own]
        raise Conflict(
            f"Your team has as many entries as it may: {', '.join(names)}. Submit to one of them (--entry).",
            "too_many_entries",
        )
    return locked.store.add_entry(team_id, name)


def describe(locked: Locked, entry: EntryRecord, envelope: Envelope) -> None:
    """What is left out stays as it was. A repeat can change these too, at no cost, until the close."""
    words = entry.name or envelope.entry, envelope.link or entry.link, envelope.entry_note or entry.note
    if words != (entry.name, entry.link, entry.note):
        if locked.store.is_closed and entry.submissions:
            raise Conflict(
                "The deadline has passed, so this entry's name, link and note are fixed. Leave them out.",
                "competition_closed",
                reason="entry_fixed",
            )
        entry.name, entry.link, entry.note = words
        locked.store.save_entry(entry)
        locked.ledger.revision += 1
