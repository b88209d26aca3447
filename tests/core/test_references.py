"""Every metric beside its reference, with weights, ties, absent classes, groups, tasks and several targets."""

import warnings
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk

from trueboard.core.answer_key import HELDBACK, TEST, AnswerKey
from trueboard.core.metrics import METRICS, Metric
from trueboard.core.units import RowFacts

AVERAGES = ["macro", "micro", "weighted"]


def f_score(function, metric, y, p, w):
    average = metric.average or ("binary" if metric.class_count == 2 and not metric.multilabel else "macro")
    return function(y, p, sample_weight=w, average=average, zero_division=0)


def against_the_rest(function, metric, y, p, w):
    """scikit-learn has no score for a class that is absent, so such a class is left out."""
    chosen = y[:, None] == np.arange(metric.class_count)
    if metric.average == "micro":
        return function(chosen, p, sample_weight=w, average="micro")
    support = w @ chosen
    present = [1] if metric.class_count == 2 else np.flatnonzero(support)
    each = [function(chosen[:, at], p[:, at], sample_weight=w) for at in present]
    return np.average(each, weights=support[present] if metric.average == "weighted" else None)


def auc(y, p, **options):
    counted = y[options["sample_weight"] > 0]
    return 0.5 if counted.all() or not counted.any() else sk.roc_auc_score(y, p, **options)


def correlation(function, _, y, p, w):
    y, p = y.repeat(w), p.repeat(w)
    return np.nan_to_num(function(y, p).statistic) if len(y) > 1 else 0


def precision_at_k(right, guesses, k):
    found, total = set(), 0
    for place, guess in enumerate(guesses[:k], 1):
        if guess in right and guess not in found:
            found.add(guess)
            total += len(found) / place
    return total / min(len(right), k) if right else 0


def edits(a, b):
    row = list(range(len(b) + 1))
    for at, x in enumerate(a, 1):
        above, row = row, [at]
        for column, y in enumerate(b):
            row.append(min(above[column] + (x != y), above[column + 1] + 1, row[-1] + 1))
    return row[-1]


def plain(function, **options):
    return lambda _, y, p, w: function(y, p, sample_weight=w, **options)


def with_classes(function, **options):
    return lambda metric, y, p, w: function(
        y, p, sample_weight=w, labels=np.arange(metric.class_count), **options
    )


def top_k(metric, y, p, w):
    lone = p[:, 1] if metric.class_count == 2 else p
    if metric.class_count == 2:  # a tie at ½ is the reader's business
        return np.average((lone >= 0.5) != y, weights=w)
    return 1 - with_classes(sk.top_k_accuracy_score, k=metric.top_k)(metric, y, lone, w)


REFERENCES = {
    "error": plain(sk.zero_one_loss),
    "accuracy": plain(sk.accuracy_score),
    "balanced_accuracy": plain(sk.balanced_accuracy_score),
    "f1": partial(f_score, sk.f1_score),
    "f_beta": partial(f_score, partial(sk.fbeta_score, beta=2)),
    "precision": partial(f_score, sk.precision_score),
    "recall": partial(f_score, sk.recall_score),
    "mcc": plain(sk.matthews_corrcoef),
    "quadratic_kappa": lambda *case: np.nan_to_num(
        with_classes(sk.cohen_kappa_score, weights="quadratic")(*case)
    ),
    "log_loss": with_classes(sk.log_loss),
    "brier": with_classes(sk.brier_score_loss),
    "top_k_error": top_k,
    "roc_auc": partial(against_the_rest, auc),
    "average_precision": partial(against_the_rest, sk.average_precision_score),
    "mae": plain(sk.mean_absolute_error),
    "mse": plain(sk.mean_squared_error),
    "rmse": plain(sk.root_mean_squared_error),
    "rmsle": plain(sk.root_mean_squared_log_error),
    "mape": plain(sk.mean_absolute_percentage_error),
    "r2": plain(sk.r2_score),
    "pearson": partial(correlation, stats.pearsonr),
    "spearman": partial(correlation, stats.spearmanr),
    "map_at_k": lambda metric, y, p, w: np.average(
        [precision_at_k(set(a.split()), b.split(), metric.top_k) for a, b in zip(y, p, strict=True)],
        weights=w,
    ),
    "exact_match": plain(sk.accuracy_score),
    "levenshtein": lambda _, y, p, w: np.average(list(map(edits, y, p)), weights=w),
}


