"""A few keys for each stored table, which tell whether a new one is worth comparing with it in full."""

import json
import math
from functools import cached_property

import numpy as np

from trueboard.datasets.comparing import agreement
from trueboard.datasets.hashing import HashedTable, Rows, collision_rate, row_keys, sampled
from trueboard.datasets.tables import HostTable

_FEWEST_SAMPLED = 2048  # or a sixteenth of a larger table
_COLUMN_SETS = 4
_RARE = 1e-10  # the chance that two rows agree on a set of columns
_ID_SHIFT = np.uint64(32)


def entry_for(table: HostTable) -> bytes:
    """A line of JSON that names some sets of columns, then each sampled row's id with its label, and its keys."""
    sample = table.take(sampled(np.arange(len(table)), max(_FEWEST_SAMPLED, len(table) // 16)))
    sets = _column_sets(sample.features)
    keys = [
        _ids_with_labels(sample),
        *(row_keys([sample.features.columns[at] for at in each]) for each in sets),
    ]
    about = json.dumps(
        {"names": list(sample.features.places), "sets": sets, "target": table.targets.names[0]}
    )
    return f"{about}\n".encode() + np.sort(keys).astype("<u8").tobytes()


def target_in(entry: bytes) -> str:
    return str(json.loads(entry.partition(b"\n")[0])["target"])


def _column_sets(features: HashedTable) -> list[list[int]]:
    """Each just tells the rows apart, and starts from another column, so that a changed column spoils only some."""
    rates = [collision_rate(column) for column in features.columns]
    # Rounded, so that tables of one kind choose alike, and a new table works out each set's keys once.
    order = sorted(range(len(rates)), key=lambda at: round(math.log10(rates[at]) / 2))
    sets = []
    for start in range(min(_COLUMN_SETS, len(order))):
        columns = order[start:] + order[:start]
        count = int(np.count_nonzero(np.cumprod([rates[at] for at in columns]) > _RARE)) + 1
        # A narrow table needs all its columns for that. Leaving one out of each set serves it better.
        sets.append(sorted(columns[: min(count, max(2, len(columns) - bool(start)))]))
    return [each for at, each in enumerate(sets) if each not in sets[:at]]


def _ids_with_labels(table: HostTable) -> Rows:
    return table.ids.astype(np.uint64) << _ID_SHIFT | table.labels


class Lookup:
    """One new table, held against many entries. A wrong yes costs only time."""

    def __init__(self, table: HostTable) -> None:
        self._table = table
        self._keys: dict[tuple[int, ...], tuple[Rows, Rows]] = {}

    def may_match(self, entry: bytes) -> bool:
        line, _, content = entry.partition(b"\n")
        about, features = json.loads(line), self._table.features
        by_ids, *by_sets = np.frombuffer(content, "<u8").reshape(len(about["sets"]) + 1, -1)
        places = [features.places.get((name, count), -1) for name, count in about["names"]]
        shared = sum(at >= 0 for at in places)
        if not shared and self._labels_agree(by_ids):
            return True
        shares_names = 2 * shared >= min(len(places), len(features.names)) > 0
        if len(places) == len(features.names):  # columns may have been renamed where they stand
            places = [own if at < 0 else at for own, at in enumerate(places)]
        for columns, keys in zip(about["sets"], by_sets, strict=True):
            own = tuple(places[at] for at in columns)
            if shares_names if -1 in own else self._has_rows(own, keys):
                return True
        return False

    @cached_property
    def _by_ids(self) -> Rows:
        return np.sort(_ids_with_labels(self._table))

    def _labels_agree(self, sample: Rows) -> bool:
        ids = sample >> _ID_SHIFT
        own = self._by_ids.take(self._by_ids.searchsorted(ids << _ID_SHIFT), mode="clip")
        is_shared = own >> _ID_SHIFT == ids
        return agreement(sample[is_shared].astype(np.uint32), own[is_shared].astype(np.uint32)).kappa > 0.3

    def _has_rows(self, columns: tuple[int, ...], sample: Rows) -> bool:
        """With its first column out of step, the table shows how many rows it has by chance."""
        if columns not in self._keys:
            first, *others = (self._table.features.columns[at] for at in columns)
            shifted = np.roll(first, len(first) // 3)
            self._keys[columns] = np.sort(row_keys([first, *others])), np.sort(row_keys([shifted, *others]))
        keys, by_chance = self._keys[columns]
        if not (hits := _count_among(keys, sample)):
            return False
        chance = _count_among(by_chance, sample) if len(columns) > 1 else 0
        return hits > chance + 3 * math.sqrt(chance) or 2 * hits > min(len(sample), len(keys))


def _count_among(keys: Rows, sample: Rows) -> int:
    return int(np.count_nonzero(keys.take(keys.searchsorted(sample), mode="clip") == sample))
