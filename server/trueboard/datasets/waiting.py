"""Uploads that wait in memory for the host's answers, so that they are sent only once."""

import io
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from cachetools import TTLCache

from trueboard.datasets.data_files import Upload
from trueboard.datasets.questions import NeedsAnswer
from trueboard.errors import Problem
from trueboard.sizes import LARGEST_BODY

_SECONDS = 1800
_Kept = tuple[bytes | None, list[tuple[str, bytes]]]


class UploadExpired(Problem):
    status, code = 410, "upload_expired"


def _size(kept: _Kept) -> int:
    return min(LARGEST_BODY, 10_000 + len(kept[0] or b"") + sum(len(content) for _, content in kept[1]))


class WaitingUploads:
    """Each process has its own. Whoever reaches another, or comes too late, is told to send the files again."""

    def __init__(self) -> None:
        self._kept: TTLCache[tuple[str | None, str], _Kept] = TTLCache(
            LARGEST_BODY, _SECONDS, getsizeof=_size
        )
        self._lock = threading.Lock()

    def keep(self, owner_id: str | None, key: str, solution: bytes | None, data: Sequence[Upload]) -> None:
        for _, source in data:
            source.seek(0)
        kept = solution, [(name, source.read()) for name, source in data]
        with self._lock:
            self._kept[owner_id, key] = kept

    @contextmanager
    def files(
        self, owner_id: str | None, key: str | None, solution: bytes | None, data: Sequence[Upload]
    ) -> Iterator[tuple[bytes | None, Sequence[Upload]]]:
        """Those that were sent, or else those that wait under this key. They wait again if the block has questions."""
        if key:
            with self._lock:
                kept = self._kept.pop((owner_id, key), None)
            if solution is None and not data:
                if kept is None:
                    raise UploadExpired("The server no longer has the files. Send them again.")
                solution, data = kept[0], [(name, io.BytesIO(content)) for name, content in kept[1]]
        try:
            yield solution, data
        except NeedsAnswer:
            if key:
                self.keep(owner_id, key, solution, data)
            raise
