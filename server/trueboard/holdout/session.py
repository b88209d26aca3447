"""One call's view of a holdout: its board and its earlier answers, while no other caller can change them."""

from collections.abc import Iterator
from contextlib import contextmanager

from trueboard.core import errors
from trueboard.core.answer_key import Evaluation
from trueboard.core.board import Board
from trueboard.core.lines import Shown
from trueboard.core.mechanisms.base import Mechanism
from trueboard.core.noise import discrete_gaussian
from trueboard.core.store import Measured, Scored
from trueboard.holdout.answers import Answer, BudgetSpent, HoldoutError
from trueboard.holdout.keeping import Values
from trueboard.holdout.store import CALLER, HoldoutStore


class Session:
    def __init__(self, values: Values, mechanism: Mechanism) -> None:
        self.store, self._mechanism = HoldoutStore(values), mechanism
        self.board = Board[Measured](mechanism, self.store, discrete_gaussian)

    def score(self, evaluation: Evaluation) -> Answer:
        with _in_the_callers_words():
            [scored] = self.board.submit(CALLER, [Measured(evaluation.digest, evaluation)])
        # A file from a release whose live rows grew at each check may hold a score that no other can be set beside.
        if not scored.id and self._mechanism.has_checks:
            return Answer(self._mechanism.terms.score(evaluation.loss(self._mechanism.rows_behind(0, 0))))
        if scored.score is None and (checked := self._earlier("check", evaluation)):
            return checked
        return Answer(scored.score, _interval(scored), None, scored.improved)

    def check(self, evaluation: Evaluation) -> Answer:
        if earlier := self._earlier("check", evaluation):
            return earlier
        with _in_the_callers_words():
            verdict = self.board.check_chosen(CALLER, Measured(evaluation.digest, evaluation))
        return self._keep(
            "check", evaluation, Answer(verdict.shown.score, _interval(verdict.shown), verdict.held_up)
        )

    def close(self, evaluation: Evaluation) -> Answer:
        if earlier := self._earlier("close", evaluation):
            return earlier
        with _in_the_callers_words():
            score, held_up = self.board.close_chosen(CALLER, Measured(evaluation.digest, evaluation))
        return self._keep("close", evaluation, Answer(score, None, held_up))

    def leads(self, evaluation: Evaluation) -> bool:
        return self.store.get("leader") == evaluation.digest

    def _earlier(self, question: str, evaluation: Evaluation) -> Answer | None:
        if (kept := self.store.read(f"{question} {evaluation.digest.hex()}")) is None:
            return None
        # A pass from a release that did not make it be earned only meant that no drop was found.
        held_up = kept["held_up"] if kept.get("is_earned") or not kept["held_up"] else None
        return Answer(kept["score"], kept["interval"] and tuple(kept["interval"]), held_up)

    def _keep(self, question: str, evaluation: Evaluation, answer: Answer) -> Answer:
        self.store.write(f"{question} {evaluation.digest.hex()}", {**vars(answer), "is_earned": True})
        return answer


def _interval(of: Shown | Scored) -> tuple[float | None, float | None] | None:
    return None if of.low is None and of.high is None else (of.low, of.high)


@contextmanager
def _in_the_callers_words() -> Iterator[None]:
    try:
        yield
    except errors.Closed:
        raise HoldoutError("This holdout is closed, and only repeats its earlier answers.") from None
    except errors.BudgetSpent:
        raise BudgetSpent(
            "The budget is spent. Only predictions that were answered before get an answer."
        ) from None
    except errors.NoFoldLeft:
        raise BudgetSpent("Every check is spent. close(predictions) gives the held-back score.") from None
