"""The test loss plus integer Gaussian noise: differentially private, and certified against any participant."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from pydantic import Field

from trueboard.core import accounting, certificate, estimates
from trueboard.core.answer_key import Evaluation
from trueboard.core.errors import OverBudget, ParameterError
from trueboard.core.mechanisms.base import (
    USUAL_BUDGET,
    Guarantee,
    Mechanism,
    Released,
    Spec,
    Terms,
    Turn,
    rounded_up,
)
from trueboard.core.mechanisms.registry import register


@register
class GaussianSpec(Spec):
    """Give `sigma`, or `epsilon`, or neither for the σ with the narrowest certificate."""

    kind: Literal["gaussian"] = "gaussian"
    sigma: float | None = Field(
        default=None,
        gt=0,
        title="Noise",
        description="Give this or epsilon, or neither for the narrowest margin.",
    )
    epsilon: float | None = Field(default=None, ge=1e-6, le=1e6, title="Privacy loss of all answers together")
    delta: float = Field(default=accounting.DEFAULT_DELTA, ge=1e-30, lt=1, title="Chance that epsilon fails")
    summary = "Each score is the score on the live rows plus random noise."
    usual_budget = USUAL_BUDGET
    protects_labels = True
    narrows_with_size = True

    def build(self, terms: Terms) -> "Gaussian":
        return Gaussian(self, terms)


class Gaussian(Mechanism):
    default_rank_by = "latest"
    is_exact = False

    def __init__(self, spec: GaussianSpec, terms: Terms) -> None:
        bound = terms.metric.bound
        if bound is None:
            raise ParameterError(
                f"gaussian must know how far one {terms.metric.unit} can move a score, "
                f"and {terms.metric.why_unbounded}. "
                "The mechanisms checked, exact, split and rounds take this metric, with no margin.",
                "no_loss_bound",
            )
        self._answers = terms.required_budget("gaussian")
        self.sigma = _choose_sigma(spec, terms, self._answers, bound)
        super().__init__(GaussianSpec(sigma=self.sigma, epsilon=None, delta=spec.delta), terms)
        self._scale = accounting.integer_scale(self.sigma / bound, terms.test_size)
        if self._scale < 1 or self.sigma > accounting.MOST_SIGMA * bound:
            least = bound / accounting.integer_scale(1, terms.test_size)
            raise ParameterError(
                f"sigma would be {self.sigma:.3g}, and must lie from {least:.3g} to {accounting.MOST_SIGMA * bound:g}."
            )
        self.guarantee = self._guarantee(spec.delta)

    def answer(self, evaluations: Sequence[Evaluation], turn: Turn) -> list[Released]:
        if turn.answered + len(evaluations) > self._answers:
            raise OverBudget(self._answers - turn.answered, len(evaluations))
        full = self.terms.test_size * accounting.RESOLUTION
        noise = turn.sampler(self._scale, len(evaluations)).tolist()
        answers = []
        for evaluation, draw in zip(evaluations, noise, strict=True):
            loss = min(max(evaluation.test_units() + draw, 0), full) / full * self._bound
            answers.append(Released(loss, self._around(loss, self.guarantee.width)))
        return answers

    def _p_value_at_close(self, evaluation: Evaluation, rows: slice, live_loss: float) -> float:
        """From the noisy score alone, since any test that read the test rows again would break their privacy."""
        drop = max(evaluation.heldback_loss - live_loss, 0) / self._bound
        variance = (
            certificate.variance(self.terms.test_size, self.terms.heldback_size)
            + (self.sigma / self._bound) ** 2
        )
        return math.exp(-(drop**2) / (2 * variance))

    def resolvable_gap(self) -> float:
        return estimates.paired_gap(self.terms.test_size, self.sigma / self._bound)

    def attack_gain(self, budget: int) -> float:
        size = self.terms.test_size
        return estimates.decoding_gain(size, size + self.terms.heldback_size, budget, self.sigma)

    def _guarantee(self, delta: float) -> Guarantee:
        n, m, sigma = self.terms.test_size, self.terms.heldback_size, self.sigma / self._bound
        epsilon = accounting.epsilon_for(sigma, n, self._answers, delta)
        width = certificate.gaussian_width(sigma, n, m, self._answers)
        if reason := self.terms.why_uncertified:
            certified = Guarantee(reason)
        elif width is None:
            least = rounded_up(certificate.least_sigma(n) * self._bound)
            certified = Guarantee(f"No margin: its proof needs sigma above {least} with this many live rows.")
        else:
            certified = self._certify(width * self._bound, self._promise(width * self._bound))
        return replace(
            certified, sigma=self.sigma, epsilon=epsilon, delta=delta, scale=self.terms.metric.scale
        )


def _choose_sigma(spec: GaussianSpec, terms: Terms, answers: int, bound: float) -> float:
    if spec.sigma is not None and spec.epsilon is not None:
        raise ParameterError("Give sigma or epsilon, not both: each decides the other.")
    if spec.sigma is not None:
        return spec.sigma
    if spec.epsilon is not None:
        # The margin outweighs any rounding in scaling by the bound and back.
        return accounting.sigma_for(spec.epsilon, terms.test_size, answers, spec.delta) * bound * (1 + 1e-9)
    return certificate.narrowest_sigma(terms.test_size, terms.heldback_size, answers) * bound
