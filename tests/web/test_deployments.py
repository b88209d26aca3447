"""Chromium against the server as operators run it."""

from datetime import UTC, datetime
from types import SimpleNamespace

from playwright.sync_api import expect
from sqlalchemy import event

from tests.machines.proxies import nginx
from tests.pools import model
from tests.servers import InProcessServer, Server
from tests.web.test_browser import join, sign_in_as_host, submit

_JULIAN_1970 = 2440587.5


def test_the_board_refreshes_with_two_workers_on_postgresql(open_page, postgres, tmp_path):
    with Server(tmp_path, postgres.new_database(), workers=2) as server:
        slug, page = server.create(mechanism={"kind": "checked", "rounds": 4}), open_page(server)
        page.clock.install()
        page.goto(f"/competitions/{slug}")
        for count in range(1, 5):  # each on a new connection, which either worker may take
            server.team(slug).submit(slug, model(count))
            server.admin.release(slug)
            page.clock.fast_forward(10_000)
            expect(page.locator("#standings td.check .score")).to_have_count(count)


def test_cookies_behind_a_tls_proxy_are_secure_and_work(open_page, server_process, tmp_path):
    slug = server_process.create()
    with nginx(server_process, tls=True) as port:
        page = open_page(SimpleNamespace(url=f"https://127.0.0.1:{port}"), ignore_https_errors=True)
        join(page, slug, "forest")
        submit(page, tmp_path, [1] * 800, "constant")
        expect(page.get_by_role("status")).to_contain_text("Submission 1")
        page.goto("/host")
        sign_in_as_host(page, server_process)
        cookies = {each["name"]: (each["secure"], each["httpOnly"]) for each in page.context.cookies()}
        page.close()  # or it could still be fetching when the proxy stops
    assert cookies == {"trueboard_session": (True, True)}


def test_the_daily_quota_resets_at_midnight(open_page, tmp_path):
    clock = SimpleNamespace(now=datetime(2999, 1, 1, 23, 59, 59, tzinfo=UTC))

    def set_clock(connection, _):
        connection.create_function("julianday", 1, lambda _: clock.now.timestamp() / 86_400 + _JULIAN_1970)

    with InProcessServer(tmp_path / "home") as server:
        engine = server.app.state.backend.database.engine
        event.listen(engine, "connect", set_clock)
        engine.dispose()
        slug, page = server.create(daily_quota=1), open_page(server, refusals=True)
        join(page, slug, "forest")
        submit(page, tmp_path, [1] * 800, "first")
        submit(page, tmp_path, [-1] * 800, "second")
        expect(page.get_by_role("alert")).to_contain_text("resets at midnight UTC")
        clock.now = datetime(2999, 1, 2, 0, 1, tzinfo=UTC)
        submit(page, tmp_path, [-1] * 800, "second")
        expect(page.get_by_role("status")).to_contain_text("Submission 2")
