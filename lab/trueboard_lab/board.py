"""A competition in memory: the server's mechanisms behind the attacker's `Board`, with seeded randomness."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trueboard.core.holdout import Evaluation, Holdout
from trueboard.core.mechanisms.base import Answer, Setting, Spec, Turn
from trueboard.core.metrics import Metric
from trueboard.core.noise import Sampler
from trueboard_attacker.board import Strategy


def seeded_sampler(rng: np.random.Generator) -> Sampler:
    """A rounded Gaussian, within total variation 1/(8 scale²) of the server's discrete one."""
    return lambda scale, count: np.rint(rng.normal(0, scale, count)).astype(np.int64)


def synthetic_holdout(
    rng: np.random.Generator, test_size: int, heldback_size: int, metric: Metric | None = None
) -> Holdout:
    metric = metric or Metric()
    labels = rng.integers(metric.class_count, size=test_size + heldback_size, dtype=np.uint16)
    return Holdout(metric, labels, rng.permutation(len(labels))[:test_size])


@dataclass(frozen=True)
class Record:
    """What the server stores of a submission, as losses."""

    score: float
    test_score: float
    population_score: float


class LabBoard:
    def __init__(
        self, spec: Spec, holdout: Holdout, submissions: int, rng: np.random.Generator, teams: int = 1
    ) -> None:
        setting = Setting(holdout.test_size, holdout.heldback_size, submissions, holdout.metric)
        self.holdout = holdout
        self.built = spec.build(setting)
        self.sampler = seeded_sampler(rng)
        self.records: list[Record] = []
        self._submissions = submissions
        self._sent = 0
        self._states: dict[int, NDArray[np.float64] | None] = {}
        self._stored: dict[tuple[int, bytes], float] = {}

        self.pool_size = len(holdout.labels)
        self.test_size = holdout.test_size
        self.classes: Any = [str(index) for index in range(holdout.metric.class_count)]
        self.metric: str = holdout.metric.name
        self.mechanism: str = spec.model_dump()["kind"]
        self.sigma = self.built.guarantee.sigma
        self.teams = teams

    @property
    def remaining(self) -> int:
        return self._submissions - 1 - self._sent

    def submit(self, predictions: NDArray[Any]) -> NDArray[np.float64]:
        one_model = 1 if self.holdout.metric.takes in ("class", "number") else 2
        models = predictions[None] if predictions.ndim == one_model else predictions
        if len(models) > self.remaining:
            raise ValueError(f"Only {self.remaining} submissions remain.")
        return np.array([self._score(model) for model in models])

    def run(self, strategy: Strategy, rng: np.random.Generator) -> Record:
        """Run an attack, submit the model that it returns, and give that model's record."""
        final = strategy(self, rng)
        evaluation = self.holdout.evaluate(final)
        return Record(self._score(final), evaluation.test_loss, evaluation.heldback_loss)

    @property
    def max_gap(self) -> float:
        return max(abs(record.score - record.population_score) for record in self.records)

    def _score(self, model: NDArray[Any]) -> float:
        team = self._sent % self.teams
        self._sent += 1
        evaluation = self.holdout.evaluate(model)
        key = (team, evaluation.digest)
        if key not in self._stored:  # as on the server, a team's repeat gets the stored answer
            loss = self._answer(team, evaluation).loss
            self._stored[key] = np.nan if loss is None else loss
            self.records.append(Record(self._stored[key], evaluation.test_loss, evaluation.heldback_loss))
        return self.holdout.metric.score(self._stored[key])

    def _answer(self, team: int, evaluation: Evaluation) -> Answer:
        owner = team if self.built.state_scope == "team" else -1
        turn = Turn(len(self.records), self.sampler, self._states.get(owner))
        [answer] = self.built.answer([evaluation], turn)
        self._states[owner] = turn.state
        return answer
