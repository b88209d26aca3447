import numpy as np
import pytest
from scipy.stats import chatterjeexi

from trueboard.core.statistics.shortcuts import Labels


@pytest.mark.parametrize(
    "values",
    [
        np.repeat([0, 1, 2], 10),
        np.arange(1000) % 2,
        np.arange(5000) // 5,
        np.arange(1000) // 25 % 2 == 0,
        np.linspace(0, 1, 500) + np.random.default_rng(0).normal(0, 0.3, 500),
        np.random.default_rng(0).random(5000) < np.linspace(0.3, 0.6, 5000),
        np.random.default_rng(0).random(1000) < np.repeat([0.4, 0.62], 500),
    ],
)
def test_a_telling_order_is_found_and_shuffling_removes_it(values):
    assert Labels(values).follow(np.arange(len(values)))
    assert not Labels(values).follow(np.random.default_rng(1).permutation(len(values)))


def test_random_labels_raise_no_alarm_even_when_rare_tied_or_skewed():
    rng = np.random.default_rng(2)
    for size in (2, 20, 300, 2000):
        for _ in range(60):
            cases = [rng.random(size) < share for share in (0, 0.004, 0.05, 0.5)]
            cases += [rng.integers(0, size, size), rng.lognormal(size=size) * (rng.random(size) < 0.02)]
            assert not any(Labels(each).follow(np.arange(size)) for each in cases)


def test_for_numbers_it_is_chatterjees():
    rng = np.random.default_rng(3)
    keys = rng.normal(size=2000)
    values = np.sin(3 * keys) + rng.normal(0, 0.4, 2000)
    assert Labels(values).sorted_by(keys).strength == pytest.approx(
        chatterjeexi(keys, values).statistic, abs=0.005
    )


def test_a_copy_of_many_classes_under_other_names_gets_one():
    rng = np.random.default_rng(4)
    classes = rng.integers(0, 100, 300)
    likeness = Labels(classes).sorted_by(rng.permutation(100)[classes])
    assert likeness.strength == pytest.approx(1) and likeness.gives_away


def test_a_constant_column_in_a_sorted_table_tells_nothing():
    assert not Labels(np.repeat([0, 1], 200)).sorted_by(np.zeros(400)).predicts


def test_a_patients_rows_are_alike_within_ties():
    rng = np.random.default_rng(5)
    patients = np.repeat(np.arange(60), 10)
    labels = Labels(rng.normal(size=60)[patients] + rng.normal(size=600))
    assert labels.within_ties(patients).predicts
    assert not labels.within_ties(rng.permutation(patients)).predicts
