"""The pages and plots of a competition with 1,000 teams and 20,000 submissions."""

import statistics
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.measuring import Finding, fresh_server
from tests.servers import Server
from tests.web.visitors import Visitor
from trueboard_client import Client

TEAMS, EACH, ROWS, REPEATS = 1000, 20, 20_000, 50


def _fill(server: Server) -> str:
    sizes = {"test_size": ROWS // 2, "heldback_size": ROWS // 2}
    slug = server.create(slug="large", mechanism="gaussian", max_submissions=TEAMS * EACH, synthetic=sizes)
    rng = np.random.default_rng(0)
    with Client(server.url, "") as client:
        for number in range(TEAMS):
            client.token = client.join(slug, f"team {number}").token
            client.submit_batch(slug, rng.bytes(EACH * ROWS // 8))
    return slug


def _timed(visitor: Visitor, work: str, path: str) -> Finding:
    times = []
    for _ in range(1 + REPEATS):
        start = time.perf_counter()
        size = len(visitor.get(path).raise_for_status().content)
        times.append(1000 * (time.perf_counter() - start))
    return Finding(
        work, f"{times[0]:,.0f} ms at first, then {statistics.median(times[1:]):.0f} ms; {size / 1000:.0f} kB"
    )


def run() -> Iterator[Finding]:
    with fresh_server() as server, Visitor(server) as visitor:
        slug = _fill(server)
        here = f"/competitions/{slug}"
        yield _timed(visitor, "The live board", here)
        server.admin.close_competition(slug)
        yield _timed(visitor, "The final board", f"{here}/results")
        yield _timed(visitor, "Released against population score", f"{here}/plots/agreement.svg")
        yield _timed(visitor, "Scores in the order of submission", f"{here}/plots/history.svg")
        yield _timed(visitor, "The comparison picture", f"/compare.svg?slug={slug}")
