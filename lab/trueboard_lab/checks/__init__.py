"""The parts of the study `checks`. Each gives its tables."""

from typing import NamedTuple


class Sizes(NamedTuple):
    test: int
    heldback: int
    teams: int
    submissions: int
    """For the honest teams together, and again for an attacker."""
