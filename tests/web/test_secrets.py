"""What the pages show to whom."""

import re

import numpy as np
import pytest
from sqlalchemy import update

from tests import storage_view
from tests.pools import csv_text, model, solution_file
from tests.servers import Server, bearer
from tests.web.visitors import Visitor, host_of, page_routes
from trueboard.core.lines import Line
from trueboard.storage import tables

SIZE = 400
# Times, and the random key of a form.
UNREPEATABLE = re.compile(r"<time.*?</time>|\d{4}-\d\d-\d\dT[\d:.]+Z|[0-9a-f]{64}")
MECHANISMS = [
    *({"kind": kind} for kind in ("exact", "split", "gaussian", "rounds")),
    {"kind": "checked", "rounds": 4},
    {"kind": "ladder", "step": 0.01, "scope": "global"},
]


@pytest.fixture(scope="module")
def own_server(tmp_path_factory):
    """The home page lists every competition, so these tests share a server with no others."""
    with Server(tmp_path_factory.mktemp("secrets")) as running:
        yield running


def _play(server, slug, heldback_errors):
    """Four submissions whose test errors are fixed, and whose held-back errors are as given."""
    secrets = storage_view.holdout(server, slug)
    heldback = np.setdiff1d(np.arange(SIZE), secrets.test_rows)
    teams = [server.team(slug, name) for name in ("forest", "ridge")]
    for team, every, errors in zip(teams * 2, (2, 3, 5, 5), heldback_errors, strict=True):
        guesses = np.array(secrets.labels)
        guesses[np.concatenate([secrets.test_rows[::every], heldback[:errors]])] ^= 1
        team.submit(slug, ["ab"[each] for each in guesses], order="pool")
    return teams[0].token


def _copy_released(server, slug, earlier):
    """Noise takes no seed, so the only way to draw the same twice is to write it into the database."""
    of_a_line = [name for name in vars(Line()) if name != "team_id"]
    for table, names in ((tables.submissions, ("score", "low", "high")), (tables.entries, of_a_line)):
        rows = storage_view.rows(server, slug, table)
        for row, source in zip(rows, earlier.setdefault(table, rows), strict=True):
            change = update(table).filter_by(competition_id=row.competition_id, id=row.id)
            storage_view.execute(server, change.values({name: getattr(source, name) for name in names}))


def _everything_visible(server, slug, token):
    """Every GET route of the pages and the API, as a stranger and as a team, and refused forms."""
    api = server.http.get(f"{server.url}/openapi.json").json()["paths"]
    patterns = page_routes("GET") + [path for path in api if "get" in api[path] and "/competitions" in path]
    paths = {
        pattern.format(slug=slug, table=table, name=name, submission_id=1)
        for pattern in patterns
        for table in ("leaderboard", "final", "results", "teams")
        for name in ("agreement", "history")
    }
    stranger, member = Visitor(server), Visitor(server).as_team(slug, token)
    member.headers.update(bearer(token))
    responses = [
        visitor.get(path, params={"slug": slug, "sent": 1, "peek": peek})
        for path in sorted(paths)
        for visitor in (stranger, member)
        for peek in (False, True)
    ]
    for ids, values in [(range(SIZE - 1), "a" * (SIZE - 1)), (range(SIZE), "az" * (SIZE // 2))]:
        responses.append(member.upload(slug, csv_text("id,label", ids, values)))
    responses.append(member.post(f"/competitions/{slug}/team/finals", data={"final": 2}))
    return [(str(each.url), each.status_code, sorted(each.headers), _text(each)) for each in responses]


def _text(response):
    # The twins get the same scores from different files, and a team can download the file that it sent.
    sent_by_the_team = "Authorization" in response.request.headers and "/predictions" in response.url.path
    return "" if sent_by_the_team and response.is_success else UNREPEATABLE.sub("", response.text)


@pytest.mark.parametrize("mechanism", MECHANISMS, ids=lambda each: each["kind"])
def test_competitions_with_the_same_released_scores_look_the_same(own_server, tmp_path, mechanism):
    server, slug, released, while_open, once_closed = own_server, "twin", {}, [], []
    for labels, heldback_errors in (
        ("a" * 300 + "b" * 100, (1, 60, 120, 180)),
        ("ba" * 200, (190, 130, 70, 9)),
    ):
        settings = {"slug": slug, "mechanism": mechanism, "max_submissions": 10, "publish_results": True}
        server.create(solution_file(tmp_path, labels), **settings)
        token = _play(server, slug, heldback_errors)
        if mechanism["kind"] in ("rounds", "checked"):
            server.admin.release(slug)
        if mechanism["kind"] == "gaussian":
            _copy_released(server, slug, released)
        assert server.admin.leaderboard(slug)
        while_open.append(_everything_visible(server, slug, token))
        server.admin.close_competition(slug)
        once_closed.append(Visitor(server).get(f"/competitions/{slug}/final.csv").text)
        server.admin.delete_competition(slug)
    assert while_open[0] == while_open[1]
    assert {status for _, status, _, _ in while_open[0]} == {200, 401, 403, 404, 409, 422}
    assert once_closed[0] != once_closed[1]  # so there was something to leak


@pytest.mark.parametrize("publish", [False, True])
def test_exact_scores_reach_only_those_who_may_see_them(any_server, publish):
    slug = any_server.create(publish_results=publish)
    team, here = any_server.team(slug), f"/competitions/{slug}"
    team.submit(slug, model(0))
    # The host goes first, so that whatever is cached is there for the others to find.
    visitors = [host_of(any_server), Visitor(any_server).as_team(slug, team.token), Visitor(any_server)]

    def shown(*paths, peek=False):
        responses = [
            [each.get(path, params={"slug": slug, "peek": peek}) for each in visitors] for path in paths
        ]
        [seen] = {
            tuple(
                each.is_success and ("<html" not in each.text or 'class="plot' in each.text) for each in row
            )
            for row in responses
        }
        return seen

    results = [
        f"{here}/{each}" for each in ("results", "results.csv", "plots/agreement.svg", "plots/history.svg")
    ]
    comparison = ["/compare", "/compare.svg"]
    assert shown(*results) == (False, False, False)
    assert shown(*comparison) == shown(*results, *comparison, peek=True) == (True, False, False)
    any_server.admin.close_competition(slug)
    assert shown(*results, *comparison) == (True, publish, publish)
    assert shown(f"{here}/teams.csv") == (True, False, False)


def test_a_team_cannot_ask_for_the_receipt_of_another(server):
    slug = server.create()
    server.team(slug).submit(slug, model(0))
    team = server.team(slug)
    team.submit(slug, model(1))
    visitor = Visitor(server).as_team(slug, team.token)
    pages = [visitor.get(f"/competitions/{slug}/team?sent={number}").text for number in (1, 2)]
    assert ["is in." in page for page in pages] == [False, True]


def test_a_plot_follows_new_submissions_and_not_a_reused_slug(server):
    slug, host, drawn = server.create(), host_of(server), []
    for seed in (0, 1, None):
        if seed is None:
            server.admin.delete_competition(slug)
            server.create(slug=slug)
            server.team(slug).submit(slug, model(0))
        server.team(slug).submit(slug, model(seed or 0))
        drawn.append(host.get(f"/competitions/{slug}/plots/history.svg?peek=true").raise_for_status().text)
    assert len(set(drawn)) == 3
