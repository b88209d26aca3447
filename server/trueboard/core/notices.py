from dataclasses import dataclass


@dataclass(frozen=True)
class Notice:
    """A warning or a note. Programs and tests go by `code`, which is stable. `text` is for people."""

    code: str
    text: str
