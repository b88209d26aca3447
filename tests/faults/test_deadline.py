"""What arrived on time counts, however long it then waits."""

import asyncio
import http.client
import os
import signal
import sys
import time
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from threading import Event
from types import SimpleNamespace

import pytest
from sqlalchemy import insert, update

from tests import storage_view
from tests.faults.rush import kill_and_restart, rush
from tests.pools import model, post
from tests.servers import InProcessServer, Server, bearer, wait_until
from trueboard.api import arriving
from trueboard.storage import tables
from trueboard.submissions import service, uploads
from trueboard.teams import service as teams
from trueboard_client import ApiError


@pytest.fixture
def replicas(tmp_path, database_url):
    with InProcessServer(tmp_path, database_url) as first, InProcessServer(tmp_path, database_url) as second:
        yield first, second


@pytest.fixture
def gate(monkeypatch):
    """A submission with the note `slow` waits before it is scored, until `opened` is set."""
    reached, opened, submit = Event(), Event(), service.submit

    def slowly(backend, member, content, form, envelope, *rest):
        if envelope.note == "slow":
            reached.set()
            assert opened.wait(60)
        return submit(backend, member, content, form, envelope, *rest)

    monkeypatch.setattr(service, "submit", slowly)
    yield reached, opened
    opened.set()


def end_now(server, slug, **more):
    [ledger] = storage_view.rows(server, slug, tables.ledgers)
    deadline = round(time.time() + 0.01, 3)
    change = update(tables.ledgers).filter_by(competition_id=ledger.competition_id)
    storage_view.execute(server, change.values(deadline=deadline, **dict.fromkeys(more, deadline)))
    time.sleep(0.2)
    return deadline


def test_the_close_waits_for_another_replica_and_reveals_nothing_meanwhile(replicas, gate):
    (first, second), (reached, opened) = replicas, gate
    slug = first.create(publish_results=True)
    first.admin.edit_competition(slug, late=True)
    early, tardy = first.team(slug), second.team(slug)
    with ThreadPoolExecutor() as threads:
        on_time = threads.submit(early.submit, slug, model(0), note="slow")
        assert reached.wait(30)
        deadline = end_now(first, slug)
        late = threads.submit(tardy.submit, slug, model(1))
        assert second.admin.competition(slug).status == "open" and time.time() > deadline + 1.4
        for path in ("final", "results", "final.csv", "results.csv"):
            assert second.http.get(f"/competitions/{slug}/{path}").status_code in (403, 409)
        assert not late.done()
        opened.set()
    assert (on_time.result().late, late.result().late) == (False, True)
    assert early.submissions(slug)[0].created_at.timestamp() < deadline
    assert [each.submission_id for each in second.admin.final(slug)] == [on_time.result().id]


def test_the_hosts_close_waits_too(server, gate):
    slug, (reached, opened) = server.create(), gate
    team = server.team(slug)
    with ThreadPoolExecutor() as threads:
        sent = threads.submit(team.submit, slug, model(0), note="slow")
        assert reached.wait(30)
        closed = threads.submit(server.admin.close_competition, slug)
        wait_until(lambda: storage_view.rows(server, slug, tables.ledgers)[0].deadline)
        assert post(server, slug, team.token, model(1)).status_code == 409
        opened.set()
    assert closed.result().status == "closed"
    assert [each.submission_id for each in team.final(slug)] == [sent.result().id]


def test_a_release_at_the_deadline_scores_what_was_still_waiting(server, gate):
    slug, (reached, opened) = server.create(mechanism={"kind": "rounds", "rounds": 2}), gate
    quick, slow = server.team(slug), server.team(slug)
    quick.submit(slug, model(1))
    with ThreadPoolExecutor() as threads:
        threads.submit(slow.submit, slug, model(0), note="slow")
        assert reached.wait(30)
        end_now(server, slug, scheduled_at=True)
        assert quick.leaderboard(slug) == []
        opened.set()
    assert len(quick.leaderboard(slug)) == 2


def test_finals_that_were_picked_on_time_count(server, monkeypatch):
    slug, pick = server.create(), teams.pick_finals
    team = server.team(slug)
    first, _ = (team.submit(slug, model(seed)) for seed in range(2))
    monkeypatch.setattr(teams, "pick_finals", lambda *given: end_now(server, slug) and pick(*given))
    assert team.pick_finals(slug, [first.id]).finals == [first.id]
    monkeypatch.undo()
    with pytest.raises(ApiError) as refused:
        team.pick_finals(slug, [])
    assert refused.value.code == "competition_closed"


