"""The published routes from privacy to accuracy, to set beside the certificate.

Each is a width for all k Gaussian answers at once, for a loss in [0, 1] on n i.i.d. rows. None needs a union
bound over the k submissions: picking the worst one from the answers is post-processing, and so as private.
Every choice of the free parameters is valid, so an inexact optimum costs width and never validity.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from scipy.special import ndtri

from trueboard.core.accounting import (
    MOST_SIGMA,
    RESOLUTION,
    discreteness,
    epsilon_for,
    gaussian_delta,
    rounding,
    smallest,
)
from trueboard.core.certificate import BETA, minimum

BoundName = Literal["bassily", "informal", "jung"]

_BASSILY_MOST_EPSILON = 0.2
_INFORMAL = "The informal rule α + ε, at δ = 1e-6, is a rule of thumb and not a guarantee."


@dataclass(frozen=True)
class PublishedBound:
    """`width` is None outside the bound's conditions, and `note` then says why."""

    name: BoundName
    sigma: float | None
    width: float | None
    note: str


def published_bounds(n: int, k: int, sigma: float | None = None) -> list[PublishedBound]:
    """The three widths at 95% confidence. Without σ, each takes the σ that suits it best."""
    if sigma is not None and not 1 / (n * RESOLUTION) <= sigma <= MOST_SIGMA:
        reason = "Not applicable: the gaussian mechanism does not run with this sigma."
        return [
            PublishedBound("bassily", sigma, None, reason),
            PublishedBound("informal", sigma, None, f"{reason} {_INFORMAL}"),
            PublishedBound("jung", sigma, None, reason),
        ]
    return [_bassily(n, k, sigma), _informal(n, k, sigma), _jung(n, k, sigma)]


def _bassily(n: int, k: int, sigma: float | None) -> PublishedBound:
    """α + 6ε, with the 5% shared between the noise and the theorem."""
    most = _BASSILY_MOST_EPSILON

    def spare(sigma: float, epsilon: float) -> float:
        # While this is positive, the theorem's conditions ε ≥ √(12/n) and δ ≤ ε/16 both hold.
        failure = max(4 * _delta(sigma, n, k, epsilon) / epsilon, math.exp(-(epsilon**2) * n / 8))
        return BETA - failure - discreteness(sigma, n, k)

    def applies(sigma: float) -> bool:
        return spare(sigma, most) > 1e-6

    def width(sigma: float) -> float:
        least = smallest(lambda epsilon: spare(sigma, epsilon) > 1e-9, 0.0, most)

        def at(excess: float) -> float:
            return _noise_width(sigma, n, k, spare(sigma, least + excess)) + 6 * (least + excess)

        return _minimise(at, (most - least) * 1e-7, most - least)[1]

    if not applies(sigma or MOST_SIGMA):
        too_few_rows = math.exp(-(most**2) * n / 8) >= BETA
        cause = "that takes 600 live rows or more" if too_few_rows else "these answers are not that private"
        reason = f"Not applicable: Bassily et al. need ε ≤ 1/5 at 95% confidence, and {cause}."
        return PublishedBound("bassily", sigma, None, reason)
    if sigma is None:
        least = smallest(applies, 0.0, MOST_SIGMA)
        sigma = _minimise(width, least, min(max(least, _sigma_scale(n, k)) * 10, MOST_SIGMA))[0]
    return _bound("bassily", sigma, width(sigma), "Bassily et al. (2016): α + 6ε, for i.i.d. data.")


def _informal(n: int, k: int, sigma: float | None) -> PublishedBound:
    def width(sigma: float) -> float:
        return _noise_width(sigma, n, k, BETA) + epsilon_for(sigma, n, k)

    sigma = sigma or _best_sigma(width, n, k)
    return _bound("informal", sigma, width(sigma), _INFORMAL)


def _jung(n: int, k: int, sigma: float | None) -> PublishedBound:
    """α + e^ε − 1 + c + 2d fails with probability b/c + δ/d, where the noise exceeds α with probability b."""

    def width_at(sigma: float, epsilon: float) -> float:
        delta, discrete = _delta(sigma, n, k, epsilon), discreteness(sigma, n, k)

        def at(b: float) -> float:
            # The least c + 2d for which b/c + δ/d = β, by Cauchy–Schwarz.
            slack = (math.sqrt(b + discrete) + math.sqrt(2 * delta)) ** 2 / BETA
            return _noise_width(sigma, n, k, b) + math.expm1(epsilon) + slack

        return _minimise(at, 1e-14, BETA)[1]

    def width(sigma: float) -> float:
        mu = math.sqrt(k) / (n * sigma)
        return _minimise(lambda epsilon: width_at(sigma, epsilon), min(mu / 10, 1), min(mu * 10, 10))[1]

    sigma = sigma or _best_sigma(width, n, k)
    return _bound("jung", sigma, width(sigma), "Jung et al. (2020), for i.i.d. data.")


def _bound(name: BoundName, sigma: float, width: float, note: str) -> PublishedBound:
    if width >= 1:
        note += " It spans every possible score, so it says nothing."
    return PublishedBound(name, sigma, width, note)


def _noise_width(sigma: float, n: int, k: int, beta: float) -> float:
    """α: k continuous draws stay within it but with probability β, and the rest pays for rounding."""
    return -sigma * float(ndtri(beta / (2 * k))) + rounding(n)


def _delta(sigma: float, n: int, k: int, epsilon: float) -> float:
    mu = math.sqrt(k) / (n * sigma)
    return gaussian_delta(mu, epsilon) + (1 + math.exp(epsilon)) * discreteness(sigma, n, k)


def _sigma_scale(n: int, k: int) -> float:
    """Every best σ is a small multiple of k^¼/√n."""
    return min(math.sqrt(math.sqrt(k) / n), MOST_SIGMA)


def _best_sigma(width: Callable[[float], float], n: int, k: int) -> float:
    return _minimise(width, _sigma_scale(n, k) / 4, min(_sigma_scale(n, k) * 10, MOST_SIGMA))[0]


def _minimise(function: Callable[[float], float], low: float, high: float) -> tuple[float, float]:
    """The best argument on a log scale, and its value."""
    best = minimum(lambda log: function(math.exp(log)), math.log(low), math.log(high))
    return math.exp(best.x), float(best.fun)
