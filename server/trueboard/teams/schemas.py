from datetime import datetime
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, model_validator

from trueboard.schemas import LARGEST_ID, Input, Moment, OneLine
from trueboard.sizes import MOST_ENTRIES_PER_TEAM
from trueboard.teams.names import as_seen

_DIRECTION_CONTROLS = frozenset("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def _readable(name: str) -> str:
    if not as_seen(name) or _DIRECTION_CONTROLS & set(name):
        raise ValueError("must have a visible character, and none that reverses the text around it")
    return name.strip()


Name = Annotated[str, Field(min_length=1, max_length=80), OneLine, AfterValidator(_readable)]


class NewTeam(Input):
    name: Name
    invite_code: str | None = Field(default=None, max_length=200)
    accept_terms: bool = Field(default=False, description="Needed where the competition has `terms`.")


class RosterRow(Input):
    name: Name
    id: Annotated[str, Field(max_length=200), OneLine]
    team: Name | None


class RosterOptions(Input):
    """The headings to read, where they are not the usual ones, and what to do with people who are here."""

    name_column: str | None = Field(default=None, max_length=500, description="Or two, with a comma between.")
    id_column: str | None = Field(default=None, max_length=500, description="`none` keeps no ids.")
    team_column: str | None = Field(default=None, max_length=500, description="`none` makes teams of one.")
    email_column: str | None = Field(default=None, max_length=500, description="`none` keeps no addresses.")
    regroup: bool = Field(default=False, description="Move those who are here to the roster's teams.")
    dry_run: bool = Field(default=False, description="Give the notes and the moves, and change nothing.")


class Invitation(Input):
    name: Name


class Move(Input):
    team: Name = Field(description="The name of a team.")
    new: bool = Field(default=False, description="Make that team, if there is none.")


class TeamToken(BaseModel):
    """A person's token, at the only time that it is shown. `id` and `name` are the team's."""

    id: int
    name: str
    token: str
    roster_id: str | None
    member_id: int
    member: str
    email: str | None
    link: str | None = Field(
        default=None, description="Where a host made the token: signs a browser in, once."
    )


class Tokens(BaseModel):
    items: list[TeamToken]


class Regrouped(BaseModel):
    member_id: int
    member: str
    old_team: str
    new_team: str
    submissions_left: int = Field(description="How many stay with the old team.")


class Roster(Tokens):
    moves: list[Regrouped]
    notes: list[str] = Field(description="How the file was read, and who was here already.")


class Mailing(BaseModel):
    sent: int
    refused: list[str] = Field(description="Addresses that the mail server would not take.")
    unsent: int = Field(
        description="Those not tried, since the mail server failed. Sending again reaches them."
    )
    without_address: list[str] = Field(description="The names of the people who have none.")


class Person(BaseModel):
    id: int
    name: str
    roster_id: str | None = Field(description="For hosts and assistants alone.")
    email: str | None = Field(description="For hosts and assistants alone.")


class Entry(BaseModel):
    """One of a team's lines."""

    id: int
    name: str | None
    link: str | None
    note: str | None
    finals: list[int]
    finals_are_default: bool


class Team(BaseModel):
    """For the team itself and for the host."""

    id: int
    name: str
    members: list[Person]
    invited: list[str] = Field(description="Addresses whose owners may join it.")
    entries: list[Entry]
    disqualified: bool
    extension: datetime | None = Field(description="Its own, later deadline.")
    created_at: datetime
    submissions: int
    finals: list[int] = Field(
        description="The submissions that count for the final board, of all its entries."
    )
    finals_are_default: bool

    @property
    def all_names(self) -> str:
        """What a search for a team or a person looks through."""
        about = (text for each in self.members for text in (each.name, each.roster_id, each.email) if text)
        return " ".join([self.name, *about])


class TeamEdit(Input):
    disqualified: bool | None = None
    name: Name | None = None

    @model_validator(mode="after")
    def _changes_something(self) -> Self:
        if not self.model_dump(exclude_none=True):
            raise ValueError("Give disqualified or name")
        return self


class Extension(Input):
    until: Moment | None = Field(description="The team's own deadline. Null takes it back.")


class Finals(Input):
    submission_ids: list[Annotated[int, Field(ge=1, le=LARGEST_ID)]] = Field(
        max_length=2 * MOST_ENTRIES_PER_TEAM
    )
