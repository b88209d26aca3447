"""Asking before a step that cannot be undone. A script has nobody to ask, and goes on."""

import sys
from typing import Annotated

from typer import Option, confirm

from trueboard.errors import Invalid

Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def require_consent(question: str, otherwise: str) -> None:
    if can_ask() and not confirm(question, err=True):
        raise Invalid(otherwise)
