"""Files as attachments, so that a browser never runs a host's file as a page of this site."""

import re
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from urllib.parse import quote

import anyio.to_thread
from fastapi import Request, Response
from fastapi.responses import StreamingResponse

from trueboard.api.caching import Tagged, etag_of, is_unchanged
from trueboard.storage.blobs import PIECE

_RANGE = re.compile(r"bytes=(\d{1,18})-(\d{0,18})|bytes=-(\d{1,18})")


def download(name: str, pieces: Iterable[bytes] | AsyncIterator[bytes], media_type: str) -> StreamingResponse:
    disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    headers = {"Content-Disposition": disposition, "Cache-Control": "no-store"}
    return StreamingResponse(pieces, media_type=media_type, headers=headers)


def resumable(
    request: Request,
    name: str,
    media_type: str,
    etag: str,
    size: int | None,
    read: Callable[[int], Iterable[bytes]],
) -> Response:
    """`read` gives the bytes from a place on, in small pieces. The `size` is needed only to answer a range."""
    if is_unchanged(request, etag):
        return Response(status_code=304, headers={"ETag": etag})
    wanted = _wanted(request, size) if size and request.headers.get("If-Range", etag) == etag else None
    if wanted is not None and not wanted:
        return Response(status_code=416, headers={"Content-Range": f"bytes */{size}"})
    length = len(wanted) if wanted else size
    pieces = _in_turn(request, iter(read(wanted.start if wanted else 0)), length)
    response = download(name, pieces, media_type)
    response.headers.update({"Accept-Ranges": "bytes", "ETag": etag})
    if length is not None:
        response.headers["Content-Length"] = str(length)
    if wanted:
        response.status_code = 206
        response.headers["Content-Range"] = f"bytes {wanted[0]}-{wanted[-1]}/{size}"
    return response


def table(request: Request, name: str, csv: Tagged) -> Response:
    def read(start: int) -> Iterator[bytes]:
        return (csv.content[at : at + PIECE] for at in range(start, len(csv.content), PIECE))

    return resumable(request, name, "text/csv", csv.etag, len(csv.content), read)


def written(request: Request, name: str, key: object, write: Callable[[], Iterable[bytes]]) -> Response:
    """A CSV that is written as it is sent, and is the same each time for the same `key`."""
    pieces = write()  # any refusal comes now

    def read(start: int) -> Iterator[bytes]:
        for piece in pieces:
            yield piece[start:]
            start = max(0, start - len(piece))

    size = sum(map(len, write())) if "Range" in request.headers else None
    return resumable(request, name, "text/csv", etag_of(key), size, read)


async def _in_turn(request: Request, pieces: Iterator[bytes], left: int | None) -> AsyncIterator[bytes]:
    """Downloads share a few threads, and so hold few connections and little memory."""
    while left != 0:
        piece = await anyio.to_thread.run_sync(next, pieces, None, limiter=request.app.state.download_work)
        if piece is None:
            return
        yield piece[:left]
        left = None if left is None else max(0, left - len(piece))


def _wanted(request: Request, size: int) -> range | None:
    """None for the whole file, which is also the answer to a list of several ranges."""
    if not (found := _RANGE.fullmatch(request.headers.get("Range", ""))):
        return None
    first, last, tail = found.groups()
    if tail:
        return range(max(0, size - int(tail)), size)
    return range(int(first), min(size, int(last or size) + 1))
