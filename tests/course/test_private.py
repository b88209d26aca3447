import re
from collections import defaultdict

import pytest

from tests.pools import refused_for, solution_file
from tests.servers import InProcessServer, bearer
from tests.web.visitors import Visitor, host_of, page_routes, tokens_in

SLUG = "seminar"
FIELDS = {"name": "x", "invite_code": "wrong", "token": "wrong"}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    limits = dict.fromkeys(("registrations_per_minute", "failed_sign_ins_per_minute"), 10**6)
    with InProcessServer(tmp_path_factory.mktemp("private"), **limits) as running:
        yield running


def _requests(server):
    api = server.http.get(f"{server.url}/openapi.json").json()["paths"]
    routes = [(method.upper(), path) for path, methods in api.items() for method in methods]
    routes += [(method, path) for method in ("GET", "POST") for path in page_routes(method)]
    variants = [{"table": "leaderboard", "name": "test.csv"}, {"table": "final", "name": "history"}]
    return sorted(
        {
            (method, path.format_map(defaultdict(lambda: 1, slug=SLUG, **each)))
            for method, path in routes
            for each in variants
            if path not in ("/metrics", "/docs", "/api/v1/plan")  # the first counts requests, and has no slug
        }
    )


def _seen_by_strangers(server, outsider):
    """By someone with no token, and by a team of another competition."""
    responses = []
    with Visitor(server) as nobody, Visitor(server) as neighbour:
        neighbour.as_team("other", outsider).headers.update(bearer(outsider))
        for method, path in _requests(server):
            body = {"json": {"name": "x", "invite_code": "wrong"}} if "/api/" in path else {"data": FIELDS}
            body = {} if method == "GET" else body
            query = {"slug": SLUG} if "compare" in path else {}
            responses += [each.request(method, path, params=query, **body) for each in (nobody, neighbour)]
        responses += [nobody.get("/compare"), nobody.get("/api/v1/competitions?limit=1")]
        responses.append(nobody.post(f"/api/v1/competitions/{SLUG}/teams", content="{"))
    assert SLUG not in server.http.get(f"{server.url}/metrics").text
    return [
        (each.request.method, str(each.url), each.status_code, sorted(each.headers), _without_keys(each.text))
        for each in responses
    ]


def _without_keys(text):
    return re.sub(r"[0-9a-f]{64}", "", text)


def _play(server, folder, private):
    (folder / "test.csv").write_text("id,x\n0,1\n")
    settings = {"slug": SLUG, "private": private, "invite_code": "sesame", "publish_results": True}
    server.create(solution_file(folder, "ab" * 20), data=[folder / "test.csv"], **settings)
    team = server.client()
    team.join(SLUG, "Oak", invite_code="sesame")
    team.submit(SLUG, ["a"] * 40, order="pool")
    return team


def test_to_a_stranger_every_route_answers_as_if_it_did_not_exist(server, tmp_path):
    outsider = server.team(server.create(slug="other")).token
    missing = _seen_by_strangers(server, outsider)
    assert len(missing) > 150
    _play(server, tmp_path, private=True)
    assert _seen_by_strangers(server, outsider) == missing
    server.admin.close_competition(SLUG)
    assert _seen_by_strangers(server, outsider) == missing
    server.admin.delete_competition(SLUG)
    _play(server, tmp_path, private=False)  # the comparison can fail
    assert _seen_by_strangers(server, outsider) != missing
    server.admin.delete_competition(SLUG)


def test_its_teams_and_its_host_see_everything(server, tmp_path):
    team = _play(server, tmp_path, private=True)
    assert team.file(SLUG, "test.csv") and SLUG in [each.slug for each in team.competitions()]
    invited = Visitor(server)
    assert tokens_in(
        invited.post(f"/competitions/{SLUG}/team/join", data={"name": "Elm", "invite_code": "sesame"})
    )
    server.admin.close_competition(SLUG)
    for visitor in (Visitor(server).as_team(SLUG, team.token), invited, host_of(server)):
        for path in ("", "/results", "/final.csv", "/files/test.csv", "/sample-submission"):
            assert visitor.get(f"/competitions/{SLUG}{path}").status_code == 200
    assert invited.get(f"/competitions/{SLUG}/plots/history.svg").status_code == 200
    server.admin.delete_competition(SLUG)


def test_the_limit_on_registrations_tells_no_slug_apart(tmp_path):
    with InProcessServer(tmp_path, registrations_per_minute=2) as limited:
        statuses = [
            limited.http.post("/competitions/none/teams", json={"name": "x"}).status_code for _ in "123"
        ]
    assert statuses == [404, 404, 429]


def test_it_cannot_be_open_to_anyone(server):
    with refused_for("private_and_open"):
        server.create(private=True, registration="open")
