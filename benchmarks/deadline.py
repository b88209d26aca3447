"""300 teams that send in the last two seconds, 20 of them model files, one that is a second late, and kills."""

from collections.abc import Iterator

from benchmarks.measuring import Finding, fresh_server
from tests.faults.rush import kill_and_restart, rush
from tests.servers import Postgres, Server


def run() -> Iterator[Finding]:
    with fresh_server() as server:
        yield _finding("SQLite", [server])
        yield _kills("SQLite", [server])
    with Postgres() as postgres:
        url = postgres.new_database()
        with fresh_server(database_url=url) as first, fresh_server(database_url=url) as second:
            yield _finding("PostgreSQL with two replicas", [first, second])
            yield _kills("PostgreSQL with two replicas", [first, second])


def _finding(where: str, servers: list[Server]) -> Finding:
    outcome = rush(servers, files=280, models=20)
    on_time = [status for status, at in zip(outcome.statuses, outcome.offsets, strict=True) if at < 0]
    figures = [
        f"{on_time.count(201)} of {len(on_time)} counted",
        f"the late one got {outcome.statuses[-1]}",
        f"closed {outcome.closed_after:.1f} s after the deadline",
        *outcome.faults,
    ]
    is_met = set(on_time) == {201} and not outcome.faults
    return Finding(f"A rush on {where}", "; ".join(figures), "all count", is_met)


def _kills(where: str, servers: list[Server]) -> Finding:
    outcomes = [
        rush(servers, files=40, models=4, seconds=1, meanwhile=kill_and_restart(servers[0], offset))
        for offset in (-0.5, -0.05, 0.1, 0.6, 1.5)
    ]
    statuses = [status for each in outcomes for status in each.statuses[:-1]]
    faults = sorted({fault for each in outcomes for fault in each.faults})
    figures = f"{statuses.count(201)} answered, {statuses.count(None)} cut off; {', '.join(faults) or 'no answer lost'}"
    return Finding(f"{len(outcomes)} kills around the deadline on {where}", figures, "no fault", not faults)
