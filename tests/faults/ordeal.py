"""Break a server in every way under a crowd of clients, and then check its books."""

import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress

import httpx
import numpy as np
from sqlalchemy import select, update

from tests import storage_view
from tests.faults.crowd import Crowd
from tests.faults.small_disk import filled, small_disk
from tests.pools import model, post
from tests.servers import Postgres, Server
from trueboard.core.mechanisms.checked import MOST_CHECKS
from trueboard.storage import tables

_FOLD = 10


@contextmanager
def ordeal(database, kills):
    """Gives the server, still running, and the crowd once it has gone through everything."""
    with ExitStack() as stack:
        disk = stack.enter_context(small_disk())
        postgres = stack.enter_context(Postgres(disk)) if database == "postgresql" else None
        url = postgres.new_database() if postgres else f"sqlite:///{disk / 'trueboard.db'}"
        server = stack.enter_context(Server(stack.enter_context(tempfile.TemporaryDirectory()), url))
        with Crowd(server, _competitions(server, kills)) as crowd:
            batcher = server.team("large").token
            crowd.wait_for("answered", 50)
            with filled(disk):
                crowd.wait_for("unavailable", 100)
            crowd.counts["full disks"] += 1
            for _ in range(1 + kills // 10 if postgres else 0):
                postgres.stop()
                crowd.wait_for("unavailable", 50)
                postgres.start()
                crowd.counts["database restarts"] += 1
                crowd.wait_for("answered", 50)
            for number in range(kills):
                crowd.wait_for("answered", 50)
                with ThreadPoolExecutor(2) as pool:  # the kill lands somewhere in these
                    pool.submit(_send_a_large_batch, server, crowd, batcher, number)
                    falling_due = pool.submit(_make_a_check_due, server, _check_count(kills))
                    time.sleep(random.Random(number).uniform(0.02, 0.4))
                    server.kill()
                falling_due.result()
                server.start()
                crowd.counts["kills"] += 1
            crowd.wait_for("budget_exhausted", 10)
            for slug in ("noisy", "folds", "checked"):
                server.admin.close_competition(slug)
            crowd.wait_for("competition_closed", 100)
        yield server, crowd


def _check_count(kills):
    return min(kills + 1, MOST_CHECKS)


def _competitions(server, kills):
    """Three that last until they are closed, and one whose budget runs out on the way."""
    folds = 5000 + 200 * kills
    plans = {
        "noisy": ("gaussian", 1_000_000, 10_000),
        "folds": ("split", folds, _FOLD * folds),
        "checked": ("checked", None, 10_000),
        "scarce": ("gaussian", 200 + 15 * kills, 10_000),
    }
    checks = {"kind": "checked", "rounds": _check_count(kills)}
    for slug, (kind, budget, size) in plans.items():
        mechanism = checks if kind == "checked" else kind
        sizes = {"test_size": size, "heldback_size": 1000}
        server.create(slug=slug, mechanism=mechanism, max_submissions=budget, synthetic=sizes)
    server.create(slug="large", synthetic={"test_size": 40_000, "heldback_size": 40_000})
    return {slug: size + 1000 for slug, (_, _, size) in plans.items()}


def _send_a_large_batch(server, crowd, token, seed):
    """Its predictions are written ahead of its answer. All but one are repeats, so that the disk does not fill."""
    with suppress(httpx.TransportError):
        body = model(0, 80_000) * 250 + model(seed + 1, 80_000)
        crowd.counts["large batches"] += post(server, "large", token, body, query="/batch").is_success


def _make_a_check_due(server, checks):
    """It asks the server nothing, since the kill could come before the answer."""
    ledgers, wanted = (
        tables.ledgers,
        select(tables.competitions.c.id).filter_by(slug="checked").scalar_subquery(),
    )
    has_a_fold = ledgers.c.released_rounds < checks
    storage_view.execute(
        server, update(ledgers).where(ledgers.c.competition_id == wanted, has_a_fold).values(scheduled_at=1)
    )


def _each_check_ran_once(server, ledger):
    verdicts = [
        row.round for row in storage_view.rows(server, "checked", tables.scores) if row.score is not None
    ]
    checks = [(row.round, row.entries) for row in storage_view.rows(server, "checked", tables.releases)]
    return checks and checks == [(at, verdicts.count(at)) for at in range(1, ledger.released_rounds + 1)]


def _predictions_are_whole(server, slug):
    named = {row.predictions for row in storage_view.rows(server, slug, tables.submissions)}
    return named == storage_view.prediction_blobs(server, slug) and not storage_view.rows(
        server, slug, tables.uploads
    )


def discrepancies(server, crowd):
    """Every way in which what is stored differs from what it must be."""
    found = set()
    for slug in ("noisy", "folds", "checked", "scarce"):
        [ledger] = storage_view.rows(server, slug, tables.ledgers)
        stored = storage_view.rows(server, slug, tables.submissions)
        told = {seed: answers for (own, seed), answers in crowd.told.items() if own == slug}
        budget = server.admin.competition(slug).max_submissions
        checks = {
            "a retry saw a second value": all(len(answers) == 1 for answers in told.values()),
            "the stored answers are not the acknowledged ones": (
                set().union(*told.values()) == {(row.id, row.score) for row in stored}
            ),
            "the charge is not the stored answers": ledger.answered == len(stored),
            "the budget was passed": ledger.answered <= (budget or np.inf),
            "the budget was refused before it was spent": slug != "scarce" or ledger.answered == budget,
            "an answer followed the close": all(
                row.created_at <= (ledger.closed_at or np.inf) for row in stored
            ),
            "a score is not from its own fold": slug != "folds" or _each_has_its_own_fold(server, told),
            "a check did not happen exactly once": slug != "checked" or _each_check_ran_once(server, ledger),
            "predictions are missing or orphaned": all(
                _predictions_are_whole(server, each) for each in (slug, "large")
            ),
        }
        found |= {fault for fault, holds in checks.items() if not holds}
    return found


def _each_has_its_own_fold(server, told):
    """Scores every model again, from the stored labels, on the fold that goes with its number."""
    secrets = storage_view.holdout(server, "folds")
    for seed, answers in told.items():
        predictions = np.unpackbits(np.frombuffer(model(seed, len(secrets.labels)), np.uint8))
        for number, score in answers:
            rows = secrets.test_rows[(number - 1) * _FOLD : number * _FOLD]
            if score != np.mean(predictions[rows] != secrets.labels[rows]):
                return False
    return len({number for answers in told.values() for number, _ in answers}) == len(told)
