import math

import numpy as np
import pytest
from scipy.stats import hypergeom, norm

from trueboard.core import accounting, certificate

# n, k, σ, w, ε at δ = 1e-6, σ for ε = 1; all with m = 9n
REFERENCE = [
    (10_000, 10, 0.00721, 0.0361, 0.164, 0.00134),
    (10_000, 100, 0.00982, 0.0626, 0.405, 0.00422),
    (10_000, 1000, 0.01511, 0.1134, 0.876, 0.01336),
    (10_000, 10_000, 0.02466, 0.2101, 1.792, 0.04225),
    (100_000, 1000, 0.00478, 0.0359, 0.255, 0.00134),
    (1_000_000, 10_000, 0.00247, 0.0210, 0.151, 0.00042),
]


@pytest.mark.parametrize(("n", "k", "sigma", "width", "epsilon", "sigma_for_one"), REFERENCE)
def test_reference_values(n, k, sigma, width, epsilon, sigma_for_one):
    found = certificate.narrowest_sigma(n, 9 * n, k)
    assert found == pytest.approx(sigma, abs=1e-5)
    assert certificate.gaussian_width(found, n, 9 * n, k) == pytest.approx(width, abs=1e-4)
    assert accounting.epsilon_for(found, n, k) == pytest.approx(epsilon, abs=1e-3)
    assert accounting.sigma_for(1, n, k) == pytest.approx(sigma_for_one, abs=1e-5)


@pytest.mark.parametrize(
    ("n", "m", "k", "sigma"), [(200, 200, 50, 0.1), (2000, 100, 7, 0.009), (5000, 45_000, 300, 0.05)]
)
def test_width_is_the_minimum_of_the_statement(n, m, k, sigma):
    r, v = 1 / (4 * n * sigma**2), (n + m) * (m + 1) / (4 * n * m**2)
    alpha, x = 1 + np.geomspace(1e-4, 100, 900)[:, None], np.linspace(-3, 30, 900)
    alpha = alpha[(alpha**2 * r < alpha + 1)[:, 0]]
    d = -(alpha**2 - 1) / (2 * alpha**2) * np.log(1 - alpha**2 * r / (alpha + 1))
    log_sum = np.logaddexp.reduce(d * np.arange(k), axis=1, keepdims=True)
    y = norm.pdf(x) / norm.sf(x)
    widths = (
        sigma * x
        + sigma / y * (np.log(2 * norm.sf(x) / 0.05) + log_sum)
        + y * v * alpha / (2 * (alpha - 1) * sigma)
    )
    assert certificate.gaussian_width(sigma, n, m, k) == pytest.approx(widths.min(), rel=5e-4)


def test_too_little_noise_has_no_certificate():
    least = 1 / math.sqrt(8 * 1000)
    assert certificate.gaussian_width(least, 1000, 1000, 10) is None
    assert certificate.gaussian_width(least * 1.05, 1000, 1000, 10) > 0


@pytest.mark.parametrize(("n", "m"), [(50, 50), (500, 20), (20, 2000)])
def test_union_width_holds_under_the_exact_distribution(n, m):
    ones = (n + m) // 2
    counts = np.arange(n + 1)
    gaps = np.abs(counts / n - (ones - counts) / m)
    chance = hypergeom(n + m, ones, n).pmf(counts)
    width = certificate.union_width(n, m, math.log(10))
    assert 10 * chance[gaps > width].sum() <= 0.05 < 10 * chance[gaps > width / 2].sum()


def test_transcripts_are_counted_exactly():
    assert certificate.exact_width(9, 9, 3) == pytest.approx(certificate.union_width(9, 9, math.log(111)))
    ladder = certificate.union_width(99, 99, math.log(math.comb(20 + 11 - 1, 11))) + 0.1
    assert certificate.ladder_width(99, 99, 20, 0.1) == pytest.approx(ladder)
