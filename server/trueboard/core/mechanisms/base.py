"""What every mechanism shares. Losses, σ, steps and widths are in the units of the metric's `scale`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict

from trueboard.core import estimates
from trueboard.core.answer_key import HELDBACK, TEST, Evaluation, Part
from trueboard.core.certificate import BETA, CONFIDENCE
from trueboard.core.digits import Digits
from trueboard.core.errors import ParameterError
from trueboard.core.lines import RankBy, Shown
from trueboard.core.metrics import Interval, Metric
from trueboard.core.noise import Sampler
from trueboard.core.notices import Notice
from trueboard.core.parameters import Parameters
from trueboard.core.statistics import verdicts
from trueboard.core.statistics.verdicts import Evidence

Coverage = Literal["all_answers", "best_score", "checked_scores"]

USUAL_BUDGET = 2000  # assumed where one is needed and the host gave none


@dataclass(frozen=True)
class Terms:
    """The public facts that a mechanism is built from. No label can reach a parameter through them."""

    test_size: int
    heldback_size: int
    budget: int | None = None
    metric: Metric = field(default_factory=Metric)
    random_split: bool = True
    rows: int | None = None  # of the pool, where the sizes count groups
    is_solo: bool = False  # its one caller owns the labels, so nobody is accused and no digit is kept back

    @cached_property
    def digits(self) -> Digits | None:
        return None if self.is_solo else Digits.for_rows(self.rows or self.test_size + self.heldback_size)

    def score(self, loss: float) -> float:
        """An exact loss as a board shows it."""
        return self.rounded(self.metric.score(loss))

    def rounded(self, score: float) -> float:
        return self.digits.round(score) if self.digits else score

    def loss_of_a_digit(self, score: float) -> float:
        """Scores that look equal to this one differ in their loss by less."""
        step = self.digits.step(score) if self.digits else 0.0
        return abs(self.metric.loss(score + step) - self.metric.loss(score))

    def mark_level(self, picks: int) -> float:
        """A lone caller wants to hear of it when the best of many tries was only the luckiest."""
        return BETA if self.is_solo else verdicts.level_for(picks)

    @property
    def why_uncertified(self) -> str | None:
        """What rules out a certificate whatever the mechanism."""
        if self.metric.bound is None:
            return f"No margin: {self.metric.why_unbounded}."
        if not self.random_split:
            return (
                "No margin: the host chose the split, so the live rows need not resemble the held-back "
                "rows. Creating the competition with resplit (--resplit) gets one."
            )
        return None

    def remaining(self, answered: int) -> int | None:
        return None if self.budget is None else self.budget - answered

    def required_budget(self, kind: str) -> int:
        if self.budget is None:
            raise ParameterError(
                f"{kind} needs a budget. Set max_submissions (--submissions).", "needs_budget"
            )
        return self.budget


@dataclass(frozen=True)
class Guarantee:
    """A field is null unless it is proved, and `note` says why."""

    note: str
    sigma: float | None = None
    epsilon: float | None = None
    delta: float | None = None
    width: float | None = None
    confidence: float | None = None
    covers: Coverage | None = None
    scale: str | None = None


class Released(NamedTuple):
    """What a mechanism answers, before the board rounds it."""

    loss: float | None
    interval: Interval | None = None
    improved: bool | None = None  # a Ladder's verdict


class FoldScore(NamedTuple):
    """A submission measured ahead on one fold, so that a release has nothing to work out. It is secret until then."""

    loss: float
    # Where there are live rows: the loss on them before the fold joins and after, and the `Evidence`.
    live_before: float | None = None
    live_after: float | None = None
    p_value: float | None = None
    is_confirmed: bool | None = None


class Entrant(NamedTuple):
    """The submission that stands for a team at a release."""

    submission_id: int
    measured: FoldScore
    picks: int = 1  # how many scored submissions its team chose it from


class Verdict(NamedTuple):
    """What a release says of an entry."""

    submission_id: int
    shown: Shown
    held_up: bool | None = None


@dataclass
class Turn:
    """Where the board stands when a batch is answered. A mechanism replaces `state` to change it."""

    answered: int
    released: int
    sampler: Sampler
    state: NDArray[np.float64] | None = None
    corrections: int = 0  # of the labels


class Spec(Parameters):
    """A mechanism's parameters, as a host writes them. A field's title and description are shown on the form."""

    model_config = ConfigDict(frozen=True)

    kind: str
    summary: ClassVar[str]
    usual_budget: ClassVar[int | None] = None  # where it needs one, and none is given
    needs_split: ClassVar[bool] = True  # both live and held-back rows
    has_releases: ClassVar[bool] = False
    protects_labels: ClassVar[bool] = False  # it is differentially private
    may_show_live_rows: ClassVar[bool] = False  # its guarantee holds even if each live row's loss is read
    narrows_with_size: ClassVar[bool] = False  # the planner can solve for a wanted width

    def build(self, terms: Terms) -> "Mechanism":
        raise NotImplementedError

    def fitted(self, terms: Terms) -> Self:
        """With the defaults that depend on the sizes filled in, as the competition shows it."""
        return self

    def scheduled(self, releases: int) -> Self:
        """For a host who has given so many release times."""
        return self

    def without_fresh_rows(self) -> Self:
        """For rows that teams have heard of already. Releases that the host asked for stay, and must be refused."""
        return self

    def solo_terms(self, size: int, test_fraction: float | None, budget: int | None) -> Terms:
        """How a lone caller's units are divided."""
        test_size = round(size * (test_fraction or 0.5))
        if not 0 < test_size < size:
            raise ParameterError(
                f"Of {size:,} different rows or items, none would be live, or none held back.", "too_few_rows"
            )
        return Terms(test_size, size - test_size, budget, is_solo=True)

    @property
    def release_count(self) -> int:
        return 0

    @classmethod
    def planned(cls, terms: Terms, given: Mapping[str, Any]) -> Self:
        """The form in which the planner shows it. `given` may hold other mechanisms' parameters too."""
        return cls(**{name: value for name, value in given.items() if name in cls.model_fields}).fitted(terms)

    @property
    def in_words(self) -> str:
        """Its `summary`, as far as that holds with these parameters."""
        return self.summary

    @property
    def label(self) -> str:
        """Its name in the planner's table."""
        return self.kind


