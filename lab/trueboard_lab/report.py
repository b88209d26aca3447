"""What a study returns, and the three ways to show it: a table, JSON and a plot."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from rich.console import Console
from rich.progress import track
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = dict[str, Any]
T = TypeVar("T")

# The keys of the JSON are those of the API. A table has the manual's words.
_WORDS = {
    "certificate": "margin",
    "width": "margin",
    "test_size": "live and fresh rows",
    "heldback_size": "held-back rows",
}


@dataclass
class Report:
    parameters: Row
    tables: dict[str, list[Row]]
    draw: Callable[["Figure"], None]
    notes: Sequence[str] = field(default_factory=list)

    def print_tables(self) -> None:
        console = Console()
        if not console.is_terminal:
            console.width = 200
        for title, rows in self.tables.items():
            table = Table(title=_heading(title), title_justify="left", box=None)
            for name in rows[0]:
                table.add_column(_heading(name), overflow="fold")
            for row in rows:
                table.add_row(*(Text(cell(value)) for value in row.values()))
            console.print(table, "")
        for note in self.notes:
            console.print(note, markup=False, highlight=False, soft_wrap=True)

    def to_json(self) -> str:
        tables = {
            title: [{name: _plain(value) for name, value in row.items()} for row in rows]
            for title, rows in self.tables.items()
        }
        return json.dumps({"parameters": self.parameters, **tables, "notes": list(self.notes)}, indent=2)

    def save_plot(self, path: Path) -> None:
        import matplotlib
        from matplotlib.figure import Figure

        with matplotlib.rc_context({"svg.hashsalt": "trueboard", "svg.fonttype": "none"}):
            figure = Figure(figsize=(9, 4.2), layout="constrained")
            self.draw(figure)
            figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)


def progress(steps: Iterable[T], description: str) -> Iterator[T]:
    """Iterate with a progress bar on standard error."""
    yield from track(list(steps), description, console=Console(stderr=True), transient=True)


def mean_of(values: Iterable[float | None]) -> float | None:
    """Of those that were measured, if any were."""
    known = [value for value in values if value is not None]
    return math.fsum(known) / len(known) if known else None


def _heading(key: str) -> str:
    for word, plain in _WORDS.items():
        key = key.replace(word, plain)
    return key.replace("_", " ")


def _plain(value: Any) -> Any:
    value = value.item() if hasattr(value, "item") else value
    return None if isinstance(value, float) and not math.isfinite(value) else value


def cell(value: Any) -> str:
    value = _plain(value)
    if value is None:
        return "n/a"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:.4g}" if isinstance(value, float) else str(value)
