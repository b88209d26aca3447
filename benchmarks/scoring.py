"""A 1,000,000-row CSV from bytes to score, beside pandas and scikit-learn."""

import io
import math
from collections.abc import Iterator
from functools import partial

import pandas as pd
from sklearn.metrics import accuracy_score

from benchmarks.measuring import Finding, fresh_server, medians
from benchmarks.pools import solution_and_submissions
from tests.pools import post
from trueboard.competition_settings import NewCompetition
from trueboard.competitions.drafting import draft
from trueboard.competitions.pools import Pool
from trueboard.files.predictions import PredictionReader

_TARGETS = {"integer": {"in order": 5, "shuffled": 4}, "text": {"in order": 10, "shuffled": 2}}


def run() -> Iterator[Finding]:
    for ids, targets in _TARGETS.items():
        solution, submissions = solution_and_submissions(1_000_000, text_ids=ids == "text")
        pool = draft(NewCompetition(slug="pool"), solution).pool
        for order, submission in submissions.items():
            jobs = partial(_with_trueboard, pool, submission), partial(_with_pandas, solution, submission)
            assert math.isclose(jobs[0](), jobs[1]())
            ours, theirs = medians(*jobs, repeats=9)
            figures = (
                f"{ours * 1000:.0f} ms against {theirs * 1000:.0f} ms: {theirs / ours:.1f} times as fast"
            )
            target = targets[order]
            yield Finding(f"CSV, {ids} ids, {order}", figures, f"{target} times", theirs / ours >= target)
    yield _over_http()


def _over_http() -> Finding:
    """The whole way: the upload, the score, and the commit with the stored predictions."""
    solution, submissions = solution_and_submissions(1_000_000)
    with fresh_server() as server:
        path = server.home / "solution.csv"
        path.write_bytes(solution)
        slug, body = server.create(path), submissions["in order"]
        tokens = [server.team(slug).token for _ in range(16)]  # a team's repeat would not be stored
        ours, theirs = medians(
            lambda: post(server, slug, tokens.pop(), _in_pieces(body), "text/csv").raise_for_status(),
            partial(_with_pandas, solution, body),
            repeats=15,
        )
    figures = f"{ours * 1000:.0f} ms against {theirs * 1000:.0f} ms: {theirs / ours:.1f} times as fast"
    return Finding("CSV over HTTP, stored", figures, "3.5 times", theirs / ours >= 3.5)


def _in_pieces(body: bytes) -> Iterator[bytes]:
    """As the client sends it."""
    return (body[start : start + 2**18] for start in range(0, len(body), 2**18))


def _with_trueboard(pool: Pool, submission: bytes) -> float:
    [predictions] = PredictionReader(pool.shape, in_order=False).read(submission, "table", batch=False)
    evaluation = pool.holdout.evaluate(predictions)
    assert evaluation.digest  # the server needs one for every submission
    return 1 - (evaluation.test_loss + evaluation.heldback_loss) / 2


def _with_pandas(solution: bytes, submission: bytes) -> float:
    both = pd.read_csv(io.BytesIO(solution)).merge(pd.read_csv(io.BytesIO(submission)), on="id")
    return float(accuracy_score(both["label_x"], both["label_y"]))
