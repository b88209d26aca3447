"""Posting a host's message, and mailing it to the members."""

from contextlib import suppress

from sqlalchemy import select

from trueboard.accounts import mail
from trueboard.backend import Backend
from trueboard.competitions import announcements
from trueboard.competitions.schemas import Announced, NewAnnouncement
from trueboard.competitions.service import Competition
from trueboard.errors import Conflict, Unavailable
from trueboard.schemas import moment
from trueboard.storage import tables
from trueboard.storage.ledger import lock

_SAME_SENDING = 600  # seconds, within which the same words are a form or a request that was sent again


def announce(backend: Backend, competition: Competition, wanted: NewAnnouncement) -> Announced:
    own = {"competition_id": competition.id}
    with backend.database.write() as connection:
        ledger = lock(connection, competition.id)
        same = select(tables.announcements.c.posted_at).filter_by(
            **own, number=ledger.announcements, text=wanted.text
        )
        if (connection.scalar(same) or 0) > ledger.now - _SAME_SENDING:
            raise Conflict("That has just been announced, so it is not sent again.", "already_announced")
        announcements.post(connection, ledger, "message", wanted.text)
        people = connection.scalars(select(tables.members.c.email).filter_by(**own)).all()
    addresses = [each for each in people if each] if wanted.mail and backend.settings.smtp_host else []
    mailed = _mail(backend, competition, wanted.text, addresses) if addresses else 0
    return Announced(
        kind="message",
        text=wanted.text,
        posted_at=moment(ledger.now),
        mailed=mailed,
        not_mailed=len(people) - mailed,
    )


def _mail(backend: Backend, competition: Competition, text: str, addresses: list[str]) -> int:
    """One message for each person, so that nobody learns another's address."""
    subject = f"News from {' '.join(competition.title.split())}"
    body = f"{text}\n\n{backend.settings.public_address}/competitions/{competition.slug}\n"
    mailed = 0
    with (
        suppress(Unavailable),
        mail.mailer(backend) as outbox,
    ):  # it is posted, and the answer says how far it got
        for email in addresses:
            with suppress(mail.Undeliverable):
                outbox.send(email, subject, body, encoding="quoted-printable")
                mailed += 1
    return mailed
