"""What costly input takes from the server, and from another team, under a 4 GB cap on its address space."""

import gzip
import itertools
import os
import resource
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import httpx

from benchmarks.loads import LOADS, LONG_LOADS, Load
from benchmarks.measuring import Finding, fresh_server, peak_megabytes
from tests.pools import csv_text, post
from tests.servers import Server, bearer

_CAP = 4 * 2**30


def run() -> Iterator[Finding]:
    yield from _past_the_limits()
    with _capped_server() as server:
        for work, prepare in (LOADS | LONG_LOADS).items():
            responses, seconds, other = _beside_another_team(server, prepare(server))
            statuses = sorted({response.status_code for response in responses})
            figures = f"{', '.join(map(str, statuses))} in {seconds:.2f} s; another team waits {other:.2f} s at most"
            met = statuses[-1] < 500 and other < 1 and (seconds < 1 or work in LONG_LOADS)
            yield Finding(work, figures, "1 s for the other team" if work in LONG_LOADS else "1 s each", met)
        yield Finding("Peak memory over those loads", f"{peak_megabytes(server):,.0f} MB")


@contextmanager
def _capped_server() -> Iterator[Server]:
    with fresh_server() as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_AS, (_CAP, _CAP))
        yield server


def _beside_another_team(server: Server, load: Load) -> tuple[list[httpx.Response], float, float]:
    """The load's responses and its time, and the slowest of the small submissions that were sent meanwhile."""
    slug = server.create()
    token = server.team(slug).token

    def small_submission() -> float:
        body = csv_text("id,prediction", range(800), [(-1, 1)[byte % 2] for byte in os.urandom(800)])
        start = time.perf_counter()
        post(server, slug, token, body, "text/csv").raise_for_status()
        return time.perf_counter() - start

    def timed() -> tuple[list[httpx.Response], float]:
        start = time.perf_counter()
        return load(), time.perf_counter() - start

    small_submission()  # loads its pool
    with ThreadPoolExecutor(1) as thread:
        running, waits = thread.submit(timed), [small_submission()]
        while not running.done():
            time.sleep(0.05)
            waits.append(small_submission())
    return *running.result(), max(waits)


def _past_the_limits() -> Iterator[Finding]:
    with _capped_server() as server:
        slug = server.create(synthetic={"test_size": 500_000, "heldback_size": 500_000})
        token, admin = server.team(slug).token, bearer(server.admin_token)
        bomb = gzip.compress(b"0" * 2**24) * 600
        as_csv = {
            "url": f"/competitions/{slug}/submissions",
            "headers": bearer(token, Content_Type="text/csv"),
        }
        as_json = {**as_csv, "headers": bearer(token, Content_Type="application/json")}
        creation = {"url": "/competitions", "headers": admin}
        absurd = {"test_size": 10**12, "heldback_size": 10**12}
        requests: dict[str, dict[str, Any]] = {
            "An endless body": {**as_csv, "content": itertools.repeat(b"0" * 2**20)},
            "40 MB of JSON": {**as_json, "content": b" " * 40 * 2**20},
            "JSON nested 1,000,000 deep": {**as_json, "content": b"[" * 1_000_000},
            "JSON of 10,000,000 lists": {**as_json, "content": b"[" + b"[]," * 10_000_000 + b"[]]"},
            "JSON of 15,000,000 numbers": {**as_json, "content": b"[" + b"1," * 15_000_000 + b"1]"},
            "10 GB in gzip, as a submission": {**as_csv, "content": bomb},
            "10 GB in gzip, as a solution": {
                **creation,
                "data": {"settings": '{"slug": "bomb"}'},
                "files": {"solution": bomb},
            },
            "A synthetic pool of 10¹² rows": {**creation, "json": {"slug": "huge", "synthetic": absurd}},
        }
        for work, request in requests.items():
            start = time.perf_counter()
            response = server.http.post(**request)
            seconds = time.perf_counter() - start
            assert response.is_client_error
            yield Finding(work, f"{response.status_code} in {seconds:.2f} s", "about 1 s", seconds < 1.5)
        yield Finding("Peak memory over those refusals", f"{peak_megabytes(server):,.0f} MB")
