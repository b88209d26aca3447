"""A holdout that can be asked again and again, and a leaderboard server built on it.

Only the names in `__all__` are public. Programs that talk to a server use `trueboard_client`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from trueboard.core.metrics.own import metric
    from trueboard.holdout.answers import Answer, BudgetSpent, HoldoutError
    from trueboard.holdout.reusable import Holdout

__all__ = ["Answer", "BudgetSpent", "Holdout", "HoldoutError", "metric"]

# Each is loaded when it is first used, so that neither a program nor the command waits for SciPy.
_HOMES = {
    "Answer": "holdout.answers",
    "BudgetSpent": "holdout.answers",
    "Holdout": "holdout.reusable",
    "HoldoutError": "holdout.answers",
    "metric": "core.metrics.own",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
