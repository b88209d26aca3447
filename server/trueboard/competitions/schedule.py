"""When releases come by themselves."""

import math
from itertools import chain, count

from trueboard.competitions.rules import Rules
from trueboard.storage.ledger import Ledger

_WEEK = 7 * 86_400


def follows_the_deadline(rules: Rules) -> bool:
    return rules.mechanism.runs_itself and not rules.release_times


def awaits_first_submission(rules: Rules, ledger: Ledger) -> bool:
    is_to_start = ledger.checks_without_deadline and ledger.first_submission_at is None and not ledger.is_over
    return (
        is_to_start
        and ledger.deadline is None
        and follows_the_deadline(rules)
        and bool(rules.mechanism.folds)
    )


def following(
    rules: Rules, time: float, deadline: float | None, released: int = 0, started: float | None = None
) -> float | None:
    """The first release after a time: the host's next, or else those that are left are spread up to the deadline.

    With no deadline they fall 1, 2, 4 and 8 weeks after play has `started`, and then every 8 weeks. Counting
    submissions in place of time would let someone with many accounts use them up.
    """
    left = len(rules.mechanism.folds) - released
    if left <= 0:
        return None
    if not follows_the_deadline(rules):
        return next((each.timestamp() for each in rules.release_times if each.timestamp() > time), None)
    if deadline is None:
        weeks = chain((1, 2, 4), count(8, 8))
        return (
            None if started is None else next(at for each in weeks if (at := started + each * _WEEK) > time)
        )
    # Just before the deadline the step rounds to nothing, and the same check would be due for ever.
    return (
        None
        if time >= deadline
        else max(time + (deadline - time) / (left + 1), math.nextafter(time, deadline))
    )
