"""Packed submissions to `gaussian` on SQLite from one httpx client, beside an empty route."""

import os
import subprocess
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from benchmarks.measuring import Finding, fresh_server, medians
from tests.servers import Server, bearer, wait_until
from trueboard.cli.serving import free_port

BODY_SIZE = 100_000 // 8
COMPETITION: dict[str, Any] = {
    "mechanism": "gaussian",
    "max_submissions": 1_000_000,
    "synthetic": {"test_size": 10_000, "heldback_size": 90_000},
}
_IN_A_TURN = 200
_RANDOM = os.urandom(BODY_SIZE)


def run() -> Iterator[Finding]:
    with fresh_server() as server, _empty_route() as empty_url, httpx.Client(trust_env=False) as http:
        slug = server.create(**COMPETITION)
        token, url = server.team(slug).token, submissions_url(server, slug)
        empty, single, batched = medians(
            lambda: [send(http, empty_url, token) for _ in range(_IN_A_TURN)],
            lambda: [send(http, url, token) for _ in range(_IN_A_TURN)],
            lambda: [send(http, f"{url}/batch", token, 100) for _ in range(_IN_A_TURN // 100)],
            repeats=25,
        )
    for work, seconds, target in [("Single submissions", single, 0.5), ("Batches of 100", batched, 5)]:
        ratio = empty / seconds
        figures = f"{_IN_A_TURN / seconds:,.0f} a second against {_IN_A_TURN / empty:,.0f}: {ratio:.2f} times"
        yield Finding(work, figures, f"{target} times", ratio >= target)


def submissions_url(server: Server, slug: str) -> str:
    return f"{server.url}/api/v1/competitions/{slug}/submissions"


def send(http: httpx.Client, url: str, token: str, count: int = 1) -> None:
    """Models that were never sent before, with an idempotency key as the client sends one."""
    body = b"".join(os.urandom(16) + _RANDOM[16:] for _ in range(count))
    headers = bearer(token, Content_Type="application/octet-stream", Idempotency_Key=uuid.uuid4().hex)
    http.post(url, content=body, headers=headers).raise_for_status()


@contextmanager
def _empty_route() -> Iterator[str]:
    port = free_port("127.0.0.1")
    options = [f"--port={port}", "--log-level=warning", "--timeout-keep-alive=30"]
    process = subprocess.Popen([sys.executable, "-m", "uvicorn", "benchmarks.empty_route:app", *options])
    url = f"http://127.0.0.1:{port}/"

    def answers() -> bool:
        try:
            return bool(httpx.get(url, trust_env=False))
        except httpx.TransportError:
            return False

    try:
        wait_until(answers)
        yield url
    finally:
        process.terminate()
        process.wait()
