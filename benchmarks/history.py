"""A submission and the board's first page, with 200,000 stored submissions and with 2,000."""

from collections.abc import Callable, Iterator

from benchmarks.measuring import Finding, fresh_server, medians
from benchmarks.throughput import COMPETITION, send, submissions_url
from tests.servers import Server

_TEAMS = 1000


def run() -> Iterator[Finding]:
    with fresh_server() as small, fresh_server() as large:
        few, many = _filled(small, 2000), _filled(large, 200_000)
        for work in few:
            before, after = medians(few[work], many[work], repeats=300)
            figures = f"{after * 1000:.2f} ms against {before * 1000:.2f} ms: {after / before:.2f} times"
            yield Finding(f"{work}, 200,000 stored", figures, "at most 1.5 times", after <= 1.5 * before)


def _filled(server: Server, submissions: int) -> dict[str, Callable[[], object]]:
    slug = server.create(**COMPETITION)
    url, tokens = submissions_url(server, slug), []
    for number in range(_TEAMS):
        joined = server.http.post(f"/competitions/{slug}/teams", json={"name": f"team {number}"})
        tokens.append(joined.json()["token"])
        send(server.http, f"{url}/batch", tokens[-1], submissions // _TEAMS)
    return {
        "One submission": lambda: send(server.http, url, tokens.pop()),
        "The board": lambda: server.http.get(f"/competitions/{slug}/leaderboard").raise_for_status(),
    }
