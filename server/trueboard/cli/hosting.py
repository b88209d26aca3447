"""What a host does with a running competition."""

from typing import Annotated

from typer import Argument, Option

from trueboard.cli import asking, options
from trueboard.cli.connecting import HostCommands
from trueboard_client import Client
from trueboard_client.commands.output import print_json, say

app = HostCommands()


@app.command()
def release(
    client: Client,
    slug: options.Slug,
    number: Annotated[
        int | None, Option("--round", help="Default: the next. One that is out is not redone.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Run a check, or a release of rounds: score every team's entry on fresh rows."""
    from trueboard.core.mechanisms.base import rounded_up

    before = client.competition(slug)
    done = client.release(slug, number)
    if as_json:
        return print_json(done)
    name = f"{'Check' if before.has_checks else 'Round'} {done.round}"
    state = "was out already, so nothing changed" if done.round <= (before.released_rounds or 0) else "is out"
    width = f", each with a margin of {rounded_up(done.width)}" if done.width else ""
    return say(f"{name} {state}. Entries scored: {done.entries:,}{width}.")


@app.command()
def announce(
    client: Client,
    slug: options.Slug,
    text: Annotated[str, Argument(help="Markdown.")],
    no_mail: Annotated[bool, Option("--no-mail", help="Only post it.")] = False,
    as_json: options.AsJson = False,
) -> None:
    """Post to the competition's page, and mail the members where the server sends mail."""
    done = client.announce(slug, text, mail=not no_mail)
    counts = f"Members mailed: {done.mailed:,} of {done.mailed + done.not_mailed:,}."
    if done.not_mailed and not no_mail:
        counts += " Mail needs a member's address, and a server that is set up to send it."
    print_json(done) if as_json else say(f"It is posted. {counts}")


@app.command()
def close(
    client: Client,
    slug: options.Slug,
    end_extensions: Annotated[
        bool, Option("--end-extensions", help="Close it even though a team's extension is running.")
    ] = False,
    yes: asking.Yes = False,
    as_json: options.AsJson = False,
) -> None:
    """End a competition for good."""
    if not yes:
        asking.require_consent(f"Close {slug}? It cannot be opened again.", "Nothing was closed.")
    competition = client.close_competition(slug, end_extensions=end_extensions)
    print_json(competition) if as_json else say(
        f"{slug} is closed. `trueboard final {slug}` shows the final board."
    )


@app.command()
def delete(
    client: Client,
    slug: options.Slug,
    file: Annotated[str | None, Option(help="Delete only the data file of this name.")] = None,
    yes: asking.Yes = False,
) -> None:
    """Delete a competition with its teams, submissions and files, or one of its data files."""
    title = client.competition(slug).title
    if not yes:
        what = f"{title!r} with all its teams and submissions" if file is None else f"{file!r} from {title!r}"
        asking.require_typing(slug, f"This deletes {what}, and cannot be undone.")
    client.delete_competition(slug) if file is None else client.delete_file(slug, file)
    say(f"Deleted {file or slug}.")
