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
    str | None, Option(envvar="TRUEBOARD_ADMIN_TOKEN", help="Default: the one saved by serve.")
]
DatabaseUrl = Annotated[
    str | None, Option(envvar="TRUEBOARD_DATABASE_URL", help="Default: SQLite, in the home folder.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Peek = Annotated[bool, Option("--peek", help="Look at exact scores while it is open. Tell no participant.")]

Solution = Annotated[
    Path | None, Argument(exists=True, dir_okay=False, help="CSV, .xlsx, Parquet or JSON. It may be zipped.")
]
Metric = Annotated[
    str | None,
    Option(help="Such as accuracy, rmse, roc_auc or f1. Default: error. A wrong name lists them all."),
]
LossBound = Annotated[float | None, Option(help="Clip each row's loss here (for rmse, its squared error).")]
Sigma = Annotated[
    float | None, Option(help="gaussian: the noise. Default: that of the narrowest certificate.")
]
Epsilon = Annotated[float | None, Option(help="gaussian: the privacy loss of all answers together.")]
Delta = Annotated[float | None, Option(help="gaussian: goes with epsilon. Default: 1e-6.")]
Rounds = Annotated[
    int | None, Option(help="How many checks or releases. Default: 4. Alone, it means the mechanism rounds.")
]
LiveFraction = Annotated[
    float | None,
    Option(help="checked: the share of the test set that is live at first. The default suits the size."),
]
IdColumn = Annotated[str | None, Option(help="The file's id column.")]
Target = Annotated[str | None, Option(help="The file's label column.")]
TrainFraction = Annotated[float | None, Option(help="Publish this share of a labelled table as train.csv.")]
TestFraction = Annotated[
    float | None, Option(help="The share of the pool that scores the live board. Default: 0.5.")
]
Resplit = Annotated[
    bool, Option("--resplit", help="Draw the split at random, in place of the Usage column's.")
]
Deadline = Annotated[str | None, Option(help="With its UTC offset, such as 2030-01-31T17:00+01:00.")]
Description = Annotated[str | None, Option(help="Markdown.")]
DescriptionFile = Annotated[
    Path | None, Option(exists=True, dir_okay=False, help="The description, from a file.")
]
