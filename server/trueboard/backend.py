"""What one server process holds. Nothing here is state: caches can be dropped, and replicas share the database."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, TypeVar

from trueboard.rate_limit import RateLimit
from trueboard.settings import Settings
from trueboard.sizes import MB
from trueboard.storage.database import Database

if TYPE_CHECKING:
    from trueboard.competitions.pools import Pool
    from trueboard.competitions.rules import Rules

T = TypeVar("T")


class Cache(Generic[T]):
    """Values that never change, by competition id. Past `capacity` the least recently used go, but one stays."""

    def __init__(self, capacity: int, weigh: Callable[[T], int]) -> None:
        self._capacity = capacity
        self._weigh = weigh
        self._values: OrderedDict[str, T] = OrderedDict()
        self._changing = threading.Lock()
        self._loading = [threading.Lock() for _ in range(16)]

    def get(self, key: str, load: Callable[[], T]) -> T:
        if (value := self.peek(key)) is not None:
            return value
        with self._loading[hash(key) % len(self._loading)]:  # many first requests make one copy
            if (value := self.peek(key)) is None:
                value = load()
                self._keep(key, value)
            return value

    def peek(self, key: str) -> T | None:
        with self._changing:
            if key in self._values:
                self._values.move_to_end(key)
            return self._values.get(key)

    def drop(self, key: str) -> None:
        with self._changing:
            self._values.pop(key, None)

    def _keep(self, key: str, value: T) -> None:
        with self._changing:
            self._values[key] = value
            weight = sum(map(self._weigh, self._values.values()))
            while weight > self._capacity and len(self._values) > 1:
                weight -= self._weigh(self._values.popitem(last=False)[1])


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.database = Database(settings.database)
        self.rules: Cache[Rules] = Cache(1000, lambda rules: 1)
        self.pools: Cache[Pool] = Cache(settings.pool_cache_mb * MB, lambda pool: pool.size_in_memory)
        self.registrations = RateLimit(settings.registrations_per_minute, "registrations from this address")
        self.failed_sign_ins = RateLimit(
            settings.failed_sign_ins_per_minute, "wrong tokens from this address"
        )
        self.refused_uploads = RateLimit(
            settings.refused_uploads_per_minute, "refused uploads from this team"
        )
