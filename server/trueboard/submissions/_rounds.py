"""Releasing a round of `rounds`. Only `release` calls this, with the competition locked."""

import numpy as np
from sqlalchemy import Connection, and_, bindparam, insert, select, update

from trueboard.competitions.ledger import Ledger
from trueboard.competitions.rules import Rules
from trueboard.errors import Conflict
from trueboard.storage.tables import releases, round_scores, submissions, teams
from trueboard.submissions.rows import released_columns
from trueboard.submissions.standing import STANDING_COLUMNS, advance

_ENTRIES = (
    select(teams.c.id, teams.c.entry_id, submissions.c.sealed, *(teams.c[name] for name in STANDING_COLUMNS))
    .join(
        submissions,
        and_(submissions.c.competition_id == teams.c.competition_id, submissions.c.id == teams.c.entry_id),
    )
    .where(teams.c.competition_id == bindparam("competition"), ~teams.c.disqualified)
)


def release_on_request(connection: Connection, ledger: Ledger, rules: Rules, number: int | None) -> None:
    if rules.rounds is None:
        raise Conflict("Only the mechanism rounds has releases. This one scores on submission.", "not_rounds")
    following = ledger.released_rounds + 1
    if number is not None and number < following:
        return  # it is out already
    ledger.require_open("no round can be released")
    if following > rules.rounds.rounds:
        raise Conflict(
            f"All {rules.rounds.rounds} rounds are out. Close it to get the final board.", "rounds_exhausted"
        )
    if number not in (None, following):
        raise Conflict(f"Round {following} comes next.", "round_out_of_order")
    if connection.execute(_ENTRIES.limit(1), {"competition": ledger.competition_id}).first() is None:
        raise Conflict("No team has an entry yet, so a release would only waste its fold.", "no_entries")
    release_next(connection, ledger, rules)


def release_next(connection: Connection, ledger: Ledger, rules: Rules) -> None:
    assert rules.rounds is not None
    fold, competition = ledger.released_rounds, {"competition": ledger.competition_id}
    entries = connection.execute(_ENTRIES, competition).all()
    ledger.save(connection, released_rounds=fold + 1, most_entries=max(ledger.most_entries, len(entries)))
    this_round = {"competition_id": ledger.competition_id, "round": fold + 1}
    connection.execute(insert(releases), {**this_round, "entries": len(entries), "released_at": ledger.now})
    if not entries:
        return

    answers = rules.rounds.release(fold, [np.frombuffer(entry.sealed, "<f8") for entry in entries])
    scored, standings, history = [], [], []
    for entry, answer in zip(entries, answers, strict=True):
        released = released_columns(rules, answer)
        standing = {name: getattr(entry, name) for name in STANDING_COLUMNS}
        advance(standing, rules, {"id": entry.entry_id, **released})
        scored.append({**competition, "row": entry.entry_id, **released})
        standings.append({**competition, "row": entry.id, **standing})
        history.append({**this_round, "submission_id": entry.entry_id, "score": released["score"]})
    for table, rows in ((submissions, scored), (teams, standings)):
        change = update(table).where(
            table.c.competition_id == bindparam("competition"), table.c.id == bindparam("row")
        )
        connection.execute(change, rows)
    connection.execute(insert(round_scores), history)
