"""Stored predictions."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from sqlalchemy import insert, text

from tests import storage_view
from tests.pools import model, post, refusal, refused_for, solution_file
from tests.servers import InProcessServer, bearer
from trueboard.storage import blobs, predictions, tables
from trueboard.storage.database import Database
from trueboard_client import ApiError

RNG = np.random.default_rng(0)
LARGE = {"test_size": 40_000, "heldback_size": 40_000}  # 300 of its submissions are written ahead


@pytest.mark.parametrize(
    ("metric", "labels", "guesses"),
    [
        ("f1", ["no", "yes"] * 6, ["yes"] * 5 + ["no"] * 7),
        ("accuracy", ["007", '"a,b"', "é"] * 4, ["é", "007", "a,b"] * 4),
        ("accuracy", range(300), range(299, -1, -1)),
        ("rmse", RNG.normal(size=12), RNG.normal(size=12) * 1e-7),
        ("roc_auc", [0, 1, 1] * 4, RNG.normal(size=12)),
        ("log_loss", ["id", "b", "c"] * 4, RNG.dirichlet([1, 1, 1], 12)),
    ],
)
def test_a_download_is_the_same_submission_again(server, tmp_path, metric, labels, guesses):
    slug = server.create(solution_file(tmp_path, labels), metric=metric)
    team = server.team(slug)
    receipt = team.submit(slug, list(guesses), order="pool")
    (tmp_path / "again.csv").write_bytes(team.predictions(slug, receipt.id))
    assert team.submit(slug, tmp_path / "again.csv") == receipt


def test_only_the_team_and_the_host_can_download_and_deleting_leaves_nothing(any_server):
    slug = any_server.create()
    team = any_server.team(slug)
    team.submit_batch(slug, model(0) + model(1), blind=True)
    signs = np.unpackbits(np.frombuffer(model(1), np.uint8)).astype(int) * 2 - 1
    expected = "id,prediction\n" + "".join(f"{row},{sign}\n" for row, sign in enumerate(signs))
    assert team.predictions(slug, 2) == any_server.admin.predictions(slug, 2) == expected.encode()
    for other, status in [
        (any_server.team(slug), 404),
        (any_server.client(), 401),
        (any_server.team(any_server.create()), 401),
    ]:
        with pytest.raises(ApiError) as refused:
            other.predictions(slug, 2)
        assert refused.value.status == status
    [ledger] = storage_view.rows(any_server, slug, tables.ledgers)
    any_server.admin.delete_competition(slug)
    assert storage_view.tables_that_mention(any_server, ledger.competition_id) == set()


def test_without_predictions_checks_still_run_and_the_rest_says_why_not(server):
    slug = server.create(mechanism={"kind": "checked", "rounds": 1}, keep_predictions=False)
    team = server.team(slug)
    team.submit(slug, model(0))
    server.admin.release(slug)
    [line] = team.leaderboard(slug)
    assert line.checked_score is not None and line.possible_ranks is None
    assert storage_view.prediction_blobs(server, slug) == set()
    assert team.submissions(slug)[0].has_predictions is False
    with refused_for("predictions_not_kept"):
        team.predictions(slug, 1)


def test_a_large_upload_keeps_only_what_was_answered(any_server):
    slug = any_server.create(synthetic=LARGE, max_submissions=400)
    team, size = any_server.team(slug), 80_000
    team.submit_batch(slug, model(0, 300 * size))
    team.submit_batch(slug, model(0, 300 * size) + model(1, size))
    with refused_for("budget_exhausted"):
        team.submit_batch(slug, model(2, 300 * size))
    named = {row.predictions for row in storage_view.rows(any_server, slug, tables.submissions)}
    assert len(named) == 301 and storage_view.prediction_blobs(any_server, slug) == named
    assert storage_view.rows(any_server, slug, tables.uploads) == []
    assert len(team.predictions(slug, 301).splitlines()) == size + 1


def test_a_start_deletes_what_a_crash_left_and_a_team_cannot_pass_its_limit(tmp_path):
    with InProcessServer(tmp_path, team_storage_mb=1) as server:
        slug = server.create(synthetic=LARGE)
        team = server.team(slug)
        team.submit_batch(slug, model(0, 100 * 80_000))
        response = post(server, slug, team.token, model(1, 10 * 80_000), query="/batch")
        assert refusal(response) == (429, "storage_exceeded") and "limit of 1.0 MB" in response.text
        assert server.team(slug).submit(slug, model(1, 80_000)).id == 101

        own = {"competition_id": storage_view.rows(server, slug, tables.ledgers)[0].competition_id}
        storage_view.execute(
            server, insert(tables.uploads).values(**own, id="x", submissions=2, touched_at=0)
        )
        storage_view.execute(
            server, insert(tables.blobs).values(**own, name="predictions/x/1", part=0, content=b"")
        )
    with InProcessServer(tmp_path) as server:
        assert len(storage_view.prediction_blobs(server, slug)) == 101


def test_the_keys_of_repeats_are_bounded(server):
    slug = server.create()
    team = server.team(slug)
    assert {team.submit(slug, model(0)).id for _ in range(120)} == {1}
    assert len(storage_view.rows(server, slug, tables.idempotency_keys)) == 101


def test_readers_who_come_together_read_each_entrys_predictions_once(server, monkeypatch):
    slug = server.create(mechanism="checked")
    for seed in range(4):
        server.team(slug).submit(slug, model(seed))
    read, load = [], predictions.load

    def slowly(database, competition_id, name):
        read.append(name)
        time.sleep(0.1)
        return load(database, competition_id, name)

    monkeypatch.setattr(predictions, "load", slowly)
    with ThreadPoolExecutor(4) as pool:
        pages = pool.map(
            lambda limit: server.http.get(f"/competitions/{slug}/leaderboard?limit={limit}"), range(1, 5)
        )
    assert all(line["possible_ranks"] for page in pages for line in page.json()["items"])
    assert len(read) == len(set(read)) == 4


def test_discarding_an_upload_while_its_competition_is_deleted_is_no_deadlock(postgres_server, monkeypatch):
    server, slug = postgres_server, postgres_server.create()
    own = {"competition_id": storage_view.rows(server, slug, tables.ledgers)[0].competition_id}
    storage_view.execute(server, insert(tables.uploads).values(**own, id="x", submissions=1, touched_at=0))
    storage_view.execute(
        server, insert(tables.blobs).values(**own, name="predictions/x/0", part=0, content=b"")
    )
    database, remove, deleting = Database(server.database_url), blobs.remove, []
    waiting = text("SELECT count(*) FROM pg_locks WHERE NOT granted")

    def once_the_deletion_waits(*arguments):
        headers = bearer(server.admin_token)
        deleting.append(pool.submit(server.http.delete, f"/competitions/{slug}", headers=headers))
        with database.read() as connection:
            while not (connection.scalar(waiting) or deleting[0].done()):
                time.sleep(0.01)
        remove(*arguments)

    monkeypatch.setattr(blobs, "remove", once_the_deletion_waits)
    with ThreadPoolExecutor(1) as pool, ExitStack() as stack:
        stack.callback(database.engine.dispose)
        predictions.discard(database, tables.uploads.c.id == "x")
    assert deleting[0].result().status_code == 204
