"""The whole fault run, on each database. CI runs the same with fewer kills."""

from collections.abc import Iterator

from benchmarks.measuring import Finding
from tests.faults.ordeal import discrepancies, ordeal
from tests.servers import Server


def run() -> Iterator[Finding]:
    Server.may_fork = True  # each restart is still a new process, and skips only the imports
    for database in ("sqlite", "postgresql"):
        with ordeal(database, kills=100) as (server, crowd):
            found = discrepancies(server, crowd)
        counts = {**crowd.counts, "stored": len(crowd.told), "discrepancies": len(found)}
        figures = ", ".join([*(f"{name} {number:,}" for name, number in sorted(counts.items())), *found])
        yield Finding(f"Faults on {database}", figures, "no discrepancy", not found)
