"""Teams that all send just before a deadline, and one that sends just after it."""

import http.client
import random
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np

from tests import storage_view
from tests.models import graphs
from tests.pools import csv_text, solution_file
from tests.servers import bearer, wait_until
from trueboard.storage import tables

_ROWS = 2000
_SECONDS_TO_PREPARE = 1


class Upload(NamedTuple):
    offset: float  # from the deadline, in seconds
    slug: str
    token: str
    media_type: str
    body: bytes


class Outcome(NamedTuple):
    offsets: list[float]  # at which each upload's last byte was sent. The last upload is the late one.
    statuses: list[int | None]  # None where the server died first
    closed_after: float
    faults: list[str]


def rush(servers, files, models, seconds=2.0, meanwhile=lambda deadline: None):
    """Two competitions end at once: one takes files of predictions, and one runs models."""
    slugs, uploads = _prepare(servers[0], files, models, seconds)
    deadline = round(time.time() + _SECONDS_TO_PREPARE + seconds, 3)
    for slug in slugs:
        servers[0].admin.edit_competition(slug, deadline=datetime.fromtimestamp(deadline, UTC))
    stop = threading.Event()
    with ThreadPoolExecutor(len(servers) + 1) as threads:
        watchers = [threads.submit(_first_final_boards, server, slugs, stop) for server in servers]
        trouble = threads.submit(meanwhile, deadline)
        try:
            sent = [_send(servers[at % len(servers)], each, deadline) for at, each in enumerate(uploads)]
            statuses = [_status(connection) for connection, _ in sent]
            trouble.result()
            wait_until(lambda: all(each.done() for each in watchers))
        finally:
            stop.set()
    closed_after, faults = time.time() - deadline, []
    for slug in slugs:
        stored = storage_view.rows(servers[0], slug, tables.submissions)
        told = [status for each, status in zip(uploads, statuses, strict=True) if each.slug == slug]
        checks = {
            "an answer was lost": told.count(201) <= len(stored) <= told.count(201) + told.count(None),
            "a submission is dated after the deadline": all(row.created_at < deadline for row in stored),
            "a final board was shown without every entry": all(
                each.result()[slug] == len(stored) for each in watchers
            ),
            "the late one was taken": statuses[-1] != 201,
        }
        faults += [fault for fault, holds in checks.items() if not holds]
    return Outcome([at - deadline for _, at in sent], statuses, closed_after, faults)


def kill_and_restart(server, offset):
    """For `meanwhile`: so many seconds from the deadline."""

    def meanwhile(deadline):
        time.sleep(max(0, deadline + offset - time.time()))
        server.kill()
        server.start()

    return meanwhile


def _prepare(server, files, models, seconds):
    rng = np.random.default_rng()
    with tempfile.TemporaryDirectory() as folder:
        plain = server.create(solution_file(Path(folder), rng.integers(2, size=_ROWS)), mechanism="checked")
        x = rng.normal(size=400)
        (table := Path(folder, "table.csv")).write_text(
            csv_text("x,label", x, (x + rng.normal(size=400) > 0) * 1)
        )
        running = server.create(table, train_fraction=0.5, models=True)

    def predictions():
        return plain, "text/csv", csv_text("id,label", range(_ROWS), rng.integers(2, size=_ROWS)).encode()

    work = [predictions() for _ in range(files)] + [
        (running, "application/onnx", graphs.threshold())
    ] * models
    random.shuffle(work)
    offsets = [*np.linspace(-seconds, -0.05, len(work)), 1.0]
    joiner = server.client()
    return (plain, running), [
        Upload(offset, slug, joiner.join(slug, f"team {at}").token, media_type, body)
        for at, (offset, (slug, media_type, body)) in enumerate(
            zip(offsets, [*work, predictions()], strict=True)
        )
    ]


def _send(server, upload, deadline):
    time.sleep(max(0, deadline + upload.offset - time.time()))
    connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=300)
    with suppress(OSError):
        headers = bearer(upload.token, Content_Type=upload.media_type)
        connection.request("POST", f"/api/v1/competitions/{upload.slug}/submissions", upload.body, headers)
    return connection, time.time()


def _status(connection):
    try:
        return connection.getresponse().status if connection.sock else None
    except (OSError, http.client.HTTPException):
        return None
    finally:
        connection.close()


def _first_final_boards(server, slugs, stop):
    """Each one's length. Asking for it is what closes a competition."""
    lengths = {}
    while len(lengths) < len(slugs) and not stop.wait(0.05):
        for slug in set(slugs) - set(lengths):
            with suppress(httpx.TransportError):
                if (answer := server.http.get(f"/competitions/{slug}/final?limit=10000")).is_success:
                    lengths[slug] = len(answer.json()["items"])
    return lengths
