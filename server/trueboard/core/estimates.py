"""What an attacker would gain and how finely honest models are ranked, for a two-class error rate.

These are estimates, and no guarantee rests on them. docs/reference/planner.md gives their assumptions.
"""

import math
from functools import cache
from statistics import NormalDist

import numpy as np

from trueboard.core.arrays import Array
from trueboard.core.certificate import CONFIDENCE

_DISAGREEMENT = 0.08  # the share of rows on which two good models differ
GOOD_ERROR = 0.1
_SHARE_FOR_LUCK = 0.15  # as in the attack `reconstruct`
_normal = NormalDist()
_Z = _normal.inv_cdf(CONFIDENCE)


def paired_gap(rows: int, sigma: float = 0.0) -> float:
    """The smallest true difference between two good models that the same rows get right 19 times in 20."""
    return min(1.0, _Z * math.sqrt(_DISAGREEMENT / rows + 2 * sigma**2))


def unpaired_gap(rows: int) -> float:
    """The same, where the two are scored on different rows."""
    return min(1.0, max(1 / rows, _Z * math.sqrt(2 * GOOD_ERROR * (1 - GOOD_ERROR) / rows)))


def noise_gap(sigma: float) -> float:
    """Noise alone puts two equal scores further apart than this one time in twenty."""
    return _normal.inv_cdf((1 + CONFIDENCE) / 2) * math.sqrt(2) * sigma


def lucky_gain(rows: int, budget: int, sigma: float = 0.0) -> float:
    """How far below one half the best of so many random models scores."""
    return min(0.5, math.sqrt(1 / (4 * rows) + sigma**2) * _best_of(budget))


def decoding_gain(rows: int, pool: int, budget: int, sigma: float = 0.0) -> float:
    """The same for the attack `reconstruct`, which reads the labels of the scored rows from the answers."""
    copies = max(1, int(budget * _SHARE_FOR_LUCK) if sigma else 0)
    decoded = _decoded(rows, pool, budget - copies, sigma) + sigma * _best_of(copies)
    return min(0.5, max(decoded, lucky_gain(rows, budget, sigma)))


def _best_of(draws: int) -> float:
    """The expected largest of so many standard normals."""
    return _normal.inv_cdf((draws - 0.375) / (draws + 0.25))


def climbing_gain(size: int, budget: int, step: float) -> float:
    """Flip rows at random until a try gains a step, and again from there, as the attack `climb` does."""
    gain, tries = 0.0, 0.0
    while gain < 0.5:
        share = step / (2 * max(gain, step))
        chance = _normal.cdf(-(step + 2 * share * gain) / math.sqrt(share / size))
        if chance * (budget - tries) < 1:
            return min(0.5, gain + step * chance * (budget - tries))
        gain, tries = gain + step, tries + 1 / chance
    return 0.5


def _decoded(size: int, pool: int, probes: int, sigma: float) -> float:
    """Follows the error of message passing from pass to pass, as if the pool were endless.

    A row's unknown is ±1 on the test set and 0 elsewhere, and each pass sees it through Gaussian `blur`.
    """
    if probes < 1:
        return 0.0
    doubt = size / pool
    for _ in range(100):
        blur = max(pool / probes - 1, 0) * doubt + (2 * size * sigma) ** 2 / probes
        if blur < 0.01:
            break
        error = _posterior_error(size / pool, blur)
        doubt = error * blur / (blur - error)
    return _normal.cdf(1 / math.sqrt(blur)) - 0.5 if blur else 0.5


@cache
def _normal_quadrature() -> tuple[Array, Array]:
    return np.polynomial.hermite_e.hermegauss(61)


def _posterior_error(share: float, blur: float) -> float:
    """The mean squared error of the best estimate of a row's unknown."""
    noise, weights = _normal_quadrature()
    seen = 1 + math.sqrt(blur) * noise
    plus, minus = (share / 2 * np.exp((sign * seen - 0.5) / blur) for sign in (1, -1))
    return float(share * np.average(1 - (plus - minus) / (plus + minus + 1 - share), weights=weights))
