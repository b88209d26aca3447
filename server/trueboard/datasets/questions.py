"""What `create` asks before it would do harm. Each answer is a setting, so a script can give it beforehand."""

import shlex
from collections.abc import Iterable

from pydantic import BaseModel, Field

from trueboard.errors import Invalid
from trueboard.files.layout import heading_key


class Reply(BaseModel):
    setting: str
    value: str | bool = Field(description="For a setting that is a list, one item to add.")
    meaning: str

    @property
    def flag(self) -> str:
        flag = f"--{self.setting.replace('_', '-')}"
        return flag if self.value is True else f"{flag} {shlex.quote(str(self.value))}"


class HostQuestion(BaseModel):
    code: str
    subject: str = Field(description="The column, file or row that it is about.")
    finding: str
    replies: list[Reply] = Field(description="Any one of these answers it.")
    detail: str = Field(description="The finding, with the flag for each reply.")


class NeedsAnswer(Invalid):
    code = "needs_answer"

    def __init__(self, questions: list[HostQuestion]) -> None:
        lines = ["Nothing was stored. Answer this first:", *(f"- {each.detail}" for each in questions)]
        super().__init__("\n".join(lines))
        self.questions = questions
        self.members["questions"] = [each.model_dump() for each in questions]


def drop(subject: str, meaning: str = "Leave it out") -> Reply:
    return Reply(setting="drop", value=subject, meaning=meaning)


def keep(subject: str, meaning: str = "Publish it as it is") -> Reply:
    return Reply(setting="keep", value=subject, meaning=meaning)


class Questions:
    """Gathers them, so that all come at once."""

    def __init__(self, kept: Iterable[str] = (), dropped: Iterable[str] = ()) -> None:
        self._kept = set(map(heading_key, kept))
        self._dropped = {heading_key(name): name for name in dropped}
        self._found: set[str] = set()
        self._open: dict[tuple[str, str], HostQuestion] = {}
        if both := self._kept & self._dropped.keys():
            raise Invalid(
                f"{self._dropped[min(both)]!r} is in both drop and keep. Choose one.", reason="drop_and_keep"
            )

    def is_kept(self, subject: str) -> bool:
        return heading_key(subject) in self._kept

    def is_dropped(self, subject: str) -> bool:
        self._found.add(heading_key(subject))
        return heading_key(subject) in self._dropped

    def is_open(self, subject: str) -> bool:
        return any(subject == asked for _, asked in self._open)

    def ask(self, code: str, subject: str, finding: str, *replies: Reply) -> None:
        if any(each.setting == "keep" and self.is_kept(str(each.value)) for each in replies):
            return
        detail = " ".join([finding, *(f"{each.meaning} ({each.flag})." for each in replies)])
        question = HostQuestion(
            code=code, subject=subject, finding=finding, replies=list(replies), detail=detail
        )
        self._open.setdefault((code, subject), question)

    def require_answered(self) -> None:
        if unknown := [name for key, name in self._dropped.items() if key not in self._found]:
            raise Invalid(
                f"drop (--drop) names {unknown[0]!r}, which is no feature, no data file and no column of a CSV one.",
                reason="nothing_to_drop",
            )
        if self._open:
            raise NeedsAnswer(list(self._open.values()))
