from collections.abc import Iterable
from urllib.parse import quote

from fastapi.responses import StreamingResponse


def download(
    name: str, parts: Iterable[bytes], media_type: str, size: int | None = None
) -> StreamingResponse:
    """Always an attachment, so that a browser never runs a host's file as a page of this site."""
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    if size is not None:
        headers["Content-Length"] = str(size)
    return StreamingResponse(parts, media_type=media_type, headers=headers)
