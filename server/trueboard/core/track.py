"""The one engine. The server, the lab and `Holdout` all drive it, and differ only in where they keep its state."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Protocol

from trueboard.core.answer_key import Evaluation
from trueboard.core.arrays import Array
from trueboard.core.errors import BudgetSpent, NoEntries, NoFoldLeft
from trueboard.core.lines import Line, RankBy
from trueboard.core.mechanisms.base import Answer, Entry, FoldScore, Mechanism, Turn, Verdict
from trueboard.core.noise import Sampler

_EVERYONE = 0  # owns the state that all teams share


@dataclass
class Progress:
    answered: int = 0  # the charge against the budget
    released_rounds: int = 0  # the folds that are spent
    most_entries: int = 0  # in any one release
    corrections: int = 0  # of the labels


class States(Protocol):
    """A mechanism's memory, by its owner. A dictionary is one."""

    def get(self, owner: int, /) -> Array | None: ...

    def __setitem__(self, owner: int, state: Array, /) -> None: ...


class Track:
    """Counts the budget and the folds, so that nobody gets answer k + 1 and no fold is fresh twice.

    A call that is refused changes nothing. After any other, the caller keeps `progress`, the states and the
    lines before it shows an answer to anyone.
    """

    def __init__(
        self,
        mechanism: Mechanism,
        sampler: Sampler,
        rank_by: RankBy | None = None,
        progress: Progress | None = None,
        states: States | None = None,
    ) -> None:
        self.mechanism = mechanism
        self.rank_by = rank_by or mechanism.default_rank_by
        self.progress = progress or Progress()
        self.sampler = sampler
        self._states: States = dict[int, Array]() if states is None else states
        self._metric = mechanism.terms.metric

    @property
    def remaining(self) -> int | None:
        return self.mechanism.terms.remaining(self.progress.answered)

    @property
    def releases_left(self) -> int:
        return len(self.mechanism.folds) - self.progress.released_rounds

    def answer(self, team: int, line: Line, submissions: Mapping[int, Evaluation]) -> list[Answer]:
        """Charge for a team's new submissions, given by their ids, and answer them in order: all or none.

        The caller keeps each one's `mechanism.measure` for the releases to come.
        """
        if (left := self.remaining) is not None and left < len(submissions):
            raise BudgetSpent(left, len(submissions))
        mechanism, progress = self.mechanism, self.progress
        owner = team if mechanism.state_scope == "team" else _EVERYONE
        state = self._states.get(owner) if mechanism.state_scope else None
        turn = Turn(progress.answered, progress.released_rounds, self.sampler, state, progress.corrections)
        progress.answered += len(submissions)
        answers = mechanism.answer(list(submissions.values()), turn)
        if turn.state is not None and turn.state is not state:
            self._states[owner] = turn.state
        for submission_id, answer in zip(submissions, answers, strict=True):
            # A Ladder's repeated score may be another team's, so it never counts.
            if answer.loss is not None and answer.improved is not False:
                line.record(self._metric, self.rank_by, submission_id, answer.loss, answer.interval)
            self.enter(line, submission_id)
        return answers

    def enter(self, line: Line, submission_id: int) -> bool:
        """Where entries wait for a release, make an answered submission the team's entry, and say so.

        Going back to an earlier one is harmless, since the next release uses fresh rows.
        """
        if not self.mechanism.scores_at_once:
            line.entry_id = submission_id
        return not self.mechanism.scores_at_once

    def entry_of(self, line: Line) -> int | None:
        return line.shown_id if self.mechanism.scores_at_once else line.entry_id

    def release(
        self,
        lines: Mapping[int, Line],
        measured: Mapping[int, Mapping[int, FoldScore]],
        barred: Collection[int] = (),
    ) -> dict[int, Verdict]:
        """Spend the next fold on every team's entry, and give the verdicts by team.

        `measured` has that fold's score for every answered submission, by team and then by id.
        """
        if self.releases_left <= 0:
            raise NoFoldLeft
        entries = {
            team: Entry(entry, measured[team][entry], picks=len(measured[team]))
            for team, line in lines.items()
            if team not in barred and (entry := self.entry_of(line)) is not None
        }
        if not entries:
            raise NoEntries
        fold = self.progress.released_rounds
        self.progress.released_rounds += 1
        self.progress.most_entries = max(self.progress.most_entries, len(entries))
        verdicts = dict(zip(entries, self.mechanism.release(fold, list(entries.values())), strict=True))
        for team, line in lines.items():
            self._apply(line, verdicts.get(team), measured.get(team, {}))
        return verdicts

    def _apply(self, line: Line, verdict: Verdict | None, own: Mapping[int, FoldScore]) -> None:
        metric = self._metric
        if not self.mechanism.scores_at_once:
            if verdict:
                line.record(metric, self.rank_by, verdict.submission_id, verdict.loss, verdict.interval)
            return
        if verdict:
            line.record_check(metric, verdict.submission_id, verdict.loss, verdict.interval, verdict.held_up)
        live = {each: score.live_after for each, score in own.items() if score.live_after is not None}
        line.rescore(metric, self.rank_by, live)
