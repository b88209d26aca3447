"""A check of 1,000 teams and 10,000 submissions on a pool of 100,000 rows, and the board that follows it."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.measuring import Finding, fresh_server
from benchmarks.throughput import BODY_SIZE, send, submissions_url
from tests import storage_view
from tests.servers import bearer


def run() -> Iterator[Finding]:
    rng = np.random.default_rng(0)
    with fresh_server() as server, ThreadPoolExecutor(1) as pool:
        sizes = {"test_size": 50_000, "heldback_size": 50_000}
        slug = server.create(mechanism="checked", metric="accuracy", synthetic=sizes)
        url, labels = submissions_url(server, slug), np.packbits(storage_view.holdout(server, slug).labels)
        for number in range(1000):
            token = server.http.post(f"/competitions/{slug}/teams", json={"name": str(number)}).json()[
                "token"
            ]
            mistakes = np.bitwise_and.reduce(rng.integers(256, size=(3, 10, BODY_SIZE), dtype=np.uint8))
            headers = bearer(token, Content_Type="application/octet-stream")
            server.http.post(
                f"{url}/batch", content=(labels ^ mistakes).tobytes(), headers=headers
            ).raise_for_status()

        admin, start, waits = server.admin, time.perf_counter(), []
        check = pool.submit(lambda: admin.release(slug, 1) and time.perf_counter() - start)
        while not waits or not check.done():
            sent = time.perf_counter()
            send(server.http, url, token)
            waits.append(time.perf_counter() - sent)
        yield Finding("A check", f"{check.result():.2f} s", "under 5 s", check.result() < 5)
        yield Finding("The slowest submission beside it", f"{max(waits):.2f} s", "under 1 s", max(waits) < 1)
        for work in ("The board's first page, first after the check", "The same, after one more submission"):
            start = time.perf_counter()
            server.http.get(f"/competitions/{slug}/leaderboard").raise_for_status()
            yield Finding(work, f"{time.perf_counter() - start:.2f} s")
            send(server.http, url, server.team(slug).token)
