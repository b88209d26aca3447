"""A form's answers to the server's questions. Each travels in a field of its own until the files are stored."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from trueboard.competition_settings import SETTINGS
from trueboard.datasets.questions import HostQuestion, Reply
from trueboard.schemas import validated
from trueboard.web.forms import Fields

_LISTS = {each.name for each in SETTINGS if each.is_list}


@dataclass
class Dialogue:
    """What questions.html and answered.html show."""

    upload: str | None = None  # the key under which the files wait
    replies: list[Reply] = field(default_factory=list)
    questions: list[HostQuestion] = field(default_factory=list)

    @classmethod
    def of(cls, fields: Fields, has_files: bool) -> "Dialogue":
        replies = [
            validated(Reply, text.encode()) for name, text in fields.items() if name.startswith("reply.")
        ]
        return cls(secrets.token_hex(16) if has_files else fields.get("upload"), replies)

    def applied_to(self, settings: dict[str, Any]) -> dict[str, Any]:
        answered = dict(settings)
        for each in self.replies:
            is_list = each.setting in _LISTS
            answered[each.setting] = [*answered.get(each.setting, ()), each.value] if is_list else each.value
        return answered
