"""The gate: one bit for each candidate, which says whether it beats the champion.

It is not registered, so no server offers it: it keeps no rows back, and its answers rank nobody.
docs/research/holdout.md has the proof.
"""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.special import betaln

from trueboard.core.answer_key import Evaluation
from trueboard.core.certificate import BETA, CONFIDENCE
from trueboard.core.errors import ParameterError
from trueboard.core.mechanisms.base import Guarantee, Mechanism, Released, Spec, Terms, Turn

_ROUNDING = 1e-6  # of a logarithm, so that rounding can only make a test stricter


class GateSpec(Spec):
    kind: Literal["gate"] = "gate"
    summary = "Each candidate learns only whether it beats the champion."
    usual_budget = 100

    def solo_terms(self, size: int, test_fraction: float | None, budget: int | None) -> Terms:
        if test_fraction is not None:
            raise ParameterError("gate uses every row, so leave out test_fraction.", "conflicting_settings")
        return Terms(size, 0, budget and budget + 1, is_solo=True)

    def build(self, terms: Terms) -> "Gate":
        return Gate(self, terms)


class Gate(Mechanism):
    """Its state is the number of passes, followed by the champion's loss on each row.

    The first answer only crowns the first model, so a budget of k + 1 answers allows k tests.
    """

    def __init__(self, spec: GateSpec, terms: Terms) -> None:
        super().__init__(spec, terms)
        if not terms.metric.is_zero_one:
            raise ParameterError(
                "gate counts right and wrong rows, so it takes accuracy or error, with no weights, groups or tasks.",
                "unfit_metric",
            )
        self.tests = terms.required_budget("gate") - 1
        self.state_scope = "global"
        self.guarantee = Guarantee(
            f"With {CONFIDENCE:.0%} confidence, every model that passes is truly better than the champion before it, "
            "if the rows are independent draws and candidates depend on them only through earlier verdicts.",
            confidence=CONFIDENCE,
        )

    def answer(self, evaluations: Sequence[Evaluation], turn: Turn) -> list[Released]:
        return [Released(None, improved=self._passes(each, turn)) for each in evaluations]

    def why_not_offered(self, call: str) -> str | None:
        why = f"A gate answers only beats(candidate). {call} would void its guarantee."
        return None if call == "beats" else why

    def _passes(self, candidate: Evaluation, turn: Turn) -> bool:
        wrong, number = candidate.row_losses(), 0
        if turn.state is not None:
            number, was_wrong = int(turn.state[0]) + 1, turn.state[1:] > 0
            wins, losses = np.count_nonzero(was_wrong & ~wrong), np.count_nonzero(wrong & ~was_wrong)
            if not is_significant(int(wins), int(losses), self.tests, number):
                return False
        turn.state = np.concatenate([[number], wrong], dtype=np.float64)
        return True


def log_level(tests: int, number: int) -> float:
    """Of a test for the pass with this number. Late levels are too small for a float, hence the logarithm."""
    return math.log(BETA) - number * math.log(2) - math.log(math.comb(tests, number))


def is_significant(wins: int, losses: int, tests: int, number: int) -> bool:
    """The exact one-sided sign test, on the rows where just one of the two models is right."""
    if wins <= losses:
        return False
    size, heads = wins + losses, np.arange(wins, wins + losses + 1)
    log_ways = -betaln(heads + 1, size - heads + 1) - math.log(size + 1)
    return float(np.logaddexp.reduce(log_ways)) - size * math.log(2) + _ROUNDING <= log_level(tests, number)
