"""Asking before a step that cannot be undone. A script has nobody to ask, and goes on."""

import shlex
import sys
from typing import Annotated

from typer import Option, confirm, prompt

from trueboard.errors import Invalid
from trueboard_client.commands.output import progress
from trueboard_client.questions import HostQuestion, Reply

Yes = Annotated[bool, Option("--yes", "-y", help="Do not ask.")]


def can_ask() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def require_consent(question: str, otherwise: str) -> None:
    if can_ask() and not confirm(question, err=True):
        raise Invalid(otherwise)


def require_typing(name: str, warning: str) -> None:
    """Before deleting. A script does not go on, unless it gives --yes or the name."""
    progress(warning)
    if prompt(f"Type {name} to confirm (or run with --yes)", err=True).strip() != name:
        raise Invalid("Nothing was deleted.")


def choose_reply(question: HostQuestion) -> Reply | None:
    """Enter alone stops, so that nothing is published by a slip."""
    progress(f"\n{question.finding}")
    choices: dict[str, Reply | None] = {}
    for number, reply in enumerate(question.replies, 1):
        value = "" if reply.value is True else f" {shlex.quote(str(reply.value))}"
        progress(f"  {number}. {reply.meaning} (--{reply.setting.replace('_', '-')}{value})")
        choices[str(number)] = reply
    choices[stop := str(len(choices) + 1)] = None
    progress(f"  {stop}. Stop")
    while (typed := prompt("Your choice", default=stop, err=True).strip()) not in choices:
        progress(f"Type a number from 1 to {stop}.")
    return choices[typed]
