"""A competition in memory: the server's mechanisms behind the attacker's `Board`, with seeded randomness."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trueboard.core.holdout import Evaluation, Holdout
from trueboard.core.mechanisms.base import Answer, Setting, Spec, Turn
from trueboard.core.mechanisms.rounds import Rounds
from trueboard.core.metrics import Metric
from trueboard.core.noise import Sampler
from trueboard_attacker.board import Array, Board, Reply, Strategy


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
    """What the server stores of a submission, as losses. The score is NaN until there is one."""

    score: float
    test_score: float
    population_score: float
    improved: bool | None = None


class LabBoard(Board):
    """Under `rounds`, a release comes as soon as the attack waits for one."""

    def __init__(
        self, spec: Spec, holdout: Holdout, submissions: int, rng: np.random.Generator, teams: int = 1
    ) -> None:
        super().__init__(submissions, teams)
        metric = holdout.metric
        self.holdout = holdout
        self.built = spec.build(Setting(holdout.test_size, holdout.heldback_size, submissions, metric))
        self.sampler = seeded_sampler(rng)
        self.records: list[Record] = []
        self.releases: list[list[Record]] = []
        """Under `rounds`, what each release gave each account's entry."""
        self.standings: dict[int, float] = {}
        """The loss that each account shows on the board, under the mechanism's default ranking."""
        self._states: dict[int, Array | None] = {}
        self._stored: dict[tuple[int, bytes], int] = {}
        self._sealed: dict[int, Array] = {}
        self._entries: dict[int, int] = {}  # what each account would have scored at a release

        self.pool_size = len(holdout.labels)
        self.test_size = holdout.test_size
        self.classes = [str(index) for index in range(metric.class_count)]
        self.metric = metric.name
        self.takes = metric.takes
        self.higher_is_better = metric.higher_is_better
        self.loss_bound = metric.loss_bound
        self.parameters = self.built.spec.model_dump()
        self.mechanism = self.parameters["kind"]
        self.sigma = self.built.guarantee.sigma
        self.scored_size = getattr(self.built, "fold_size", self.test_size)

    def run(self, strategy: Strategy, rng: np.random.Generator) -> Record:
        """Run an attack, submit the model that it returns, and give that model's record."""
        return self.records[self.finish(strategy(self, rng)).id]

    @property
    def releases_left(self) -> int:
        return int(self.parameters.get("rounds", 0)) - len(self.releases)

    @property
    def max_gap(self) -> float:
        records = [record for release in self.releases for record in release] or self.records
        return max(abs(record.score - record.population_score) for record in records)

    @property
    def board_score(self) -> float:
        """The best loss that any of the accounts shows on the board."""
        return min(self.standings.values())

    def release(self) -> None:
        """Score every account's current entry on the next fold."""
        assert isinstance(self.built, Rounds)
        entries = list(self._entries.values())
        answers = self.built.release(len(self.releases), [self._sealed[entry] for entry in entries])
        for entry, answer in zip(entries, answers, strict=True):
            assert answer.loss is not None
            self.records[entry] = replace(self.records[entry], score=answer.loss)
        self.releases.append([self.records[entry] for entry in entries])
        self.standings = {account: self.records[entry].score for account, entry in self._entries.items()}

    def sealed(self, evaluation: Evaluation) -> Array:
        """Under `rounds`, a model's loss on each fold, without entering it."""
        [answer] = self.built.answer([evaluation], Turn(0, self.sampler))
        assert answer.sealed is not None
        return answer.sealed

    def enter(self, evaluation: Evaluation, account: int) -> Reply:
        """Submit a model that has been evaluated already, from any account."""
        key = (account, evaluation.digest)
        if key not in self._stored:  # as on the server, a team's repeat gets the stored answer
            answer = self._answer(account, evaluation)
            if answer.sealed is not None:
                self._sealed[len(self.records)] = answer.sealed
            self._stored[key] = len(self.records)
            loss = math.nan if answer.loss is None else answer.loss
            self.records.append(Record(loss, evaluation.test_loss, evaluation.heldback_loss, answer.improved))
            if answer.loss is not None:
                self._rank(account, self.records[-1])
        self._entries[account] = self._stored[key]
        return self._reply(self._stored[key])

    def _await_release(self, entries: Mapping[int, Reply]) -> None:
        self.release()
        for entry in entries.values():
            entry.score = self._reply(entry.id).score

    def _send(self, models: Array, accounts: Sequence[int], note: str) -> list[Reply]:
        evaluations = map(self.holdout.evaluate, models)
        return [self.enter(each, account) for each, account in zip(evaluations, accounts, strict=True)]

    def _rank(self, account: int, record: Record) -> None:
        if self.built.default_rank_by == "latest":
            self.standings[account] = record.score
        elif record.improved is not False:
            self.standings[account] = min(record.score, self.standings.get(account, math.inf))

    def _reply(self, index: int) -> Reply:
        record = self.records[index]
        score = None if math.isnan(record.score) else self.holdout.metric.score(record.score)
        return Reply(index, score, record.improved)

    def _answer(self, account: int, evaluation: Evaluation) -> Answer:
        owner = account if self.built.state_scope == "team" else -1
        turn = Turn(len(self.records), self.sampler, self._states.get(owner))
        [answer] = self.built.answer([evaluation], turn)
        self._states[owner] = turn.state
        return answer
