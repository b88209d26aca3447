import re
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from trueboard.accounts.actors import Role, StaffRole
from trueboard.schemas import Input

# ASCII alone: lowering the case of other letters can turn one person's address into another's.
_ADDRESS = re.compile(
    r"(?!.*=\?)[\w'+=~$&*^#-]+(\.[\w'+=~$&*^#-]+)*@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)+", re.ASCII
)


def as_address(text: str) -> str | None:
    """An email address as it is stored and compared, or None if the text is not one."""
    text = text.strip()
    return text.lower() if len(text) <= 254 and _ADDRESS.fullmatch(text) else None


def _address(text: str) -> str:
    if (address := as_address(text)) is None:
        raise ValueError("must be one email address, such as name@example.org")
    return address


Email = Annotated[str, AfterValidator(_address)]


class Addressee(Input):
    email: Email


class Appointment(Addressee):
    role: StaffRole = "host"


class Staff(BaseModel):
    email: str
    role: StaffRole


class StaffToken(Staff):
    """Shown once. Both work only in this competition and its series, and only in this role."""

    token: str
    link: str = Field(description="Signs a browser in, once.")


class RoleIn(BaseModel):
    competition: str
    role: Role


class OwnAccount(BaseModel):
    email: str | None = Field(description="Null for a token that opens one series and not a whole account.")
    may_create: bool
    roles: list[RoleIn]


class AccountToken(BaseModel):
    token: str


class Creator(BaseModel):
    email: str


class NewCreator(Creator):
    token: str | None = Field(description="Opens their account, on a server with no other way to sign in.")
