from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from trueboard.competitions.models.inputs import ModelInput
from trueboard.competitions.scoring import Name as Name
from trueboard.competitions.scoring import PublicScoring, ScoringSettings
from trueboard.core.lines import RankBy
from trueboard.core.mechanisms import MechanismSpec
from trueboard.core.mechanisms.base import Guarantee
from trueboard.core.mechanisms.folded import MOST_ROUNDS
from trueboard.core.metrics import DEFAULT_METRIC, MetricName, PredictionKind
from trueboard.schemas import Input, Moment, PlainLines
from trueboard.sizes import MOST_CLASSES, MOST_ROWS, MOST_SUBMISSIONS

SLUG = r"^[a-z0-9][a-z0-9_-]{0,63}$"

Registration = Literal["open", "invite", "roster"]
Description = Annotated[str, Field(max_length=100_000), PlainLines]
Count = Annotated[int, Field(ge=1, le=MOST_SUBMISSIONS)]


class Synthetic(Input):
    test_size: int = Field(default=10_000, ge=1, le=MOST_ROWS)
    heldback_size: int = Field(
        default_factory=lambda given: 9 * given.get("test_size", 0),
        ge=1,
        le=MOST_ROWS,
        description="By default, nine times the test size.",
    )


class NewCompetition(ScoringSettings):
    """A competition's settings. Afterwards only those of `CompetitionEdit` can change."""

    slug: str = Field(pattern=SLUG)
    title: Name | None = None
    description: Description = ""
    metric: MetricName = DEFAULT_METRIC
    top_k: int | None = Field(default=None, ge=1, le=MOST_CLASSES)
    loss_bound: float | None = Field(default=None, ge=1e-9, le=1e100)
    positive_class: Name | None = None
    mechanism: MechanismSpec | None = Field(default=None, description="By default, the planner's advice.")
    max_submissions: Count | None = None
    rank_by: RankBy | None = None
    publish_results: bool | None = None
    deadline: Moment | None = None
    release_times: list[Moment] = Field(default=[], max_length=MOST_ROUNDS)
    release_every: str | None = Field(
        default=None,
        pattern=r"^[1-9][0-9]{0,2}[smhd]$",
        description="In place of release_times: 30m, 12h or 7d.",
    )
    keep_predictions: bool = True
    registration: Registration | None = None
    invite_code: Name | None = None
    private: bool = Field(default=False, description="Only its host and its teams can tell that it exists.")
    teams_from: str | None = Field(
        default=None,
        pattern=SLUG,
        description="Start with that competition's teams, whose tokens work in both.",
    )
    team_quota: Count | None = None
    daily_quota: Count | None = None
    synthetic: Synthetic | None = None
    # For reading a solution file:
    id_column: Name | None = None
    target: Name | None = None
    classes: list[Name] | None = Field(default=None, min_length=2, max_length=MOST_CLASSES)
    train_fraction: float | None = Field(default=None, ge=0, lt=1)
    test_fraction: float | None = Field(default=None, gt=0, lt=1)
    resplit: bool = False
    models: bool = Field(default=False, description="Take ONNX files, and publish no test features.")
    redivide: bool = Field(
        default=False, description="Disregard how closed and deleted competitions divided the same table."
    )

    @property
    def way_in(self) -> Registration:
        """`registration`, or what the other settings make of it."""
        if self.invite_code:
            return "invite"
        return self.registration or ("roster" if self.private or self.teams_from else "open")


class CompetitionEdit(Input):
    """Only these may change. A null deadline or quota removes it."""

    title: Name | None = None
    description: Description | None = None
    deadline: Moment | None = None
    team_quota: Count | None = None
    daily_quota: Count | None = None
    late: bool | None = Field(default=None, description="After the close, give held-back scores and no rank.")


class DataFile(BaseModel):
    name: str
    size: int


class Correction(BaseModel):
    labels: int = Field(description="How many changed.")
    note: str | None
    corrected_at: datetime


class PublicCompetition(PublicScoring):
    slug: str
    title: str
    description: str
    metric: str
    metric_title: str
    higher_is_better: bool
    takes: PredictionKind
    top_k: int | None
    loss_bound: float | None
    positive_class: str | None
    mechanism: MechanismSpec
    max_submissions: int | None
    remaining: int | None
    rank_by: RankBy
    publish_results: bool
    registration: Registration
    private: bool
    corrections: list[Correction]
    effect_of_correction: str = Field(description="What a correction does to the scores that are out.")
    late: bool = Field(description="After the close, submissions get their held-back score and no rank.")
    team_quota: int | None
    daily_quota: int | None
    synthetic: Synthetic | None
    id_column: str
    target: str
    pool_size: int
    test_size: int
    heldback_size: int
    random_split: bool
    classes: list[str] | None
    files: list[DataFile]
    teams: int
    submissions: int
    status: Literal["open", "closed"]
    created_at: datetime
    deadline: datetime | None
    closed_at: datetime | None
    release_times: list[datetime]
    released_rounds: int | None
    next_release: datetime | None
    has_checks: bool = Field(description="Its releases test live scores on fresh rows.")
    keep_predictions: bool
    unavailable: str | None = Field(description="Why this server can score nothing for it, if so.")
    models: bool = Field(description="It takes ONNX files, and no predictions.")
    inputs: list[ModelInput] | None = Field(description="The columns that a model is given.")
    guarantee: Guarantee
    width_units: str | None = Field(
        description="The units of the width and the noise, if not the score's own."
    )
    noise_gap: float | None = Field(
        description="Noise alone parts two equal models by more one time in twenty."
    )


class CreatedCompetition(PublicCompetition):
    """For the host alone: a warning may tell of the labels."""

    warnings: list[str]
    serious_warnings: list[str] = Field(description="Those of `warnings` that should stop a careful host.")
    advice: str | None = Field(description="Why this mechanism was chosen, where none was given.")
    invite_code: str | None
