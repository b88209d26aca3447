"""`creators`: whom the operator lets create competitions."""

from typer import Typer

from trueboard.cli import options
from trueboard.cli.hosts import Email
from trueboard_client.commands.output import say
from trueboard_client.commands.saved import host_client

app = Typer(help="For the operator: who else may create competitions.", no_args_is_help=True)


@app.command("list")
def list_creators(
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    admin_token: options.AdminToken = None,
) -> None:
    """Print their addresses, one a line."""
    for email in host_client(url, home, admin_token).creators():
        print(email)


@app.command()
def add(
    email: Email,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    admin_token: options.AdminToken = None,
) -> None:
    """Let someone create competitions. They are the host of their own, and see no others."""
    if token := host_client(url, home, admin_token).add_creator(email):
        print(f"Token: {token}")
        return say(f"Pass it on to {email}. It is their TRUEBOARD_ADMIN_TOKEN, and signs a browser in.")
    return say(f"{email} can create competitions once they sign in.")


@app.command()
def remove(
    email: Email,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    admin_token: options.AdminToken = None,
) -> None:
    """Take that right away. They stay the host of the competitions that they have."""
    host_client(url, home, admin_token).remove_creator(email)
    say(f"{email} can create no more competitions.")
