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
Sigma = Annotated[float | None, Option(help="gaussian: the noise. Default: that of the smallest margin.")]
Epsilon = Annotated[float | None, Option(help="gaussian: the privacy loss of all answers together.")]
Delta = Annotated[float | None, Option(help="gaussian: goes with epsilon. Default: 1e-6.")]
Rounds = Annotated[int | None, Option(help="How many checks or releases. Default: up to 4.")]
LiveFraction = Annotated[
    float | None,
    Option(help="checked: of the rows not held back, the share that is live at first."),
]
IdColumn = Annotated[str | None, Option(help="The file's id column.")]
Target = Annotated[str | None, Option(help="The file's label column.")]
DescriptionFile = Annotated[
    Path | None, Option(exists=True, dir_okay=False, help="The description, from a file.")
]
