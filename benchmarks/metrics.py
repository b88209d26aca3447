"""Each metric on a million rows beside its reference, `versus` beside SciPy's bootstrap, and their coverage."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein
from scipy import stats
from sklearn import metrics as sk

from benchmarks.measuring import Finding, medians
from tests.core.coverage import coverage
from tests.core.test_references import precision_at_k
from trueboard.core.answer_key import TEST, AnswerKey
from trueboard.core.metrics import Metric
from trueboard.core.statistics.versus import compare

_ROWS = 1_000_000
_TRIALS = 2000


def run() -> Iterator[Finding]:
    yield from _scoring()
    yield from _versus()
    for name in ("accuracy", "rmse", "roc_auc", "f1"):
        for grouped in (False, True):
            bars, differences = coverage(name, grouped, _TRIALS)
            is_exact = name == "accuracy" and not grouped
            yield Finding(
                f"Coverage, {name}, {'200 groups' if grouped else '1,000 rows'}",
                f"error bar {bars:.1%}, versus {differences:.1%}",
                "93 to 97%",
                0.93 <= bars <= (1 if is_exact else 0.97) and 0.93 <= differences <= 0.97,
            )


def _scoring() -> Iterator[Finding]:
    rng = np.random.default_rng(0)
    numbers, classes = rng.gamma(2, size=(2, _ROWS)), rng.integers(5, size=(2, _ROWS), dtype=np.uint16)
    bits, scores = rng.integers(2, size=_ROWS), rng.random(_ROWS)
    words = np.array([f"item{each}" for each in range(50)], object)
    right, ranked = (np.array(list(map(" ".join, rng.choice(words, (_ROWS, k)))), object) for k in (2, 5))
    texts = rng.choice(words, (2, _ROWS))
    macro, sets = {"average": "macro"}, rng.random((2, _ROWS, 10)) < 0.3
    cases: list[tuple[Metric, Any, Callable[..., Any]]] = [
        (Metric("rmsle"), numbers, sk.root_mean_squared_log_error),
        (Metric("r2"), numbers, sk.r2_score),
        (Metric("mape"), numbers, sk.mean_absolute_percentage_error),
        (Metric("pearson"), numbers, lambda y, p: stats.pearsonr(y, p).statistic),
        (Metric("spearman"), numbers, lambda y, p: stats.spearmanr(y, p).statistic),
        (Metric("quadratic_kappa", 5), classes, partial(sk.cohen_kappa_score, weights="quadratic")),
        (Metric("mcc", 5), classes, sk.matthews_corrcoef),
        (Metric("precision", 5), classes, partial(sk.precision_score, **macro)),
        (Metric("recall", 5), classes, partial(sk.recall_score, **macro)),
        (Metric("f_beta", 5, beta=2), classes, partial(sk.fbeta_score, beta=2, **macro)),
        (Metric("f1", 10, multilabel=True), sets, partial(sk.f1_score, **macro)),
        (
            Metric("average_precision"),
            (bits, np.column_stack([-scores, scores])),
            lambda y, p: sk.average_precision_score(y, p[:, 1]),
        ),
        (
            Metric("map_at_k", top_k=5),
            (right, ranked),
            lambda y, p: np.mean(
                [precision_at_k(set(a.split()), b.split(), 5) for a, b in zip(y, p, strict=True)]
            ),
        ),
        (Metric("exact_match"), texts, sk.accuracy_score),
        (Metric("levenshtein"), texts, lambda y, p: np.mean(list(map(Levenshtein.distance, y, p)))),
    ]
    for metric, (labels, predictions), reference in cases:
        jobs = partial(_score, metric, labels, predictions), partial(reference, labels, predictions)
        assert math.isclose(jobs[0](), jobs[1](), abs_tol=1e-9)
        ours, theirs = medians(*jobs, repeats=3)
        figures = f"{ours * 1000:.0f} ms against {theirs * 1000:.0f} ms"
        name = f"{metric.name}{' of label sets' * metric.multilabel}"
        yield Finding(f"{name}, a million rows", figures, "no slower", ours <= theirs)


def _score(metric: Metric, labels: Any, predictions: Any) -> float:
    """The reference's own job: from two arrays to their score."""
    if metric.is_mean:
        return metric.score(float(metric.row_losses(predictions, labels).mean()))
    return metric.score(metric.whole_loss(predictions, labels))


def _versus() -> Iterator[Finding]:
    rng, size = np.random.default_rng(0), 100_000
    bits = rng.integers(2, size=size + 1)
    a, b = bits + rng.normal(size=(2, size + 1))
    cases = [
        ("accuracy", sk.accuracy_score, bits, (a > 0.5).astype(int), (b > 0.5).astype(int)),
        ("rmse", sk.root_mean_squared_error, bits.astype(float), a, b),
        ("roc_auc", sk.roc_auc_score, bits, a, b),
    ]
    for name, reference, labels, *pair in cases:
        key = AnswerKey(Metric(name), labels, rng.permutation(size))
        given = [np.column_stack([-each, each]) if name == "roc_auc" else each for each in pair]
        [ours] = medians(lambda: compare(key.evaluate(given[0]), key.evaluate(given[1]), TEST), repeats=5)  # noqa: B023
        start = time.perf_counter()
        stats.bootstrap(
            [each[:size] for each in (labels, *pair)],
            lambda y, a, b: reference(y, a) - reference(y, b),  # noqa: B023
            paired=True,
            vectorized=False,
            n_resamples=1000,
            batch=10,
            method="percentile",
        )
        theirs = time.perf_counter() - start
        figures = f"{ours * 1000:.1f} ms against {theirs:.1f} s: {theirs / ours:,.0f} times as fast"
        yield Finding(f"versus, {name}, 100,000 rows", figures, "20 times", theirs / ours >= 20)
