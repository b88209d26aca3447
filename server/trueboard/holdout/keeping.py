"""Where a holdout's state is kept: named values that are read and changed by one caller at a time."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Protocol

from trueboard.holdout.answers import HoldoutError

NOT_SHARED = (
    "A copy of this holdout would have a budget of its own. Give it a path to share it between processes."
)


class Values(Protocol):
    def get(self, name: str, /) -> bytes | None: ...

    def update(self, values: dict[str, bytes], /) -> None: ...


class Keeper(Protocol):
    def locked(self) -> AbstractContextManager[Values]: ...


class InMemory:
    def __init__(self) -> None:
        self._values: dict[str, bytes] = {}
        self._lock = threading.Lock()
        self._process = os.getpid()

    @contextmanager
    def locked(self) -> Iterator[Values]:
        if os.getpid() != self._process:
            raise HoldoutError(NOT_SHARED)
        with self._lock:
            yield self._values
