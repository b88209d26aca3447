from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy.stats import binomtest, chisquare

from tests.noise_check import looks_gaussian
from trueboard.core import noise


def test_noise_is_gaussian_far_past_32_bits():
    draws = noise.discrete_gaussian(1e11, 100_000)
    assert looks_gaussian(draws, 1e11)
    assert not looks_gaussian(draws, 1.03e11)
    assert not looks_gaussian(np.random.default_rng(0).laplace(0, 1e11 / 2**0.5, 100_000), 1e11)


def test_no_value_is_handed_out_twice():
    """Two of 2,000 honest draws at this scale coincide with probability below 1e-9."""
    with ThreadPoolExecutor(8) as pool:
        draws = np.concatenate(list(pool.map(lambda _: noise.discrete_gaussian(1e15, 5), range(400))))
    assert len(set(draws)) == 2000


def test_every_order_is_equally_likely():
    """False-alarm rate: about 1e-7."""
    counts = list(Counter(tuple(noise.random_order(4)) for _ in range(24_000)).values())
    assert len(counts) == 24
    assert chisquare(counts).pvalue > 1e-7
    assert chisquare([counts[0] + 600, *counts[1:]]).pvalue < 1e-7


def test_synthetic_labels_are_fair():
    """False-alarm rate: 1e-6."""
    assert binomtest(int(noise.random_bits(100_003).sum()), 100_003).pvalue > 1e-6
