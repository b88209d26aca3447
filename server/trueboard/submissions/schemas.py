from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, Field, HttpUrl, ValidationError

from trueboard.core.mechanisms.folded import MOST_ROUNDS
from trueboard.core.metrics import Interval
from trueboard.schemas import Input, OneLine, interval, moment
from trueboard.storage.records import PublicRecord
from trueboard.submissions.states import State
from trueboard.teams.schemas import Name

IdempotencyKey = Annotated[str, Field(min_length=1, max_length=200), OneLine]


def _web_address(text: str) -> str:
    """As a browser would read it. A user name in it could pass for another site."""
    with suppress(ValidationError):
        if not ((address := HttpUrl(text)).username or address.password):
            return str(address)
    raise ValueError("must be an address that starts with http:// or https://, with no user name")


Link = Annotated[str, Field(max_length=500), OneLine, AfterValidator(_web_address)]
Note = Annotated[str, Field(max_length=500), OneLine]
Points = Annotated[
    float, Field(ge=0, le=1e6, description="What a team earns by reaching this baseline's held-back score.")
]


class Envelope(Input):
    """What a sender says about a submission, beside its predictions."""

    note: Note | None = None
    entry: Name | None = Field(default=None, description="The name of the team's line that this is for.")
    link: Link | None = Field(default=None, description="The boards show it on that line.")
    entry_note: Note | None = Field(default=None, description="The boards show it on that line.")
    blind: bool = Field(default=False, description="Get no score: this uses the team's quota, and no budget.")
    order: Literal["pool"] | None = Field(
        default=None, description="Predictions without ids are in the sample's order."
    )
    idempotency_key: IdempotencyKey | None = None


class _Answered(BaseModel):
    id: int
    score: float | None
    interval: Interval | None
    improved: bool | None = Field(description="Under a Ladder, false when the score only repeats the best.")
    failed: bool = Field(
        description="A model failed on unpublished rows, and counts as the sample submission."
    )
    unanswered: int = Field(description="How many of all the hidden rows it left unanswered.")
    blind: bool
    late: bool = Field(description="It came after the close, and its score is on the held-back rows.")
    note: str | None
    created_at: datetime


def public_fields(record: PublicRecord) -> dict[str, Any]:
    fields = record._asdict()
    return {**fields, "interval": interval(record.low, record.high), "created_at": moment(record.created_at)}


class Submission(_Answered):
    """All that a team may know of its submission."""

    entry: str | None
    state: State
    remark: str = Field(description="The state in words. It is empty for one that simply has its score.")
    live_score: float | None = Field(description="Its score now. A check adds live rows, and so changes it.")
    has_predictions: bool = Field(description="Whether its predictions can be downloaded.")
    attachments: list[str] = Field(description="Their names.")


class Receipt(_Answered):
    attachments: list[str] = Field(description="The names of those that came with this request.")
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
    automatic: bool = Field(description="It came by the schedule, and not at the host's call.")


class NewBaseline(Input):
    name: Name
    points: Points | None = None
    link: Link | None = None
    note: Note | None = None
    order: Literal["pool"] | None = Field(
        default=None, description="Predictions without ids are in the sample's order."
    )


class Baseline(BaseModel):
    id: int
    name: str
    link: str | None
    note: str | None
    points: float | None
    withdrawn: bool = Field(description="It is on no board, and carries no points.")


class BaselineEdit(Input):
    name: Name | None = None
    link: Link | None = None
    note: Note | None = None
    points: Points | None = None
    withdrawn: bool | None = None


class LateEntry(BaseModel):
    id: int
    team: str
    entry: str | None
    score: float = Field(description="Exact, on the held-back rows.")
    created_at: datetime
    admitted: bool
    is_worse: bool = Field(
        description="Its line has a better score on the final board, which it would replace."
    )


class Admission(Input):
    admitted: bool
    even_if_worse: bool = False


class CorrectionOptions(Input):
    dry_run: bool = Field(default=False, description="Only show what would change.")
    some_rows: bool = Field(
        default=False, description="The file lists only some ids. The others keep their labels."
    )
    note: Note | None = Field(default=None, description="It is announced on the board, so name no row in it.")
    after: int | None = Field(
        default=None, ge=0, description="From a preview. It is refused if that is out of date."
    )


class ChangedLabel(BaseModel):
    id: str
    old: str
    new: str


class CorrectionReport(BaseModel):
    changed: int = Field(description="How many rows get another label.")
    rows: list[ChangedLabel] = Field(description="The first 50 of them.")
    submissions: int
    effect: str = Field(description="What becomes of the scores that are out.")
    after: int = Field(description="How many corrections came before this one.")
    applied: bool
    published_changes: int = Field(
        description="Changed labels of train.csv, which stays as it was published."
    )


class SimilarGroup(BaseModel):
    teams: list[str] = Field(description="In the order in which they sent these entries.")
    submission_ids: list[int]
    agreement: float = Field(
        description="The share of the compared predictions on which its closest two agree."
    )
    usual_agreement: float | None = Field(
        description="The same between those two and entries with scores like theirs."
    )


class Similar(BaseModel):
    items: list[SimilarGroup] = Field(description="The closest first.")
    compared: int = Field(description="How many of the submissions were compared.")
    submissions: int