class Mechanism(ABC):
    """Knows how it answers and what it guarantees, and refuses at once terms that it cannot serve.

    It keeps no count of its own. Only a `Board` calls `answer` and `release`.
    """

    default_rank_by: ClassVar[RankBy] = "best"
    gives_scores: ClassVar[bool] = True  # before the close
    has_final_score: ClassVar[bool] = True  # or else the live board is the result
    why_no_final_interval: ClassVar[str | None] = None
    scores_at_once: ClassVar[bool] = True
    is_exact: ClassVar[bool] = True  # its answers are losses on some rows, which the board rounds
    rescores: ClassVar[bool] = False  # its scores are exact on spent rows, so a correction may redo them
    release_noun: ClassVar[str] = "release"
    state_scope: Literal["team", "global"] | None = None
    lists_every_team = True  # or else only those that have beaten the best score of all teams
    folds: Sequence[slice] = ()  # one for each release
    guarantee: Guarantee

    def __init__(self, spec: Spec, terms: Terms) -> None:
        self.spec = spec
        """Builds this same mechanism again, with nothing left to a default or an optimiser."""
        self.terms = terms

    @abstractmethod
    def answer(self, evaluations: Sequence[Evaluation], turn: Turn) -> list[Released]:
        """Answer in order. The board has charged the budget for all of them."""

    def measure(self, evaluation: Evaluation) -> list[FoldScore]:
        """All that the releases will need of a submission, for each fold."""
        return [self.measure_fold(evaluation, at) for at in range(len(self.folds))]

    def measure_fold(self, evaluation: Evaluation, fold: int) -> FoldScore:
        return FoldScore(evaluation.loss(self.folds[fold]))

    @property
    def digits(self) -> Digits | None:
        """To which its answers are rounded."""
        return self.terms.digits if self.is_exact else None

    def shown(self, loss: float, interval: Interval | None = None) -> Shown:
        """One of its losses as a score, to the digits that are released."""
        metric, digits = self.terms.metric, self.digits
        score = metric.score(loss)
        if interval is None:
            return Shown(digits.round(score) if digits else score)
        ends = metric.interval(interval)
        return Shown(digits.round(score), *digits.outward(ends, score)) if digits else Shown(score, *ends)

    def release(self, fold: int, entries: Sequence[Entrant]) -> list[Verdict]:
        """Score entries on a fold, counted from 0."""
        raise NotImplementedError

    def next_release(
        self, time: float, deadline: float | None, released: int, started: float | None = None
    ) -> float | None:
        """When the next one comes by itself, if the host has given no times. They are all in seconds."""
        return None

    def release_width(self, entries: int) -> float | None:
        return None

    def width_of_past_release(self, entries: int, is_corrected: bool) -> float | None:
        """Scores that were worked out again, for labels corrected since, have no margin."""
        return None if is_corrected and self.rescores else self.release_width(entries)

    def guarantee_for(self, most_entries: int | None) -> Guarantee:
        """What holds if no release scores more than so many entries."""
        return self.guarantee

    def open_rows(self, released: int) -> slice | None:
        """The rows behind the board's scores, if anything more may be told of them at no cost."""
        return None

    def rows_to_compare(self, released: int, is_closed: bool) -> Part | None:
        """Those on which two submissions may be compared now."""
        return HELDBACK if is_closed and self.has_final_score else self.open_rows(released)

    def rows_of_board(self, released: int, rank_by: RankBy) -> slice | None:
        """`open_rows`, if every line's score comes from them. The best of each team's releases may not."""
        return self.open_rows(released) if self.scores_at_once or rank_by == "latest" else None

    def rows_behind(self, answered: int, released: int, scored_at: int | None = None) -> slice:
        """The rows behind the score of a submission that came after so many others, after so many releases.

        `scored_at` is the number of the latest release that scored it.
        """
        return TEST

    def reused_rows(self, released: int) -> slice | None:
        """The rows that every score now comes from, and so the only ones that can be overfitted."""
        return self.rows_behind(0, released) if self.scores_at_once else None

    def rescored(self, evaluation: Evaluation, answered: int, released: int) -> float | None:
        """That score's loss after a correction. None if it stands, or if it came from a release."""
        is_redone = self.rescores and self.scores_at_once
        return evaluation.loss(self.rows_behind(answered, released)) if is_redone else None

    def is_tested_at_close(self, score: float | None, improved: bool | None) -> bool:
        """Only a live score of a submission's own can be. A Ladder's repeated one may be another team's."""
        # Held-back rows that the host chose may differ from the live ones for honest reasons.
        is_testable = self.has_final_score and self.terms.random_split
        return is_testable and score is not None and improved is not False

    def verdict_at_close(
        self, evaluation: Evaluation, rows: slice, score: float, picks: int
    ) -> tuple[float, bool | None]:
        """The close is the last check, with the held-back rows as its fold. It gives the live score that it tested.

        `rows` are those behind the submission's `score`, and `picks` is how many scored ones its team has.
        """
        live_loss = evaluation.loss(rows) if self.is_exact else self.terms.metric.loss(score)
        live_score = self.shown(live_loss).score if self.is_exact else score
        evidence = Evidence(
            self._p_value_at_close(evaluation, rows, live_loss),
            verdicts.confirms(evaluation, rows, HELDBACK, live_loss),
        )
        return live_score, evidence.held_up(self.terms.mark_level(picks))

    def _p_value_at_close(self, evaluation: Evaluation, rows: slice, live_loss: float) -> float:
        return verdicts.p_value_of_drop(evaluation, rows, HELDBACK)

    @property
    def effect_of_correction(self) -> str:
        if self.rescores:
            return (
                "Scores that are out are worked out again on the same rows, and lose their intervals. "
                f"{'The verdicts of past checks stand. ' * self.has_checks}"
                "Later scores and the final board use the new labels."
            )
        return (
            "Scores that are out stand, since an exact change would give labels away. "
            "Later scores and the final board use the new labels."
        )

    def after_correction(self, guarantee: Guarantee) -> Guarantee:
        """What is left of a guarantee once labels have been corrected."""
        limit = (
            "this holds only for scores that were first released after the latest correction"
            if self.rescores
            else "each score's margin is for the labels of its own time"
        )
        note = f"{guarantee.note} Labels have been corrected, so {limit}."
        return guarantee if guarantee.width is None else replace(guarantee, note=note)

    def why_not_offered(self, call: str) -> str | None:
        """Of a question that a lone caller asks by this name."""
        return 'Only a holdout made with mechanism="gate" has a champion.' if call == "beats" else None

    def cautions(self) -> list[Notice]:
        """What a host should hear of these parameters."""
        return []

    @property
    def has_checks(self) -> bool:
        """Its releases test scores that are out already."""
        return self.scores_at_once and bool(self.folds)

    @property
    def scored_size(self) -> int:
        """How many rows one score is measured on, at first."""
        return self.terms.test_size

    def resolvable_gap(self) -> float:
        """An estimate of the least difference between two good models that the board gets right 19 times in 20."""
        return estimates.paired_gap(self.scored_size)

    def attack_gain(self, budget: int) -> float:
        """An estimate of how far below one half so many submissions get a worthless model's error."""
        pool = self.terms.test_size + self.terms.heldback_size
        return estimates.decoding_gain(self.scored_size, pool, budget)

    def _around(self, loss: float, width: float | None) -> Interval | None:
        if width is None:
            return None
        return max(loss - width, 0.0), min(loss + width, self._bound)

    @property
    def _bound(self) -> float:
        assert self.terms.metric.bound is not None
        return self.terms.metric.bound

    def _certify(self, width: float, note: str, covers: Coverage = "all_answers") -> Guarantee:
        if width >= self._bound:
            note += " That spans every possible score, so it says nothing."
        return Guarantee(
            note, width=width, confidence=CONFIDENCE, covers=covers, scale=self.terms.metric.scale
        )

    def _promise(self, width: float, which: str = "released") -> str:
        metric = self.terms.metric
        units = f", measured in {metric.other_units}" if metric.other_units else ""
        clipped = f" Each row's loss is clipped at {metric.loss_bound:g}." if metric.loss_bound else ""
        rounded = f" It is then rounded to {self.digits} significant digits." if self.digits else ""
        return (
            f"With {CONFIDENCE:.0%} confidence, every {which} score is within {rounded_up(width)} of its "
            f"held-back score{units}, whatever the participants do.{rounded}{clipped}"
        )


def rounded_up(value: float) -> str:
    """Three significant digits, never below the value: a rounded promise must still be true."""
    nearest = float(f"{value:.3g}")
    if nearest < value:
        nearest += 10.0 ** (int(f"{value:e}".partition("e")[2]) - 2)
    return f"{nearest:,.0f}" if 1000 <= nearest < 1e12 else f"{nearest:.3g}"
