import io
from datetime import datetime
from typing import IO, Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter

from trueboard.competition_settings import Registration, Synthetic
from trueboard.competitions.models.inputs import ModelInput
from trueboard.competitions.rules import PublicRules
from trueboard.competitions.scoring import PublicScoring
from trueboard.core.mechanisms import MechanismSpec
from trueboard.core.mechanisms.base import Guarantee
from trueboard.core.metrics import PredictionKind
from trueboard.schemas import Input, PlainLines


class DataFile(BaseModel):
    name: str
    size: int


class StoredFile(DataFile):
    blob: str
    is_deleted: bool = False
    is_made: bool = False  # by the server, from the host's table

    @classmethod
    def of(cls, name: str, content: IO[bytes], blob: str, is_made: bool = False) -> Self:
        return cls(name=name, size=content.seek(0, io.SEEK_END), blob=blob, is_made=is_made)


STORED_FILES = TypeAdapter(list[StoredFile])


class FileAnswers(BaseModel):
    """To the questions about a data file that is added."""

    model_config = ConfigDict(extra="forbid")

    drop: list[str] = []
    keep: list[str] = []


class Correction(BaseModel):
    labels: int = Field(description="How many changed.")
    note: str | None
    corrected_at: datetime


class Announcement(BaseModel):
    kind: Literal["message", "correction", "schedule"]
    text: str = Field(description="Markdown, in a message.")
    posted_at: datetime


class NewAnnouncement(Input):
    text: Annotated[
        str, StringConstraints(strip_whitespace=True, min_length=1, max_length=10_000), PlainLines
    ]
    mail: bool = Field(default=True, description="Mail it to every member, where the server sends mail.")


class Announced(Announcement):
    mailed: int
    not_mailed: int = Field(description="Members who did not get it by mail.")


class PublicCompetition(PublicRules, PublicScoring):
    slug: str
    title: str
    phase: str | None
    description: str
    metric: str
    metric_title: str
    higher_is_better: bool
    takes: PredictionKind
    mechanism: MechanismSpec
    how_scored: list[str] = Field(description="The rules of scoring, as plain sentences for participants.")
    remaining: int | None
    registration: Registration
    private: bool
    terms: str | None = Field(description="What each person must accept before they download or submit.")
    announcements: list[Announcement] = Field(description="Newest first, with corrections and moved times.")
    corrections: list[Correction]
    effect_of_correction: str = Field(description="What a correction does to the scores that are out.")
    late: bool = Field(description="After the close, submissions get their held-back score and no rank.")
    team_quota: int | None
    daily_quota: int | None
    synthetic: Synthetic | None
    pool_size: int
    files: list[DataFile]
    teams: int
    submissions: int
    status: Literal["open", "closed"]
    created_at: datetime
    starts_at: datetime | None
    has_started: bool
    deadline: datetime | None
    closed_at: datetime | None
    released_rounds: int | None
    next_release: datetime | None
    awaits_first_submission: bool = Field(
        description="Its first check will come a week after a team submits."
    )
    digits: int | None = Field(description="The significant digits to which exact scores are released.")
    has_checks: bool = Field(description="Its releases test live scores on fresh rows.")
    keep_predictions: bool
    entries_per_team: int
    unavailable: str | None = Field(description="Why this server can score nothing for it, if so.")
    models: bool = Field(description="It takes ONNX files, and no predictions.")
    inputs: list[ModelInput] | None = Field(description="The columns that a model is given.")
    guarantee: Guarantee
    width_units: str | None = Field(
        description="The units of the margin (`width`) and the noise, if not the score's own."
    )
    noise_gap: float | None = Field(
        description="Noise alone parts two equal models by more one time in twenty."
    )


class CreatedCompetition(PublicCompetition):
    """For the host alone: a warning may tell of the labels."""

    warnings: list[str]
    warning_codes: list[str] = Field(description="A stable code for each of `warnings`.")
    left_out: list[str] = Field(
        description="Columns that are not published: old ids, counters and hidden labels."
    )
    advice: str | None = Field(description="Why this mechanism was chosen, where none was given.")
    invite_code: str | None


class AppliedSettings(BaseModel):
    competition: PublicCompetition
    changed: list[str]
    not_changed: list[str] = Field(description="Settings that differ, and are fixed once it is created.")
