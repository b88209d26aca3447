"""`hosts`: who runs a competition."""

from typing import Annotated, Literal

from typer import Argument, Option

from trueboard.cli import options
from trueboard.cli.connecting import HostCommands
from trueboard_client import Client
from trueboard_client.commands.output import print_json, print_table, progress, say

app = HostCommands(help="Add and remove a competition's hosts and assistants.", no_args_is_help=True)

Email = Annotated[str, Argument(help="Their email address.")]


@app.command("list")
def list_hosts(client: Client, slug: options.Slug, as_json: options.AsJson = False) -> None:
    """List the hosts and assistants."""
    hosts = client.hosts(slug)
    if as_json:
        return print_json({"items": hosts})
    return print_table(["email", "role"], ([each.email, each.role] for each in hosts))


@app.command()
def add(
    client: Client,
    slug: options.Slug,
    email: Email,
    role: Annotated[
        Literal["host", "assistant"],
        Option(help="An assistant sees teams and entries, gives extensions and reissues tokens."),
    ] = "host",
    as_json: options.AsJson = False,
) -> None:
    """Make someone a host or an assistant. Adding them again replaces their role and their token."""
    made = client.add_host(slug, email, role)
    if as_json:
        return print_json(made)
    print(f"Token: {made.token}\nLink: {made.link}")
    return progress(
        f"Pass these on to {made.email}: they are not shown again. The link signs a browser in once. "
        "The token is their TRUEBOARD_ADMIN_TOKEN."
    )


@app.command()
def remove(client: Client, slug: options.Slug, email: Email) -> None:
    """Take a host or an assistant off this competition. They stay in the others of its series."""
    client.remove_host(slug, email)
    say(f"{email} has no part in running {slug} now.")
