"""Widths that hold against any adaptive participant, for a loss in [0, 1].

docs/research/guarantees.md has the statements and the proof, in the same symbols: n test rows, m held-back rows and
k answers. Where m is None, the test set is an i.i.d. sample and the width is about the population.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from scipy.special import log_ndtr

from trueboard.core.accounting import discreteness, rounding

BETA = 0.05
CONFIDENCE = 1 - BETA


def variance(n: int, m: int | None) -> float:
    """v: the sub-Gaussian variance of a fixed submission's test loss less its held-back loss."""
    return 1 / (4 * n) if m is None else (n + m) * (m + 1) / (4 * n * m**2)


def union_width(n: int, m: int | None, log_count: float, beta: float = BETA) -> float:
    """U: the width over e^log_count submissions that do not depend on the n scored rows."""
    return math.sqrt(2 * variance(n, m) * (math.log(2 / beta) + log_count))


def exact_width(n: int, m: int | None, k: int) -> float:
    """Exact answers under a 0-1 loss, by counting the ((n+1)^k − 1)/n transcripts."""
    log_leaves = k * math.log(n + 1)
    return union_width(n, m, log_leaves + math.log(-math.expm1(-log_leaves)) - math.log(n))


def ladder_width(n: int, m: int | None, k: int, step: float) -> float:
    """One Ladder for everyone, by counting the falling sequences on its grid."""
    grid = math.ceil(1 / step) + 1
    log_count = math.lgamma(k + grid) - math.lgamma(grid + 1) - math.lgamma(k)
    return union_width(n, m, log_count) + step


def least_sigma(n: int) -> float:
    """The certificate needs more noise than this."""
    return 1 / math.sqrt(8 * n)


@lru_cache(maxsize=4096)
def gaussian_width(sigma: float, n: int, m: int | None, k: int, beta: float = BETA) -> float | None:
    """w for the server's integer noise, or None where σ is too small for the proof."""
    beta -= discreteness(sigma, n, k)
    r = 1 / (4 * n * sigma**2)
    if beta <= 0 or r >= 2 - 1e-9:
        return None
    v = variance(n, m)
    alpha_range = (1 + math.sqrt(1 + 4 * r)) / (2 * r) - 1  # α² r < α + 1 for α below 1 + this

    def best_over_x(log_share: float) -> float:
        alpha = 1 + alpha_range * math.exp(log_share)
        gamma = (alpha - 1) / alpha
        slack = 1 - alpha**2 * r / (alpha + 1)
        if gamma <= 0 or slack <= 0:
            return math.inf
        d = -(alpha**2 - 1) / (2 * alpha**2) * math.log(slack)
        log_terms = math.log(2 / beta) + _log_geometric_sum(d, k)

        def width(x: float) -> float:
            log_tail = float(log_ndtr(-x))
            y = math.exp(-(x**2) / 2 - log_tail) / math.sqrt(2 * math.pi)
            return sigma * x + sigma / y * (log_tail + log_terms) + y * v / (2 * gamma * sigma)

        return float(minimum(width, -5, 200).fun)

    # Every admissible (α, x) is valid, so an inexact optimum costs width and never validity.
    best = float(minimum(best_over_x, -20, -1e-6).fun)
    return best + rounding(n) if math.isfinite(best) else None


@lru_cache(maxsize=1024)
def narrowest_sigma(n: int, m: int | None, k: int) -> float:
    """The σ with the narrowest certificate."""

    def width(log_sigma: float) -> float:
        return gaussian_width(math.exp(log_sigma), n, m, k) or math.inf

    low = math.log(least_sigma(n) * 1.001)
    high = low + math.log(20 * k**0.25 * math.sqrt(4 * n * variance(n, m)))
    return math.exp(minimum(width, low, high).x)


def minimum(function: Callable[[float], float], low: float, high: float) -> Any:
    from scipy.optimize import minimize_scalar  # slow to load, and most commands need no certificate

    return minimize_scalar(function, bounds=(low, high), options={"xatol": 1e-3})


def _log_geometric_sum(d: float, k: int) -> float:
    """ln Σ e^(jd) over j < k, without overflow."""
    if d == 0:
        return math.log(k)
    return (k - 1) * d + math.log(math.expm1(-k * d) / math.expm1(-d))
