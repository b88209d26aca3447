"""A holdout's state where no path is given."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from trueboard.holdout.answers import HoldoutError
from trueboard.holdout.store import Values


def not_shared() -> HoldoutError:
    return HoldoutError(
        "A copy of this holdout would have a budget of its own. Give it a path to share it between processes.",
        "needs_path",
    )


class InMemory:
    def __init__(self) -> None:
        self._values: dict[str, bytes] = {}
        self._lock = threading.Lock()
        self._process = os.getpid()

    @contextmanager
    def locked(self) -> Iterator[Values]:
        if os.getpid() != self._process:
            raise not_shared()
        with self._lock:
            yield self._values
