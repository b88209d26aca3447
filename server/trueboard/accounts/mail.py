"""Mailing through the operator's SMTP server."""

import logging
import smtplib
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from urllib.parse import urlsplit

from trueboard.accounts import links
from trueboard.backend import Backend
from trueboard.errors import Conflict, Invalid, Unavailable
from trueboard.settings import Settings

_log = logging.getLogger("trueboard")

_PATIENCE = 20  # seconds
_GOING_DOWN = 421


class Undeliverable(Invalid):
    """The mail server refuses this message, and may take others."""

    code = "undeliverable"


class Mailer:
    def __init__(self, backend: Backend, smtp: smtplib.SMTP) -> None:
        self._backend = backend
        self._smtp = smtp

    def send_link(self, email: str, subject: str, path: str, seconds: int) -> None:
        settings = self._backend.settings
        link = links.for_address(self._backend.database, settings, email, path, seconds)
        lasts = f"{seconds // 86_400} days" if seconds >= 86_400 else f"{seconds // 60} minutes"
        text = (
            f"Open this link to sign in as {email}:\n\n{link}\n\n"
            f"It works once, within {lasts}. Do not pass it on: it opens your whole account.\n"
            f"You can ask for a new one at {settings.public_address}/sign-in\n\n"
            "If you did not expect this message, ignore it.\n"
        )
        self.send(email, subject, text, encoding="7bit")  # so that the link stays on one line

    def send(self, email: str, subject: str, text: str, encoding: str) -> None:
        settings, message = self._backend.settings, EmailMessage()
        message["From"], message["To"], message["Subject"] = settings.mail_from, email, subject
        message["Date"] = formatdate(usegmt=True)
        message["Message-ID"] = make_msgid(domain=urlsplit(settings.public_address).hostname)
        message.set_content(text, cte=encoding)
        try:
            self._smtp.send_message(message, to_addrs=[email])
        except smtplib.SMTPRecipientsRefused as error:
            if error.recipients[email][0] == _GOING_DOWN:
                raise
            raise Undeliverable(f"The mail server refuses the address {email}.") from error


@contextmanager
def mailer(backend: Backend) -> Iterator[Mailer]:
    settings = backend.settings
    require_mail(settings)
    try:
        with closing(_connect(settings)) as smtp:
            if settings.smtp_security == "starttls":
                smtp.starttls(context=ssl.create_default_context())
            if settings.smtp_user:
                smtp.login(settings.smtp_user, settings.smtp_password.get_secret_value())
            yield Mailer(backend, smtp)
    except OSError as error:  # smtplib's and ssl's own errors are of this kind too
        _log.warning("mail failed: %r", error)
        raise Unavailable(
            "The mail server failed. Try again later. The operator's log says why.", "mail_failed"
        ) from error


def _connect(settings: Settings) -> smtplib.SMTP:
    address = (settings.smtp_host or "", settings.smtp_port, urlsplit(settings.public_address).hostname)
    if settings.smtp_security == "tls":
        return smtplib.SMTP_SSL(*address, timeout=_PATIENCE, context=ssl.create_default_context())
    return smtplib.SMTP(*address, timeout=_PATIENCE)


def require_mail(settings: Settings) -> None:
    if not settings.smtp_host:
        raise Conflict(
            "This server sends no mail. Its operator can set TRUEBOARD_SMTP_HOST.", "mail_not_configured"
        )


def mail_link(backend: Backend, email: str, path: str, asker: str) -> None:
    """Every address gets one, and nothing here reads the accounts, so asking cannot tell who has one."""
    backend.links_asked_by.count(asker)
    backend.links_asked_for.count(email)
    with mailer(backend) as outbox:
        outbox.send_link(email, "Sign in to trueboard", path, links.ASKED_FOR_MINUTES * 60)
