"""How much of a guarantee a page may claim."""

from typing import Literal

from trueboard.core.mechanisms.base import Guarantee
from trueboard.core.metrics import Metric

Promise = Literal["all_answers", "best_score", "checked_scores", "vacuous", "pending", "none"]


def promise_of(guarantee: Guarantee, metric: Metric) -> Promise:
    if guarantee.width is None or guarantee.covers is None:
        # A scale without noise or a width means that the first release will set one.
        return "pending" if guarantee.scale and guarantee.sigma is None else "none"
    return "vacuous" if guarantee.width >= (metric.bound or 0) else guarantee.covers
