"""The part of `Client` for accounts and roles."""

from typing import Literal
from urllib.parse import quote

from trueboard_client import models
from trueboard_client.connection import Connection, at


class AccountCalls:
    _connection: Connection

    def account(self) -> models.Account:
        """Whom this token speaks for, and their role in each competition that it opens."""
        return models.Account(**self._connection.json("GET", "/account"))

    def ask_for_link(self, email: str) -> None:
        """Have the server mail a link that signs a browser in to that address's account."""
        self._connection.request("POST", "/sign-in-links", json={"email": email}, repeatable=False)

    def replace_token(self, slug: str | None = None) -> str:
        """Replace your token in that competition's series, or with no slug your account's. This client then uses it."""
        path = at(slug, "team", "token") if slug else "/account/token"
        token: str = self._connection.json("POST", path, repeatable=False)["token"]
        self._connection.token = token
        return token

    def hosts(self, slug: str) -> list[models.Host]:
        """The competition's hosts and assistants."""
        return [models.Host(**item) for item in self._connection.items(at(slug, "hosts"))]

    def add_host(self, slug: str, email: str, role: Literal["host", "assistant"] = "host") -> models.Host:
        """Make someone a host or an assistant. Adding them again replaces their role and their token."""
        body = {"email": email, "role": role}
        return models.Host(**self._connection.json("POST", at(slug, "hosts"), json=body))

    def remove_host(self, slug: str, email: str) -> None:
        """Take a host or an assistant off this competition."""
        self._connection.request("DELETE", at(slug, "hosts", email), repeatable=False)

    def creators(self) -> list[str]:
        """For the operator: the addresses of those who may create competitions."""
        return [item["email"] for item in self._connection.items("/creators")]

    def add_creator(self, email: str) -> str | None:
        """Let someone create competitions. On a server with no other way to sign in, it returns their token."""
        token: str | None = self._connection.json("POST", "/creators", json={"email": email})["token"]
        return token

    def remove_creator(self, email: str) -> None:
        """They stay the host of the competitions that they have."""
        self._connection.request("DELETE", f"/creators/{quote(email, safe='')}", repeatable=False)
