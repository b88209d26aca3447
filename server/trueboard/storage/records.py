"""What the store takes and gives. Each field has its column's name."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from trueboard.core.answer_key import Evaluation
from trueboard.core.lines import Line
from trueboard.core.mechanisms.base import FoldScore
from trueboard.storage.arrivals import Arrival


class Member(NamedTuple):
    """Whoever sends for a team: the holder of a token, or the host for a baseline."""

    competition_id: str
    slug: str
    team_id: int
    token_hash: bytes | None
    corrections: int  # how many the labels had had when the token was looked up
    arrival: Arrival | None = None  # of their request, where a deadline applies to it


@dataclass
class Counts:
    """What a team has used."""

    submissions: int
    day: int
    day_submissions: int
    stored_bytes: int
    repeat_keys: int


@dataclass
class TeamRecord:
    id: int
    disqualified: bool
    extension: float | None
    counts: Counts


@dataclass
class EntryRecord:
    id: int
    name: str | None
    link: str | None = None
    note: str | None = None
    submissions: int = 0
    line: Line = field(default_factory=Line)


class PublicRecord(NamedTuple):
    """All that a team may know of its submission."""

    id: int
    score: float | None
    low: float | None
    high: float | None
    improved: bool | None
    blind: bool
    note: str | None
    created_at: float
    late: bool
    failed: bool
    unanswered: int


class SecretRecord(NamedTuple):
    """The rest of a submission's row."""

    team_id: int
    predictions: str | None
    test_score: float
    population_score: float
    unclipped_test_score: float | None
    unclipped_population_score: float | None
    metric_failed: bool


class Incoming(NamedTuple):
    """A submission on its way to the board."""

    digest: bytes
    evaluation: Evaluation
    folds: Sequence[FoldScore]
    secrets: SecretRecord
    note: str | None
    failed: bool
    place: int  # in its request
    size: int  # that its team is charged for its stored predictions


class KeyRecord(NamedTuple):
    """What an idempotency key was first used for."""

    request_digest: bytes
    submission_ids: list[int]
