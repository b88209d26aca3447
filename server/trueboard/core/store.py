"""What a board asks of the place that keeps its state."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeVar

from trueboard.core.answer_key import Evaluation
from trueboard.core.arrays import Array
from trueboard.core.lines import Line, Shown
from trueboard.core.mechanisms.base import FoldScore, Verdict


@dataclass
class Progress:
    submissions: int = 0  # the latest one's id
    answered: int = 0  # the charge against the budget
    released_rounds: int = 0  # the folds that are spent
    most_entries: int = 0  # in any one release
    corrections: int = 0  # of the labels


class Submitted(Protocol):
    """A submission: what tells it from others, and the source of its losses."""

    @property
    def digest(self) -> bytes: ...

    @property
    def evaluation(self) -> Evaluation: ...


class Measured(NamedTuple):
    """The plainest submission. It must be measured ahead on each fold if `Board.check` is to score it."""

    digest: bytes
    evaluation: Evaluation
    folds: Sequence[FoldScore] = ()


class Scored(NamedTuple):
    """What a team is told of its submission."""

    id: int
    score: float | None = None
    low: float | None = None
    high: float | None = None
    improved: bool | None = None
    blind: bool = False
    late: bool = False


S = TypeVar("S", bound=Submitted)
_Added = TypeVar("_Added", bound=Submitted, contravariant=True)


class Store(Protocol[_Added]):
    """It decides nothing. Changes to `progress` are kept with everything else."""

    @property
    def progress(self) -> Progress: ...

    @property
    def is_closed(self) -> bool: ...

    def close(self) -> None: ...

    def earlier(self, line_id: int, digests: Sequence[bytes]) -> Iterable[tuple[bytes, Scored]]:
        """The line's submissions that have one of these digests."""

    def add(self, line_id: int, new: Sequence[tuple[_Added, Scored]]) -> None:
        """With their scores on the folds to come."""

    def unmarked(self, line_id: int) -> Sequence[int]:
        """The ids of its submissions that no check has marked."""

    def line(self, line_id: int) -> Line: ...

    def save_line(self, line_id: int, line: Line) -> None: ...

    def lines(self) -> dict[int, Line]:
        """By their ids. Each has a submission."""

    def save_lines(self, lines: Mapping[int, Line]) -> None: ...

    def fold_scores(self, number: int) -> Mapping[int, Mapping[int, FoldScore]]:
        """For the release with this number, from 1: by line, and then by submission."""

    def save_verdicts(self, number: int, verdicts: Sequence[Verdict]) -> None: ...

    def save_scores(self, scores: Mapping[int, Shown]) -> None:
        """By submission, for those that waited for a release."""

    def state(self, owner: int) -> Array | None:
        """A mechanism's memory."""

    def save_state(self, owner: int, state: Array) -> None: ...
