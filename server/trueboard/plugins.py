"""The operator's own metrics and mechanisms. Code reaches the server only in this way."""

import runpy
from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path

from trueboard.errors import Invalid


def load_plugins(files: Iterable[Path]) -> None:
    """Running a plug-in registers what it defines. Each is run once."""
    for entry in entry_points(group="trueboard.metrics"):
        try:
            entry.load()
        except Exception as error:
            raise Invalid(f"The plug-in {entry.value} cannot be loaded: {error!r}") from error
    for path in files:
        _run(path.expanduser().resolve())


@cache
def _run(path: Path) -> object:
    try:
        return runpy.run_path(str(path), run_name=f"trueboard_plugin_{path.stem}")
    except Exception as error:
        raise Invalid(f"The plug-in {path} cannot be loaded: {error!r}") from error