def draw_case(name, rng, size, tame=False):
    """A metric with random settings, its labels and predictions, and what else is known of the rows."""
    definition, classes = METRICS[name], int(rng.choice([2, 3, 6]))
    multilabel = definition.takes_label_sets and rng.random() < 0.4
    has_average = definition.averages and (classes > 2 or definition.takes == "class")
    average = rng.choice([None, *AVERAGES, *["samples"] * multilabel]) if has_average else None
    may_have_several = definition.takes in ("class", "number") or classes == 2
    targets = int(rng.choice([1, 3])) if may_have_several and not multilabel else 1
    targets = 1 if definition.takes in ("ranking", "text") else targets
    facts = RowFacts(
        weights=rng.integers(int(tame), 4, size).astype(float) if rng.random() < 0.6 else None,
        groups=rng.permutation(np.arange(size) // rng.integers(2, 4)) if rng.random() < 0.3 else None,
        tasks=rng.permutation(np.arange(size) % 2) if rng.random() < 0.3 else None,
    )
    metric = Metric(
        name,
        classes,
        top_k=definition.default_top_k and int(rng.integers(1, classes)),
        beta=definition.default_beta and 2.0,
        average=average,
        multilabel=multilabel,
        target_count=targets,
        **facts.for_metric,
    )
    shape = (2, size, targets) if targets > 1 else (2, size)
    shares = np.ones(classes) / classes if tame else rng.dirichlet(np.ones(classes) / 2)
    if metric.takes == "number":
        labels, predictions = rng.integers(int(tame), 12, shape) / 4
    elif metric.takes == "labels":
        labels, predictions = rng.random((*shape, classes)) < shares
    elif metric.takes in ("ranking", "text"):
        labels, predictions = (
            np.array(
                [" ".join(rng.choice(["a", "b", "ab", "é"], rng.integers(5))) for _ in range(size)], object
            )
            for _ in range(2)
        )
    else:
        labels, predictions = rng.choice(classes, shape, p=shares)
        predictions = np.where(rng.random(labels.shape) < 0.4, labels, predictions)
        if metric.has_class_columns:
            predictions = rng.multinomial(8, np.ones(classes) / classes, labels.shape) / 8
    return metric, labels, predictions, facts


def reference(metric, labels, predictions, facts, rows):
    scores = []
    tasks = np.zeros(len(rows)) if facts.tasks is None else facts.tasks[rows]
    for own in (rows[tasks == task] for task in set(tasks)):
        has_weights = facts.weights is not None and facts.weights[own].any()
        weights = facts.weights[own].astype(int) if has_weights else np.ones(len(own), int)
        for at in [(own, each) for each in range(metric.target_count)] if metric.target_count > 1 else [own]:
            with warnings.catch_warnings(action="ignore"):
                scores.append(REFERENCES[metric.name](metric, labels[at], predictions[at], weights))
    return np.mean(scores)


def test_every_metric_has_a_reference():
    assert set(REFERENCES) == {name for name, each in METRICS.items() if not each.is_plugin}


@pytest.mark.parametrize("name", REFERENCES)
@settings(max_examples=20)
@given(seed=st.integers(0, 2**32), size=st.integers(30, 70))
def test_a_metric_agrees_with_its_reference(name, seed, size):
    rng = np.random.default_rng(seed)
    metric, labels, predictions, facts = draw_case(name, rng, size)
    units = rng.permutation(facts.unit_count(size))
    key = AnswerKey(metric, labels, facts.rows_of(units[: len(units) // 2]), facts)
    evaluation = key.evaluate(key.restore(key.evaluate(predictions).as_bytes()))
    assert evaluation.digest == key.evaluate(predictions).digest
    part = [TEST, HELDBACK][seed % 2]
    expected = reference(metric, labels, predictions, facts, key.rows(part))
    if not np.isnan(expected):  # R² of one row
        assert metric.score(evaluation.loss(part)) == pytest.approx(expected, abs=1e-9, rel=1e-12)


@pytest.mark.parametrize("name", REFERENCES)
def test_a_units_influence_is_what_a_little_more_of_its_weight_does(name):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        metric, labels, predictions, facts = draw_case(name, rng, 120, tame=True)
        key = AnswerKey(metric, labels, facts.rows_of(rng.permutation(facts.unit_count(120))[:-1]), facts)
        evaluation = key.evaluate(predictions)
        scorer, values = evaluation.scorer(), evaluation.influence(TEST)
        assert len(values) == key.test_size and values.sum() == pytest.approx(0, abs=1e-8)
        for unit in range(3):
            weights = np.ones(120) if facts.weights is None else facts.weights.copy()
            weights[key.rows(slice(unit, unit + 1))] *= 1 + 1e-6
            scorer.facts = RowFacts(weights, facts.groups, facts.tasks)
            moved = scorer.loss(key.test_rows) - evaluation.test_loss
            assert moved * 1e6 * len(values) == pytest.approx(values[unit], abs=1e-5, rel=1e-4)
