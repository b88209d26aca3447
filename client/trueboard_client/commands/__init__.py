"""A participant's commands. They are all of `trueboard-client`, and a part of `trueboard`."""

import sys

import typer

from trueboard_client import command_line
from trueboard_client.commands import boards, comparing, playing
from trueboard_client.commands.output import harmless, with_own_name
from trueboard_client.errors import TrueboardError

APPS = (playing.app, boards.app, comparing.app)


def new_app(about: str) -> typer.Typer:
    return typer.Typer(
        help=about,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
    )


def run(app: typer.Typer, name: str, *refusals: type[Exception]) -> None:
    """A refusal, or a file that cannot be used, ends it with one line."""
    expected: tuple[type[Exception], ...] = (TrueboardError, *refusals)
    try:
        command_line.run(app, name)
    except expected as error:
        sys.exit(harmless(with_own_name(f"Error: {error}")))
    except OSError as error:
        sys.exit(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")


def main() -> None:
    app = new_app("Take part in a competition on a trueboard server.")
    for each in APPS:
        app.add_typer(each)
    run(app, "trueboard-client")
