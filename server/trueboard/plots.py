"""Pictures of exact scores, for the command line and the pages. Importing this is slow, so do it late."""

import io
import math
import textwrap
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, Protocol

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

Theme = Literal["light", "dark"]
Values = NDArray[np.float64]


class Plotted(Protocol):
    @property
    def score(self) -> float | None: ...
    @property
    def test_score(self) -> float: ...
    @property
    def population_score(self) -> float: ...
    @property
    def checked_score(self) -> float | None: ...


class Panel(NamedTuple):
    title: str
    metric: str
    higher_is_better: bool
    results: Sequence[Plotted]  # in the order of submission
    max_gap: float | None = None  # it counts every release, and a result holds only its last

    def column(self, name: str) -> Values:
        """A score that was never released is NaN, which is not drawn."""
        return np.array([getattr(result, name) for result in self.results], dtype=np.float64)


class _Palette(NamedTuple):
    paper: str
    ink: str
    faint: str
    rule: str
    test: str  # for released scores too
    population: str


_PALETTES = {
    "light": _Palette("#ffffff", "#17202c", "#5a6676", "#e2e6ec", "#c2410c", "#1d4ed8"),
    "dark": _Palette("#171c24", "#e6eaf0", "#9aa6b6", "#2b3441", "#fb923c", "#7ea6ff"),
}
_MOST_SHAPES = 300  # more points than this are drawn as one bitmap, which keeps an SVG small
_settings_lock = threading.Lock()  # matplotlib's settings belong to the process


def comparison(
    panels: Sequence[Panel], file_type: str = "svg", columns: int = 3, theme: Theme = "light"
) -> bytes:
    """The picture of an attack: test against population score, one panel for each competition."""
    columns = min(columns, len(panels))
    rows = math.ceil(len(panels) / columns)
    with _figure(3.6 * columns + 0.4, 3.0 * rows + 0.6, theme) as (figure, palette):
        one_metric = len({panel.metric for panel in panels}) == 1
        grid = figure.subplots(rows, columns, sharey=one_metric, squeeze=False)
        for index, (axes, panel) in enumerate(zip(grid.flat, panels, strict=False)):
            _draw_attack(axes, panel, palette)
            if index % columns == 0 or not one_metric:
                axes.set_ylabel(panel.metric)
        for axes in grid.flat[len(panels) :]:
            axes.set_visible(False)
        _legend(figure, max(grid.flat, key=lambda axes: len(axes.get_legend_handles_labels()[0])), columns)
        return _saved(figure, file_type)


def agreement(
    panel: Panel, band: Callable[[float], Sequence[float | None]] | None, theme: Theme = "light"
) -> bytes:
    """Released against held-back score. Give a `band` around a score only if the margin covers every one."""
    released, population = panel.column("score"), panel.column("population_score")
    with _figure(4.8, 3.9, theme) as (figure, palette):
        axes = figure.subplots()
        _dots(axes, population, released, palette.test, "a submission")
        scores = np.concatenate([population, released[~np.isnan(released)]])
        line = np.linspace(scores.min(), scores.max(), 100) if len(scores) else scores
        axes.plot(line, line, color=palette.faint, linewidth=1, linestyle="--", label="equal")
        if band is not None:
            low, high = np.array([band(each) for each in line], np.float64).reshape(-1, 2).T
            axes.fill_between(line, low, high, color=palette.population, alpha=0.14, lw=0, label="the margin")
        axes.set(xlabel=f"held-back {panel.metric}", ylabel=f"released {panel.metric}")
        axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        _legend(figure, axes, 3)
        return _saved(figure, "svg")


def history(panel: Panel, theme: Theme = "light") -> bytes:
    """Released and held-back scores across the order of submission."""
    order = np.arange(1.0, len(panel.results) + 1)
    with _figure(4.8, 3.9, theme) as (figure, palette):
        axes = figure.subplots()
        _dots(axes, order, panel.column("score"), palette.test, "released")
        _dots(axes, order, panel.column("population_score"), palette.population, "held back", marker="D")
        _count_submissions(axes)
        axes.set_ylabel(panel.metric)
        _legend(figure, axes, 2)
        return _saved(figure, "svg")


