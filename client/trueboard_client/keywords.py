"""The keywords that the client passes on to the server. None means the server's default.

scripts/write-commands writes this file from the server's declaration. docs/reference/settings.md describes each.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, TypedDict

# One value may stand for a list of one.
LISTS = (
    "targets",
    "time_column",
    "drop",
    "keep",
    "release_times",
    "also",
)


class Settings(TypedDict, total=False):
    title: str | None
    description: str | None
    phase: str | None
    synthetic: Mapping[str, int] | None
    target: str | None
    train_fraction: float | None
    id_column: str | None
    targets: Sequence[str] | None
    weight_column: str | None
    group_column: str | None
    time_column: Sequence[str] | None
    task_column: str | None
    drop: Sequence[str] | None
    keep: Sequence[str] | None
    classes: Sequence[str] | None
    test_fraction: float | None
    resplit: bool | None
    redivide: bool | None
    models: bool | None
    metric: str | None
    positive_class: str | None
    average: str | None
    beta: float | None
    top_k: int | None
    loss_bound: float | None
    multilabel: bool | None
    mechanism: Mapping[str, Any] | str | None
    max_submissions: int | None
    release_times: Sequence[datetime | str] | None
    release_every: str | None
    rank_by: str | None
    also: Sequence[str] | None
    allow_unanswered: bool | None
    keep_predictions: bool | None
    publish_results: bool | None
    starts_at: datetime | str | None
    deadline: datetime | str | None
    registration: str | None
    invite_code: str | None
    private: bool | None
    terms: str | None
    daily_quota: int | None
    team_quota: int | None
    entries_per_team: int | None
    teams_from: str | None


class Changes(TypedDict, total=False):
    late: bool | None
    title: str | None
    description: str | None
    phase: str | None
    starts_at: datetime | str | None
    deadline: datetime | str | None
    daily_quota: int | None
    team_quota: int | None


class Question(TypedDict, total=False):
    test_size: int | None
    heldback_size: int | None
    submissions: int | None
    teams: int | None
    days: int | None
    roster: bool | None
    team_quota: int | None
    daily_quota: int | None
    sigma: float | None
    epsilon: float | None
    delta: float | None
    rounds: int | None
    live_fraction: float | None
    width: float | None
    metric: str | None
    class_count: int | None
    loss_bound: float | None
    random_split: bool | None
