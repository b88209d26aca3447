"""What a participant can see, and who is let in."""

import http.client
import json
import stat
from collections import defaultdict
from functools import cache

import numpy as np
import pytest
from sqlalchemy import update

from tests import storage_view
from tests.pools import csv_text, model, post, refusal, solution_file
from tests.servers import InProcessServer, Server, bearer
from trueboard.app import create_app
from trueboard.datasets import dividing
from trueboard.storage import tables
from trueboard_lab.board import seeded_sampler

CLOCK = ("created_at", "released_at", "next_release")


def _without_clock(value):
    if isinstance(value, dict):
        return {name: _without_clock(each) for name, each in value.items() if name not in CLOCK}
    return list(map(_without_clock, value)) if isinstance(value, list) else value


@cache
def _get_routes():
    paths = create_app().openapi()["paths"]
    return [path for path, item in paths.items() if "get" in item and "{slug}" in path]


def _everything_visible(server, slug, token):
    """Every GET route of the API, with and without a team's token, and a range of refusals."""
    paths = {
        path.format(slug=slug, table=table, name="x", submission_id=1)
        for path in _get_routes()
        for table in ("leaderboard", "final", "results", "teams")
    }
    responses = [
        server.http.get(server.url + path, params={"peek": True}, headers=headers)
        for path in sorted(paths)
        for headers in ({}, bearer(token))
    ]
    for ids, values in [
        (range(99), "a" * 99),
        (range(1, 101), "a" * 100),
        (range(100), "az" * 50),
        ([0] * 100, "a" * 100),
    ]:
        responses.append(post(server, slug, token, csv_text("id,label", ids, values), "text/csv"))
    texts = [(each.status_code, each.text.replace(slug, "SLUG")) for each in responses]
    return [(status, _without_clock(json.loads(text)) if text[0] == "{" else text) for status, text in texts]


# Of a test set of 60 rows: those that the answers below may depend on.
SEEN = {"exact": 60, "gaussian": 60, "ladder": 60, "split": 24, "rounds": 15, "checked": 42}


def _view(folder, monkeypatch, mechanism, labels, order):
    """A played competition as participants see it, with these labels and this secret order of its rows."""
    monkeypatch.setattr(dividing, "random_order", lambda size: order.astype(np.uint32))
    with InProcessServer(folder, sampler=seeded_sampler(np.random.default_rng(0))) as server:
        slug = server.create(
            solution_file(folder, labels),
            slug="twin",
            mechanism={"kind": mechanism, "rounds": 4} if mechanism == "checked" else mechanism,
            max_submissions=10,
            test_fraction=0.6,
        )
        teams, guesses = [server.team(slug, name) for name in ("one", "two")], np.random.default_rng(1)
        receipts = [
            team.submit(slug, guesses.choice(["a", "b"], 100), order="pool", blind=blind).score
            for blind in (False, False, True)
            for team in teams
        ]
        if mechanism in ("rounds", "checked"):
            server.admin.release(slug)
        assert len(server.admin.leaderboard(slug)) == 2  # so the mechanism did answer
        return receipts, _everything_visible(server, slug, teams[0].token)


@pytest.mark.parametrize("mechanism", SEEN)
def test_competitions_that_differ_only_in_secrets_look_the_same(tmp_path, monkeypatch, mechanism):
    rng, seen = np.random.default_rng(2), SEEN[mechanism]
    labels, order = rng.choice(["a", "b"], 100), rng.permutation(100)

    def flipped(rows):
        return np.where(np.isin(range(100), rows), np.where(labels == "a", "b", "a"), labels)

    view = _view(tmp_path / "first", monkeypatch, mechanism, labels, order)
    assert {status for status, _ in view[1]} == {200, 401, 403, 404, 409, 422}
    # Every other row gets the other label, and another place among the unused folds and the held-back set.
    moved = np.concatenate([order[:seen], order[: seen - 1 : -1]])
    assert _view(tmp_path / "second", monkeypatch, mechanism, flipped(order[seen:]), moved) == view
    # The comparison can fail: a row that is scored does show.
    assert _view(tmp_path / "third", monkeypatch, mechanism, flipped(order[seen - 1 : seen]), order) != view


def test_ties_and_default_finals_follow_released_scores_only(any_server, tmp_path):
    path = solution_file(tmp_path, "aabb", ["Public", "Public", "Private", "Private"])
    slug = any_server.create(path)
    early, late = any_server.team(slug, "early"), any_server.team(slug, "late")
    for team, guesses in [(late, "bbbb"), (early, "abaa"), (early, "abbb"), (late, "abbb"), (early, "bbaa")]:
        team.submit(slug, list(guesses), order="pool")
    assert [(each.team, each.submission_id) for each in early.leaderboard(slug)] == [
        ("early", 2),
        ("late", 4),
    ]
    assert early.team(slug).finals == [2, 5]  # 3 ties with 2, and is better only on the held-back rows


def test_who_may_see_results(any_server, tmp_path):
    synthetic, real = any_server.create(), any_server.create(solution_file(tmp_path, "abab"))

    def statuses(slug, query=""):
        tokens = ({}, bearer(team.token), bearer(any_server.admin_token))
        seen = [
            [
                any_server.http.get(f"/competitions/{slug}/{path}{query}", headers=each).status_code
                for each in tokens
            ]
            for path in ("results", "results.csv")
        ]
        assert seen[0] == seen[1]
        return seen[0]

    team = any_server.team(synthetic)
    assert statuses(synthetic) == [403, 403, 409]
    assert statuses(synthetic, "?peek=true") == [403, 403, 200]
    for slug in (synthetic, real):
        any_server.admin.close_competition(slug)
    assert statuses(synthetic) == [200, 200, 200]
    assert statuses(real, "?peek=true") == [403, 403, 200]


