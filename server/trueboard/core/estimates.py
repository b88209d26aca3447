"""What an attacker would gain and how finely honest models are ranked, for a two-class error rate.

These are estimates, and no guarantee rests on them. docs/planner.md gives their assumptions.
"""

import math
from statistics import NormalDist

import numpy as np

from trueboard.core.certificate import CONFIDENCE
from trueboard.core.mechanisms.base import Mechanism, Setting
from trueboard.core.mechanisms.gaussian import Gaussian
from trueboard.core.mechanisms.ladder import Ladder
from trueboard.core.mechanisms.rounds import Rounds
from trueboard.core.mechanisms.split import Split

_DISAGREEMENT = 0.08  # the share of rows on which two good models differ
_GOOD_ERROR = 0.1
_SHARE_FOR_LUCK = 0.15  # as in the attack `reconstruct`
_normal = NormalDist()


def resolvable_gap(mechanism: Mechanism) -> float:
    """The smallest true difference between two good models that the board gets right 19 times in 20."""
    z, rows = _normal.inv_cdf(CONFIDENCE), _scored_rows(mechanism)
    if isinstance(mechanism, Split):  # the two are scored on different rows
        return min(1.0, max(1 / rows, z * math.sqrt(2 * _GOOD_ERROR * (1 - _GOOD_ERROR) / rows)))
    bound = mechanism.setting.metric.bound or 1
    sigma = mechanism.sigma / bound if isinstance(mechanism, Gaussian) else 0.0
    step = (mechanism.step or 0) / bound if isinstance(mechanism, Ladder) else 0.0
    return min(1.0, step + z * math.sqrt(_DISAGREEMENT / rows + 2 * sigma**2))


def attack_gain(mechanism: Mechanism, budget: int) -> float:
    """How far below one half an attacker with many accounts and the whole budget gets a worthless model's score."""
    sigma = mechanism.sigma if isinstance(mechanism, Gaussian) else 0.0
    gain = math.sqrt(1 / (4 * _scored_rows(mechanism)) + sigma**2) * _best_of(budget)
    if isinstance(mechanism, Ladder):
        gain = max(gain, _climbing_gain(mechanism.setting.test_size, budget, mechanism.step or 1))
    elif not isinstance(mechanism, Split | Rounds):
        copies = max(1, int(budget * _SHARE_FOR_LUCK) if sigma else 0)
        gain = max(gain, _decoding_gain(mechanism.setting, budget - copies, sigma) + sigma * _best_of(copies))
    return min(0.5, gain)


def _scored_rows(mechanism: Mechanism) -> int:
    return mechanism.fold_size if isinstance(mechanism, Split | Rounds) else mechanism.setting.test_size


def _best_of(draws: int) -> float:
    """The expected largest of so many standard normals."""
    return _normal.inv_cdf((draws - 0.375) / (draws + 0.25))


def _climbing_gain(size: int, budget: int, step: float) -> float:
    """Flip rows at random until a try gains a step, and again from there, as the attack `climb` does."""
    gain, tries = 0.0, 0.0
    while gain < 0.5:
        share = step / (2 * max(gain, step))
        chance = _normal.cdf(-(step + 2 * share * gain) / math.sqrt(share / size))
        if chance * (budget - tries) < 1:
            return gain + step * chance * (budget - tries)
        gain, tries = gain + step, tries + 1 / chance
    return gain


def _decoding_gain(setting: Setting, probes: int, sigma: float) -> float:
    """Follows the error of message passing from pass to pass, as if the pool were endless.

    A row's unknown is ±1 on the test set and 0 elsewhere, and each pass sees it through Gaussian `blur`.
    """
    if probes < 1:
        return 0.0
    size, pool = setting.test_size, setting.test_size + setting.heldback_size
    doubt = size / pool
    for _ in range(100):
        blur = max(pool / probes - 1, 0) * doubt + (2 * size * sigma) ** 2 / probes
        if blur < 0.01:
            break
        error = _posterior_error(size / pool, blur)
        doubt = error * blur / (blur - error)
    return _normal.cdf(1 / math.sqrt(blur)) - 0.5 if blur else 0.5


def _posterior_error(share: float, blur: float) -> float:
    """The mean squared error of the best estimate of a row's unknown."""
    noise, weights = np.polynomial.hermite_e.hermegauss(61)
    seen = 1 + math.sqrt(blur) * noise
    plus, minus = (share / 2 * np.exp((sign * seen - 0.5) / blur) for sign in (1, -1))
    return float(share * np.average(1 - (plus - minus) / (plus + minus + 1 - share), weights=weights))
