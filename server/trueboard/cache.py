"""A bounded cache for values that never change, shared by a process's threads."""

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from cachetools import LRUCache, cached

T = TypeVar("T")


class Cache(Generic[T]):
    """Past `capacity` the least recently used values go. One that is larger than that stays, alone."""

    def __init__(self, capacity: int, weigh: Callable[[T], int]) -> None:
        capacity = max(1, capacity)
        self._values: LRUCache[str, T] = LRUCache(capacity, lambda value: min(weigh(value), capacity))
        self._changing = threading.Condition()

        # With a condition, whoever wants a key that is being loaded waits for that copy.
        @cached(self._values, key=lambda key, load: key, condition=self._changing)
        def get(key: str, load: Callable[[], T]) -> T:
            return load()

        self.get = get

    def peek(self, key: str) -> T | None:
        with self._changing:
            return self._values.get(key)

    def drop(self, key: str) -> None:
        with self._changing:
            self._values.pop(key, None)
