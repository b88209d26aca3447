import http.client
import json
import signal
import stat
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import select

from tests.pools import model, post
from tests.servers import Server, bearer, wait_until
from trueboard.cache import Cache
from trueboard.cli.serving import prepare
from trueboard.errors import Unavailable
from trueboard.settings import Settings
from trueboard.storage.database import Database


def test_a_backup_taken_under_load_is_consistent(trueboard, tmp_path):
    with Server(tmp_path / "home") as server, ThreadPoolExecutor(1) as pool:
        slug = server.create(mechanism="gaussian", max_submissions=100_000)
        team = server.team(slug)
        sent = [team.submit(slug, model(0))]
        (tmp_path / "restored").mkdir()
        backup = pool.submit(trueboard, "backup", "restored/trueboard.db")
        while not backup.done():
            sent.append(team.submit(slug, model(len(sent))))
        backup.result()
        assert "exists already" in trueboard("backup", "restored/trueboard.db", ok=False).stderr
    home = "--home=restored"
    assert "is a backup" in trueboard("serve", "--port=0", home, ok=False).stderr
    assert "what came after it is unknown" in trueboard("restore", "restored/trueboard.db", home).stdout
    with Server(tmp_path / "restored") as restored:
        kept = restored.admin.results(slug, peek=True).items
        assert restored.admin.competition(slug).remaining == 100_000 - len(kept) < 100_000
        assert [each.score for each in kept] == [each.score for each in sent[: len(kept)]]


def test_a_leftover_file_is_not_saved_in_place_of_the_database(trueboard, tmp_path):
    with Server(tmp_path / "home"), Server(tmp_path / "home", f"sqlite:///{tmp_path / 'other.db'}"):
        assert "--database-url" in trueboard("backup", "copy.db", ok=False).stderr
    with Server(tmp_path / "home"):
        trueboard("backup", "copy.db")


def test_sigterm_lets_a_request_finish(tmp_path):
    with Server(tmp_path) as server:
        slug = server.create()
        headers = bearer(
            server.team(slug).token, Content_Type="application/octet-stream", Content_Length="100"
        )
        connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=30)
        connection.request("POST", f"/api/v1/competitions/{slug}/submissions", model(0)[:50], headers)
        server.http.get(f"{server.url}/ready")  # by now the server has taken the request up
        server.process.send_signal(signal.SIGTERM)

        def has_stopped_listening():
            try:
                return not httpx.get(f"{server.url}/health", trust_env=False)
            except httpx.TransportError:
                return True

        wait_until(has_stopped_listening)
        connection.send(model(0)[50:])
        assert connection.getresponse().status == 201
        connection.close()
        assert server.process.wait(30) == 0
    assert not (tmp_path / "trueboard.db-wal").exists()


def test_metrics_add_up_across_workers_and_logs_are_json(tmp_path, monkeypatch):
    monkeypatch.setattr(Server, "may_fork", False)  # Prometheus learns of the workers as it is imported
    with Server(tmp_path, workers=2) as server:
        slug = server.create()
        token = server.team(slug).token
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda seed: post(server, slug, token, model(seed), Connection="close"), range(30)))

        def counted():
            families = text_string_to_metric_families(server.http.get(f"{server.url}/metrics").text)
            samples = [
                each
                for family in families
                for each in family.samples
                if each.name == "trueboard_requests_total"
            ]
            return sum(each.value for each in samples if each.labels["route"].endswith("/submissions"))

        assert wait_until(lambda: counted() == 30)
    entries = [json.loads(line) for line in server.log_path.read_text().splitlines() if line.startswith("{")]
    assert (
        sum(entry.get("competition") == slug and entry["route"].endswith("/submissions") for entry in entries)
        == 30
    )
    assert server.process.returncode == 0


def test_the_cache_keeps_within_its_bound_and_drops_the_least_recent():
    cache = Cache(10, len)
    for key in "abac":
        cache.get(key, lambda: "1234")
    assert [cache.peek(key) is not None for key in "abc"] == [True, False, True]
    cache.get("huge", lambda: "x" * 50)
    assert [cache.peek(key) is not None for key in ("a", "c", "huge")] == [False, False, True]


@pytest.mark.parametrize("capacity", [0, 10, 1000])
def test_many_first_requests_make_one_copy_whatever_the_capacity(capacity):
    cache, loads = Cache(capacity, len), []

    def load():
        loads.append(1)
        time.sleep(0.05)
        return "x" * 50

    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(lambda _: cache.get("pool", load), range(16))) == {"x" * 50}
    assert len(loads) == 1


def test_one_failure_replaces_every_connection_after_postgresql_restarts(postgres):
    database = Database(postgres.new_database())
    with ExitStack() as stack:
        for _ in range(5):
            stack.enter_context(database.read())
    name = database.engine.url.database
    postgres.execute(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'")
    with pytest.raises(Unavailable), database.write():
        pass
    with database.write() as connection:
        assert connection.scalar(select(1)) == 1
    database.engine.dispose()


def test_a_first_start_makes_its_folder_and_a_private_database(tmp_path):
    home = tmp_path / "new" / "home"
    prepare(Settings(home=home, database_url=None), None)
    assert stat.S_IMODE((home / "trueboard.db").stat().st_mode) == 0o600
