"""The privacy of k Gaussian answers on n rows. σ is for a loss in [0, 1]; every rounding is to the safe side."""

import math
from collections.abc import Callable

from scipy.special import log_ndtr

RESOLUTION = 2**20
"""M: each row's loss is rounded to a multiple of 1/M, so that sums and noise are exact integers."""

DEFAULT_DELTA = 1e-6
MOST_SIGMA = 1000.0  # it keeps the noisy sum far inside 64 bits


def integer_scale(sigma: float, n: int) -> float:
    """The scale of the noise that is added to the integer sum of n losses."""
    return n * RESOLUTION * sigma


def discreteness(sigma: float, n: int, k: int) -> float:
    """Total variation between k discrete Gaussians and k rounded continuous ones."""
    return k / (8 * integer_scale(sigma, n) ** 2)


def rounding(n: int) -> float:
    """The most that rounding the losses and the noise to integers can move an answer."""
    return 1 / (2 * n * RESOLUTION) + 1 / (2 * RESOLUTION)


def gaussian_delta(mu: float, epsilon: float) -> float:
    """The exact privacy profile of continuous Gaussian noise whose sensitivity is μ standard deviations."""
    upper = float(log_ndtr(mu / 2 - epsilon / mu))
    lower = epsilon + float(log_ndtr(-mu / 2 - epsilon / mu))
    return math.exp(upper) * -math.expm1(min(lower - upper, 0.0))


def gaussian_epsilon(mu: float, delta: float) -> float:
    """The smallest ε at which that profile is at most δ."""
    if gaussian_delta(mu, 0.0) <= delta:
        return 0.0
    return smallest(lambda epsilon: gaussian_delta(mu, epsilon) <= delta, 0.0, _zcdp_epsilon(mu, delta))


def epsilon_for(sigma: float, n: int, k: int, delta: float = DEFAULT_DELTA) -> float:
    """An ε for which k answers with integer noise are together (ε, δ)-differentially private."""
    mu = math.sqrt(k) / (n * sigma)
    # zCDP holds exactly for the discrete Gaussian. It is looser than the profile, except where ε is so
    # large that the price of integer noise, (1 + e^ε) times its total variation, uses up δ.
    ceiling = _zcdp_epsilon(mu, delta)
    halfway = min(ceiling, gaussian_epsilon(mu, delta / 2))
    price = (1 + math.exp(min(halfway, 700))) * discreteness(sigma, n, k)
    if price > delta / 2:
        return ceiling
    return min(halfway, gaussian_epsilon(mu, delta - price))


def sigma_for(epsilon: float, n: int, k: int, delta: float = DEFAULT_DELTA) -> float:
    """The smallest σ whose `epsilon_for` is at most ε."""
    enough = math.sqrt(k) / n
    while epsilon_for(enough, n, k, delta) > epsilon:
        enough *= 2
    return smallest(lambda sigma: epsilon_for(sigma, n, k, delta) <= epsilon, 0.0, enough)


def smallest(holds: Callable[[float], bool], low: float, high: float) -> float:
    """Bisect towards where a condition starts to hold. Unlike a root finder, it ends on the side that holds."""
    while high - low > 1e-11 * high and high > 1e-100:
        middle = (low + high) / 2
        low, high = (low, middle) if holds(middle) else (middle, high)
    return high


def _zcdp_epsilon(mu: float, delta: float) -> float:
    return mu**2 / 2 + mu * math.sqrt(2 * math.log(1 / delta))
