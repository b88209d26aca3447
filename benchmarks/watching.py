"""What open boards, slow downloads, a correction and a very wide board cost everyone else."""

import http.client
import socket
import statistics
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from itertools import count, cycle
from pathlib import Path

import numpy as np

from benchmarks.measuring import Finding, fresh_server, medians, peak_megabytes
from tests.pools import csv_text, model, post, solution_file
from tests.servers import Postgres, Server
from tests.web.visitors import Visitor
from trueboard.sizes import MB

_ROWS = 2000
_WATCHERS, _POLL_SECONDS = 200, 10  # as site.js polls
_DOWNLOADS = 300
_seeds = count()


def run() -> Iterator[Finding]:
    for measure in (_open_boards, _slow_downloads, _wide_board):
        with fresh_server() as server, tempfile.TemporaryDirectory() as folder:
            yield from measure(server, Path(folder))
    with (
        Postgres() as postgres,
        tempfile.TemporaryDirectory() as folder,
        fresh_server(database_url=postgres.new_database()) as server,
    ):
        yield _correction_under_load(server, Path(folder))


def _labels() -> np.ndarray:
    return np.random.default_rng().integers(2, size=_ROWS)


def _submit(server: Server, slug: str, token: str) -> float:
    start = time.perf_counter()
    post(server, slug, token, model(next(_seeds), _ROWS), query="?order=pool").raise_for_status()
    return time.perf_counter() - start


def _open_boards(server: Server, folder: Path) -> Iterator[Finding]:
    """Each watcher is signed in to a team of their own, and the board changes between any two polls."""
    slug, joiner = server.create(solution_file(folder, _labels()), mechanism="checked"), server.client()
    tokens, watchers = [joiner.join(slug, f"team {at}").token for at in range(_WATCHERS)], []
    with Visitor(server) as visitor:
        for token in tokens:
            _submit(server, slug, token)
            cookies = visitor.as_team(slug, token).cookies
            watchers.append(
                {
                    "Cookie": "; ".join(f"{each.name}={each.value}" for each in cookies.jar),
                    "If-None-Match": '""',
                    "Cache-Control": "max-stale=10",
                }
            )

    def poll(stop: threading.Event) -> None:
        with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
            for at, headers in enumerate(turns):
                connection.request("GET", f"/competitions/{slug}", headers=headers)
                (answer := connection.getresponse()).read()
                assert answer.status in (200, 304)
                headers["If-None-Match"] = answer.headers.get("ETag", '""')
                if stop.wait(max(0, started + (at + 1) * _POLL_SECONDS / _WATCHERS - time.perf_counter())):
                    return

    turns, senders, rng = cycle(watchers), cycle(tokens), np.random.default_rng(0)
    times: dict[bool, list[float]] = {False: [], True: []}
    with ThreadPoolExecutor(1) as threads:
        for is_watched in [False, True] * 4:
            stop, started = threading.Event(), time.perf_counter()
            polling = threads.submit(poll, stop) if is_watched else None
            while time.perf_counter() < started + 5:
                times[is_watched].append(_submit(server, slug, next(senders)))
                time.sleep(rng.uniform(0, 0.04))
            stop.set()
            assert not polling or polling.result() is None
    for name, average in {"median": statistics.median, "mean": statistics.mean}.items():
        alone, watched = (1000 * average(times[each]) for each in (False, True))
        figures = f"{watched:.1f} ms against {alone:.1f} ms: {watched / alone - 1:.0%} more"
        yield Finding(
            f"A submission beside {_WATCHERS} open boards, {name}",
            figures,
            "at most 20%",
            watched <= 1.2 * alone,
        )


def _slow_downloads(server: Server, folder: Path) -> Iterator[Finding]:
    (data := folder / "images.bin").write_bytes(bytes(64 * MB))
    slug = server.create(solution_file(folder, _labels()), data=data)
    server.stop()
    server.start()  # so that the peak of its memory is not that of the upload
    path = f"/api/v1/competitions/{slug}/files/{data.name}"
    [seconds] = medians(lambda: server.http.get(server.url + path).raise_for_status(), repeats=3)
    yield Finding("One download of 64 MB", f"{64 / seconds:,.0f} MB a second")
    before = peak_megabytes(server)
    with ExitStack() as stack:
        readers = [
            stack.enter_context(socket.create_connection(("127.0.0.1", server.port)))
            for _ in range(_DOWNLOADS)
        ]
        for reader in readers:
            reader.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        for _ in range(150):
            assert all(reader.recv(8192) for reader in readers)
            time.sleep(0.2)
        added = peak_megabytes(server) - before
    yield Finding(f"{_DOWNLOADS} slow downloads", f"{added:,.0f} MB more memory", "under 200 MB", added < 200)


def _wide_board(server: Server, folder: Path) -> Iterator[Finding]:
    (path := folder / "tasks.csv").write_text(
        csv_text("id,label,task", range(_ROWS), _labels(), np.arange(_ROWS) % 200)
    )
    slug, joiner = server.create(path, task_column="task", mechanism="checked"), server.client()
    for at in range(1000):
        _submit(server, slug, joiner.join(slug, f"team {at}").token)
    here = f"/competitions/{slug}"
    server.admin.close_competition(slug)
    for name, path in {
        "page": here,
        "final page": f"{here}/results",
        "JSON": f"/api/v1{here}/leaderboard?limit=1000",
        "CSV": f"{here}/leaderboard.csv",
    }.items():
        [seconds] = medians(
            lambda path=path: server.http.get(server.url + path).raise_for_status(), repeats=9
        )
        work = f"A board of 1,000 teams and 200 tasks again, as {name}"
        yield Finding(work, f"{1000 * seconds:.0f} ms", "under 100 ms", seconds < 0.1)


def _correction_under_load(server: Server, folder: Path) -> Finding:
    slug = server.create(solution_file(folder, labels := _labels()), mechanism="checked")
    tokens, stop = [server.team(slug).token for _ in range(32)], threading.Event()

    def keep_sending(token: str) -> list[tuple[float, float]]:
        sent = []
        while not stop.is_set():
            sent.append((_submit(server, slug, token), time.perf_counter()))
        return sent

    with ThreadPoolExecutor(len(tokens)) as threads:
        senders = [threads.submit(keep_sending, token) for token in tokens]
        time.sleep(4)
        start = time.perf_counter()
        try:
            server.admin.correct(slug, solution_file(folder, labels ^ (np.arange(_ROWS) < 20)))
        finally:
            length = time.perf_counter() - start
            stop.set()
    sent = [each for sender in senders for each in sender.result()]
    usual = statistics.median(seconds for seconds, end in sent if end < start)
    delay = max(seconds for seconds, end in sent if end >= start) - usual
    figures = f"it took {length:.1f} s, and delayed a submission by {delay:.1f} s at most"
    return Finding(
        "A correction on PostgreSQL while 32 teams keep sending",
        figures,
        "no longer than it took",
        delay <= length,
    )
