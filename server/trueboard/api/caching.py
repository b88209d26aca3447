"""Answers that are worked out once for each change, and not sent again to whoever has them."""

import hashlib
from collections.abc import Callable
from importlib.metadata import version
from typing import NamedTuple

from fastapi import Request, Response
from pydantic import BaseModel

from trueboard.backend import Backend

_VERSION = version("trueboard")


class Tagged(NamedTuple):
    content: bytes
    etag: str  # of the content, so that every replica gives the same

    @classmethod
    def of(cls, content: bytes) -> "Tagged":
        return cls(content, f'"{hashlib.sha256(content).hexdigest()[:32]}"')


def worked_out_once(backend: Backend, key: tuple[object, ...], work_out: Callable[[], bytes]) -> Tagged:
    """`key` must hold all that the content depends on. Check first that the asker may see it."""
    found: Tagged = backend.answers.get(repr(key), lambda: Tagged.of(work_out()))
    return found


def etag_of(key: object) -> str:
    """For content that is the same whenever `key` is, until an upgrade."""
    return f'"{hashlib.sha256(repr((_VERSION, key)).encode()).hexdigest()[:32]}"'


def is_unchanged(request: Request, etag: str) -> bool:
    """A proxy that compresses puts `W/` before the tag."""
    return etag in request.headers.get("If-None-Match", "")


def as_json(request: Request, key: tuple[object, ...], work_out: Callable[[], BaseModel]) -> Response:
    answer = worked_out_once(request.app.state.backend, key, lambda: work_out().model_dump_json().encode())
    headers = {"ETag": answer.etag, "Cache-Control": "private, no-cache"}
    if is_unchanged(request, answer.etag):
        return Response(status_code=304, headers=headers)
    return Response(answer.content, headers=headers, media_type="application/json")
