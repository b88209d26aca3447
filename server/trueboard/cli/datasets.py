"""`datasets`: the tables that the server remembers."""

from typing import Annotated

from typer import Argument

from trueboard.cli import asking, options
from trueboard.cli.connecting import HostCommands
from trueboard_client import Client
from trueboard_client.commands.output import print_json, print_table, say

app = HostCommands(
    help="List and delete the tables that your competitions were made from.", no_args_is_help=True
)

_FORGOTTEN = (
    "The roles of its rows are forgotten, so a new competition could hide rows that teams already know."
)


@app.command("list")
def list_datasets(client: Client, as_json: options.AsJson = False) -> None:
    """List your datasets, each with the competitions that it served."""
    found = client.datasets()
    if as_json:
        return print_json({"items": found})
    rows = (
        [
            each.id,
            each.name,
            each.rows,
            ", ".join(f"{used.slug} ({used.status})" for used in each.competitions),
        ]
        for each in found
    )
    return print_table(["id", "name", "rows", "competitions"], rows)


@app.command("delete")
def delete_dataset(
    client: Client,
    name: Annotated[str, Argument(help="Its id, or the slug of a competition that it served.")],
    yes: asking.Yes = False,
) -> None:
    """Erase a dataset's labels from the database, and delete its closed competitions."""
    dataset = client.dataset(name)
    closed = ", ".join(each.slug for each in dataset.competitions if each.status == "closed")
    with_them = f", and with it the boards and submissions of {closed}" if closed else ""
    if not yes and all(each.status != "open" for each in dataset.competitions):
        warning = f"This deletes the dataset {dataset.name}{with_them}. {_FORGOTTEN} It cannot be undone."
        asking.require_typing(dataset.name, warning)
    client.delete_dataset(dataset.id)
    say(f"Deleted the dataset {dataset.name}{with_them}. {_FORGOTTEN}")
