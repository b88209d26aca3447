"""Arguments and options that several of the host's commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trueboard_client.commands.options import DEFAULT_HOME as DEFAULT_HOME
from trueboard_client.commands.options import DEFAULT_URL as DEFAULT_URL
from trueboard_client.commands.options import AdminToken as AdminToken
from trueboard_client.commands.options import AsJson as AsJson
from trueboard_client.commands.options import Home as Home
from trueboard_client.commands.options import Slug as Slug
from trueboard_client.commands.options import Url as Url

DatabaseUrl = Annotated[
    str | None, Option(envvar="TRUEBOARD_DATABASE_URL", help="Default: SQLite, in the home folder.")
]
Peek = Annotated[bool, Option("--peek", help="Look at exact scores while it is open. Tell no participant.")]

Solution = Annotated[
    Path | None,
    Argument(
        exists=True,
        help="CSV, .xlsx, Parquet or JSON, or a folder with one for each class. It may be zipped.",
    ),
]
DescriptionFile = Annotated[
    Path | None, Option(exists=True, dir_okay=False, help="The description, from a file.")
]
