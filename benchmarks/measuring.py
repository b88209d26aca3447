import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from tests.servers import Server


class Finding(NamedTuple):
    work: str
    figures: str
    target: str = ""
    met: bool | None = None


def medians(*jobs: Callable[[], object], repeats: int) -> list[float]:
    """Each job's median time in seconds. They take turns, so that a busy moment falls on all alike."""
    times: list[list[float]] = [[] for _ in jobs]
    for _ in range(repeats + 1):
        for job, own in zip(jobs, times, strict=True):
            start = time.perf_counter()
            job()
            own.append(time.perf_counter() - start)
    return [statistics.median(own[1:]) for own in times]  # the first turn only warms up


@contextmanager
def fresh_server(**options: Any) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as home, Server(home, **options) as server:
        yield server


def peak_megabytes(server: Server) -> float:
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1024
