from pydantic import BaseModel, Field

from trueboard.core.metrics import Interval


class Standing(BaseModel):
    """A line of the live board. It holds released scores only."""

    rank: int
    team: str
    score: float
    interval: Interval | None
    submission_id: int
    submissions: int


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


class Results(BaseModel):
    max_gap: float | None = Field(description="The largest |score − population_score| of any released score.")
    items: list[Result]
    next: str | None
