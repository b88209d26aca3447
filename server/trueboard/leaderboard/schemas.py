from collections.abc import Sequence
from typing import TypeVar

from pydantic import BaseModel, Field

from trueboard.core.metrics import Interval
from trueboard.schemas import Page, Window

_POSSIBLE_RANKS = "The best and worst rank that paired comparisons cannot rule out, at about 95%."
_SCORES = "By metric, task and target, where the competition has several."


class Check(BaseModel):
    """What one check found of one entry."""

    round: int | None = Field(description="Null for the close, whose fresh rows are the held-back set.")
    submission_id: int
    live_score: float
    checked_score: float
    interval: Interval | None = Field(description="Certified for the held-back score.")
    held_up: bool | None = Field(
        description="False if the drop is beyond chance. Null if the metric has no test."
    )
    detectable_drop: float | None = Field(
        description="About the least drop that would have been marked, if any."
    )


class Standing(BaseModel):
    """A line of the live board. It holds released scores only."""

    rank: int
    team: str
    score: float
    interval: Interval | None
    submission_id: int
    submissions: int
    shared_rank: int = Field(description="The rank, equal for teams that tie.")
    checked_score: float | None = Field(description="The team's entry at the latest check, on fresh rows.")
    checked_interval: Interval | None
    checked_submission_id: int | None
    held_up: bool | None = Field(
        description="False once a check has marked the team, which is then ranked by `checked_score`. "
        "True if this entry passed the latest check."
    )
    possible_ranks: tuple[int, int] | None = Field(
        default=None, description=f"{_POSSIBLE_RANKS} It assumes no tuning on the live scores."
    )
    scores: dict[str, float] = Field(
        default={}, description=f"{_SCORES} Only from rows whose scores are out."
    )
    checks: list[Check]
    baseline: bool = False


class LiveBaseline(Standing):
    """An entry of the host's. It stands among the teams, and takes no rank."""

    rank: None = None  # type: ignore[assignment]
    shared_rank: None = None  # type: ignore[assignment]
    baseline: bool = True
    teams_ahead: int


class FinalStanding(BaseModel):
    rank: int
    team: str
    score: float = Field(
        description="Exact, on the held-back set: the better of the team's final submissions."
    )
    unclipped_score: float | None
    submission_id: int
    live_rank: int | None
    live_score: float | None
    move: int | None = Field(description="Places gained from the live board.")
    shared_rank: int = Field(description="The rank, equal for teams that tie.")
    live_submission_id: int | None
    held_up: bool | None = Field(
        default=None, description="Whether its live entries passed every check and the close."
    )
    error_bar: Interval | None = Field(
        default=None, description="Where the score would lie on endless rows of this kind, at about 95%."
    )
    possible_ranks: tuple[int, int] | None = Field(default=None, description=_POSSIBLE_RANKS)
    scores: dict[str, float] = Field(default={}, description=_SCORES)
    checks: list[Check]
    late: bool = Field(default=False, description="The entry came after the close, and the host admitted it.")
    baseline: bool = False


class FinalBaseline(FinalStanding):
    rank: None = None  # type: ignore[assignment]
    shared_rank: None = None  # type: ignore[assignment]
    baseline: bool = True
    teams_ahead: int


Ranked = TypeVar("Ranked", Standing, FinalStanding)
Unranked = TypeVar("Unranked", LiveBaseline, FinalBaseline)


def with_baselines(lines: Sequence[Ranked], baselines: Sequence[Unranked]) -> list[Unranked | Ranked]:
    """Each baseline stands below the teams that beat it."""
    places: list[tuple[float, Unranked | Ranked]] = [(each.teams_ahead + 0.5, each) for each in baselines]
    places += [(each.rank, each) for each in lines]
    return [line for _, line in sorted(places, key=lambda place: place[0])]


def paged_with_baselines(
    page: Page[Ranked], window: Window, baselines: Sequence[Unranked]
) -> list[Unranked | Ranked]:
    """A baseline is on the page of the last team that beats it, or else on the first."""
    first = window.after + 1 if window.after else 0
    here = [each for each in baselines if first <= each.teams_ahead <= window.after + len(page.items)]
    return with_baselines(page.items, here)


class Result(BaseModel):
    id: int
    team: str
    note: str | None
    score: float | None
    improved: bool | None
    test_score: float
    population_score: float
    unclipped_test_score: float | None
    unclipped_population_score: float | None
    checked_score: float | None = None
    held_up: bool | None = None
    late: bool
    metric_failed: bool = Field(
        description="A plug-in failed on some of its rows, which got the worst score."
    )


class Results(BaseModel):
    max_gap: float | None = Field(description="The largest |score − population_score| of any released score.")
    checked_gap: float | None = Field(
        description="The same for checked scores, which the certificate covers."
    )
    items: list[Result]
    next: str | None