def _draw_attack(axes: Axes, panel: Panel, palette: _Palette) -> None:
    test, population = panel.column("test_score"), panel.column("population_score")
    _dots(axes, np.arange(1.0, len(test) + 1), test, palette.faint, "each submission, on the test set", 0.4)
    # Follow the submission that is best on the test set so far. The earlier one wins a tie.
    best_so_far = np.minimum.accumulate(-test if panel.higher_is_better else test)
    records = np.flatnonzero(np.diff(best_so_far, prepend=np.inf))
    shown = np.append(records, records[-1:])
    steps = np.append(records + 1, len(test))[: len(shown)]
    for values, other, colour, label in (
        (test, population, palette.test, "the best so far, on the test set"),
        (population, test, palette.population, "the same model, in the population"),
    ):
        axes.plot(steps, values[shown], color=colour, linewidth=1.8, drawstyle="steps-post", label=label)
        if len(shown):
            end = values[shown[-1]]
            is_upper = (end, values is test) > (other[shown[-1]], values is not test)
            _mark_end(axes, len(test), end, colour, is_upper)
    checked = panel.column("checked_score")
    if (entries := np.flatnonzero(~np.isnan(checked))).size:
        _dots(
            axes,
            entries.astype(np.float64) + 1,
            checked[entries],
            palette.ink,
            "checked on fresh rows",
            marker="X",
        )
    _count_submissions(axes)
    axes.set_xlim(0, 1.2 * max(len(test), 1))
    axes.set_xticks([tick for tick in axes.get_xticks() if 0 <= tick <= len(test)])
    axes.margins(y=0.1)
    _heading(axes, panel, palette)


def _mark_end(axes: Axes, x: float, y: float, colour: str, is_upper: bool) -> None:
    axes.plot([x], [y], "o", color=colour, markersize=5)
    text = f"{y:.3f}" if 0.01 <= y < 10 else f"{y:.3g}"
    side = "bottom" if is_upper else "top"  # so that two close labels do not collide
    axes.annotate(text, (x, y), (5, 0), textcoords="offset points", va=side, color=colour, weight="bold")


def _heading(axes: Axes, panel: Panel, palette: _Palette) -> None:
    title = "".join(filter(str.isprintable, panel.title))  # XML cannot hold every character
    lines = textwrap.wrap(title, 34, max_lines=2, placeholder="…")
    axes.set_title("\n".join(lines), loc="left", pad=19, fontsize=10.5, weight="bold")
    # Test scores alone flatter a mechanism that resists overfitting by releasing noise.
    if panel.max_gap is not None:
        caption = f"a released score was off by {panel.max_gap:.2g}"
        axes.annotate(caption, (0, 1), (0, 6), "axes fraction", "offset points", color=palette.faint)


def _dots(
    axes: Axes, x: Values, y: Values, colour: str, label: str, strength: float = 1, marker: str = "o"
) -> None:
    is_dense = len(x) > _MOST_SHAPES
    size, alpha = (2.4, 0.5) if is_dense else (4.5, 0.8)
    axes.plot(
        x, y, marker, color=colour, ms=size, mew=0, alpha=alpha * strength, label=label, rasterized=is_dense
    )
    if is_dense and len(x) and not np.isnan(y).all():  # a lone outlier is often the point of the picture
        ends = [np.nanargmin(y), np.nanargmax(y)]
        axes.plot(x[ends], y[ends], marker, color=colour, ms=4.5, mew=0, alpha=strength)


def _count_submissions(axes: Axes) -> None:
    axes.set_xlabel("submissions")
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter("{x:,.0f}")


def _legend(figure: Figure, axes: Axes, columns: int) -> None:
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False, markerscale=1.8)


@contextmanager
def _figure(width: float, height: float, theme: Theme) -> Iterator[tuple[Figure, _Palette]]:
    palette = _PALETTES[theme]
    settings: dict[Any, Any] = {
        "text.parse_math": False,  # a title with two dollar signs is not a formula
        "svg.fonttype": "none",  # text stays text, and the viewer's fonts draw any script
        "svg.hashsalt": "trueboard",
        "font.size": 9.5,
        "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
        "axes.grid": True,
        "axes.grid.axis": "y",
        "axes.axisbelow": True,
        "ytick.left": False,
        **dict.fromkeys(("axes.spines.top", "axes.spines.right", "axes.spines.left"), False),
        **dict.fromkeys(("figure.facecolor", "axes.facecolor"), palette.paper),
        **dict.fromkeys(("axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), palette.faint),
        "text.color": palette.ink,
        "grid.color": palette.rule,
    }
    with _settings_lock, matplotlib.rc_context(settings):
        figure = Figure(figsize=(width, height), layout="constrained")
        figure.set_layout_engine("constrained", h_pad=0.14, w_pad=0.09)
        yield figure, palette


def _saved(figure: Figure, file_type: str) -> bytes:
    content = io.BytesIO()
    with warnings.catch_warnings():
        if file_type == "svg":
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        metadata = {"Date": None, "Creator": None} if file_type == "svg" else None
        figure.savefig(content, format=file_type, dpi=170, metadata=metadata)
    return content.getvalue()
