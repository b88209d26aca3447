"""What a pool knows of its rows beside their labels, and the units that it is split into."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from trueboard.core.arrays import Array


@dataclass(frozen=True, eq=False)
class RowFacts:
    """In pool order. Groups and tasks are numbered from 0, with no gap."""

    weights: Array | None = None
    groups: Array | None = None
    tasks: Array | None = None

    @property
    def for_metric(self) -> dict[str, Any]:
        """The public part, as `Metric` takes it."""
        totals = self.weights if self.groups is None else np.bincount(self.groups, self.weights)
        return {
            "has_weights": self.weights is not None,
            "has_groups": self.groups is not None,
            "has_tasks": self.tasks is not None,
            "has_equal_units": totals is None or bool(np.ptp(totals) <= 1e-12 * totals.max()),
        }

    @property
    def arrays(self) -> dict[str, Array]:
        return {name: values for name, values in vars(self).items() if values is not None}

    def take(self, rows: Array) -> "RowFacts":
        """Of these rows, numbered afresh."""
        taken = {name: values[rows] for name, values in self.arrays.items()}
        for name in taken.keys() - {"weights"}:
            taken[name] = np.unique(taken[name], return_inverse=True)[1].astype(np.uint32)
        return RowFacts(**taken)

    def unit_count(self, rows: int) -> int:
        return rows if self.groups is None else int(self.groups.max()) + 1

    def rows_of(self, units: Array) -> Array:
        """The rows of these units, in the units' order."""
        if self.groups is None:
            return units
        places = np.full(self.unit_count(0), len(units))
        places[units] = np.arange(len(units))
        rows = np.flatnonzero(places[self.groups] < len(units))
        return rows[np.argsort(places[self.groups[rows]], kind="stable")].astype(np.uint32)

    def by_unit(self, rows: Array) -> Array:
        """With each unit's rows next to each other."""
        return rows if self.groups is None else rows[np.argsort(self.groups[rows], kind="stable")]

    def unit_starts(self, rows: Array) -> Array | None:
        """Where each group starts among rows that come unit by unit, and then where the last ends."""
        if self.groups is None:
            return None
        return np.flatnonzero(np.diff(self.groups[rows].astype(np.int64), prepend=-1, append=-1))

    def unit_sums(self, rows: Array, values: Array) -> Array:
        starts = self.unit_starts(rows)
        return values if starts is None else np.add.reduceat(values, starts[:-1])


PLAIN = RowFacts()
