"""Mailing each member a link. A person is marked once theirs has gone, so a second run sends only the rest."""

from contextlib import suppress

from sqlalchemy import select, update

from trueboard.accounts import links, mail
from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.errors import Unavailable
from trueboard.storage.database import Now
from trueboard.storage.tables import members
from trueboard.teams.schemas import Mailing


def mail_links(backend: Backend, competition: Competition) -> Mailing:
    mail.require_mail(backend.settings)
    own = {"competition_id": competition.id}
    with backend.database.read() as connection:
        query = select(members.c.name, members.c.email).filter_by(**own, mailed_at=None)
        people = connection.execute(query.order_by(members.c.id)).all()
    addresses = [each.email for each in people if each.email]
    subject, path = (
        f"Sign in to {' '.join(competition.title.split())}",
        f"/competitions/{competition.slug}/team",
    )
    sent, refused = 0, []
    with suppress(Unavailable), mail.mailer(backend) as outbox:  # the answer says how far it got
        for email in addresses:
            try:
                outbox.send_link(email, subject, path, links.INVITATION_DAYS * 86_400)
            except mail.Undeliverable:
                refused.append(email)
                continue
            with backend.database.write() as connection:
                connection.execute(update(members).filter_by(**own, email=email).values(mailed_at=Now()))
            sent += 1
    return Mailing(
        sent=sent,
        refused=refused,
        unsent=len(addresses) - sent - len(refused),
        without_address=[each.name for each in people if not each.email],
    )
