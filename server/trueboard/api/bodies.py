"""Reading a request's body: never past a limit, never for ever, and never a large one into memory."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from tempfile import SpooledTemporaryFile
from typing import TYPE_CHECKING, Annotated, Generic, TypeVar

import anyio.to_thread
from fastapi import Depends, Request
from python_multipart.exceptions import FormParserError
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import FormParser, MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from trueboard.errors import Invalid, Stalled, TooLarge
from trueboard.schemas import Model, validated
from trueboard.sizes import LARGEST_FORM, MB, MOST_DATA_FILES, in_words

T = TypeVar("T")

_LONGEST_SILENCE = 30


def media_type(request: Request) -> str:
    return request.headers.get("Content-Type", "").partition(";")[0].strip().lower()


async def _chunks(request: Request, limit: int) -> AsyncGenerator[bytes, None]:
    declared = request.headers.get("Content-Length", "")
    size, stream = 0, request.stream()
    while max(size, int(declared) if declared.isdecimal() else 0) <= limit:
        try:
            async with asyncio.timeout(_LONGEST_SILENCE):
                chunk = await anext(stream, None)
        except (TimeoutError, ClientDisconnect) as error:
            raise Stalled("The upload stopped before its end. Send it again.") from error
        if chunk is None:
            return
        size += len(chunk)
        if size <= limit:
            yield chunk
    raise TooLarge(f"The body is over the limit for this request, {in_words(limit)}.")


@dataclass(frozen=True)
class JsonReader(Generic[Model]):
    model: type[Model]

    async def __call__(self, request: Request) -> Model:
        content = b"".join([chunk async for chunk in _chunks(request, LARGEST_FORM)])
        return validated(self.model, content or b"{}")


# A route's parameter of the type `Json[Model]` is its body. Put it after the one that checks the token.
if TYPE_CHECKING:
    Json = Annotated[Model, JsonReader]
else:

    class Json:
        def __class_getitem__(cls, model):
            return Annotated[model, Depends(JsonReader(model))]


@asynccontextmanager
async def form(request: Request, limit: int) -> AsyncIterator[FormData]:
    chunks = _chunks(request, limit)
    try:
        if media_type(request) == "multipart/form-data":
            parser = MultiPartParser(request.headers, chunks, max_files=MOST_DATA_FILES + 3, max_fields=1000)
            data = await parser.parse()
        else:
            data = await FormParser(request.headers, chunks).parse()
    except (MultiPartException, FormParserError, LookupError) as error:
        raise Invalid(f"The form cannot be read: {getattr(error, 'message', error)}") from error
    try:
        yield data
    finally:
        await data.close()


def part(data: FormData, name: str) -> bytes:
    """One field or file of a form. It may read from disk, so call it in a worker thread."""
    values = data.getlist(name)
    if len(values) != 1:
        raise Invalid(f"The form needs exactly one part called {name!r}.")
    return values[0].encode(errors="replace") if isinstance(values[0], str) else values[0].file.read()


@asynccontextmanager
async def upload(
    request: Request, limit: int, attached: list[UploadFile] | None = None
) -> AsyncIterator[tuple[Callable[[], bytes], int]]:
    """The body, or the part `file` of a form: a function that loads it in a worker thread, and its size at most.

    Given a list for them, a form may have parts called `attachment` too.
    """
    if media_type(request) == "multipart/form-data":
        async with form(request, limit) as data:
            files = [each for each in data.getlist("attachment") if isinstance(each, UploadFile)]
            known = {"file"}
            if attached is not None and len(files) == len(data.getlist("attachment")):
                known.add("attachment")
                attached += files
            if unknown := set(data) - known:  # a `blind` that went unheard would spend the budget
                raise Invalid(
                    f"The form takes only the part 'file', not {min(unknown)[:50]!r}. Options go in the URL's query."
                )
            yield lambda: part(data, "file"), limit
        return
    with SpooledTemporaryFile(4 * MB) as spool:
        async for chunk in _chunks(request, limit):
            spool.write(chunk)
        size = spool.tell()
        spool.seek(0)
        yield spool.read, size


async def run_light(request: Request, work: Callable[[], T]) -> T:
    """Submissions wait for a lock in threads of their own, so a rush of them holds up no page."""
    return await asyncio.get_running_loop().run_in_executor(request.app.state.light_work, work)


async def run_heavy(request: Request, work: Callable[[], T]) -> T:
    """Work that can take much memory waits its turn, and holds none of the threads that other requests use."""
    return await anyio.to_thread.run_sync(work, limiter=request.app.state.heavy_work)


async def run_model(request: Request, work: Callable[[], T]) -> T:
    """Models have a queue of their own, since each may take its whole limit of time."""
    return await anyio.to_thread.run_sync(work, limiter=request.app.state.model_work)