def test_secrets_take_no_seed_and_differ_each_time(server):
    first, second = (storage_view.holdout(server, server.create()) for _ in range(2))
    assert not np.array_equal(first.labels, second.labels)
    assert set(first.test_rows) != set(second.test_rows)
    assert sorted(first.test_rows) != list(first.test_rows)
    sizes = {"test_size": 5, "heldback_size": 5}
    for settings in (
        {"seed": 1},
        {"synthetic": {**sizes, "seed": 1}},
        {"mechanism": {"kind": "exact", "seed": 1}},
    ):
        body = {"slug": "seeded", "synthetic": sizes, **settings}
        assert (
            server.http.post("/competitions", json=body, headers=bearer(server.admin_token)).status_code
            == 422
        )


def test_a_slug_that_is_used_again_inherits_no_token_and_no_cache(database_url, tmp_path):
    with Server(tmp_path, database_url) as one, Server(tmp_path, database_url) as other:
        usage = ["Public", "Private"]
        slug = one.create(solution_file(tmp_path, "ab", usage))
        old = other.team(slug)
        assert old.submit(slug, {0: "a", 1: "a"}).score == 0
        one.admin.delete_competition(slug)
        one.create(solution_file(tmp_path, "ba", usage), slug=slug)
        assert refusal(post(other, slug, old.token, "id,label\n0,a\n1,a\n", "text/csv")) == (
            401,
            "unauthorized",
        )
        assert other.team(slug).submit(slug, {0: "a", 1: "a"}).score == 1


def test_a_token_works_only_in_its_own_competition(server):
    slug, elsewhere = server.create(), server.create()
    assert refusal(post(server, slug, server.team(elsewhere).token, model(0))) == (401, "unauthorized")
    assert refusal(post(server, slug, server.admin_token, model(0))) == (403, "forbidden")
    assert refusal(post(server, "absent", "x", model(0))) == (404, "not_found")


def test_every_guarded_route_refuses_before_it_reads_the_body(server):
    slug = server.create()
    team_token = server.team(slug).token
    guarded = [
        (
            method.upper(),
            path.format_map(defaultdict(lambda: 1, slug=slug, email="a@example.org")),
        )
        for path, item in server.http.get(f"{server.url}/openapi.json").json()["paths"].items()
        for method in item
        if method != "get" and path not in ("/api/v1/competitions/{slug}/teams", "/api/v1/sign-in-links")
    ]
    assert len(guarded) >= 11
    for method, path in guarded:
        for_teams = "submissions" in path or "/team/" in path
        for token, status in [
            (None, 401),
            ("wrong", 401),
            (server.admin_token if for_teams else team_token, 403),
        ]:
            connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=20)
            headers = {
                "Content-Length": "100",
                "Content-Type": "application/json",
                **(bearer(token) if token else {}),
            }
            connection.request(method, path, headers=headers)  # the body never comes
            assert connection.getresponse().status == status, (method, path)
            connection.close()


def test_tokens_are_neither_stored_nor_logged(tmp_path, monkeypatch):
    monkeypatch.setattr(Server, "may_fork", False)  # so that `serve` makes each file itself
    with Server(tmp_path, admin_token=None) as server:
        saved = tmp_path / "admin-token"
        server.admin_token = saved.read_text().strip()
        created = server.admin.create_competition(
            "c", registration="invite", synthetic={"test_size": 8, "heldback_size": 8}
        )
        token = server.http.post(
            "/competitions/c/teams", json={"name": "t", "invite_code": created.invite_code}
        ).json()["token"]
        assert post(server, "c", token, b"ab").status_code == 201
        server.http.get(f"/competitions/{token}/leaderboard?token={token}")
        server.http.get(f"/{token}")
        server.http.put(f"/competitions/{token}")
        stored = server.http.get(f"{server.url}/metrics").content
        server.stop()
        server.start()
        assert server.admin.teams("c")  # the saved token still works
    assert {stat.S_IMODE(path.stat().st_mode) for path in (saved, tmp_path / "trueboard.db")} == {0o600}
    stored += b"".join(path.read_bytes() for path in tmp_path.iterdir() if path != saved)
    assert b'"status": 201' in stored
    for secret in (token, server.admin_token, created.invite_code):
        assert secret.encode() not in stored
    assert len(server.admin_token) > 40


def test_giving_an_admin_token_replaces_the_old_one(tmp_path):
    with Server(tmp_path, admin_token="the-first-admin-token-here") as server:
        slug = server.create()
    with Server(tmp_path, admin_token="the-second-admin-token-here") as server:
        assert server.admin.teams(slug) == []
        assert (
            server.http.get(
                f"/competitions/{slug}/teams", headers=bearer("the-first-admin-token-here")
            ).status_code
            == 401
        )


def test_a_passed_deadline_shows_secrets_only_once_it_is_committed(any_server):
    slug = any_server.create(deadline="2999-01-01T00:00Z")
    team = any_server.team(slug)
    [ledger] = storage_view.rows(any_server, slug, tables.ledgers)
    change = update(tables.ledgers).filter_by(competition_id=ledger.competition_id)
    storage_view.execute(any_server, change.values(deadline=1000))
    assert team.final(slug) == []
    # As if the clock had then been set back.
    storage_view.execute(any_server, change.values(deadline=ledger.deadline))
    assert refusal(post(any_server, slug, team.token, model(0))) == (409, "competition_closed")
