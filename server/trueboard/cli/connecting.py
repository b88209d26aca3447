"""Commands that a host gives to a server."""

from collections.abc import Callable
from functools import update_wrapper
from inspect import Signature, signature
from typing import Any

from typer import Typer

from trueboard.cli.options import DEFAULT_HOME, DEFAULT_URL, AdminToken, Home, Url
from trueboard_client.commands.saved import host_client


class HostCommands(Typer):
    """A command's first parameter is the host's client, which is made from --url, --home and --admin-token."""

    def command(self, *arguments: Any, **settings: Any) -> Callable[[Any], Any]:
        register = super().command(*arguments, **settings)
        return lambda command: register(_connected(command))


def _connected(command: Callable[..., None]) -> Callable[..., None]:
    def run(
        url: Url = DEFAULT_URL, home: Home = DEFAULT_HOME, admin_token: AdminToken = None, **own: Any
    ) -> None:
        command(host_client(url, home, admin_token), **own)

    _client, *own = signature(command).parameters.values()
    *shared, _own = signature(run).parameters.values()
    vars(run)["__signature__"] = Signature([*own, *shared])
    return update_wrapper(run, command)
