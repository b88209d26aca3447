"""`backup` and `restore`."""

from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Typer

from trueboard.cli import options
from trueboard.cli.asking import Yes, require_consent
from trueboard.cli.serving import server_settings, set_aside_mark
from trueboard.errors import Invalid, Unavailable
from trueboard_client.commands.output import say

if TYPE_CHECKING:
    from trueboard.competitions.restoring import Rewind
    from trueboard.settings import Settings
    from trueboard.storage.database import Database

app = Typer()


@app.command()
def backup(
    destination: Annotated[Path, Argument(help="The new file.")],
    home: options.Home = options.DEFAULT_HOME,
    database_url: options.DatabaseUrl = None,
) -> None:
    """Copy a SQLite database consistently, while the server runs."""
    from trueboard.storage.backup import back_up
    from trueboard.storage.database import Database

    back_up(Database(_served(home, database_url).database), destination)
    say(f"Saved {destination}. It holds the labels, so keep it private. `trueboard restore` puts it back.")


@app.command()
def restore(
    copy: Annotated[
        str, Argument(help="A file from `backup`, or the URL of a PostgreSQL database that holds a dump.")
    ],
    yes: Yes = False,
    home: options.Home = options.DEFAULT_HOME,
    database_url: options.DatabaseUrl = None,
) -> None:
    """Go back to a backup, without reopening a competition or using fresh rows twice. Stop the server first."""
    from pydantic import SecretStr

    from trueboard.backend import Backend
    from trueboard.competitions.restoring import carry_over
    from trueboard.plugins import load_plugins
    from trueboard.storage.backup import replacing
    from trueboard.storage.database import Database
    from trueboard.storage.migrate import migrate

    settings = _served(home, database_url)
    load_plugins(settings.plugins)
    replaced, is_file = Database(settings.database), "://" not in copy
    with ExitStack() as stack:
        url = stack.enter_context(replacing(replaced, Path(copy))) if is_file else copy
        backend = Backend(settings.model_copy(update={"database_url": SecretStr(url)}))
        if backend.database.engine.url == replaced.engine.url:
            raise Invalid("That is the server's own database. Load the dump into a new one, and name that.")
        for database in (backend.database, replaced):
            stack.callback(database.engine.dispose)
        migrate(backend.database)
        found = _say_what_is_undone(backend.database, replaced)
        if not yes:
            require_consent("Restore it?", "Nothing was restored.")
        if found:
            carry_over(backend, replaced, found)
    then = (
        "Any database that it replaced is kept beside it."
        if is_file
        else "Start the server on that database."
    )
    say(f"Restored. {then} Other changes since the backup are undone, such as new tokens and corrections.")


def _served(home: Path, database_url: str | None) -> "Settings":
    """A copy of a leftover file would pass for a backup."""
    if not database_url and set_aside_mark(home).exists():
        raise Invalid(
            f"The server last ran on another database than the one in {home}. Name it with --database-url. "
            "To back up PostgreSQL, use pg_dump."
        )
    return server_settings(home, database_url)


def _say_what_is_undone(copy: "Database", replaced: "Database") -> list["Rewind"]:
    from sqlalchemy.exc import DBAPIError

    from trueboard.competitions.restoring import rewinds
    from trueboard.storage.backup import is_backup

    found = None
    with suppress(Unavailable, DBAPIError):
        found = None if is_backup(replaced) else list(rewinds(copy, replaced))
    if found is None:
        say(
            "There is no readable database to compare the backup with, so what came after it is unknown. "
            "Close each competition that has had a check or a close since, before participants can reach the server."
        )
        return []
    say("\n".join(each.in_words for each in found) or "No submission, check or close came after the backup.")
    return found
