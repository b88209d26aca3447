"""The built-in strategies, and a user's own. Each is imported only when it is asked for."""

import importlib
import runpy
from pathlib import Path
from typing import cast

from trueboard_attacker.board import Strategy
from trueboard_attacker.errors import AttackError

_MODULES = {
    "majority": "votes",
    "boosting": "votes",
    "weighted": "votes",
    "reconstruct": "reconstruction",
    "climb": "near_copies",
    "lottery": "near_copies",
    "stealth": "marks",
    "frame": "marks",
    "logloss": "decoding",
    "random": "control",
}

NAMES = tuple(_MODULES)


def load(name: str) -> Strategy:
    """A built-in strategy by its name, or a function in a file as FILE.py:FUNCTION."""
    if name in _MODULES:
        return cast(Strategy, getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name))
    file, _, function = name.rpartition(":")
    if not file.endswith(".py"):
        raise AttackError(
            f"There is no strategy {name!r}. Use {', '.join(NAMES)} or FILE.py:FUNCTION.", "unknown_strategy"
        )
    if not Path(file).is_file():
        raise AttackError(f"There is no file {file}.", "unknown_strategy")
    strategy = runpy.run_path(file).get(function)
    if not callable(strategy):
        raise AttackError(f"{file} has no function {function!r}.", "unknown_strategy")
    return cast(Strategy, strategy)
