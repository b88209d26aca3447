"""The `trueboard` command. Heavy modules are imported inside the commands that need them, so it starts fast."""

import sys

import typer

from trueboard.cli import boards, creating, demo, entries, gating, hosting, planning, playing, serving, teams
from trueboard.cli.output import harmless
from trueboard.errors import Problem
from trueboard_client import TrueboardError, command_line

app = typer.Typer(
    help="A leaderboard server that cannot be overfitted without anyone knowing. Try `trueboard demo`.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for module in (demo, serving, planning, creating, hosting, entries, playing, boards, gating):
    app.add_typer(module.app)
app.add_typer(teams.app, name="teams")


def main() -> None:
    try:
        command_line.run(app, "trueboard")
    except (Problem, TrueboardError) as error:
        sys.exit(harmless(f"Error: {error}"))
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
