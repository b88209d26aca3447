"""A competition in memory: the server's rules of play behind the attacker's `Board`, with seeded randomness."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trueboard.core import board as rules
from trueboard.core.answer_key import AnswerKey, Evaluation
from trueboard.core.lines import Line
from trueboard.core.mechanisms.base import Spec, Terms, Verdict
from trueboard.core.metrics import Metric
from trueboard.core.noise import Sampler
from trueboard.core.store import Measured
from trueboard_attacker.board import Array, Board, Reply, Strategy
from trueboard_lab.memory import MemoryStore


def seeded_sampler(rng: np.random.Generator) -> Sampler:
    """A rounded Gaussian, within total variation 1/(8 scale²) of the server's discrete one."""
    return lambda scale, count: np.rint(rng.normal(0, scale, count)).astype(np.int64)


def synthetic_holdout(
    rng: np.random.Generator, test_size: int, heldback_size: int, metric: Metric | None = None
) -> AnswerKey:
    metric = metric or Metric()
    labels = rng.integers(metric.class_count, size=test_size + heldback_size, dtype=np.uint16)
    return AnswerKey(metric, labels, rng.permutation(len(labels))[:test_size])


@dataclass(frozen=True)
class Record:
    """What the server stores of a submission, as losses. The score is NaN until there is one."""

    score: float
    test_score: float
    population_score: float
    improved: bool | None = None


class LabBoard(Board):
    """Under `rounds`, a release comes as soon as the attack waits for one.

    The attacker's accounts count from 0. Bystanders have negative ones, and `others` submissions between them.
    """

    check_every: int | None = None
    """Runs a check after every so many of the attack's submissions. Otherwise checks wait for `release`."""

    def __init__(
        self,
        spec: Spec,
        holdout: AnswerKey,
        submissions: int,
        rng: np.random.Generator,
        teams: int = 1,
        others: int = 0,
    ) -> None:
        super().__init__(submissions, teams)
        metric = holdout.metric
        self.holdout = holdout
        terms = Terms(
            holdout.test_size, holdout.heldback_size, submissions + others, metric, rows=len(holdout.labels)
        )
        self.built, self.store = spec.build(terms), MemoryStore()
        self.rules = rules.Board[Measured](self.built, self.store, seeded_sampler(rng))
        self.records: list[Record] = []
        self.releases: list[list[Record]] = []
        """What each release gave each account's entry."""
        self.verdicts: list[dict[int, Verdict]] = []
        """The same by account, with the intervals and the marks."""
        self.final_account = 0
        """The account that the attack's final model went through."""
        self.marked: set[int] = set()
        """The accounts that a check has marked at any time."""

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
        self.digits = self.built.digits
        self.scored_size = self.built.scored_size
        if self.built.has_checks:
            self.fold_size = holdout.size(self.built.folds[0])

    def run(self, strategy: Strategy, rng: np.random.Generator) -> Record:
        """Run an attack, submit the model that it returns, and give that model's record."""
        return self.record(self.finish(strategy(self, rng)).id)

    def record(self, submission_id: int) -> Record:
        return self.records[submission_id - 1]

    @property
    def lines(self) -> dict[int, Line]:
        """Each account's line on the board."""
        return self.store.lines()

    @property
    def released(self) -> int:
        return self.store.progress.released_rounds

    @property
    def releases_left(self) -> int:
        return self.rules.checks_left

    @property
    def max_gap(self) -> float:
        records = [record for release in self.releases for record in release] or self.records
        return max(abs(record.score - record.population_score) for record in records)

    @property
    def board_score(self) -> float:
        """The best loss that any of the attacker's accounts shows on the board."""
        return min(loss for account, loss in self.standings.items() if account >= 0)

    @property
    def standings(self) -> dict[int, float]:
        """The loss that each account shows, under the mechanism's default ranking."""
        metric = self.holdout.metric
        return {
            account: metric.loss(line.shown_score)
            for account, line in self.lines.items()
            if line.shown_score is not None
        }

    @property
    def live_rows(self) -> slice | None:
        return self.built.reused_rows(self.released)

    def verdict_at_close(self, account: int, entry: Evaluation) -> bool | None:
        """The last check, with the held-back set as its fold."""
        if (live := self.live_rows) is None:
            return None
        score, picks = self.lines[account].shown_score, len(self.store.folds[account])
        return None if score is None else self.built.verdict_at_close(entry, live, score, picks)[1]

    def is_marked_at_close(self, account: int, entry: Evaluation) -> bool:
        return self.verdict_at_close(account, entry) is False

    def release(self) -> None:
        """Score every account's current entry on the next fold. One that has only a marked entry spends it too."""
        found, metric = self.rules.check(even_if_empty=bool(self.marked)), self.holdout.metric
        self.verdicts.append(found)
        self.marked |= {account for account, each in found.items() if each.held_up is False}
        scored = {
            each.submission_id: replace(self.record(each.submission_id), score=metric.loss(each.shown.score))
            for each in found.values()
        }
        self.releases.append(list(scored.values()))
        if live := self.live_rows:
            self.scored_size = self.holdout.size(live)
        for submission_id, record in scored.items():
            if not self.built.has_checks:
                self.records[submission_id - 1] = record

    def enter(self, evaluation: Evaluation, account: int) -> Reply:
        """Submit a model that has been evaluated already, from any account."""
        [scored] = self.rules.submit(
            account, [Measured(evaluation.digest, evaluation, self.built.measure(evaluation))]
        )
        if scored.id > len(self.records):
            loss = math.nan if scored.score is None else self.holdout.metric.loss(scored.score)
            self.records.append(Record(loss, evaluation.test_loss, evaluation.heldback_loss, scored.improved))
        return self._reply(scored.id)

    def _await_release(self, entries: Mapping[int, Reply]) -> None:
        self.release()
        for entry in entries.values():
            entry.score = self._reply(entry.id).score

    def _send(self, models: Array, accounts: Sequence[int], note: str) -> list[Reply]:
        self.final_account = accounts[-1] if note == "final" else self.final_account
        replies = []
        for model, account in zip(models, accounts, strict=True):
            replies.append(self.enter(self.holdout.evaluate(model), account))
            if self.check_every and self.releases_left and (self.sent + len(replies)) % self.check_every == 0:
                self.release()
        return replies

    def _reply(self, submission_id: int) -> Reply:
        scored = self.store.scored[submission_id]
        return Reply(submission_id, scored.score, scored.improved)
