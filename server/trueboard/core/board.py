"""The rules of play. The server, the lab and `Holdout` differ only in their store, and in their source of losses."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Generic

from trueboard.core.errors import (
    Closed,
    NeverScored,
    NoEntries,
    NoFoldLeft,
    NoReleases,
    OverBudget,
    TooManyPicks,
)
from trueboard.core.lines import Line, RankBy, owner_of
from trueboard.core.mechanisms.base import Entrant, FoldScore, Mechanism, Released, Turn, Verdict
from trueboard.core.noise import Sampler
from trueboard.core.store import S, Scored, Store

_EVERYONE = 0  # owns the state that all teams share


class Board(Generic[S]):
    """Nobody gets answer k + 1, no fold is fresh twice, and a repeat is free.

    Every refusal comes before the first change. The caller commits the store before it shows an answer to anyone.
    """

    def __init__(
        self, mechanism: Mechanism, store: Store[S], sampler: Sampler, rank_by: RankBy | None = None
    ) -> None:
        self.mechanism, self.store, self.sampler = mechanism, store, sampler
        self._rank_by = rank_by or mechanism.default_rank_by
        self._metric = mechanism.terms.metric

    @property
    def remaining(self) -> int | None:
        return self.mechanism.terms.remaining(self.store.progress.answered)

    @property
    def checks_left(self) -> int:
        return len(self.mechanism.folds) - self.store.progress.released_rounds

    def submit(
        self,
        line_id: int,
        sent: Sequence[S],
        *,
        blind: bool = False,
        takes_late: bool = False,
        admit: Callable[[Sequence[S]], None] = lambda _: None,
    ) -> list[Scored]:
        """Answer a line's submissions in order: all or none. `admit` may refuse those that are new."""
        store = self.store
        if blind and not self.mechanism.has_final_score:
            raise NeverScored
        blind = blind or not (self.mechanism.gives_scores or (store.is_closed and takes_late))
        # A scored submission stands in for a blind repeat, but a blind one has no score to give.
        earlier = sorted(
            store.earlier(line_id, [each.digest for each in sent]), key=lambda each: not each[1].blind
        )
        known = {digest: scored for digest, scored in earlier if blind or not scored.blind}
        line = replace(before := store.line(line_id))
        if fresh := list({each.digest: each for each in sent if each.digest not in known}.values()):
            if store.is_closed and not takes_late:
                raise Closed
            admit(fresh)
            answers = self._answer(line_id, line, fresh, blind)
            store.add(line_id, list(zip(fresh, answers, strict=True)))
            known |= {each.digest: answer for each, answer in zip(fresh, answers, strict=True)}
        last, waits = known[sent[-1].digest].id, not self.mechanism.scores_at_once
        # A repeat that asks for no score now is sent in order to be the latest, and so a final.
        if not store.is_closed and (blind or waits) and last != line.marked_id:
            line.latest_id = last
            if line.marked_id and line.best_id == line.marked_id:  # it was a final for want of another
                line.best_id = last
            # Going back to an earlier entry is harmless, since the next release uses fresh rows.
            if not blind:
                line.entry_id = last
        self._fix_finals(line)
        if fresh or line != before:
            store.save_line(line_id, line)
        return [known[each.digest] for each in sent]

    def _fix_finals(self, line: Line) -> None:
        if not self.mechanism.has_final_score:
            line.latest_id = line.best_id = line.shown_id

    def _answer(self, line_id: int, line: Line, fresh: Sequence[S], blind: bool) -> list[Scored]:
        progress, late = self.store.progress, self.store.is_closed
        if not (blind or late) and (left := self.remaining) is not None and left < len(fresh):
            raise OverBudget(left, len(fresh))
        evaluations = [each.evaluation for each in fresh]
        ids = range(progress.submissions + 1, progress.submissions + 1 + len(fresh))
        progress.submissions = ids[-1]
        if not late:  # late work changes neither a team's line nor its finals
            line.latest_id = ids[-1]
        if blind:
            return [Scored(each, blind=True, late=late) for each in ids]
        if late:  # outside the mechanism and its budget, by the host's choice
            scores = (self.mechanism.terms.score(each.heldback_loss) for each in evaluations)
            return [Scored(at, score, late=True) for at, score in zip(ids, scores, strict=True)]
        owner = line_id if self.mechanism.state_scope == "team" else _EVERYONE
        state = self.store.state(owner) if self.mechanism.state_scope else None
        turn = Turn(progress.answered, progress.released_rounds, self.sampler, state, progress.corrections)
        progress.answered += len(fresh)
        released = self.mechanism.answer(evaluations, turn)
        if turn.state is not None and turn.state is not state:
            self.store.save_state(owner, turn.state)
        return [self._record(line, at, each) for at, each in zip(ids, released, strict=True)]

    def _record(self, line: Line, submission_id: int, released: Released) -> Scored:
        if released.loss is None:
            return Scored(submission_id, improved=released.improved)
        shown = self.mechanism.shown(released.loss, released.interval)
        # A Ladder's repeated score may be another team's, so it never counts.
        if released.improved is not False:
            line.record(self._metric, self._rank_by, submission_id, shown)
        return Scored(submission_id, *shown, released.improved)

    def check(
        self, barred: Collection[int] = (), idle: Collection[int] = (), even_if_empty: bool = False
    ) -> dict[int, Verdict]:
        """Spend the next fold on every line's entry, and give the verdicts by line.

        A `barred` line has no entry. Those of `idle` lines are scored, but are not worth a fold by themselves.
        """
        self._require_fold()
        lines, measured = self.store.lines(), self.store.fold_scores(self.store.progress.released_rounds + 1)
        # A team's lines share its chance of a false mark.
        picks = Counter[int]()
        for line_id, line in lines.items():
            picks[owner_of(line_id, line.team_id)] += len(measured.get(line_id, ()))
        entrants = {
            line_id: Entrant(entry, measured[line_id][entry], picks[owner_of(line_id, line.team_id)])
            for line_id, line in lines.items()
            if line_id not in barred and (entry := self._entry_of(line)) is not None
        }
        if not (even_if_empty or entrants.keys() - idle):
            raise NoEntries
        verdicts = self._spend_fold(entrants)
        for line_id, line in lines.items():
            self._apply(line_id, line, verdicts.get(line_id), measured.get(line_id, {}))
        self.store.save_lines(lines)
        return verdicts

    def check_chosen(self, line_id: int, chosen: S) -> Verdict:
        """Spend the next fold on one submission alone. It is for a board with one caller, who keeps no line."""
        self._require_fold()
        [scored], progress = self.submit(line_id, [chosen]), self.store.progress
        measured = self.mechanism.measure_fold(chosen.evaluation, progress.released_rounds)
        return self._spend_fold({line_id: Entrant(scored.id, measured, progress.answered)})[line_id]

    def close_chosen(self, line_id: int, chosen: S) -> tuple[float, bool | None]:
        """Close such a board on one submission. It gives the held-back score, and whether the live one held up."""
        if self.store.is_closed:
            raise Closed
        mechanism, progress, evaluation = self.mechanism, self.store.progress, chosen.evaluation
        earlier = [
            each for _, each in self.store.earlier(line_id, [chosen.digest]) if each.improved is not False
        ]
        score, held_up = earlier[0].score if earlier else None, None
        # Where every answer comes from the same rows, a model that was never scored may still be fitted to them.
        if (rows := mechanism.reused_rows(progress.released_rounds)) and (
            mechanism.is_exact or score is not None
        ):
            _, held_up = mechanism.verdict_at_close(evaluation, rows, score or 0.0, progress.answered)
        final_score = mechanism.terms.score(evaluation.heldback_loss)
        self.store.close()
        return final_score, held_up

    def _require_fold(self) -> None:
        if not self.mechanism.spec.has_releases:
            raise NoReleases
        if self.store.is_closed:
            raise Closed
        if self.checks_left <= 0:
            raise NoFoldLeft

    def _entry_of(self, line: Line) -> int | None:
        if not self.mechanism.scores_at_once:
            return line.entry_id
        return None if line.shown_id == line.marked_id else line.shown_id  # only newer work can clear a mark

    def _spend_fold(self, entrants: Mapping[int, Entrant]) -> dict[int, Verdict]:
        progress = self.store.progress
        found = self.mechanism.release(progress.released_rounds, list(entrants.values())) if entrants else []
        progress.released_rounds += 1
        progress.most_entries = max(progress.most_entries, len(entrants))
        self.store.save_verdicts(progress.released_rounds, found)
        if not self.mechanism.scores_at_once:
            self.store.save_scores({each.submission_id: each.shown for each in found})
        return dict(zip(entrants, found, strict=True))

    def _apply(self, line_id: int, line: Line, verdict: Verdict | None, own: Mapping[int, FoldScore]) -> None:
        if not self.mechanism.scores_at_once:
            if verdict:
                line.record(self._metric, self._rank_by, verdict.submission_id, verdict.shown)
            return
        live = {
            at: self.mechanism.shown(each.live_after)
            for at, each in own.items()
            if each.live_after is not None
        }
        if verdict:
            line.record_check(verdict.submission_id, verdict.shown, verdict.held_up)
            if verdict.held_up is False:
                line.mark(self._metric, self.store.unmarked(line_id), live)
        line.rescore(self._metric, self._rank_by, live)

    def correct(
        self, live: Iterable[tuple[int, int, float]], folds: Iterable[tuple[int, int, float]]
    ) -> None:
        """Count a correction of the labels, and work the lines out again where the mechanism allows it.

        Each loss comes after its line and its submission: `live` on the rows behind its score now, and `folds`
        for every entry that a release has scored, in the order of release.
        """
        self.store.progress.corrections += 1
        if not self.mechanism.rescores:
            return
        lines, shown = self.store.lines(), self.mechanism.shown
        finals = {line_id: line.best_id for line_id, line in lines.items()}
        for line in lines.values():
            line.best_key = None
        waited = {}
        for line_id, submission_id, loss in folds:
            # A verdict stands: its test was valid for the labels of its time.
            if self.mechanism.scores_at_once:
                lines[line_id].record_check(submission_id, shown(loss), lines[line_id].held_up)
            else:
                lines[line_id].record(self._metric, self._rank_by, submission_id, shown(loss))
                waited[submission_id] = shown(loss)
        self.store.save_scores(waited)
        by_line: dict[int, dict[int, float]] = defaultdict(dict)
        for line_id, submission_id, loss in live:
            by_line[line_id][submission_id] = loss
        for line_id, losses in by_line.items():
            lines[line_id].rescore(
                self._metric, self._rank_by, {at: shown(each) for at, each in losses.items()}
            )
        for line_id, line in lines.items():
            if self.store.is_closed:  # the close fixed each line's default finals
                line.best_id = finals[line_id]
            self._fix_finals(line)
        self.store.save_lines(lines)

    def close(self) -> None:
        """It is final. `Mechanism.verdict_at_close` may then test each final on the held-back rows."""
        if not self.store.is_closed:
            self.store.close()


def picks_by_line(
    mechanism: Mechanism, line_of: Mapping[int, int], own_lines: Collection[int]
) -> dict[int, tuple[int | None, int | None]]:
    """A team's new picks of finals. `line_of` has each picked submission's line, in the order of picking.

    A line with none among them keeps its finals. No picks at all restore the default of all `own_lines`.
    """
    if not mechanism.has_final_score:
        raise NeverScored
    found = {}
    for line_id in set(line_of.values() or own_lines):
        picks = [each for each in line_of if line_of[each] == line_id]
        if len(picks) > 2:
            raise TooManyPicks(len(picks))
        first, second = [*picks, None, None][:2]
        found[line_id] = first, second
    return found
