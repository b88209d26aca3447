"""What every form shares: the check of where it came from, reading it, and refusing it."""

import re
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request
from starlette.datastructures import FormData, ImmutableMultiDict, UploadFile

from trueboard.api import bodies
from trueboard.api.problems import as_problem
from trueboard.errors import Forbidden, Invalid, Problem
from trueboard.sizes import LARGEST_FORM

Fields = ImmutableMultiDict[str, str]


@dataclass(frozen=True)
class Refusal:
    """Why the form of this name was refused, and what was typed in it."""

    form: str
    error: Exception
    typed: Fields = field(default_factory=Fields)

    @property
    def problem(self) -> Problem:
        return as_problem(self.error)


async def refuse_other_sites(request: Request) -> None:
    """A page cannot forge these headers, and unlike a hidden field they are checked before the body is read."""
    if request.method == "GET":
        return
    if site := request.headers.get("Sec-Fetch-Site"):
        is_ours = site == "same-origin"
    else:  # browsers send Sec-Fetch-Site only over https and to loopback
        host = request.headers.get("Host")
        is_ours = request.headers.get("Origin") in (f"http://{host}", f"https://{host}")
    if not is_ours:
        raise Forbidden(
            "This form did not come from this site. Open the page here and send it again. Programs use /api/v1.",
            "cross_site",
        )


def _text_fields(data: FormData) -> Fields:
    """Trimmed, and without those that were left empty."""
    return Fields(
        [
            (name, value.strip().replace("\r\n", "\n"))
            for name, value in data.multi_items()
            if isinstance(value, str) and value.strip()
        ]
    )


def chosen_files(data: FormData, name: str) -> list[UploadFile]:
    """A browser sends a nameless, empty file for an input in which none was chosen."""
    return [each for each in data.getlist(name) if isinstance(each, UploadFile) and each.filename]


def chosen_file(data: FormData, name: str, what: str) -> UploadFile:
    files = chosen_files(data, name)
    if len(files) != 1:
        raise Invalid(f"Choose one {what}.")
    return files[0]


@asynccontextmanager
async def sent_form(request: Request, limit: int) -> AsyncIterator[tuple[Fields, FormData]]:
    """Its text and all its parts. The request keeps the text, so that a refusal can show it again."""
    async with bodies.form(request, limit) as data:
        request.state.typed = _text_fields(data)
        yield request.state.typed, data


def typed_in(request: Request) -> Fields:
    return getattr(request.state, "typed", Fields())


async def _read_fields(request: Request) -> Fields:
    async with sent_form(request, LARGEST_FORM) as (fields, _):
        return fields


TheFields = Annotated[Fields, Depends(_read_fields)]
"""A form without files. Put it after the dependency that checks the session."""


def new_retry_key() -> str:
    """A form that makes teams carries one, so that sending it twice loses no token."""
    return secrets.token_hex(32)


def retry_key_of(fields: Fields) -> str | None:
    key = fields.get("retry_key", "")
    return key if re.fullmatch(r"[0-9a-f]{64}", key) else None


def as_utc(typed: str) -> str:
    """A browser's date and time has no offset. The forms ask for UTC."""
    return f"{typed}Z" if re.fullmatch(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?", typed) else typed
