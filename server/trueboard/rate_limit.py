"""Limits on things that cost no budget but do cost the server. Each process counts for itself."""

import math
import time

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter

from trueboard.errors import TooMany


class RateLimit:
    def __init__(self, most: int, what: str, minutes: int = 1) -> None:
        self._rate = RateLimitItemPerMinute(most, minutes)
        self._limiter = FixedWindowRateLimiter(MemoryStorage())
        self._what = what

    def count(self, who: str) -> None:
        """Count one, and refuse it if it is past the limit."""
        if not self._limiter.hit(self._rate, who):
            raise self._refusal(who)

    def check(self, who: str) -> None:
        """Refuse if the limit has been reached, and count nothing."""
        if not self._limiter.test(self._rate, who):
            raise self._refusal(who)

    def _refusal(self, who: str) -> TooMany:
        wait = max(1, math.ceil(self._limiter.get_window_stats(self._rate, who).reset_time - time.time()))
        return TooMany(f"Too many {self._what}. Try again in {wait} s.", retry_after=wait)
