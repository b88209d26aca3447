"""A board's store that keeps everything in memory."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from trueboard.core.arrays import Array
from trueboard.core.lines import Line, Shown
from trueboard.core.mechanisms.base import FoldScore, Verdict
from trueboard.core.store import Measured, Progress, Scored


class MemoryStore:
    def __init__(self) -> None:
        self.progress, self.is_closed = Progress(), False
        self.scored: dict[int, Scored] = {}
        self.folds: dict[int, dict[int, Sequence[FoldScore]]] = defaultdict(dict)
        """By line, and then by submission."""
        self._ids: dict[tuple[int, bytes], list[int]] = {}
        self._lines: dict[int, Line] = {}
        self._marked: set[int] = set()
        self._states: dict[int, Array] = {}

    def close(self) -> None:
        self.is_closed = True

    def earlier(self, line_id: int, digests: Sequence[bytes]) -> list[tuple[bytes, Scored]]:
        return [
            (digest, self.scored[at]) for digest in digests for at in self._ids.get((line_id, digest), ())
        ]

    def add(self, line_id: int, new: Sequence[tuple[Measured, Scored]]) -> None:
        for sent, scored in new:
            self._ids.setdefault((line_id, sent.digest), []).append(scored.id)
            self.scored[scored.id], self.folds[line_id][scored.id] = scored, sent.folds

    def unmarked(self, line_id: int) -> list[int]:
        return [at for at in self.folds[line_id] if at not in self._marked]

    def line(self, line_id: int) -> Line:
        return self._lines.get(line_id) or Line()

    def save_line(self, line_id: int, line: Line) -> None:
        self._lines[line_id] = line

    def lines(self) -> dict[int, Line]:
        return self._lines

    def save_lines(self, lines: Mapping[int, Line]) -> None:
        self._lines.update(lines)

    def fold_scores(self, number: int) -> dict[int, dict[int, FoldScore]]:
        return {
            line_id: {at: each[number - 1] for at, each in own.items() if each}
            for line_id, own in self.folds.items()
        }

    def save_verdicts(self, number: int, verdicts: Sequence[Verdict]) -> None:
        self._marked |= {each.submission_id for each in verdicts if each.held_up is False}

    def save_scores(self, scores: Mapping[int, Shown]) -> None:
        for submission_id, shown in scores.items():
            self.scored[submission_id] = Scored(submission_id, *shown)

    def state(self, owner: int) -> Array | None:
        return self._states.get(owner)

    def save_state(self, owner: int, state: Array) -> None:
        self._states[owner] = state
