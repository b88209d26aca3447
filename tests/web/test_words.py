"""Pages speak in their own terms, and tell different scores apart."""

import numpy as np
import pytest

from tests.pools import model, solution_file
from tests.web.visitors import Visitor, alert, host_of, words


def test_a_refusal_on_a_page_names_no_flag_query_or_command(server):
    slug = server.create(max_submissions=1)
    team = server.team(slug)
    team.submit(slug, model(0))
    body = "prediction\n" + "1\n" * 800
    _, spent = alert(Visitor(server).as_team(slug, team.token).upload(slug, body))
    assert "A blind submission needs none" in spent
    missing = Visitor(server).get("/competitions/absent")
    assert alert(missing) == (404, "There is no competition 'absent'. A private one needs your token.")
    fields = {
        "slug": "timed",
        "source": "synthetic",
        "mechanism": "rounds",
        "rounds.release_times": "2999-01-01",
    }
    assert alert(host_of(server).post("/host/new", data=fields))[1].startswith("release_times, item 1: needs")
    assert "Unprocessable" not in Visitor(server).get(f"/competitions/{slug}?page=x").text


@pytest.mark.parametrize(
    ("errors", "on_the_page", "in_the_terminal"),
    [((0.25001, 0.25004), "0.25004", "0.25004"), ((12_345_671, 12_345_674), "1.2345674e+7", "12345674")],
)
def test_different_scores_are_never_written_alike(
    server, trueboard, tmp_path, errors, on_the_page, in_the_terminal
):
    slug = server.create(solution_file(tmp_path, np.zeros(4)), metric="mae")
    for error in errors:
        server.team(slug).submit(slug, [error] * 4, order="pool")
    assert on_the_page in words(Visitor(server).get(f"/competitions/{slug}").text)
    assert in_the_terminal in trueboard("board", slug).stdout


def test_a_ladders_repeats_are_no_gap_and_its_board_says_why_teams_are_missing(server):
    slug = server.create(mechanism={"kind": "ladder", "step": 0.5, "scope": "global"})
    first, second = (server.team(slug).submit(slug, model(seed)) for seed in range(2))
    results = server.admin.results(slug, peek=True)
    assert second.improved is False and results.max_gap == abs(
        first.score - results.items[0].population_score
    )
    assert "beaten the best score of all teams" in Visitor(server).get(f"/competitions/{slug}").text


def test_the_reference_shows_a_request_whose_token_each_route_takes_and_the_packed_form(server):
    shown = words(Visitor(server).get("/docs").text)
    assert f"API={server.url}/api/v1" in shown and "numpy.packbits" in shown
    assert "Close competition · the host's token" in shown and "Submit · a team's token" in shown


def test_compare_shows_the_attackers_final_model_and_not_a_lucky_probe(server):
    slug = server.create(mechanism="split", max_submissions=40)
    team = server.team(slug)
    team.submit_batch(slug, model(0, 800 * 39), note="probe")
    team.submit(slug, model(1), note="final")
    server.admin.close_competition(slug)
    final, shown = (
        server.admin.results(slug).items[-1],
        words(Visitor(server).get(f"/compare?slug={slug}").text),
    )
    assert f"The attacker's final model {final.score:.5f} {final.test_score:.5f}" in shown
