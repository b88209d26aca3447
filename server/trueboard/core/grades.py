"""Grades as a source of losses: each item has a number, and a higher one is better.

No sample can show a rare grade far from all the others, so every interval rests on a range. It is the one that the
user stated, or 0 to 1 where every grade fits. Otherwise it is the range seen and 0, unless the grades have a long tail.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from trueboard.core.answer_key import TEST, AnswerKey, Evaluation, Part
from trueboard.core.arrays import Array
from trueboard.core.certificate import BETA
from trueboard.core.metrics import Definition, Metric
from trueboard.core.scorer import Blame, Scorer
from trueboard.core.statistics import intervals, versus
from trueboard.core.statistics.footing import is_heavy
from trueboard.core.statistics.ranks import possible_ranks
from trueboard.core.units import RowFacts

Range = tuple[float, float]

LONG_TAIL = "a few extreme grades decide the score, and nothing says how far a grade can go"
_POWER = 0.8
# A candidate may gain a little on every item seen, and lose all on a rare one. n items can miss up to 3.7 such
# in n. A paired interval is at least three times its doubt, so this many items' worth of doubt covers them.
_UNSEEN = 1.25


@dataclass(frozen=True)
class GradeMetric(Metric):
    """The mean grade. An item's loss is how far its grade lies below the top, as a share of the range."""

    top: float = 1.0
    span: float = 1.0

    def score(self, loss: float) -> float:
        return round(self.top - self.span * loss, 14 - math.floor(math.log10(self.span)))

    def loss(self, score: float) -> float:
        return (self.top - score) / self.span

    def slope(self, loss: float) -> float:
        return -self.span


def _shortfalls(metric: object, grades: Array, _: Array) -> Array:
    assert isinstance(metric, GradeMetric)
    return np.asarray(np.abs(metric.top - grades) / metric.span)


_OPEN = Definition(
    name="grade",
    title="mean grade",
    takes="number",
    higher_is_better=True,
    row_loss=_shortfalls,
    loss_if_wrong=np.ones_like,
    least_loss=-math.inf,
)
_BOUNDED = replace(_OPEN, bound=lambda _: 1.0, least_loss=0.0)
_PASS_OR_FAIL = replace(_BOUNDED, is_zero_one=True)


def metric_for(seen: Array, stated: Range | None, facts: RowFacts) -> GradeMetric:
    """`seen` are all the grades so far, or their `landmarks`."""
    low, high = stated or (float(seen.min(initial=math.inf)), float(seen.max(initial=-math.inf)))
    definition = _BOUNDED
    if stated is None and low >= 0 and high <= 1:
        low, high = 0.0, 1.0
    elif stated is None:
        definition, low, high = _OPEN, min(low, 0), max(high, 0)  # a failure is commonly graded 0
    if (low, high) == (0, 1) and ((seen == 0) | (seen == 1)).all():
        definition = _PASS_OR_FAIL
    span = high - low
    return GradeMetric("grade", 0, stand_ins=(definition,), top=high, span=span, **facts.for_metric)


def landmarks(grades: Array) -> Array:
    """The few that decide the metric: the least, the greatest, and one that is neither 0 nor 1."""
    return np.unique([grades.min(), grades.max(), *grades[(grades != 0) & (grades != 1)][:1]])


class Ungraded(Exception):
    """An answer needs grades that nobody has paid for yet."""

    def __init__(self, digest: bytes, rows: Array) -> None:
        self.digest, self.rows = digest, rows


class Grades(Evaluation):
    """One candidate's, with NaN where there is none yet. So the rules of play themselves say what to grade."""

    def __init__(self, key: AnswerKey, grades: Array, digest: bytes = b"") -> None:
        super().__init__(key, grades)
        self.digest = digest

    def rows(self, *parts: Part) -> Array:
        rows = self.key.rows(*parts)
        if len(missing := rows[np.isnan(self.predictions[rows])]):
            raise Ungraded(self.digest, missing)
        return rows

    @cached_property
    def _scorer(self) -> Scorer:
        return self.scorer()

    def _loss(self, part: Part) -> float:
        return self._scorer.loss(self.rows(part))

    def row_losses(self, part: Part = TEST) -> Array:
        losses = self._scorer.unit_losses(self.rows(part))
        return losses > 0 if self.key.metric.is_zero_one else losses

    def influence(self, *parts: Part) -> Array | None:
        return self._scorer.influence(self.rows(*parts))

    def blame(self, *parts: Part) -> Blame:
        return self._scorer.blame(self.rows(*parts))

    def has_long_tail(self, part: Part) -> bool:
        """Only grades with no known range can. All that are known help to see their shape."""
        is_open, size = self.key.metric.row_bound is None, self.key.size(part)
        return is_open and is_heavy(self.predictions[~np.isnan(self.predictions)], size, size)


def compare(a: Grades, b: Grades, part: Part) -> versus.Comparison:
    found = versus.compare(a, b, part, least_doubt=_doubt(a, part))
    if a.has_long_tail(part) or b.has_long_tail(part):
        return found._replace(interval=None, p_value=None, why_none=LONG_TAIL)
    return found._replace(interval=found.interval_of_test)


def _doubt(grades: Grades, part: Part) -> float:
    """In the units of a grade."""
    return _UNSEEN * intervals.footing_of(grades, part).swing * -grades.key.metric.slope(0)


class Runs:
    """Several runs that were graded on the same items. A row of `grades` is a run."""

    def __init__(self, grades: Array, facts: RowFacts, stated: Range | None) -> None:
        self.metric, size = metric_for(grades, stated, facts), grades.shape[1]
        self.units = facts.unit_count(size)
        key = AnswerKey(self.metric, np.zeros(size), facts.rows_of(np.arange(self.units)), facts)
        self._runs = [Grades(key, each) for each in grades]
        self._summaries = [intervals.summarise(each, TEST) for each in self._runs]
        self.scores = [self.metric.score(each.loss) for each in self._summaries]
        self.why_none = self._summaries[0].footing.why_none
        if any(each.has_long_tail(TEST) for each in self._runs):
            self.why_none = LONG_TAIL

    def interval(self, run: int) -> tuple[float | None, float | None] | None:
        summary = self._summaries[run]
        if self.why_none or (losses := intervals.error_bar(summary, self.metric)) is None:
            return None
        if self.metric.is_zero_one:
            return self.metric.interval(losses)
        unseen = 1 - (BETA / 2) ** summary.footing.swing  # this share may hide at either end of the range
        rest = summary.loss * (1 - unseen)
        return self.metric.interval((min(losses[0], rest), max(losses[1], rest + unseen)))

    def ranks(self) -> Sequence[tuple[int, int] | None]:
        count = len(self._runs)
        if self.why_none:
            return [None] * count
        unseen = math.log(2 * max(count - 1, 1) / BETA) * self._summaries[0].footing.swing
        return possible_ranks(
            self._summaries, range(count), None if self.metric.is_zero_one else [unseen / 2] * count
        )

    def compare(self, a: int, b: int) -> versus.Comparison:
        found = compare(self._runs[a], self._runs[b], TEST)
        return found._replace(interval=None, p_value=None, why_none=self.why_none) if self.why_none else found


def detectable(comparisons: Sequence[versus.Comparison]) -> float | None:
    """About how large a difference comparisons like these would find four times in five."""
    widths = [(each.interval[1] - each.interval[0]) / 2 for each in comparisons if each.interval]
    return float(np.median(widths) * (1 + ndtri(_POWER) / ndtri(1 - BETA / 2))) if widths else None
