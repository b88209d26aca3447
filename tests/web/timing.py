"""Times the pages of a large competition: `python -m tests.web.timing`. It is no test, and asserts no speed."""

import statistics
import tempfile
import time

import numpy as np

from tests.servers import Server
from tests.web.visitors import Visitor
from trueboard_client import Client

TEAMS, EACH, ROWS, REPEATS = 1000, 20, 20_000, 50


def fill(server):
    sizes = {"test_size": ROWS // 2, "heldback_size": ROWS // 2}
    slug = server.create(slug="large", mechanism="gaussian", max_submissions=TEAMS * EACH, synthetic=sizes)
    rng = np.random.default_rng(0)
    with Client(server.url, "") as client:
        for number in range(TEAMS):
            client.token = client.join(slug, f"team {number}").token
            client.submit_batch(slug, rng.bytes(EACH * ROWS // 8))
    return slug


def report(visitor, path):
    times = []
    for _ in range(1 + REPEATS):
        start = time.perf_counter()
        size = len(visitor.get(path).raise_for_status().content)
        times.append(1000 * (time.perf_counter() - start))
    print(
        f"{path:45} first {times[0]:5.0f} ms, then {statistics.median(times[1:]):3.0f} ms, {size / 1000:4.0f} kB"
    )


def main():
    with tempfile.TemporaryDirectory() as home, Server(home) as server:
        slug, visitor = fill(server), Visitor(server)
        here = f"/competitions/{slug}"
        report(visitor, here)
        server.admin.close_competition(slug)
        for path in (f"{here}/results", f"{here}/plots/agreement.svg", f"{here}/plots/history.svg"):
            report(visitor, path)
        report(visitor, f"/compare.svg?slug={slug}")


if __name__ == "__main__":
    main()
