from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from trueboard.schemas import LARGEST_ID, Input, OneLine
from trueboard.teams.names import as_seen

_DIRECTION_CONTROLS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def _readable(name: str) -> str:
    if not as_seen(name) or _DIRECTION_CONTROLS & set(name):
        raise ValueError("must have a visible character, and none that reverses the text around it")
    return name.strip()


_Name = Annotated[str, Field(min_length=1, max_length=80), OneLine, AfterValidator(_readable)]


class NewTeam(Input):
    name: _Name
    invite_code: str | None = Field(default=None, max_length=200)


class RosterRow(Input):
    name: _Name
    id: Annotated[str, OneLine]


class TeamToken(BaseModel):
    """The only time that the token is shown."""

    id: int
    name: str
    token: str
    roster_id: str | None


class Roster(BaseModel):
    items: list[TeamToken]


class Team(BaseModel):
    """For the team itself and for the host."""

    id: int
    name: str
    roster_id: str | None
    disqualified: bool
    created_at: datetime
    submissions: int
    finals: list[int] = Field(description="The submissions that count for the final board.")
    finals_are_default: bool


class TeamEdit(Input):
    disqualified: bool


class Finals(Input):
    submission_ids: list[Annotated[int, Field(ge=1, le=LARGEST_ID)]] = Field(max_length=2)
