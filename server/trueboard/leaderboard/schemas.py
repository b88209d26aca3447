from pydantic import BaseModel, Field, computed_field

from trueboard.core.metrics import Interval

_HELD_UP = "True: held up. False: did not hold up. Null: cannot tell."
ABOUT_A_LINE = ("team", "entry", "link", "note", "baseline", "unanswered")
"""Fields of both boards that are columns of the same names."""


class Check(BaseModel):
    """What one check found of one entry."""

    round: int | None = Field(description="Null for the close, whose fresh rows are the held-back ones.")
    submission_id: int
    live_score: float
    checked_score: float
    interval: Interval | None = Field(description="Where the held-back score is proved to lie.")
    held_up: bool | None = Field(description=_HELD_UP)


class TaskScore(BaseModel):
    score: float
    possible_ranks: tuple[int, int] | None = Field(
        default=None, description="On this task's rows alone, at 95%."
    )


class BoardLine(BaseModel):
    rank: int | None = Field(
        default=None, description="Equal for teams that tie. Null for a baseline, and live for a marked team."
    )
    team: str
    line_id: int = Field(description="The same on both boards, and among the team's `entries`.")
    entry: str | None = Field(description="The line's name, if its team gave it one.")
    link: str | None
    note: str | None
    score: float
    submission_id: int
    unanswered: int = Field(description="How many of all the hidden rows it left unanswered.")
    marked: bool = Field(
        default=False, description="Work of its team did not hold up, and no check has cleared it."
    )
    tied: bool = False
    baseline: bool = Field(default=False, description="An entry of the host's.")
    held_up: bool | None = Field(default=None, description=f"Of this entry. {_HELD_UP}")
    possible_ranks: tuple[int, int] | None = Field(
        default=None, description="The best and worst rank that paired comparisons cannot rule out, at 95%."
    )
    why_no_interval: str | None = Field(
        default=None, description="Why these rows allow no error bar and no possible ranks, if so."
    )
    scores: dict[str, float] = Field(
        default_factory=dict, description="By metric, task and target, where the competition has several."
    )
    tasks: dict[str, TaskScore] = Field(
        default_factory=dict, description="By name, where the rows have tasks."
    )
    checks: list[Check]

    @property
    def all_names(self) -> str:
        """What a search looks through."""
        return f"{self.team} {self.entry or ''}"

    @computed_field(description="The same as `rank`.")  # type: ignore[prop-decorator]
    @property
    def shared_rank(self) -> int | None:
        return self.rank


class Standing(BoardLine):
    """A line of the live board. It holds released scores only.

    `held_up` stays false until a check has tested the line's newer work.
    Possible ranks assume no tuning on live scores.
    """

    interval: Interval | None
    submissions: int
    checked_score: float | None = Field(description="The line's entry at its latest check, on fresh rows.")
    checked_interval: Interval | None
    checked_submission_id: int | None


class FinalStanding(BoardLine):
    """Its score is that of the better of the line's finals, on the held-back set."""

    unclipped_score: float | None
    live_rank: int | None
    live_score: float | None
    move: int | None = Field(default=None, description="Places gained from the live board.")
    live_submission_id: int | None
    error_bar: Interval | None = Field(
        default=None, description="Where the score would lie on endless rows of this kind, at 95%."
    )
    late: bool = Field(default=False, description="The entry came after the close, and the host admitted it.")


class Result(BaseModel):
    id: int
    team: str
    entry: str | None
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
    checked_gap: float | None = Field(description="The same for checked scores, which the margin covers.")
    items: list[Result]
    next: str | None
