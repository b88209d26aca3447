"""How much one team may send and store."""

import math

from trueboard.competitions.rules import Rules
from trueboard.errors import TooMany
from trueboard.schemas import moment
from trueboard.sizes import in_words
from trueboard.storage.records import Counts

_DAY = 86_400


def charge(counts: Counts, rules: Rules, now: float, submissions: int, size: int, storage_limit: int) -> None:
    """Count so many new submissions, whose predictions take `size` bytes, or refuse them all."""
    today = int(now // _DAY)
    sent_today = counts.day_submissions if counts.day == today else 0
    if rules.team_quota and (left := rules.team_quota - counts.submissions) < submissions:
        detail = f"Your team has {left:,} of its {rules.team_quota:,} submissions left, and this quota does not reset."
        raise TooMany(detail, "quota_exceeded")
    if rules.daily_quota and (left := rules.daily_quota - sent_today) < submissions:
        reset = (today + 1) * _DAY
        detail = (
            f"Your team has {left:,} of its {rules.daily_quota:,} submissions a day left. "
            f"The quota resets at {moment(reset):%Y-%m-%dT%H:%M:%SZ}."
        )
        raise TooMany(detail, "quota_exceeded", retry_after=math.ceil(reset - now))
    if rules.limits_storage and counts.stored_bytes + size > storage_limit:
        raise TooMany(
            f"Your team's stored predictions take {in_words(counts.stored_bytes)}, and these would pass its limit "
            f"of {in_words(storage_limit)}. Ask the host to have the limit raised.",
            "storage_exceeded",
        )
    counts.submissions += submissions
    counts.stored_bytes += size
    counts.day, counts.day_submissions = today, sent_today + submissions