def test_an_upload_whose_last_byte_is_late_neither_counts_nor_holds_the_close(server):
    slug = server.create()
    team, body = server.team(slug), model(0)
    headers = bearer(team.token, Content_Type="application/octet-stream", Content_Length=str(len(body)))
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        connection.request("POST", f"/api/v1/competitions/{slug}/submissions", body[:-1], headers)
        time.sleep(0.3)
        deadline = end_now(server, slug)
        assert team.competition(slug).closed_at == datetime.fromtimestamp(deadline, UTC)
        connection.send(body[-1:])
        assert connection.getresponse().status == 409


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells when a connection's last byte came")
def test_an_upload_counts_though_the_server_was_too_busy_to_read_it(server_process):
    server, slug = server_process, server_process.create()
    headers = bearer(server.team(slug).token, Content_Type="application/octet-stream")
    with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as connection:
        os.kill(server.process.pid, signal.SIGSTOP)
        try:
            connection.request("POST", f"/api/v1/competitions/{slug}/submissions", model(0), headers)
            time.sleep(0.1)
            end_now(server, slug)
        finally:
            os.kill(server.process.pid, signal.SIGCONT)
        assert connection.getresponse().status == 201


def test_a_team_cannot_queue_many_models_to_hold_the_close(server, gate, monkeypatch):
    slug, (_, opened) = server.create(), gate
    headers = bearer(server.team(slug).token, Content_Type="application/octet-stream")
    monkeypatch.setattr(uploads, "takes_models", lambda *_: asyncio.sleep(0, True))

    def send(seed):
        path = f"/competitions/{slug}/submissions?note=slow"
        return server.http.post(path, content=model(seed), headers=headers).status_code

    with ThreadPoolExecutor(6) as threads:
        sent = [threads.submit(send, seed) for seed in range(6)]
        wait(sent, 30, FIRST_COMPLETED)
        opened.set()
    assert [each.result() for each in sent].count(429) == 1 and send(6) != 429


SENDING = {"method": "POST", "path": "/api/v1/competitions/a/submissions"}


def test_a_sender_who_does_not_read_the_answer_does_not_hold_the_close():
    arrivals, counts = SimpleNamespace(unanswered=set()), []

    async def app(scope, receive, send):
        counts.append(len(arrivals.unanswered))
        await send({"type": "http.response.start", "status": 401})

    async def blocked(message):
        await asyncio.sleep(0.5)
        counts.append(len(arrivals.unanswered))

    asyncio.run(arriving.NotingArrivals(app, arrivals)(dict(SENDING), None, blocked))
    assert counts == [1, 0]


@pytest.mark.parametrize(("waited", "age"), [(10, 10), (3600, 30)])
def test_a_header_that_lay_unread_excuses_a_later_body_only_so_far(monkeypatch, waited, age):
    scope, times = dict(SENDING), iter([time.monotonic() - waited, time.monotonic()])
    monkeypatch.setattr(arriving, "_last_byte_at", lambda _: next(times))

    async def body():
        return {"type": "http.request", "body": b"1"}

    noting = arriving.NotingArrivals(lambda _, receive, __: receive(), SimpleNamespace(unanswered=set()))
    asyncio.run(noting(scope, body, None))
    assert scope["state"]["arrival"].age == pytest.approx(age, abs=5)


def test_a_dead_replica_holds_the_close_only_until_its_lease_ends(server):
    slug = server.create()
    [ledger] = storage_view.rows(server, slug, tables.ledgers)
    storage_view.execute(
        server, insert(tables.holds).values(process="a", slug=slug, oldest=999, expires_at=1e12)
    )
    storage_view.execute(
        server,
        update(tables.ledgers)
        .filter_by(competition_id=ledger.competition_id)
        .values(deadline=time.time() - 9),
    )
    assert server.admin.competition(slug).status == "open"
    storage_view.execute(server, update(tables.holds).filter_by(slug=slug).values(expires_at=time.time() - 1))
    assert server.admin.competition(slug).status == "closed"


def test_a_kill_in_a_rush_loses_no_answer(tmp_path, database_url):
    with ExitStack() as stack:
        count = 1 if database_url.startswith("sqlite") else 2
        servers = [stack.enter_context(Server(tmp_path, database_url)) for _ in range(count)]
        outcome = rush(servers, files=20, models=0, seconds=1, meanwhile=kill_and_restart(servers[0], -0.4))
    assert outcome.faults == [] and {201, None} <= set(outcome.statuses)
