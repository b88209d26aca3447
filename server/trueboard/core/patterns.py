"""Whether the order of the ids gives away something that should be secret."""

import numpy as np
from scipy.special import chdtrc, ndtr

from trueboard.core.arrays import Array

_FALSE_ALARM = 1e-6  # nominal, for the two tests together
_LEAST_EFFECT = 0.02  # in a huge pool, a pattern can be certain and still useless
_GROUPS = 4


def order_predicts(values: Array) -> bool:
    """Looks for a drift along the order, and for neighbours that agree too often or too seldom."""
    if len(values) < 20:
        return False
    groups = _grouped(values.view(np.uint8) if values.dtype == bool else values)
    return _drifts(groups) or _neighbours_agree(groups)


def _grouped(values: Array) -> Array:
    """At most four groups of about equal size, so that no expected count is tiny."""
    if values.dtype.kind == "f":
        values = np.searchsorted(np.quantile(values, np.arange(1, _GROUPS) / _GROUPS), values)
    counts = np.bincount(values)
    if np.count_nonzero(counts) <= _GROUPS:
        return np.asarray((np.cumsum(counts > 0) - 1).clip(0).astype(np.uint8)[values])
    middles = (np.cumsum(counts) - counts / 2) / len(values)
    return np.asarray((middles * _GROUPS).astype(np.uint8).clip(0, _GROUPS - 1)[values])


def _drifts(groups: Array) -> bool:
    present = np.bincount(groups, minlength=_GROUPS)
    parts = int(np.clip(present[present > 0].min() // 10, 2, 10))
    table = np.array([np.bincount(part, minlength=_GROUPS) for part in np.array_split(groups, parts)])[
        :, present > 0
    ]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / len(groups)
    statistic = float(((table - expected) ** 2 / expected).sum())
    freedom = (parts - 1) * (table.shape[1] - 1)
    return bool(chdtrc(freedom, statistic) < _FALSE_ALARM / 2 and statistic / len(groups) > _LEAST_EFFECT**2)


def _neighbours_agree(groups: Array) -> bool:
    size = len(groups)
    shares = np.bincount(groups) / size
    chance = float((shares**2).sum())
    variance = chance + chance**2 - 2 * float((shares**3).sum())
    # Four pairs are forgiven: a rare class makes the count far from normal.
    excess = abs(np.count_nonzero(groups[1:] == groups[:-1]) - chance * (size - 1)) - 4
    if variance <= 0 or excess < _LEAST_EFFECT * size * (1 - chance):
        return False
    return bool(2 * ndtr(-excess / np.sqrt(variance * size)) < _FALSE_ALARM / 2)
