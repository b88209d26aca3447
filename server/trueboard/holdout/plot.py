"""A holdout's history as a picture, for a notebook."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from trueboard.core.metrics import Metric
from trueboard.holdout.answers import Try


def history_as_svg(tries: Sequence[Try], metric: Metric) -> str:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    numbers, scores = [each.number for each in tries], np.array([each.score for each in tries], float)
    best = (np.fmax if metric.higher_is_better else np.fmin).accumulate(scores)
    axes.plot(numbers, scores, ".", color="#9aa6b6", label="live score")
    axes.plot(numbers, best, drawstyle="steps-post", color="#c2410c", label="best so far")
    for label, marker, answers in (
        ("on fresh rows", "X", {each.number: each.check.score for each in tries if each.check}),
        ("on held-back rows", "D", {each.number: each.close.score for each in tries if each.close}),
    ):
        if answers:
            axes.plot(
                list(answers), np.array([*answers.values()], float), marker, color="#1d4ed8", label=label
            )
    axes.set(xlabel="try", ylabel=metric.definition.title)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(text := io.StringIO(), format="svg")
    return text.getvalue()
