"""When releases come by themselves."""

import math

from trueboard.competitions.rules import Rules


def follows_the_deadline(rules: Rules) -> bool:
    return rules.mechanism.runs_itself and not rules.release_times


def following(rules: Rules, time: float, deadline: float | None, released: int = 0) -> float | None:
    """The first release after a time: the host's next, or else those that are left are spread up to the deadline."""
    left = len(rules.mechanism.folds) - released
    if left <= 0:
        return None
    if follows_the_deadline(rules):
        if deadline is None or time >= deadline:
            return None
        # Just before the deadline the step rounds to nothing, and the same check would be due for ever.
        return max(time + (deadline - time) / (left + 1), math.nextafter(time, deadline))
    return next((each.timestamp() for each in rules.release_times if each.timestamp() > time), None)
