"""The attacker, as its own process over HTTP, against figures from an independent simulation."""

import json
import subprocess

import pytest

from tests.servers import clean_environment

# The final model's test error at n = 10,000 and k = 2,000: its mean and one run's standard deviation
REFERENCE = {
    "majority": {"exact": (0.438, 0.006), "split": (0.497, 0.005), "gaussian": (0.469, 0.005)},
    "boosting": {"exact": (0.401, 0.004), "split": (0.497, 0.005), "gaussian": (0.471, 0.004)},
    "weighted": {"exact": (0.328, 0.004), "split": (0.497, 0.004), "gaussian": (0.452, 0.005)},
}


@pytest.mark.parametrize("mechanism", ["exact", "split", "gaussian"])
@pytest.mark.parametrize("strategy", REFERENCE)
@pytest.mark.own_process
def test_the_attack_lands_on_the_reference_figure(any_server, strategy, mechanism):
    """A served competition takes no seed. Each margin is 5.5 deviations or more: a false-alarm rate below 1e-6."""
    sizes = {"test_size": 10_000, "heldback_size": 90_000}
    slug = any_server.create(mechanism=mechanism, max_submissions=2000, synthetic=sizes)
    command = ["trueboard-attack", slug, "--url", any_server.url, "--strategy", strategy, "--json"]
    reported = json.loads(subprocess.check_output(command, env=clean_environment()))
    competition = any_server.admin.close_competition(slug)
    results = any_server.admin.results(slug)
    final = results.items[-1]
    assert (final.id, final.score, competition.remaining) == (reported["submission_id"], reported["score"], 0)

    mean, deviation = REFERENCE[strategy][mechanism]
    # The figures are rounded, and no deviation is taken as less than a fixed model's, 0.005.
    assert final.test_score == pytest.approx(mean, abs=0.0005 + 5.5 * max(deviation, 0.005))
    assert final.population_score == pytest.approx(0.5, abs=0.01)
    if mechanism == "gaussian":
        assert 0.04 < results.max_gap < competition.guarantee.width
    if mechanism == "split":
        assert results.max_gap == pytest.approx(0.5, abs=0.015)
