"""The picture of an attack: test error against population error, one panel for each competition."""

import io
import math
from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure


class Scored(Protocol):
    @property
    def score(self) -> float | None: ...
    @property
    def test_score(self) -> float: ...
    @property
    def population_score(self) -> float: ...


class Panel(NamedTuple):
    title: str
    metric: str
    higher_is_better: bool
    results: Sequence[Scored]  # in the order of submission


def comparison(panels: Sequence[Panel], file_type: str = "svg") -> bytes:
    columns = min(3, len(panels))
    rows = math.ceil(len(panels) / columns)
    figure = Figure(figsize=(3.6 * columns + 0.6, 2.8 * rows + 0.5), layout="constrained")
    grid = figure.subplots(rows, columns, sharey=len({panel.metric for panel in panels}) == 1, squeeze=False)
    for axes, panel in zip(grid.flat, panels, strict=False):
        _draw(axes, panel)
    for axes in grid.flat[len(panels) :]:
        axes.set_visible(False)
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    content = io.BytesIO()
    figure.savefig(content, format=file_type)
    return content.getvalue()


def _draw(axes: Axes, panel: Panel) -> None:
    test = np.array([result.test_score for result in panel.results])
    population = np.array([result.population_score for result in panel.results])
    # Follow the submission that is best on the test set so far.
    key = -test if panel.higher_is_better else test
    records = np.flatnonzero(key == np.minimum.accumulate(key))
    steps = np.append(records, len(test) - 1)[: len(records) + bool(len(records))] + 1
    shown = np.append(records, records[-1:])
    for values, colour, label in (
        (test, "#c2410c", "best on the test set"),
        (population, "#1d4ed8", "the same, in the population"),
    ):
        axes.plot(steps, values[shown], color=colour, drawstyle="steps-post", label=label)
        axes.plot(steps[-1:], values[shown[-1:]], "o", color=colour)
    axes.set_title(panel.title, parse_math=False, fontsize=11)
    axes.set(xlabel="submissions", ylabel=panel.metric)
    axes.spines[["top", "right"]].set_visible(False)
