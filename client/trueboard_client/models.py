"""The server's answers. Fields that a newer server adds are kept, as extra attributes."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

Interval = tuple[float | None, float | None]


class _Model(BaseModel):
    model_config = ConfigDict(extra="allow", defer_build=True)  # a command uses few, and starts sooner


class Guarantee(_Model):
    sigma: float | None
    epsilon: float | None
    delta: float | None
    width: float | None
    confidence: float | None
    covers: str | None
    scale: str | None
    note: str


class DataFile(_Model):
    name: str
    size: int


class ModelInput(_Model):
    name: str
    type: str


class Correction(_Model):
    labels: int
    note: str | None
    corrected_at: datetime


class Announcement(_Model):
    kind: str
    text: str
    posted_at: datetime


class Announced(Announcement):
    mailed: int
    not_mailed: int


class Competition(_Model):
    slug: str
    title: str
    phase: str | None
    description: str
    metric: str
    higher_is_better: bool
    takes: str
    loss_bound: float | None
    positive_class: str | None
    mechanism: dict[str, Any]
    how_scored: list[str]
    max_submissions: int | None
    remaining: int | None
    rank_by: str
    registration: str
    private: bool
    terms: str | None
    announcements: list[Announcement]
    corrections: list[Correction]
    effect_of_correction: str | None
    late: bool
    team_quota: int | None
    daily_quota: int | None
    synthetic: dict[str, int] | None
    id_column: str
    target: str
    pool_size: int
    test_size: int
    heldback_size: int
    classes: list[str] | None
    files: list[DataFile]
    status: str
    starts_at: datetime | None
    has_started: bool
    deadline: datetime | None
    closed_at: datetime | None
    released_rounds: int | None
    next_release: datetime | None
    release_times: list[datetime]
    awaits_first_submission: bool
    digits: int
    has_checks: bool
    keep_predictions: bool
    entries_per_team: int
    models: bool
    inputs: list[ModelInput] | None
    width_units: str | None
    noise_gap: float | None
    guarantee: Guarantee
    top_k: int | None
    average: str | None
    beta: float | None
    multilabel: bool
    allow_unanswered: bool
    targets: list[str]
    also: list[str]
    weight_column: str | None
    group_column: str | None
    task_column: str | None
    tasks: list[str]
    unavailable: str | None


class CreatedCompetition(Competition):
    warnings: list[str]
    warning_codes: list[str]
    left_out: list[str]
    advice: str | None
    invite_code: str | None


class DatasetCompetition(_Model):
    slug: str
    status: str


class Dataset(_Model):
    id: str
    name: str
    rows: int
    created_at: datetime
    competitions: list[DatasetCompetition]


class Person(_Model):
    id: int
    name: str
    roster_id: str | None
    email: str | None


class Entry(_Model):
    id: int
    name: str | None
    link: str | None
    note: str | None
    finals: list[int]


class Team(_Model):
    id: int
    name: str
    submissions: int
    disqualified: bool
    finals: list[int]
    members: list[Person]
    invited: list[str]
    extension: datetime | None
    entries: list[Entry]


class Baseline(_Model):
    id: int
    name: str
    link: str | None
    note: str | None
    points: float | None
    withdrawn: bool


class TeamToken(_Model):
    """A person's token. `id` and `name` are their team's."""

    id: int
    name: str
    token: str = Field(repr=False)
    roster_id: str | None
    member_id: int | None
    member: str | None
    email: str | None
    link: str | None = Field(repr=False)


class Mailing(_Model):
    sent: int
    refused: list[str]
    unsent: int
    without_address: list[str]


class Host(_Model):
    """A host or an assistant. The token and the link are shown only on adding them."""

    email: str
    role: str
    token: str | None = Field(default=None, repr=False)
    link: str | None = Field(default=None, repr=False)


class Role(_Model):
    competition: str
    role: str


class Account(_Model):
    email: str | None
    may_create: bool
    roles: list[Role]


class Move(_Model):
    member: str
    old_team: str
    new_team: str
    submissions_left: int


class Roster(list[TeamToken]):
    """The newcomers' tokens. `notes` say how the file was read, and who was there already."""

    notes: list[str]
    moves: list[Move]


class ChangedLabel(_Model):
    id: str
    old: str
    new: str


class CorrectionReport(_Model):
    changed: int
    rows: list[ChangedLabel]
    submissions: int
    effect: str
    after: int
    applied: bool
    published_changes: int


class SimilarGroup(_Model):
    teams: list[str]
    submission_ids: list[int]
    agreement: float
    usual_agreement: float | None


class Similar(_Model):
    items: list[SimilarGroup]
    compared: int
    submissions: int


class LateEntry(_Model):
    id: int
    team: str
    entry: str | None
    score: float
    created_at: datetime
    admitted: bool
    is_worse: bool


class _Answered(_Model):
    id: int
    score: float | None
    interval: Interval | None
    improved: bool | None
    blind: bool
    failed: bool
    unanswered: int
    late: bool
    attachments: list[str]
    note: str | None
    created_at: datetime


class Submission(_Answered):
    live_score: float | None
    has_predictions: bool
    entry: str | None
    state: str
    remark: str


class Receipt(_Answered):
    remaining: int | None


class Check(_Model):
    round: int | None
    submission_id: int
    live_score: float
    checked_score: float
    interval: Interval | None
    held_up: bool | None


class TaskScore(_Model):
    score: float
    possible_ranks: tuple[int, int] | None


class _Line(_Model):
    rank: int | None  # a baseline has none, nor has a marked team on the live board
    tied: bool
    why_no_interval: str | None
    baseline: bool
    team: str
    line_id: int
    entry: str | None
    link: str | None
    note: str | None
    unanswered: int
    marked: bool
    score: float
    submission_id: int
    shared_rank: int | None
    possible_ranks: tuple[int, int] | None
    held_up: bool | None
    checks: list[Check]
    scores: dict[str, float]
    tasks: dict[str, TaskScore]


class Standing(_Line):
    interval: Interval | None
    submissions: int
    checked_score: float | None
    checked_interval: Interval | None
    checked_submission_id: int | None


class FinalStanding(_Line):
    unclipped_score: float | None
    error_bar: Interval | None
    live_rank: int | None
    live_score: float | None
    move: int | None
    late: bool


class Versus(_Model):
    a: int
    b: int
    score_a: float
    score_b: float
    difference: float
    interval: tuple[float, float] | None
    p_value: float | None
    why_no_interval: str | None
    better: int | None
    rows: int
    groups: int | None
    scored_on: str


class Result(_Model):
    id: int
    team: str
    entry: str | None
    note: str | None
    score: float | None
    test_score: float
    population_score: float
    unclipped_test_score: float | None
    unclipped_population_score: float | None
    checked_score: float | None
    held_up: bool | None
    metric_failed: bool


class Results(_Model):
    max_gap: float | None
    checked_gap: float | None
    items: list[Result]


class Release(_Model):
    round: int
    entries: int
    width: float | None
    released_at: datetime
    automatic: bool


class AppliedSettings(_Model):
    competition: Competition
    changed: list[str]
    not_changed: list[str]
