"""One and two servers on one PostgreSQL, under eight clients."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.measuring import Finding, fresh_server
from benchmarks.throughput import COMPETITION, send, submissions_url
from tests.servers import Postgres, Server

_CLIENTS = 8
_SECONDS = 8


def run() -> Iterator[Finding]:
    with Postgres() as postgres:
        url = postgres.new_database()
        with fresh_server(database_url=url) as first, fresh_server(database_url=url) as second:
            for work, competitions in [("one competition", 1), ("a competition each", _CLIENTS)]:
                slugs = [first.create(**COMPETITION) for _ in range(competitions)]
                one, two = _rate([first], slugs), _rate([first, second], slugs)
                figures = f"{two:,.0f} a second against {one:,.0f}: {two / one:.2f} times"
                yield Finding(f"Two replicas against one, {work}", figures)


def _rate(servers: list[Server], slugs: list[str]) -> float:
    def client(number: int) -> float:
        server, slug = servers[number % len(servers)], slugs[number % len(slugs)]
        url, token = submissions_url(server, slug), server.team(slug).token
        send(server.http, url, token)
        start, sent = time.perf_counter(), 0
        while (seconds := time.perf_counter() - start) < _SECONDS:
            send(server.http, url, token)
            sent += 1
        return sent / seconds

    with ThreadPoolExecutor(_CLIENTS) as pool:
        return sum(pool.map(client, range(_CLIENTS)))
