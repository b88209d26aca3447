"""A mail server and an OpenID Connect provider on loopback, and ways to sign in through them."""

import re
from contextlib import contextmanager
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller

from tests.servers import InProcessServer
from tests.web.visitors import Visitor, value_of
from trueboard.cli.serving import free_port


class Inbox:
    """It takes `room` more messages and then goes down, and knows no address that begins with `nobody`."""

    def __init__(self):
        self.messages, self.room = [], float("inf")

    async def handle_RCPT(self, server, session, envelope, address, options):
        if self.room <= 0:
            return "421 Going down"
        if address.startswith("nobody"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        self.room -= 1
        self.messages.append(
            (*envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default))
        )
        return "250 OK"

    def links(self, email):
        texts = (message.get_content() for to, message in self.messages if to == email)
        return [re.search(r"\S+key=\S+", text)[0] for text in texts]


@contextmanager
def server_with_mail(home, database_url=None, **settings):
    inbox, port = Inbox(), free_port("127.0.0.1")
    smtp = Controller(inbox, "127.0.0.1", port, server_hostname="localhost")
    smtp.start()
    mail = {
        "smtp_host": "127.0.0.1",
        "smtp_port": port,
        "smtp_security": "none",
        "mail_from": "tb@example.org",
    }
    try:
        with InProcessServer(home, database_url, **mail, **settings) as server:
            server.inbox = inbox
            yield server
    finally:
        smtp.stop()


def follow(server, link, visitor=None):
    """The page that the link's button leads to, and the browser."""
    visitor = visitor or Visitor(server)
    return visitor.post("/sign-in/link", data={"key": value_of(visitor.get(link), "key")}), visitor


def signed_in(server, email):
    server.client().ask_for_link(email)
    return follow(server, server.inbox.links(email.lower())[-1])[1]


def account_client(server, email):
    page = signed_in(server, email).post("/account/token")
    return server.client(re.search(r"tb_account_[\w-]+", page.text)[0])


def roles(client):
    return [(each.competition, each.role) for each in client.account().roles]
