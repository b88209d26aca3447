"""Correcting labels under 2,000 submissions, and looking for copies among 300 teams, on a pool of 100,000 rows."""

import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.measuring import Finding, fresh_server
from tests import storage_view
from tests.pools import solution_file

_ROWS, _TEAMS, _SUBMISSIONS = 100_000, 300, 2000


def run() -> Iterator[Finding]:
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=_ROWS, dtype=np.uint8)
    fixed = labels ^ (rng.random(_ROWS) < 0.01)

    def models(count: int) -> np.ndarray:
        mistakes = np.bitwise_and.reduce(rng.integers(256, size=(3, count, _ROWS // 8), dtype=np.uint8))
        return np.packbits(labels) ^ mistakes

    with fresh_server() as server, tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as pool:
        admin = server.admin
        slug = server.create(solution_file(Path(folder), labels), mechanism="checked", metric="accuracy")
        sent, teams = models(_SUBMISSIONS), [server.team(slug) for _ in range(_TEAMS)]
        sent[-1] = sent[-7] ^ np.packbits(rng.random(_ROWS) < 0.01)  # a latest one, so always compared
        for team, own in zip(teams, np.array_split(sent, _TEAMS), strict=True):
            team.submit_batch(slug, own.tobytes(), order="pool")
        admin.release(slug)

        start = time.perf_counter()
        found = admin.similar(slug)
        seconds = time.perf_counter() - start
        assert [each.submission_ids for each in found.items] == [[_SUBMISSIONS - 6, _SUBMISSIONS]]
        work = f"`similar` on {_TEAMS} teams, comparing {found.compared:,} entries"
        yield Finding(work, f"{seconds:.1f} s", "under 10 s", seconds < 10)

        path, racing, waits = solution_file(Path(folder), fixed), [], []
        start = time.perf_counter()
        correction = pool.submit(lambda: admin.correct(slug, path) and time.perf_counter() - start)
        while not racing or not correction.done():
            racing.append(models(1)[0])
            before = time.perf_counter()
            teams[0].submit(slug, racing[-1].tobytes(), order="pool")
            waits.append(time.perf_counter() - before)
            time.sleep(0.1)
        seconds = correction.result()
        yield Finding(
            f"`correct` under {_SUBMISSIONS:,} submissions", f"{seconds:.1f} s", "under 20 s", seconds < 20
        )

        heldback = storage_view.holdout(server, slug).is_heldback
        wanted = [np.mean((np.unpackbits(each) == fixed)[heldback]) for each in [*sent, *racing]]
        stored = [each.population_score for each in admin.results(slug, peek=True).items]
        stale = int(np.count_nonzero(~np.isclose(stored, wanted, rtol=0, atol=1e-12)))
        figures = (
            f"{len(racing)} sent, the slowest in {max(waits):.2f} s; {stale} scores left on the old labels"
        )
        yield Finding("Submissions that race with it", figures, "none left", stale == 0)
