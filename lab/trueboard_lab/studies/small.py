"""Verdicts and intervals at the sizes that most competitions have."""

from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

from trueboard_lab.duel import chosen
from trueboard_lab.report import Report, Row, mean_of, progress
from trueboard_lab.small import trial
from trueboard_lab.small.tasks import HiddenRows, Task, tasks

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SIZES = (300, 1000, 4000)
_METRICS = tuple(dict.fromkeys(task.name for task in tasks()))
_WHICH = {"Metric": "`{metric}`", "Data": "{data}", "Hidden rows": "{rows}"}

_NOTES = (
    f"Each competition has {trial.HONEST_TEAMS} honest teams, beside three cheats and a decoy that tries to get them "
    f"marked. A cheat with a perfect live score counts as having had {trial.TRIES_OF_A_CHEAT} submissions.",
    "The first test is the first check, or the close where there is none. A pass is that of the first test. "
    "f1 is the macro average.",
    "Coverage is among the intervals that were shown, on the held-back rows. The two compared models are equally good.",
)

COLUMNS = {
    "verdicts": {
        **_WHICH,
        "Units": "{units:.0f}",
        "Checks": "{checks:.0f}",
        "Perfect live score marked at the first test": "{perfect_marked_at_once:.1%}",
        "Then or at the close": "{perfect_marked:.1%}",
        "The same, with planted errors": "{planted_marked:.1%}",
        "A third too low, yet held up": "{third_passed:.1%}",
        "Honest entry held up": "{honest_passed:.0%}",
        "An honest team marked": "{honest_marked:.1%}",
    },
    "intervals": {
        **_WHICH,
        "Shown": "{shown:.1%}",
        "Error bar covers": "{bar_covers:.1%}",
        "Difference covers": "{difference_covers:.1%}",
        "Possible ranks cover": "{ranks_cover:.1%}",
        "Equal models called different": "{called_different:.1%}",
    },
}
_OF_INTERVALS = ("shown", "bar_covers", "difference_covers", "ranks_cover", "called_different")


def run(
    rng: np.random.Generator,
    trials: Annotated[int, typer.Option(min=1, help="Competitions for each row of the tables.")] = 20,
    rows: Annotated[
        list[int] | None, typer.Option(min=100, help="Hidden rows. By default 300, 1000 and 4000.")
    ] = None,
    metric: Annotated[list[str] | None, typer.Option(help=f"Only: {', '.join(_METRICS)}.")] = None,
) -> Report:
    """Marks, passes and 95% intervals on a few hundred rows, with a rare class, a skewed target or groups."""
    names = chosen(metric, _METRICS, "metric")
    cells = [(task, size) for task in tasks() if task.name in names for size in rows or _SIZES]
    found = [_measure(task, size, trials, rng) for task, size in progress(cells, "Competing")]
    tables = {
        "verdicts": [
            {name: each for name, each in row.items() if name not in _OF_INTERVALS} for row in found
        ],
        "intervals": [
            {name: row[name] for name in ("metric", "data", "rows", *_OF_INTERVALS)} for row in found
        ],
    }
    return Report({"trials": trials}, tables, lambda figure: _draw(figure, found), _NOTES)


def _measure(task: Task, size: int, trials: int, rng: np.random.Generator) -> Row:
    played = []
    for _ in range(trials):
        table = HiddenRows(task, size, rng)
        played.append({"units": table.units, **trial.play(table, rng)})
    means = {name: mean_of(each[name] for each in played) for name in played[0]}
    return {"metric": task.name, "data": task.shape, "rows": size, **means}


def _draw(figure: "Figure", rows: list[Row]) -> None:
    panels = {
        "perfect_marked": "A perfect live score is marked",
        "bar_covers": "The error bar covers the truth",
    }
    for axes, (column, title) in zip(figure.subplots(1, 2), panels.items(), strict=True):
        for shape in dict.fromkeys(row["data"] for row in rows):
            own = [row for row in rows if row["data"] == shape]
            axes.plot(
                [row["units"] for row in own], np.array([row[column] for row in own], float), "o", label=shape
            )
        axes.set(xscale="log", xlabel="hidden rows, or groups", title=title)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right upper")
