"""What a host does with entries: baselines and late work."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from trueboard.cli import options
from trueboard_client.commands.output import cell, print_json, print_table, say
from trueboard_client.commands.saved import host_client

app = Typer()


@app.command()
def baseline(
    slug: options.Slug,
    name: Annotated[str, Argument(help="As the boards show it.")],
    file: Annotated[Path, Argument(exists=True, dir_okay=False, help="Its predictions.")],
    pool_order: Annotated[
        bool, Option("--pool-order", help="The file has no ids, and is in the sample's order.")
    ] = False,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """Put a line on the boards that takes no rank. It is scored and charged as any entry is."""
    client = host_client(url, home, admin_token)
    receipt = client.add_baseline(slug, name, file, order="pool" if pool_order else None)
    if as_json:
        return print_json(receipt)
    if receipt.score is None:
        return say(f"The baseline {name} is entered. The next release scores it.")
    if receipt.improved is False:
        return say(
            f"The baseline {name} did not clearly beat the best score, so only the final board shows it."
        )
    return say(f"The baseline {name} scores {cell(receipt.score)}.")


@app.command()
def late(
    slug: options.Slug,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """List the submissions that came after the close."""
    entries = host_client(url, home, admin_token).late_entries(slug)
    if as_json:
        return print_json({"items": entries})
    rows = (
        [e.id, e.team, f"{e.created_at:%Y-%m-%d %H:%M}", e.score, "admitted" * e.admitted] for e in entries
    )
    return print_table(["id", "team", "sent (UTC)", "held-back score", ""], rows)


@app.command()
def admit(
    slug: options.Slug,
    submission: Annotated[int, Argument(help="The id of a late submission.")],
    undo: Annotated[bool, Option("--undo", help="Take it off the final board again.")] = False,
    url: options.Url = options.DEFAULT_URL,
    home: options.Home = options.DEFAULT_HOME,
    admin_token: options.AdminToken = None,
    as_json: options.AsJson = False,
) -> None:
    """Make a late submission its team's entry on the final board, where it is labelled."""
    client = host_client(url, home, admin_token)
    entry = client.admit(slug, submission, admitted=not undo)
    if as_json:
        return print_json(entry)
    say(f"Submission {entry.id} of {entry.team} is {'off' if undo else 'on'} the final board.")
    earlier = sum(each.team == entry.team and each.id < entry.id for each in client.late_entries(slug))
    if earlier and not undo:
        say(f"The team sent {earlier:,} late before it, and may have tuned on their held-back scores.")
    return None
