"""`trueboard-lab STUDY`. Each module in `studies` is a command: its `run(rng, …)` gives the options.

Its `COLUMNS` says how `--write` shows its tables in a page.
"""

import importlib
import inspect
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from trueboard.errors import Problem
from trueboard_client import command_line
from trueboard_lab import page, studies
from trueboard_lab.report import Report


def _shared_options(
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the tables.")] = False,
    plot: Annotated[
        Path | None, typer.Option(help="Where to save the plot. Default: trueboard-STUDY.svg")
    ] = None,
    write: Annotated[
        Path | None, typer.Option(metavar="PAGE", help="Also put the tables into this Markdown page.")
    ] = None,
) -> None:
    """Only its signature is used."""


def _command(name: str, run: Callable[..., Report], columns: page.Columns) -> Callable[..., None]:
    def command(seed: int, as_json: bool, plot: Path | None, write: Path | None, **options: Any) -> None:
        given = {**options, "seed": seed}
        changed = {
            each.name: given[each.name]
            for each in parameters
            if given.get(each.name, each.default) != each.default
        }
        line = page.command_for(name, changed)
        if write:
            page.around(write, line)  # a study can take minutes, so a page with no place is refused first
        report = run(np.random.default_rng(seed), **options)
        report.parameters["seed"] = seed
        if as_json:
            print(report.to_json())
        else:
            report.print_tables()
        if write:
            page.write(write, line, report.tables, columns)
        plot = plot or Path(f"trueboard-{name}.svg")
        report.save_plot(plot)
        print(f"Saved the plot as {plot}", file=sys.stderr)

    own = list(inspect.signature(run).parameters.values())[1:]
    parameters = [*own, *inspect.signature(_shared_options).parameters.values()]
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    command.__doc__ = run.__doc__
    return command


def main() -> None:
    app = typer.Typer(
        no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
    )
    app.callback(help="Seeded experiments with the server's mechanisms and the attacker's strategies.")(
        lambda: None
    )
    for module in pkgutil.iter_modules(studies.__path__):
        study = importlib.import_module(f"{studies.__name__}.{module.name}")
        app.command(module.name)(_command(module.name, study.run, study.COLUMNS))
    try:
        command_line.run(app, "trueboard-lab")
    except (ValueError, OSError, Problem) as error:
        sys.exit(f"Error: {error}")
