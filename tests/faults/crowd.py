"""Clients that keep submitting, retry until they get a verdict, and remember all that they were told."""

import http.client
import random
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from itertools import count

import httpx

from tests.pools import model
from tests.servers import NO_AUTHORITIES, bearer, wait_until

CLIENTS = 32


class Crowd:
    """`sizes` gives each competition's pool size by its slug. A model is known by its seed."""

    def __init__(self, server, sizes):
        self._server = server
        self._sizes = sizes
        self._stopping = threading.Event()
        self._gives_up = False
        self._lock = threading.Lock()
        self.counts = Counter()
        self.told = defaultdict(set)  # (slug, seed): every (id, score) that came back for it

    def __enter__(self):
        tokens = [{slug: self._server.team(slug).token for slug in self._sizes} for _ in range(CLIENTS)]
        self._pool = ThreadPoolExecutor(CLIENTS)
        self._clients = [self._pool.submit(self._play, *each) for each in enumerate(tokens)]
        return self

    def __exit__(self, kind, *_):
        self._gives_up = kind is not None
        self._stopping.set()
        self._pool.shutdown()
        for client in self._clients:
            client.result()

    def wait_for(self, event, more):
        wanted = self.counts[event] + more

        def has_happened():
            for client in self._clients:
                assert not client.done(), client.result()
            return self.counts[event] >= wanted

        wait_until(has_happened)

    def _play(self, number, tokens):
        rng, sent = random.Random(number), []
        with httpx.Client(
            base_url=self._server.url, timeout=60, trust_env=False, verify=NO_AUTHORITIES
        ) as connection:
            for seed in count(number, CLIENTS):
                if self._stopping.is_set():
                    return
                sent.append((rng.choice(list(tokens)), seed))
                # One in five is an earlier model, sent again with its own key or with a new one.
                slug, chosen = rng.choice(sent) if rng.random() < 0.2 else sent[-1]
                key = str(rng.choice([chosen, seed + 0.5]))
                headers = bearer(tokens[slug], Content_Type="application/octet-stream", Idempotency_Key=key)
                request = (
                    f"/api/v1/competitions/{slug}/submissions",
                    model(chosen, self._sizes[slug]),
                    headers,
                )
                if rng.random() < 0.1:
                    self._hang_up(*request, halfway=rng.random() < 0.5)
                self._insist(connection, request, (slug, chosen))

    def _hang_up(self, path, body, headers, halfway):
        """Drop the connection in the upload, or after it and before the answer."""
        connection = http.client.HTTPConnection("127.0.0.1", self._server.port, timeout=10)
        with suppress(OSError):
            part = body[: len(body) // 2] if halfway else body
            connection.request("POST", path, part, {**headers, "Content-Length": str(len(body))})
            self._count("dropped")
        connection.close()

    def _insist(self, connection, request, which):
        path, body, headers = request
        for attempt in count():
            started = time.time()
            with suppress(httpx.TransportError):
                response = connection.post(path, content=body, headers=headers)
                if response.status_code != 503:
                    self._note(response, which, started if attempt else 0)
                    return
                assert int(response.headers["Retry-After"]) > 0
                self._count("unavailable")
            if self._gives_up:
                return
            self._count("retried")
            time.sleep(0.2)

    def _note(self, response, which, retried_at):
        answer = response.json()
        if response.status_code == 201:
            with self._lock:
                is_news = which not in self.told
                self.told[which].add((answer["id"], answer["score"]))
            self._count("answered")
            if is_news and datetime.fromisoformat(answer["created_at"]).timestamp() < retried_at - 0.1:
                self._count("recovered")  # it was committed, and its first answer was lost
        else:
            assert answer["code"] in ("budget_exhausted", "competition_closed"), answer
            assert which not in self.told
            self._count(answer["code"])

    def _count(self, event):
        with self._lock:
            self.counts[event] += 1
