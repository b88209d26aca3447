"""`hosts`: who runs a competition."""

from typing import Annotated, Literal

from typer import Argument, Option, Typer

from trueboard.cli import options
from trueboard_client.commands.output import print_json, print_table, progress, say
from trueboard_client.commands.saved import host_client

app = Typer(help="Add and remove a competition's hosts and assistants.", no_args_is_help=True)

Email = Annotated[str, Argument(help="Their email address.")]


@app.command("list")
def list_hosts(
    slug: options.Slug,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """List the hosts and assistants."""
    hosts = host_client(url, home, admin_token).hosts(slug)
    if as_json:
        return print_json({"items": hosts})
    return print_table(["email", "role"], ([each.email, each.role] for each in hosts))


@app.command()
def add(
    slug: options.Slug,
    email: Email,
    role: Annotated[
        Literal["host", "assistant"],
        Option(help="An assistant sees teams and entries, gives extensions and reissues tokens."),
    ] = "host",
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """Make someone a host or an assistant. Adding them again replaces their role and their token."""
    made = host_client(url, home, admin_token).add_host(slug, email, role)
    if as_json:
        return print_json(made)
    print(f"Token: {made.token}\nLink: {made.link}")
    return progress(
        f"Pass these on to {made.email}: they are not shown again. The link signs a browser in once. "
        "The token is their TRUEBOARD_ADMIN_TOKEN."
    )


@app.command()
def remove(
    slug: options.Slug,
    email: Email,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    admin_token: options.AdminToken = None,
) -> None:
    """Take a host or an assistant off this competition. They stay in the others of its series."""
    host_client(url, home, admin_token).remove_host(slug, email)
    say(f"{email} has no part in running {slug} now.")
