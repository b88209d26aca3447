"""Pages speak in their own terms, and tell different scores apart."""

import re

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
    assert spent.endswith("A blind submission needs none, and can be one of your finals.")
    missing = Visitor(server).get("/compare?slug=absent")
    assert alert(missing) == (404, "There is no competition 'absent'. A private one needs your token.")
    fields = {
        "slug": "timed",
        "source": "synthetic",
        "mechanism": "rounds",
        "release_times": "2999-01-01",
    }
    assert alert(host_of(server).post("/host/new", data=fields))[1] == (
        "release_times, item 1: must be a date and time, such as 2030-01-31 17:00."
    )
    assert "Unprocessable" not in Visitor(server).get(f"/competitions/{slug}?page=x").text


@pytest.mark.parametrize(
    ("errors", "on_the_page", "in_the_terminal"),
    [((0.2501, 0.2514), " 0.251 ", " 0.251 "), ((12_345_671, 12_445_674), "12,400,000", "12400000")],
)
def test_a_score_is_written_with_the_digits_that_were_released(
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
    assert "Stored predictions · the host's or a team's token" in shown
    assert "Versus · a team's or the host's token, needed if it is private" in shown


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
    assert f"The attacker's final model {final.score:g} {final.test_score:g}" in shown
    assert "The attacker sent random guesses, and then a final model" in shown


def test_a_hosts_forms_are_refused_in_the_words_of_their_labels(server, tmp_path):
    slug, host = server.create(solution_file(tmp_path, "pqpq")), host_of(server)
    here = f"/competitions/{slug}/host"

    def roster(text):
        return host.post(f"{here}/roster", files={"file": ("roster.csv", text)})

    assert "with “Names”. The file has 'a', 'team_column'" in alert(roster("a,team_column\n1,2\n"))[1]
    roster("name,id,team\nAda,1,A\n")
    again = words(roster("name,id,team\nAda,1,B\n").text)
    assert "another team for 'Ada'" in again and "trueboard teams" not in again
    one_row = "\n".join(solution_file(tmp_path, "pqpq").read_text().splitlines()[:2])
    refused = host.post(f"{here}/correct", files={"solution": ("fixed.csv", one_row)})
    assert "say so with “It lists only the rows to change”" in alert(refused)[1]
    assert alert(host.post(f"{here}/edit", data={"team_quota": "ten", "shown_title": "Old"}))[1] == (
        "title: must not be empty; team_quota: must be a whole number."
    )
    fields = {"slug": "typed", "source": "synthetic", "mechanism": "rounds", "rounds.rounds": "0"}
    assert alert(host.post("/host/new", data=fields))[1] == "rounds: must be greater than or equal to 1."
    assert "?peek" not in alert(host.get(f"/competitions/{slug}/results.csv"))[1]


def test_a_page_says_in_words_when_the_daily_quota_resets(server):
    slug = server.create(daily_quota=1)
    team = server.team(slug)
    team.submit(slug, model(0))
    refused = Visitor(server).as_team(slug, team.token).upload(slug, "prediction\n" + "1\n" * 800)
    assert alert(refused)[1].endswith("The quota resets at midnight UTC.")


def test_pages_ask_for_the_order_to_be_confirmed_without_a_flag(server, tmp_path):
    slug = server.create(solution_file(tmp_path, "rsrs"))
    refused = Visitor(server).as_team(slug, server.team(slug).token).upload(slug, "label\nr\nr\ns\ns\n")
    assert alert(refused)[1].endswith("in the order of the sample submission.")
    files = {
        "solution": ("solution.csv", "label\n" + "\n".join(np.random.default_rng(0).choice(["r", "s"], 40)))
    }
    review = host_of(server).post("/host/new", data={"slug": "no-ids", "redivide": "on"}, files=files)
    assert "must confirm their order." in words(review.text)


def test_the_labelled_table_is_offered_outside_any_folded_section(server):
    unfolded = re.sub(r"<details.*?</details>", "", host_of(server).get("/host/new").text, flags=re.DOTALL)
    assert 'name="target"' in unfolded and 'name="train_fraction"' in unfolded


def test_a_gap_in_rmse_is_not_set_against_a_width_in_mse(server, tmp_path):
    solution = solution_file(tmp_path, np.linspace(0, 1, 400))
    slug = server.create(solution, metric="rmse", mechanism="gaussian", max_submissions=2, loss_bound=1)
    server.team(slug).submit(slug, [0.5] * 400, order="pool")
    server.admin.close_competition(slug)
    assert "so the margin does not bound it" in host_of(server).get(f"/competitions/{slug}/results").text


def test_the_axis_is_the_same_on_every_page_of_a_board(server):
    slug = server.create(mechanism="gaussian", max_submissions=5)
    for seed in range(3):
        server.team(slug, f"team {seed}").submit(slug, model(seed))
    pages = [Visitor(server).get(f"/competitions/{slug}?q={name}").text for name in ("", "0", "1", "2")]
    assert len({re.search(r"<tfoot>.*</tfoot>", page, re.DOTALL)[0] for page in pages}) == 1


def test_the_home_page_quotes_a_descriptions_first_paragraph(server):
    server.create(description="# Task\n\nTell **oak**\nfrom $x^2$.\n\n$$a = b$$\n\nMore rules.")
    with Visitor(server) as visitor:
        assert '<p class="muted">Tell oak from x^2.</p>' in visitor.get("/").text


@pytest.mark.parametrize("test_fraction", [0, 1], ids=["blind", "practice"])
def test_no_gap_is_shown_where_only_one_kind_of_row_is_scored(server, tmp_path, test_fraction):
    slug = server.create(solution_file(tmp_path, "ab" * 20), mechanism=None, test_fraction=test_fraction)
    server.team(slug).submit(slug, ["a"] * 40, order="pool")
    server.admin.close_competition(slug)
    page = words(host_of(server).get(f"/competitions/{slug}/results").text)
    assert "Download every score" in page and "Largest gap" not in page
