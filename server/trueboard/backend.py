"""What one server process holds. Nothing here is state: caches can be dropped, and replicas share the database."""

import asyncio
from collections import Counter
from typing import Any
from weakref import WeakValueDictionary

from trueboard.cache import Cache
from trueboard.core.noise import Sampler, discrete_gaussian
from trueboard.rate_limit import RateLimit
from trueboard.settings import Settings
from trueboard.sizes import MB
from trueboard.storage.arrivals import Arrivals
from trueboard.storage.database import Database


class Backend:
    def __init__(self, settings: Settings, sampler: Sampler = discrete_gaussian) -> None:
        self.settings = settings
        self.sampler = sampler
        self.database = Database(settings.database)
        self.arrivals = Arrivals(self.database)
        # By competition id. The package `competitions` fills them, and knows the types.
        self.rules: Cache[Any] = Cache(1000, lambda rules: 1)
        self.pools: Cache[Any] = Cache(settings.pool_cache_mb * MB, lambda pool: pool.size_in_memory)
        # By competition and team, for as long as one of its uploads is being read or waiting.
        self.turns: WeakValueDictionary[tuple[str, int], asyncio.Lock] = WeakValueDictionary()
        self.waiting_models: Counter[tuple[str, int]] = Counter()
        # Worked out for the boards.
        self.boards: Cache[Any] = Cache(200_000, lambda rows: 10 + len(rows))
        self.scores: Cache[Any] = Cache(1_000_000, lambda scores: 10 + len(scores))
        self.answers: Cache[Any] = Cache(64 * MB, lambda answer: 1000 + len(answer.content))
        self.snapshots: Cache[Any] = Cache(20_000, lambda lines: 50 + len(lines))
        self.ranks: Cache[Any] = Cache(200_000, lambda rows: 10 + len(rows))
        self.summaries: Cache[Any] = Cache(
            128 * MB, lambda summary: 500 + (summary.sketch.nbytes if summary else 0)
        )
        self.registrations = RateLimit(settings.registrations_per_minute, "registrations from this address")
        self.failed_sign_ins = RateLimit(
            settings.failed_sign_ins_per_minute, "wrong tokens from this address"
        )
        self.refused_uploads = RateLimit(
            settings.refused_uploads_per_minute, "refused uploads from this team"
        )
        self.links_asked_by = RateLimit(settings.links_per_minute, "links asked for from this address")
        self.links_asked_for = RateLimit(5, "links for this email address", minutes=15)
