"""What a release showed, against what is shown of the same data now."""

import pytest

from tests.pools import released

_ROUNDED = {"score", "live_score", "checked_score", "unclipped_score"}


def differences(now, then, where=()):
    """A later release may add fields. It may not lose or change one, but as CHANGELOG.md says."""
    if isinstance(then, dict) and isinstance(now, dict):
        pairs = {name: (now.get(name, "missing"), value) for name, value in then.items()}
    elif isinstance(then, list) and isinstance(now, list) and len(now) == len(then):
        pairs = dict(enumerate(zip(now, then, strict=True)))
    else:
        return [] if _is_same(now, then, where) else [(where, now, then)]
    return [each for name, pair in pairs.items() for each in differences(*pair, (*where, name))]


def _is_same(now, then, where):
    if not isinstance(then, float):
        return now == then or (where[-1:] == ("held_up",) and (now, then) == (None, True))
    if now == pytest.approx(then, rel=1e-6):
        return True
    if "interval" in where[-2:]:  # rounded outward
        return now is not None and 0 < (now - then if where[-1] else then - now) < 0.001
    return where[-1] in _ROUNDED and now == released(then)
