import math

import dp_accounting
import pytest
from dp_accounting.pld import privacy_loss_distribution
from scipy.stats import norm

from trueboard.core import accounting


@pytest.mark.parametrize(
    ("n", "k", "sigma"),
    [(10_000, 10, 0.00721), (10_000, 2000, 0.01743), (100_000, 1000, 0.00478), (2000, 1024, 0.01)],
)
@pytest.mark.parametrize("delta", [1e-5, 1e-6])
def test_epsilon_agrees_with_dp_accounting(n, k, sigma, delta):
    one_answer = privacy_loss_distribution.from_gaussian_mechanism(
        n * sigma, value_discretization_interval=2e-5
    )
    theirs = one_answer.self_compose(k).get_epsilon_for_delta(delta)
    assert accounting.epsilon_for(sigma, n, k, delta) == pytest.approx(theirs, rel=2e-3)


@pytest.mark.parametrize("epsilon", [0.1, 1, 4])
def test_calibration_agrees_with_dp_accounting_and_rounds_to_more_noise(epsilon):
    n, k = 10_000, 500
    theirs = dp_accounting.get_sigma_gaussian(epsilon, 1e-6) * math.sqrt(k) / n
    ours = accounting.sigma_for(epsilon, n, k)
    assert theirs * (1 - 1e-11) <= ours <= theirs * (1 + 1e-5)
    assert accounting.epsilon_for(ours, n, k) <= epsilon


def test_epsilon_covers_a_discrete_gaussian_of_small_scale(monkeypatch):
    """At a coarse resolution the integer noise really differs from continuous noise."""
    monkeypatch.setattr(accounting, "RESOLUTION", 1)
    discrete = privacy_loss_distribution.from_discrete_gaussian_mechanism(
        3.0, pessimistic_estimate=False, use_connect_dots=False
    )
    assert accounting.epsilon_for(0.03, 100, 5) >= discrete.self_compose(5).get_epsilon_for_delta(1e-6)


@pytest.mark.parametrize(("n", "k", "sigma"), [(100, 100, 0.05), (50, 1000, 0.3), (1000, 100, 0.006)])
def test_epsilon_pays_for_integer_noise(n, k, sigma):
    epsilon, mu, scale = accounting.epsilon_for(sigma, n, k), math.sqrt(k) / (n * sigma), n * 2**20 * sigma
    continuous = norm.cdf(mu / 2 - epsilon / mu) - math.exp(epsilon) * norm.cdf(-mu / 2 - epsilon / mu)
    assert continuous + (1 + math.exp(epsilon)) * k / (8 * scale**2) <= 1e-6 * (1 + 1e-9)


@pytest.mark.parametrize("mu", [2.5, 1e5])
def test_where_that_price_exceeds_delta_zcdp_gives_epsilon(mu):
    rho = mu**2 / 2
    assert accounting.epsilon_for(0.01 / mu, 1000, 100) == pytest.approx(
        rho + 2 * math.sqrt(rho * math.log(1e6))
    )
