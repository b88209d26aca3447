"""How much one team may send and store."""

import math

from trueboard.competitions.rules import Rules
from trueboard.errors import TooMany
from trueboard.schemas import moment
from trueboard.sizes import in_words
from trueboard.storage.ledger import Ledger
from trueboard.storage.records import Counts

DAY = 86_400


def left(counts: Counts, ledger: Ledger) -> tuple[int | None, int | None]:
    """The submissions that are left in all and today, where there is a quota."""
    return (
        ledger.team_quota and max(ledger.team_quota - counts.submissions, 0),
        ledger.daily_quota and max(ledger.daily_quota - _sent_today(counts, ledger), 0),
    )


def _sent_today(counts: Counts, ledger: Ledger) -> int:
    return counts.day_submissions if counts.day >= ledger.now // DAY else 0


def charge(
    counts: Counts, rules: Rules, ledger: Ledger, submissions: int, size: int, storage_limit: int
) -> None:
    """Count so many new submissions, whose predictions take `size` bytes, or refuse them all.

    Late ones count for the day alone, since the live board keeps the totals that it had at the close.
    """
    now, on_time = ledger.now, 0 if ledger.is_over else submissions
    today = max(int(now // DAY), counts.day)  # one from before midnight may be answered after a later one
    in_all, for_today = left(counts, ledger)
    if in_all is not None and in_all < on_time:
        detail = (
            f"Your team has {in_all:,} of its {ledger.team_quota:,} submissions left. That does not reset."
        )
        raise TooMany(detail, "quota_exceeded")
    if for_today is not None and for_today < submissions:
        reset = (today + 1) * DAY
        detail = (
            f"Your team has {for_today:,} of its {ledger.daily_quota:,} submissions a day left. "
            f"The quota resets at {moment(reset):%Y-%m-%dT%H:%M:%SZ}."
        )
        raise TooMany(detail, "quota_exceeded", retry_after=math.ceil(reset - now))
    if counts.stored_bytes + size > storage_limit:
        raise TooMany(
            f"Your team's stored predictions take {in_words(counts.stored_bytes)}, and these would pass its limit "
            f"of {in_words(storage_limit)}. Ask the host to have the limit raised.",
            "storage_exceeded",
        )
    counts.submissions += on_time
    counts.stored_bytes += size
    counts.day, counts.day_submissions = today, _sent_today(counts, ledger) + submissions
