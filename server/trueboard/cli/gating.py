"""`trueboard gate`, which needs no server."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from trueboard.errors import Problem
from trueboard_client.commands.output import harmless

if TYPE_CHECKING:
    from trueboard.core.arrays import Array

app = typer.Typer()

_NOT_BETTER, _NO_VERDICT = 1, 2


@app.command()
def gate(
    solution: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The ids and labels.")],
    predictions: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="The candidate's.")],
    path: Annotated[Path, typer.Option(help="The file that remembers the champion. Keep it between runs.")],
    init: Annotated[
        bool, typer.Option("--init", help="Start the file, with this model as its champion. Give it once.")
    ] = False,
    budget: Annotated[
        int | None, typer.Option(help="How many candidates may ever be tested. Default: 100.")
    ] = None,
    id_column: Annotated[str | None, typer.Option(help="The file's id column.")] = None,
    target: Annotated[str | None, typer.Option(help="The file's label column.")] = None,
    pool_order: Annotated[
        bool,
        typer.Option(
            "--pool-order", help="The predictions have no ids, and follow the ids in ascending order."
        ),
    ] = False,
) -> None:
    """Is a model more accurate than the champion? Exits with 0 for yes, 1 for no, and 2 for an error."""
    from trueboard.holdout.answers import HoldoutError
    from trueboard.holdout.reusable import Holdout

    try:
        # A lost or mistyped file would otherwise pass any model.
        lost = HoldoutError(f"{path} is missing, or has no champion. Restore it, or start anew with --init.")
        if not (init or path.expanduser().exists()):
            raise lost
        labels, candidate, settings = _read(solution, predictions, id_column, target, pool_order)
        holdout = Holdout(labels, metric="accuracy", mechanism="gate", budget=budget, path=path, **settings)
        if init and holdout.has_champion:
            raise HoldoutError(
                f"{path} has a champion already. Leave out --init, so that a lost file is noticed."
            )
        if not (init or holdout.has_champion):
            raise lost
        has_passed, is_champion = holdout.beats(candidate), holdout.is_champion(candidate)
        left = holdout.remaining
    except (Problem, HoldoutError, OSError) as error:
        typer.echo(harmless(f"Error: {error}"), err=True)
        raise typer.Exit(_NO_VERDICT) from error
    if init:
        verdict = f"Passed untested: this is the first model in {path}, so it is the champion."
    elif is_champion:
        verdict = "Passed: this model is the champion."
    elif has_passed:
        verdict = "Not passed: this model was the champion, and has been beaten since."
    else:
        verdict = "Not passed: this model is not clearly better than the champion."
    typer.echo(harmless(f"{verdict} Tests left: {left:,}."))
    raise typer.Exit(0 if is_champion else _NOT_BETTER)


def _read(
    solution: Path, predictions: Path, id_column: str | None, target: str | None, in_order: bool
) -> tuple["Array", "Array", dict[str, Any]]:
    import numpy as np

    from trueboard.core.metrics import Metric
    from trueboard.files.classes import Classes
    from trueboard.files.columns import Shape
    from trueboard.files.predictions import PredictionReader
    from trueboard.files.solution import SolutionOptions, read_solution

    truth = read_solution(solution.read_bytes(), SolutionOptions("class", id_column, target))
    assert truth.classes
    metric, names = Metric("accuracy", len(truth.classes)), np.array(truth.classes, object)
    shape = Shape(truth.ids, Classes(truth.classes), metric, truth.id_column, truth.target)
    [candidate] = PredictionReader(shape, in_order).read(predictions.read_bytes(), "table", batch=False)
    settings = {"classes": truth.classes, "ids": truth.ids.values.to_pylist()}
    return names[truth.labels], names[np.asarray(candidate)], settings
