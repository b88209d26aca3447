"""`datasets`: the tables that the server remembers."""

from typing import Annotated

from typer import Argument, Typer, prompt

from trueboard.cli import asking, options
from trueboard.errors import Invalid
from trueboard_client.commands.output import print_json, print_table, progress, say
from trueboard_client.commands.saved import host_client

app = Typer(help="List and delete the tables that your competitions were made from.", no_args_is_help=True)

_FORGOTTEN = (
    "The roles of its rows are forgotten, so a new competition could hide rows that teams already know."
)


@app.command("list")
def list_datasets(
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """List your datasets, each with the competitions that it served."""
    found = host_client(url, home, admin_token).datasets()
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
    name: Annotated[str, Argument(help="Its id, or the slug of a competition that it served.")],
    yes: asking.Yes = False,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    admin_token: options.AdminToken = None,
) -> None:
    """Erase a dataset's labels from the database, and delete its closed competitions."""
    client = host_client(url, home, admin_token)
    dataset = client.dataset(name)
    closed = ", ".join(each.slug for each in dataset.competitions if each.status == "closed")
    with_them = f", and with it the boards and submissions of {closed}" if closed else ""
    if not yes and all(each.status != "open" for each in dataset.competitions):
        progress(f"This deletes the dataset {dataset.name}{with_them}. {_FORGOTTEN} It cannot be undone.")
        if prompt(f"Type {dataset.name} to confirm (or run with --yes)", err=True).strip() != dataset.name:
            raise Invalid("Nothing was deleted.")
    client.delete_dataset(dataset.id)
    say(f"Deleted the dataset {dataset.name}{with_them}. {_FORGOTTEN}")
