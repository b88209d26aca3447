import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm

from trueboard.core.transfer import published_bounds


def bounds(n, k, sigma=None):
    return {bound.name: bound for bound in published_bounds(n, k, sigma)}


def profile(n, k, sigma, epsilon):
    mu = math.sqrt(k) / (n * sigma)
    return norm.cdf(mu / 2 - epsilon / mu) - np.exp(epsilon) * norm.cdf(-mu / 2 - epsilon / mu)


@pytest.mark.parametrize(
    ("n", "k", "width"),
    [
        (10_000, 10, 0.124),
        (10_000, 100, 0.231),
        (10_000, 1000, 0.430),
        (10_000, 10_000, 0.809),
        (100_000, 1000, 0.135),
        (1_000_000, 10_000, 0.079),
    ],
)
def test_jung_matches_an_independent_computation(n, k, width):
    assert bounds(n, k)["jung"].width == pytest.approx(width, rel=0.01)


@pytest.mark.parametrize(("n", "k"), [(10_000, 1), (10_000, 1000), (10_000, 100_000), (1_000_000, 10_000)])
def test_bassily_is_the_best_point_that_meets_every_stated_condition(n, k):
    bound = bounds(n, k)["bassily"]

    def by_search(sigma):
        epsilon = np.linspace(math.sqrt(12 / n), 1 / 5, 100_000)
        delta = profile(n, k, sigma, epsilon)
        left = 0.05 - np.maximum(4 * delta / epsilon, np.exp(-(epsilon**2) * n / 8))
        valid = (delta <= epsilon / 16) & (left > 0)
        return np.min(6 * epsilon[valid] + sigma * norm.isf(left[valid] / (2 * k)), initial=math.inf)

    assert bound.width == pytest.approx(by_search(bound.sigma), rel=1e-3)
    assert bound.width < min(by_search(bound.sigma * 0.9), by_search(bound.sigma * 1.1))


def test_the_informal_rule_adds_epsilon_to_the_noise_and_claims_nothing():
    informal = bounds(10_000, 1000, 0.01511)["informal"]
    assert informal.width == pytest.approx(0.01511 * norm.isf(0.05 / 2000) + 0.876, abs=1e-3)
    assert "not a guarantee" in informal.note


@pytest.mark.parametrize(
    ("n", "k", "sigma", "reason"),
    [(599, 1, None, "600 live rows"), (10_000, 1000, 0.01511, "not that private")],
)
def test_bassily_is_not_applicable_outside_its_conditions(n, k, sigma, reason):
    bound = bounds(n, k, sigma)["bassily"]
    assert bound.width is None
    assert reason in bound.note


def test_bassily_applies_from_600_rows():
    assert "says nothing" in bounds(600, 1)["bassily"].note


@settings(deadline=None, max_examples=60, derandomize=True)
@given(
    n=st.floats(0, 7).map(lambda power: int(10**power)),
    k=st.floats(0, 9).map(lambda power: int(10**power)),
    sigma=st.none() | st.floats(-14, 4).map(lambda power: 10**power) | st.floats(0, exclude_min=True),
)
def test_any_input_gets_a_width_or_a_reason(n, k, sigma):
    found = bounds(n, k, sigma)
    assert list(found) == ["bassily", "informal", "jung"]
    for bound in found.values():
        assert bound.note.startswith("Not applicable") if bound.width is None else 0 < bound.width < math.inf
