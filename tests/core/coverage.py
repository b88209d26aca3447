"""How often error bars and `versus` cover the truth, for two related models on simulated rows."""

import numpy as np

from trueboard.core.answer_key import TEST, AnswerKey
from trueboard.core.metrics import Metric
from trueboard.core.statistics import intervals
from trueboard.core.statistics.versus import compare
from trueboard.core.units import RowFacts


def _pair(name, rng, units, grouped, declared=True):
    """A group has 1 to 9 rows, which share much of their label and of each model's error."""
    groups = np.arange(units + 1).repeat(rng.integers(1, 10, units + 1) if grouped else 1)

    def noise():
        return 0.7 * (rng.normal(size=units + 1)[groups] + rng.normal(size=len(groups)))

    truth, common = noise(), noise()
    guesses = truth + 0.6 * common + 0.4 * noise(), truth + 0.6 * common + 0.55 * noise()
    facts = RowFacts(groups=groups if grouped and declared else None)
    metric = Metric(name, **facts.for_metric)
    if metric.takes == "scores":
        guesses = [np.column_stack([-each, each]) for each in guesses]
    elif metric.takes == "class":
        guesses = [(each > 0.4).astype(np.uint8) for each in guesses]
    labels = truth if metric.takes == "number" else (truth > 0.4).astype(np.uint8)
    key = AnswerKey(metric, labels, np.flatnonzero(groups < units), facts)
    return [key.evaluate(each) for each in guesses]


def coverage(name, grouped, trials, declared=True):
    """The truth is the score on about two million rows."""
    rng, units = np.random.default_rng(0), 200 if grouped else 1000
    a, b = (
        each.key.metric.score(each.test_loss)
        for each in _pair(name, rng, min(2000, 2 * trials) * units, grouped)
    )
    bars = differences = 0
    for _ in range(trials):
        first, second = _pair(name, rng, units, grouped, declared)
        metric = first.key.metric
        low, high = metric.interval(intervals.error_bar(intervals.summarise(first, TEST), metric))
        bars += low <= a <= high
        low, high = compare(first, second, TEST).interval
        differences += low <= a - b <= high
    return bars / trials, differences / trials
