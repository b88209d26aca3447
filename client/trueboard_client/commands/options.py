"""Arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

DEFAULT_URL = "http://127.0.0.1:8000"
DEFAULT_HOME = Path("~/.trueboard")

Slug = Annotated[str, Argument(help="The competition's short name.")]
Url = Annotated[str, Option(envvar="TRUEBOARD_URL", help="The server.")]
Home = Annotated[
    Path, Option(envvar="TRUEBOARD_HOME", help="The folder for the SQLite file and saved tokens.")
]
Token = Annotated[
    str | None, Option(envvar="TRUEBOARD_TOKEN", help="A team's token. Default: the one saved by join.")
]
TeamName = Annotated[str | None, Option("--team", help="Which saved team. Default: the one joined last.")]
AdminToken = Annotated[
    str | None,
    Option(envvar="TRUEBOARD_ADMIN_TOKEN", help="A host's token. Default: the one saved by serve."),
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
