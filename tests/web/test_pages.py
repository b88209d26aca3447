"""What the pages say, and how they are served."""

import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.pools import model, refusal
from tests.web.visitors import Visitor, alert, host_of, page_routes, words

MARKUP = '<script>alert("$\\x$")</script>森'


def test_what_people_write_stays_text(server):
    description = f"{MARKUP}\n\n[a](javascript:alert(1)) ![b](http://elsewhere.invalid/b)\n\n|c|\n|-:|\n|d|"
    slug = server.create(title=MARKUP, description=description)
    team, here = server.team(slug, MARKUP), f"/competitions/{slug}"
    team.submit(slug, model(0), note=MARKUP)
    server.admin.close_competition(slug)
    visitor = host_of(server).as_team(slug, team.token)
    for path in (here, f"{here}/team", f"{here}/results", f"{here}/host", "/compare"):
        page = visitor.get(path, params={"slug": slug, "q": MARKUP})
        assert MARKUP in words(page.text)
        assert not re.search(r'<script>|href="javascript|src="http| style=', page.text), path
        assert "script-src 'self'; style-src 'self'" in page.headers["Content-Security-Policy"]
    picture = visitor.get("/compare.svg", params={"slug": slug})
    assert MARKUP in ElementTree.fromstring(picture.content).itertext()
    assert "default-src 'none'" in picture.headers["Content-Security-Policy"]


@pytest.mark.parametrize(
    ("mechanism", "budget", "heading", "has_intervals", "has_band"),
    [
        ({"kind": "gaussian"}, 10, "Every score has a proved margin", True, True),
        ({"kind": "exact"}, None, "Live scores have no proved margin.", False, False),
        ({"kind": "split"}, 2000, "The margin is too large to say anything.", True, False),
        (
            {"kind": "ladder", "scope": "global", "step": 0.05},
            10,
            "Only the best score has a proved margin",
            True,
            False,
        ),
        ({"kind": "rounds"}, None, "Each release scores the entries on fresh rows", False, False),
        ({"kind": "checked"}, None, "checks test them on fresh rows.", False, False),
    ],
)
def test_a_page_claims_no_more_than_the_api(server, mechanism, budget, heading, has_intervals, has_band):
    sizes = {"test_size": 2000, "heldback_size": 2000}
    slug = server.create(mechanism=mechanism, max_submissions=budget, synthetic=sizes)
    team, here = server.team(slug), f"/competitions/{slug}"
    team.submit_batch(slug, model(0, 4000) + model(1, 4000))
    visitor = Visitor(server).as_team(slug, team.token)
    board = visitor.get(here).text
    assert server.admin.competition(slug).guarantee.note in words(board)
    assert heading in words(board) and ("Every score has" in board) == has_band
    assert ('class="span"' in board) == has_intervals
    assert "Submission 2 is in" in visitor.get(f"{here}/team?sent=2").text
    server.admin.close_competition(slug)
    assert ("the margin" in visitor.get(f"{here}/plots/agreement.svg").raise_for_status().text) == has_band


def test_the_board_is_paged_and_searched_and_always_shows_ones_own_team(server):
    slug = server.create(max_submissions=60, mechanism="gaussian")
    here = f"/competitions/{slug}"
    teams = {f"team {number}": server.team(slug, f"team {number}") for number in range(60)}
    for seed, team in enumerate(teams.values()):
        team.submit(slug, model(seed))
    ranked = [each.team for each in server.admin.leaderboard(slug)]
    visitor = Visitor(server).as_team(slug, teams[ranked[-1]].token)

    def names(**query):
        return re.findall(r"<bdi>(team \d+)</bdi>", visitor.get(here, params=query).text)

    assert names() == ranked[:50] + ranked[-1:]
    assert names(page=2) == names(page=9) == ranked[50:]
    assert set(names(q="TEAM 17")) == {"team 17", ranked[-1]}
    assert "Within noise of" in visitor.get(here).text


def test_a_browser_gets_an_error_page_and_a_program_gets_problem_details(server):
    visitor, slug = Visitor(server), server.create()
    for path, status in [
        ("/absent", 404),
        ("/competitions/absent", 404),
        ("/compare?slug=absent", 404),
        (f"/competitions/{slug}?page=x", 422),
        ("/compare?" + "&".join(f"slug={number}" for number in range(25)), 422),
    ]:
        assert alert(visitor.get(path))[0] == status
    assert visitor.get(f"/competitions/{slug}/team/join").url.path == f"/competitions/{slug}/team"
    assert refusal(visitor.get("/api/v1/absent")) == refusal(server.http.get(f"{server.url}/absent"))


def test_the_reference_lists_the_api_and_no_page(server):
    document, page = Visitor(server).get("/openapi.json").json(), Visitor(server).get("/docs").text
    assert not set(document["paths"]) & {*page_routes("GET"), *page_routes("POST")}
    assert all(f"<code>{path}</code>" in page for path in document["paths"])
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(re.findall(r'id="([^"]+)"', page))
    assert not re.search(r'(src|href)="(https?:)?//', page)


def test_the_server_starts_without_matplotlib():
    check = "import sys, trueboard.app; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
