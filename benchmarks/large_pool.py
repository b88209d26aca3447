"""A pool of 10,000,000 rows beside one of 1,000,000, over HTTP, and small requests meanwhile."""

import statistics
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from benchmarks.measuring import Finding, fresh_server, medians, peak_megabytes
from benchmarks.pools import solution_and_submissions
from benchmarks.throughput import COMPETITION, send, submissions_url
from tests.servers import Server


def run() -> Iterator[Finding]:
    with fresh_server() as small, fresh_server() as large:
        few, many = _jobs(small, 1_000_000), _jobs(large, 10_000_000)
        for work in few:
            before, after = medians(few[work], many[work], repeats=5)
            figures = f"{after:.2f} s against {before:.3f} s: {after / before:.1f} times"
            yield Finding(f"10,000,000 rows, {work}", figures, "at most 12 times", after <= 12 * before)
        peak = peak_megabytes(large)
        yield Finding("10,000,000 rows, peak memory", f"{peak:,.0f} MB", "under 2 GB", peak < 2000)
        for work in ("shuffled", "creation"):
            yield Finding(f"A small submission beside that, {work}", _waits_during(large, many[work]))


def _jobs(server: Server, rows: int) -> dict[str, Callable[[], object]]:
    solution, submissions = solution_and_submissions(rows)
    path = server.home / "solution.csv"
    path.write_bytes(solution)
    slug = server.create(path)
    team, jobs = server.team(slug), {}
    for order, content in submissions.items():
        (file := server.home / f"{order}.csv").write_bytes(content)
        jobs[order] = partial(team.submit, slug, file)  # a repeat too is read and scored in full
    return {**jobs, "creation": partial(server.create, path)}


def _waits_during(server: Server, job: Callable[[], object]) -> str:
    slug = server.create(**COMPETITION)
    submit = partial(send, server.http, submissions_url(server, slug), server.team(slug).token)
    submit()
    waits = []
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(job)
        while not running.done():
            start = time.perf_counter()
            submit()
            waits.append(1000 * (time.perf_counter() - start))
        running.result()
    return f"median {statistics.median(waits):.1f} ms, longest {max(waits):.0f} ms"
