"""`creators`: whom the operator lets create competitions."""

from trueboard.cli.connecting import HostCommands
from trueboard.cli.hosts import Email
from trueboard_client import Client
from trueboard_client.commands.output import say

app = HostCommands(help="For the operator: who else may create competitions.", no_args_is_help=True)


@app.command("list")
def list_creators(client: Client) -> None:
    """Print their addresses, one a line."""
    for email in client.creators():
        print(email)


@app.command()
def add(client: Client, email: Email) -> None:
    """Let someone create competitions. They are the host of their own, and see no others."""
    if token := client.add_creator(email):
        print(f"Token: {token}")
        return say(f"Pass it on to {email}. It is their TRUEBOARD_ADMIN_TOKEN, and signs a browser in.")
    return say(f"{email} can create competitions once they sign in.")


@app.command()
def remove(client: Client, email: Email) -> None:
    """Take that right away. They stay the host of the competitions that they have."""
    client.remove_creator(email)
    say(f"{email} can create no more competitions.")
