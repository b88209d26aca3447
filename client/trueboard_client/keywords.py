"""The keywords that the client passes on to the server. None means the server's default. /docs describes each."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, TypedDict


class _Editable(TypedDict, total=False):
    title: str | None
    description: str | None
    deadline: datetime | str | None
    team_quota: int | None
    daily_quota: int | None


class Changes(_Editable, total=False):
    late: bool | None


class Settings(_Editable, total=False):
    metric: str | None
    also: Sequence[str] | None
    average: str | None
    beta: float | None
    top_k: int | None
    loss_bound: float | None
    positive_class: str | None
    multilabel: bool | None
    mechanism: Mapping[str, Any] | str | None
    max_submissions: int | None
    rank_by: Literal["best", "latest"] | str | None
    publish_results: bool | None
    release_times: Sequence[datetime | str] | None
    release_every: str | None
    keep_predictions: bool | None
    registration: Literal["open", "invite", "roster"] | str | None
    invite_code: str | None
    private: bool | None
    teams_from: str | None
    synthetic: Mapping[str, int] | None
    id_column: str | None
    target: str | None
    targets: Sequence[str] | None
    weight_column: str | None
    group_column: str | None
    task_column: str | None
    classes: Sequence[str] | None
    train_fraction: float | None
    test_fraction: float | None
    resplit: bool | None
    redivide: bool | None
    models: bool | None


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
