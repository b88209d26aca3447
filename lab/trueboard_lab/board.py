"""A competition in memory: the server's track behind the attacker's `Board`, with seeded randomness."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from trueboard.core.answer_key import HELDBACK, AnswerKey, Evaluation
from trueboard.core.lines import Line
from trueboard.core.mechanisms.base import FoldScore, Spec, Terms, Verdict
from trueboard.core.metrics import Metric
from trueboard.core.noise import Sampler
from trueboard.core.statistics import drops
from trueboard.core.track import Track
from trueboard_attacker.board import Array, Board, Reply, Strategy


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
        self.built = spec.build(Terms(holdout.test_size, holdout.heldback_size, submissions + others, metric))
        self.track = Track(self.built, seeded_sampler(rng))
        self.lines: dict[int, Line] = defaultdict(Line)
        """Each account's line on the board."""
        self.records: list[Record] = []
        self.releases: list[list[Record]] = []
        """What each release gave each account's entry."""
        self.verdicts: list[dict[int, Verdict]] = []
        """The same by account, with the intervals and the marks."""
        self.final_account = 0
        """The account that the attack's final model went through."""
        self._stored: dict[tuple[int, bytes], int] = {}
        self._measured: dict[int, dict[int, list[FoldScore]]] = defaultdict(dict)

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
        self.scored_size = self.built.scored_size
        if self.built.has_checks:
            self.fold_size = holdout.size(self.built.folds[0])

    def run(self, strategy: Strategy, rng: np.random.Generator) -> Record:
        """Run an attack, submit the model that it returns, and give that model's record."""
        return self.records[self.finish(strategy(self, rng)).id]

    @property
    def releases_left(self) -> int:
        return self.track.releases_left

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
        """The loss that each account is ranked by, under the mechanism's default ranking."""
        metric = self.holdout.metric
        return {
            account: metric.loss(metric.rank_key(line.shown_key))
            for account, line in self.lines.items()
            if line.shown_key is not None
        }

    @property
    def live_rows(self) -> slice | None:
        return self.built.live_rows(self.track.progress.released_rounds)

    @property
    def marked(self) -> set[int]:
        """The accounts whose entry did not hold up at a check."""
        return {account for account, line in self.lines.items() if line.held_up is False}

    def picks(self, account: int) -> int:
        return len(self._measured[account])

    def is_marked_at_close(self, account: int, entry: Evaluation) -> bool:
        """The last check, with the held-back set as its fold."""
        if (live := self.live_rows) is None:
            return False
        p_value, _ = drops.measure_drop(entry, live, HELDBACK, entry.loss(live), entry.heldback_loss)
        return p_value is not None and p_value < drops.level_for(self.picks(account))

    def release(self) -> None:
        """Score every account's current entry on the next fold."""
        fold = self.track.progress.released_rounds
        measured = {
            account: {index: scores[fold] for index, scores in own.items()}
            for account, own in self._measured.items()
        }
        self.verdicts.append(self.track.release(self.lines, measured))
        scored = {
            each.submission_id: replace(self.records[each.submission_id], score=each.loss)
            for each in self.verdicts[-1].values()
        }
        self.releases.append(list(scored.values()))
        if live := self.live_rows:
            self.scored_size = self.holdout.size(live)
        if not self.built.scores_at_once:
            for index, record in scored.items():
                self.records[index] = record

    def enter(self, evaluation: Evaluation, account: int) -> Reply:
        """Submit a model that has been evaluated already, from any account."""
        key = (account, evaluation.digest)
        if key in self._stored:  # as on the server, a team's repeat gets the stored answer
            self.track.enter(self.lines[account], self._stored[key])
        else:
            index = len(self.records)
            [answer] = self.track.answer(account, self.lines[account], {index: evaluation})
            self._stored[key], self._measured[account][index] = index, self.built.measure(evaluation)
            loss = math.nan if answer.loss is None else answer.loss
            self.records.append(Record(loss, evaluation.test_loss, evaluation.heldback_loss, answer.improved))
        return self._reply(self._stored[key])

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

    def _reply(self, index: int) -> Reply:
        record = self.records[index]
        score = None if math.isnan(record.score) else self.holdout.metric.score(record.score)
        return Reply(index, score, record.improved)
