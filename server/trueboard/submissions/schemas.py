from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from trueboard.core.mechanisms.rounds import MOST_ROUNDS
from trueboard.core.metrics import Interval
from trueboard.schemas import Input, OneLine


class Envelope(Input):
    """What a sender says about a submission, beside its predictions."""

    note: Annotated[str, Field(max_length=500), OneLine] | None = None
    blind: bool = Field(default=False, description="Get no score: this uses the team's quota, and no budget.")
    order: Literal["pool"] | None = Field(
        default=None, description="Predictions without ids are in pool order."
    )
    idempotency_key: Annotated[str, Field(min_length=1, max_length=200), OneLine] | None = None


class Submission(BaseModel):
    """All that a team may know of its submission."""

    id: int
    score: float | None
    interval: Interval | None
    improved: bool | None = Field(description="Under a Ladder, false when the score only repeats the best.")
    blind: bool
    note: str | None
    created_at: datetime


class Receipt(Submission):
    remaining: int | None


class Receipts(BaseModel):
    items: list[Receipt]


class ReleaseRequest(Input):
    round: int | None = Field(default=None, ge=1, le=MOST_ROUNDS, description="Naming it makes a retry safe.")


class Release(BaseModel):
    round: int
    entries: int
    width: float | None
    released_at: datetime
