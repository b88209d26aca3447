"""One call's view of a holdout: its board and its earlier answers, while no other caller can change them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from trueboard.core import errors
from trueboard.core.answer_key import HELDBACK, Part
from trueboard.core.board import Board
from trueboard.core.lines import Shown
from trueboard.core.noise import discrete_gaussian
from trueboard.core.store import Measured, Scored
from trueboard.holdout.answers import Answer, BudgetSpent, HoldoutError, PairedDifference, Try
from trueboard.holdout.sources import Candidate, Source
from trueboard.holdout.store import CALLER, HoldoutStore, Values


class Session:
    def __init__(self, values: Values, source: Source) -> None:
        self.store, self._source = HoldoutStore(values), source
        source.refresh(self.store)
        self._mechanism = source.mechanism
        self.board = Board[Measured](self._mechanism, self.store, discrete_gaussian)

    def score(self, candidate: Candidate) -> Answer:
        sent, mechanism = self._sent(candidate), self._mechanism
        with _in_the_callers_words():
            [scored] = self.board.submit(CALLER, [sent])
        live = mechanism.open_rows(0)
        answer = Answer(
            scored.score, _interval(scored), None, scored.improved, scored_on=self._words(live, "live")
        )
        # A file from a release whose live rows grew at each check may hold a score that no other can be set beside.
        if not scored.id and live:
            answer = replace(answer, score=mechanism.terms.score(sent.evaluation.loss(live)))
        self.store.write(f"live {candidate.digest.hex()}", answer.score)
        return (scored.score is None and self._earlier("check", candidate.digest)) or answer

    def check(self, candidate: Candidate) -> Answer:
        if earlier := self._earlier("check", candidate.digest):
            return earlier
        with _in_the_callers_words():
            verdict = self.board.check_chosen(CALLER, self._sent(candidate))
        self.score(candidate)
        fold = self._mechanism.folds[self.store.progress.released_rounds - 1]
        answer = Answer(verdict.shown.score, _interval(verdict.shown), verdict.held_up)
        return self._keep("check", candidate, answer, fold)

    def close(self, candidate: Candidate) -> Answer:
        if earlier := self._earlier("close", candidate.digest):
            return earlier
        with _in_the_callers_words():
            score, held_up = self.board.close_chosen(CALLER, self._sent(candidate))
        return self._keep("close", candidate, Answer(score, None, held_up), HELDBACK)

    def versus(self, a: Candidate, b: Candidate) -> PairedDifference:
        if (live := self._mechanism.open_rows(0)) is None:
            raise HoldoutError(
                "versus would tell more than this mechanism allows. checked has it.", "not_offered"
            )
        for each in (a, b):
            self.score(each)
        of_a, of_b = (self._source.evaluation(self.store, each) for each in (a, b))
        return PairedDifference(*self._source.compare(of_a, of_b, live), self._words(live, "live"))

    def leads(self, candidate: Candidate) -> bool:
        return self.store.get("leader") == candidate.digest

    def named(self, name: Any) -> Candidate | None:
        digest = self.store.get(f"name {name!a}") if isinstance(name, str) else None
        return None if digest is None else Candidate(digest, name)

    def history(self) -> list[Try]:
        store, tries = self.store, []
        for number in range(1, store.read("tries", 0) + 1):
            digest = store.get(f"try {number}") or b""
            about = (store.read(f"{what} {digest.hex()}") for what in ("named", "candidate", "live"))
            name, candidate, score = about
            answers = (self._earlier(question, digest) for question in ("check", "close"))
            tries.append(Try(number, name, candidate, score, *answers))
        return tries

    def _sent(self, candidate: Candidate) -> Measured:
        """Enter it in the history. Like every change, that is kept only if the call ends with an answer."""
        store, digest = self.store, candidate.digest
        if store.get("first") is None and not store.progress.answered:
            store.put("first", digest)
        if store.get(f"number {digest.hex()}") is None:
            store.write("tries", number := store.read("tries", 0) + 1)
            store.write(f"number {digest.hex()}", number)
            store.put(f"try {number}", digest)
        if candidate.name is not None:
            if (self.named(candidate.name) or candidate).digest != digest:
                raise HoldoutError(f"Another candidate has the name {candidate.name!r:.60}.", "name_taken")
            store.put(f"name {candidate.name!a}", digest)
            store.write(f"named {digest.hex()}", store.read(f"named {digest.hex()}", candidate.name))
        self._source.remember(store, candidate, store.get("first") == digest)
        return Measured(digest, self._source.evaluation(store, candidate))

    def _earlier(self, question: str, digest: bytes) -> Answer | None:
        if (kept := self.store.read(f"{question} {digest.hex()}")) is None:
            return None
        # A pass from a release that did not make it be earned only meant that no drop was found.
        if not kept.pop("is_earned", False) and kept["held_up"]:
            kept["held_up"] = None
        ranges: dict[str, Any] = {name: tuple(each) for name, each in kept.items() if isinstance(each, list)}
        return Answer(**kept | ranges)

    def _keep(self, question: str, candidate: Candidate, answer: Answer, part: Part) -> Answer:
        scored_on = self._words(part, "held-back" if part is HELDBACK else "fresh")
        answer = replace(self._with_gain(answer, candidate, part), scored_on=scored_on)
        self.store.write(f"{question} {candidate.digest.hex()}", {**vars(answer), "is_earned": True})
        return answer

    def _with_gain(self, answer: Answer, candidate: Candidate, part: Part) -> Answer:
        if (first := self.store.get("first")) is None:
            return answer
        if first == candidate.digest:
            return replace(answer, gain=0.0, gain_interval=(0.0, 0.0))
        own, earliest = (self._source.evaluation(self.store, each) for each in (candidate, Candidate(first)))
        pair = (own, earliest) if own.key.metric.higher_is_better else (earliest, own)
        found = self._source.compare(*pair, part)
        interval = found.interval_of_test
        return replace(answer, gain=found.difference, gain_interval=interval, why_no_interval=found.why_none)

    def _words(self, part: Part | None, role: str) -> str:
        return "" if part is None else f"{len(self._source.key.rows(part)):,} {role} {self._source.noun}s"


def _interval(of: Shown | Scored) -> tuple[float | None, float | None] | None:
    return None if of.low is None and of.high is None else (of.low, of.high)


@contextmanager
def _in_the_callers_words() -> Iterator[None]:
    try:
        yield
    except errors.Closed:
        raise HoldoutError(
            "This holdout is closed, and only repeats its earlier answers.", "closed"
        ) from None
    except errors.OverBudget:
        raise BudgetSpent(
            "The budget is spent. Only candidates that were answered before get an answer.", "budget_spent"
        ) from None
    except errors.NoReleases:
        raise HoldoutError(
            "This mechanism keeps no fresh rows for a check. checked and rounds do.", "not_offered"
        ) from None
    except errors.NoFoldLeft:
        raise BudgetSpent("No check is left. close gives the held-back score.", "checks_spent") from None
