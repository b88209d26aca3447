import numpy as np
import pytest

from trueboard.core.patterns import order_predicts


@pytest.mark.parametrize(
    "values",
    [
        np.repeat([0, 1, 2], 50),
        np.arange(1000) % 2,
        np.arange(5000) // 5,
        np.arange(1000) // 25 % 2 == 0,
        np.linspace(0, 1, 500) + np.random.default_rng(0).normal(0, 0.3, 500),
        np.random.default_rng(0).random(5000) < np.linspace(0.3, 0.6, 5000),
    ],
)
def test_a_pattern_is_found_and_shuffling_removes_it(values):
    assert order_predicts(values)
    assert not order_predicts(np.random.default_rng(1).permutation(values))


def test_random_labels_raise_no_alarm():
    rng = np.random.default_rng(2)
    cases = [
        rng.random(size) < share
        for size in (20, 200, 5000)
        for share in (0, 0.002, 0.05, 0.5)
        for _ in range(100)
    ]
    assert not any(map(order_predicts, cases))
