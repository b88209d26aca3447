"""A competition's list of news: what its hosts post, its corrections, and changes to its times."""

from collections.abc import Sequence

from sqlalchemy import Connection, insert, select

from trueboard.competitions.schemas import Announcement, Correction
from trueboard.schemas import in_utc, moment
from trueboard.storage.database import Database
from trueboard.storage.ledger import Ledger
from trueboard.storage.tables import announcements


def post(connection: Connection, ledger: Ledger, kind: str, text: str) -> None:
    """Under the competition's lock."""
    ledger.save(connection, announcements=ledger.announcements + 1)
    key = {"competition_id": ledger.competition_id, "number": ledger.announcements}
    connection.execute(insert(announcements).values(**key, kind=kind, text=text, posted_at=ledger.now))


def post_move(
    connection: Connection, ledger: Ledger, what: str, old: float | None, new: float | None
) -> None:
    if old != new:
        change = f"is now {in_utc(new)}" if new else "no longer has a set time"
        post(
            connection, ledger, "schedule", f"The {what} {change}.{f' It was {in_utc(old)}.' if old else ''}"
        )


def newest_first(database: Database, ledger: Ledger, corrections: Sequence[Correction]) -> list[Announcement]:
    found = [
        Announcement(
            kind="correction",
            text=f"The host corrected {each.labels:,} label{'s' * (each.labels != 1)}. {each.note or ''}".strip(),
            posted_at=each.corrected_at,
        )
        for each in corrections
    ]
    if ledger.announcements:
        query = select(announcements).filter_by(competition_id=ledger.competition_id)
        with database.read() as connection:
            rows = connection.execute(query.order_by(announcements.c.number).limit(ledger.announcements))
            found += [
                Announcement(kind=row.kind, text=row.text, posted_at=moment(row.posted_at)) for row in rows
            ]
    return sorted(found, key=lambda each: each.posted_at)[::-1]
