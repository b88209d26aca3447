"""When releases come by themselves."""

from trueboard.competitions.rules import Rules
from trueboard.storage.ledger import Ledger


def awaits_first_submission(rules: Rules, ledger: Ledger) -> bool:
    """Whether that is all that keeps the first release from having a time."""
    is_to_start = ledger.checks_without_deadline and ledger.first_submission_at is None and not ledger.is_over
    has_no_times = ledger.deadline is None and not rules.release_times
    return is_to_start and has_no_times and following(rules, 0, None, started=0) is not None


def following(
    rules: Rules, time: float, deadline: float | None, released: int = 0, started: float | None = None
) -> float | None:
    """The first release after a time: the host's next, or else the one that the mechanism sets."""
    if not rules.release_times:
        return rules.mechanism.next_release(time, deadline, released, started)
    coming = (each.timestamp() for each in rules.release_times if each.timestamp() > time)
    return next(coming, None) if released < len(rules.mechanism.folds) else None
