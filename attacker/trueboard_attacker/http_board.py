"""A `Board` on a live server."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from trueboard_attacker.accounts import Accounts
from trueboard_attacker.board import Array, Board, Reply
from trueboard_attacker.errors import AttackError
from trueboard_client import Client
from trueboard_client.models import Competition, Receipt

_MOST_IN_A_BATCH = 1000
_BYTES_IN_A_BATCH = 8_000_000  # well inside the server's limit on a body
_BYTES_OF_A_NUMBER = 26
_LONGEST_PAUSE = 10.0
_SECONDS_A_PACED_BATCH = 0.25


class HttpBoard(Board):
    """`advance` hears how many models were just answered, and `say` what the attack is waiting for.

    With a `pace`, it sends at most so many models a second, in small batches, so that people can watch.
    """

    def __init__(
        self,
        accounts: Accounts,
        competition: Competition,
        submissions: int,
        advance: Callable[[int], None],
        say: Callable[[str], None],
        pace: float | None = None,
    ) -> None:
        if competition.targets or competition.takes in ("labels", "ranking", "text"):
            raise AttackError("The attacks need one class, number or set of probabilities for each row.")
        super().__init__(submissions, accounts.count)
        self._accounts = accounts
        self._competition = competition
        self._advance = advance
        self._say = say
        self._pace = pace

        self.pool_size = competition.pool_size
        self.test_size = competition.test_size
        self.classes = competition.classes or []
        self.metric = competition.metric
        self.takes = competition.takes
        self.higher_is_better = competition.higher_is_better
        self.loss_bound = competition.loss_bound
        self.mechanism = competition.mechanism["kind"]
        self.parameters = competition.mechanism
        self.sigma = competition.guarantee.sigma
        self.digits = None if self.mechanism in ("gaussian", "ladder") else competition.digits
        folds = competition.max_submissions if self.mechanism == "split" else self.parameters.get("rounds")
        self.scored_size = self.test_size // (folds or 1)
        if self.mechanism == "checked":
            self.fold_size = _fold_size(
                self.test_size, self.parameters["live_fraction"], self.parameters["rounds"]
            )
            self.scored_size = self.test_size - self.releases_left * self.fold_size

    @property
    def releases_left(self) -> int:
        return int(self.parameters.get("rounds", 0)) - (self._competition.released_rounds or 0)

    def _send(self, models: Array, accounts: Sequence[int], note: str) -> list[Reply]:
        positions = defaultdict(list)
        for position, account in enumerate(accounts):
            positions[account].append(position)
        size = max(1, min(_MOST_IN_A_BATCH, _BYTES_IN_A_BATCH // self._bytes_of_a_model))
        if self._pace:
            size = min(size, math.ceil(self._pace * _SECONDS_A_PACED_BATCH))
        replies = {}
        for account, own in positions.items():
            for first in range(0, len(own), size):
                batch = own[first : first + size]
                began = time.monotonic()
                receipts = self._post(self._accounts.client(account), models[batch], note)
                for position, receipt in zip(batch, receipts, strict=True):
                    replies[position] = Reply(receipt.id, receipt.score, receipt.improved)
                self._advance(len(batch))
                if self._pace:
                    time.sleep(max(0, began + len(batch) / self._pace - time.monotonic()))
        return [replies[position] for position in range(len(models))]

    def _post(self, client: Client, models: Array, note: str) -> list[Receipt]:
        body: bytes | list[Array]
        if self._is_packed:
            body = np.packbits(models, axis=1).tobytes()
        elif self.takes == "class":
            body = list(np.array(self.classes, object)[models])
        else:
            body = list(models.astype(np.float64))
        return client.submit_batch(self._competition.slug, body, note=note, order="pool")

    @property
    def _is_packed(self) -> bool:
        return self.takes == "class" and len(self.classes) == 2

    @property
    def _bytes_of_a_model(self) -> int:
        if self._is_packed:
            return self.pool_size // 8 + 1
        if self.takes == "class":
            return self.pool_size * (3 + max(len(ascii(name)) for name in self.classes))
        return self.pool_size * _BYTES_OF_A_NUMBER * max(1, len(self.classes))

    def _await_release(self, entries: Mapping[int, Reply]) -> None:
        """A release may fall among the entries as they are sent, so it can take two to score them all."""
        waiting = dict(entries)
        while waiting:
            self._wait_for_next_release()
            for account, entry in list(waiting.items()):
                submissions = self._accounts.client(account).submissions(self._competition.slug)
                entry.score = next(each.score for each in submissions if each.id == entry.id)
                if entry.score is not None or not self.releases_left:
                    del waiting[account]

    def _wait_for_next_release(self) -> None:
        before = self._competition
        if not self.releases_left:
            return
        when = f"due at {before.next_release:%Y-%m-%d %H:%M:%S %Z}" if before.next_release else "by the host"
        self._say(f"Waiting for release {(before.released_rounds or 0) + 1}, {when}.")
        pause = 0.05
        while True:
            self._competition = self._accounts.client(0).competition(before.slug)
            if self._competition.released_rounds != before.released_rounds:
                return
            if self._competition.closed_at is not None:
                raise AttackError(f"{before.slug} closed before its next release.")
            time.sleep(pause)
            pause = min(pause * 1.3, _LONGEST_PAUSE)


def _fold_size(test_size: int, live_fraction: float, checks: int) -> int:
    """As the server cuts it: equal folds, and whatever is left over is live."""
    unseen = min(round(test_size * (1 - live_fraction)), test_size - 1)
    return max(1, unseen // checks) if checks else 0
