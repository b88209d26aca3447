"""A holdout's named values as its board's store. It has one line: the caller's."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import product
from typing import Any, Protocol

import numpy as np

from trueboard.core.arrays import Array
from trueboard.core.lines import Line, Shown
from trueboard.core.mechanisms.base import FoldScore, Verdict
from trueboard.core.store import Measured, Progress, Scored

CALLER = 1


class Values(Protocol):
    """Named values, in memory or in a file, that one caller at a time reads and changes."""

    def get(self, name: str, /) -> bytes | None: ...

    def update(self, values: dict[str, bytes], /) -> None: ...


class HoldoutStore:
    """Changes wait here until `save`, so a call that is refused half-way changes nothing."""

    def __init__(self, values: Values) -> None:
        self._values, self._changes = values, dict[str, bytes]()
        self.progress = Progress(**self.read("progress", {}))

    def save(self) -> None:
        if self._changes:
            self.write("progress", asdict(self.progress))
            self._values.update(self._changes)

    def get(self, name: str) -> bytes | None:
        return self._changes.get(name) or self._values.get(name)

    def put(self, name: str, value: bytes) -> None:
        if value != self.get(name):
            self._changes[name] = value

    def read(self, name: str, missing: Any = None) -> Any:
        return missing if (kept := self.get(name)) is None else json.loads(kept)

    def write(self, name: str, value: Any) -> None:
        self.put(name, json.dumps(value).encode())

    @property
    def is_closed(self) -> bool:
        return self.get("closed") is not None

    def close(self) -> None:
        self._changes["closed"] = b"yes"

    def earlier(self, line_id: int, digests: Sequence[bytes]) -> list[tuple[bytes, Scored]]:
        found = []
        for digest, kind in product(digests, ("score", "blind")):
            if kept := self.read(f"{kind} {digest.hex()}"):
                low, high = kept["interval"] or (None, None)
                scored = Scored(
                    kept.get("id", 0), kept["score"], low, high, kept["improved"], kind == "blind"
                )
                found.append((digest, scored))
        return found

    def add(self, line_id: int, new: Sequence[tuple[Measured, Scored]]) -> None:
        for sent, scored in new:
            name = f"{'blind' if scored.blind else 'score'} {sent.digest.hex()}"
            self.write(name, {"id": scored.id, "improved": scored.improved, **_fields(*scored[1:4])})
            self.write(f"submission {scored.id}", {"name": name, "folds": sent.folds})
            if scored.improved:
                self._changes["leader"] = sent.digest

    def _submissions(self) -> dict[int, Any]:
        return {at: self.read(f"submission {at}") for at in range(1, self.progress.submissions + 1)}

    def unmarked(self, line_id: int) -> list[int]:
        marked = self.read("marked", [])
        return [at for at in self._submissions() if at not in marked]

    def line(self, line_id: int) -> Line:
        return Line(**self.read("line", {}))

    def save_line(self, line_id: int, line: Line) -> None:
        self.write("line", vars(line))

    def lines(self) -> dict[int, Line]:
        return {CALLER: self.line(CALLER)}

    def save_lines(self, lines: Mapping[int, Line]) -> None:
        self.save_line(CALLER, lines[CALLER])

    def fold_scores(self, number: int) -> dict[int, dict[int, FoldScore]]:
        own = self._submissions().items()
        return {CALLER: {at: FoldScore(*each["folds"][number - 1]) for at, each in own if each["folds"]}}

    def save_verdicts(self, number: int, verdicts: Sequence[Verdict]) -> None:
        self.write(
            "marked",
            self.read("marked", []) + [each.submission_id for each in verdicts if each.held_up is False],
        )

    def save_scores(self, scores: Mapping[int, Shown]) -> None:
        for submission_id, shown in scores.items():
            if submission := self.read(f"submission {submission_id}"):
                self.write(submission["name"], self.read(submission["name"]) | _fields(*shown))

    def state(self, owner: int) -> Array | None:
        kept = self.get(f"state {owner}")
        return None if kept is None else np.frombuffer(kept, "<f8")

    def save_state(self, owner: int, state: Array) -> None:
        self._changes[f"state {owner}"] = state.astype("<f8").tobytes()


def _fields(score: float | None, low: float | None, high: float | None) -> dict[str, Any]:
    return {"score": score, "interval": None if low is None and high is None else (low, high)}
