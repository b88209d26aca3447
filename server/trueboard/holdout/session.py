"""One call's view of a holdout: its track and its earlier answers, while no other caller can change them."""

import json
from dataclasses import asdict

import numpy as np

from trueboard.core import errors
from trueboard.core.answer_key import HELDBACK, Evaluation
from trueboard.core.arrays import Array
from trueboard.core.lines import Line
from trueboard.core.mechanisms.base import Mechanism
from trueboard.core.metrics import Interval
from trueboard.core.noise import discrete_gaussian
from trueboard.core.statistics import drops
from trueboard.core.track import Progress, Track
from trueboard.holdout.answers import Answer, BudgetSpent, HoldoutError
from trueboard.holdout.keeping import Values

_CALLER = 1  # the track's only team


class Session:
    """Changes wait here until `save`, so a call that is refused half-way changes nothing."""

    def __init__(self, values: Values, mechanism: Mechanism) -> None:
        self._values, self._mechanism, self._metric = values, mechanism, mechanism.terms.metric
        self._changes: dict[str, bytes] = {}
        progress = Progress(**json.loads(values.get("progress") or b"{}"))
        self.track = Track(mechanism, discrete_gaussian, None, progress, _States(values, self._changes))

    def save(self) -> None:
        if self._changes:
            self._values.update(
                {**self._changes, "progress": json.dumps(asdict(self.track.progress)).encode()}
            )

    def score(self, evaluation: Evaluation) -> Answer:
        if earlier := self._earlier("score", evaluation):
            return earlier if earlier.score is not None else self._earlier("check", evaluation) or earlier
        self._require_open()
        try:
            [answer] = self.track.answer(_CALLER, Line(), {self.track.progress.answered: evaluation})
        except errors.BudgetSpent:
            raise BudgetSpent(
                "The budget is spent. Only predictions that were answered before get an answer."
            ) from None
        if answer.improved:
            self._changes["leader"] = evaluation.digest
        return self._keep(
            "score", evaluation, self._answer(answer.loss, answer.interval, None, answer.improved)
        )

    def check(self, evaluation: Evaluation) -> Answer:
        if earlier := self._earlier("check", evaluation):
            return earlier
        self._require_open()
        if not self.track.releases_left:
            raise BudgetSpent("Every check is spent. close(predictions) gives the held-back score.")
        self.score(evaluation)
        progress = self.track.progress
        measured = self._mechanism.measure(evaluation)[progress.released_rounds]
        # The track asks of the other submissions only how many there were to choose from.
        submissions = dict.fromkeys(range(progress.answered), measured)
        verdict = self.track.release({_CALLER: Line(entry_id=0, shown_id=0)}, {_CALLER: submissions})[_CALLER]
        return self._keep("check", evaluation, self._answer(verdict.loss, verdict.interval, verdict.held_up))

    def close(self, evaluation: Evaluation) -> Answer:
        if earlier := self._earlier("close", evaluation):
            return earlier
        self._require_open()
        progress, held_up = self.track.progress, None
        if live := self._mechanism.live_rows(progress.released_rounds):
            held_up, _ = drops.judge(evaluation, live, HELDBACK, progress.answered)
        self._changes["closed"] = b"yes"
        return self._keep("close", evaluation, self._answer(evaluation.heldback_loss, None, held_up))

    def leads(self, evaluation: Evaluation) -> bool:
        return self._values.get("leader") == evaluation.digest

    @property
    def is_closed(self) -> bool:
        return self._values.get("closed") is not None

    def _require_open(self) -> None:
        if self.is_closed:
            raise HoldoutError("This holdout is closed, and only repeats its earlier answers.")

    def _answer(
        self, loss: float | None, losses: Interval | None, held_up: bool | None, improved: bool | None = None
    ) -> Answer:
        score = None if loss is None else self._metric.score(loss)
        verdicts = (None if each is None else bool(each) for each in (held_up, improved))
        return Answer(score, losses and self._metric.interval(losses), *verdicts)

    def _earlier(self, question: str, evaluation: Evaluation) -> Answer | None:
        if (kept := self._values.get(f"{question} {evaluation.digest.hex()}")) is None:
            return None
        fields = json.loads(kept)
        return Answer(**fields | {"interval": fields["interval"] and tuple(fields["interval"])})

    def _keep(self, question: str, evaluation: Evaluation, answer: Answer) -> Answer:
        self._changes[f"{question} {evaluation.digest.hex()}"] = json.dumps(vars(answer)).encode()
        return answer


class _States:
    def __init__(self, values: Values, changes: dict[str, bytes]) -> None:
        self._values, self._changes = values, changes

    def get(self, owner: int) -> Array | None:
        kept = self._values.get(f"state {owner}")
        return None if kept is None else np.frombuffer(kept, "<f8")

    def __setitem__(self, owner: int, state: Array) -> None:
        self._changes[f"state {owner}"] = state.astype("<f8").tobytes()
