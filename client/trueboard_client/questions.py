"""What the server asks a host before it publishes."""

from pydantic import BaseModel


class Reply(BaseModel):
    """One way to answer: give `setting` this `value`, or add the value to it if it is a list."""

    setting: str
    value: str | bool
    meaning: str


class HostQuestion(BaseModel):
    """`code` is stable, `subject` is the column or file that it is about, and `detail` names the flags that answer."""

    code: str
    subject: str
    finding: str
    detail: str
    replies: list[Reply]
