"""Baselines, late work and grades."""

import csv
import io

import pytest

from tests.pools import model, post, refusal, refused_for, released, solution_file
from tests.web.visitors import Visitor, host_of, words
from trueboard_client import ApiError

HALVES = ["Public"] * 10 + ["Private"] * 10


def guesses(public_wrong, private_wrong):
    return dict(enumerate(("b" * public_wrong).ljust(10, "a") + ("b" * private_wrong).ljust(10, "a")))


def create(server, folder, **settings):
    return server.create(solution_file(folder, "a" * 20, HALVES), classes=["a", "b"], **settings)


def test_a_baseline_is_charged_and_stands_among_the_teams_with_no_rank(any_server, tmp_path):
    slug, admin = create(any_server, tmp_path, max_submissions=5, team_quota=1), any_server.admin
    for name, wrong in (("Oak", 1), ("Elm", 3), ("Ash", 5)):
        any_server.team(slug, name).submit(slug, guesses(wrong, wrong))
    first = admin.add_baseline(slug, "linear", guesses(2, 4))
    assert (first.score, first.remaining) == (0.2, 1)
    assert admin.add_baseline(slug, "linear", guesses(2, 4)) == first
    for name in ("linear", "oak"):
        with pytest.raises(ApiError) as refused:
            admin.add_baseline(slug, name, guesses(0, 0))
        assert refused.value.code == "name_taken"
    admin.add_baseline(slug, "oracle", guesses(0, 0))
    with refused_for("budget_exhausted"):
        admin.add_baseline(slug, "spare", guesses(9, 9))
    assert (admin.competition(slug).teams, len(admin.teams(slug)), len(admin.baselines(slug))) == (3, 3, 2)

    live = [("oracle", None), ("Oak", 1), ("linear", None), ("Elm", 2), ("Ash", 3)]
    assert [(each.team, each.rank) for each in admin.leaderboard(slug)] == live
    pages = [
        any_server.http.get(f"/competitions/{slug}/leaderboard?limit=2&cursor={at}").json()
        for at in (0, 2, 4)
    ]
    assert [(each["team"], each["rank"]) for page in pages for each in page["items"]] == live
    assert "linear baseline" in words(Visitor(any_server).get(f"/competitions/{slug}").text)
    admin.close_competition(slug)
    final = admin.final(slug)
    assert [each.rank for each in final] == [None, 1, 2, None, 3]
    assert [(each.team, each.shared_rank, each.baseline) for each in final][2:4] == [
        ("Elm", 2, False),
        ("linear", None, True),
    ]
    assert max(each.possible_ranks[1] for each in final if not each.baseline) == 3
    assert "linear baseline" in words(Visitor(any_server).get(f"/competitions/{slug}/results").text)


def test_under_rounds_a_baseline_waits_for_a_release(server, tmp_path):
    slug = create(server, tmp_path, mechanism={"kind": "rounds", "rounds": 1})
    assert server.admin.add_baseline(slug, "linear", guesses(2, 4)).score is None
    assert server.admin.leaderboard(slug) == []
    server.admin.release(slug)
    assert [each.score for each in server.admin.leaderboard(slug)] == [0.2]


def test_late_work_changes_no_board_until_it_is_admitted(any_server):
    slug, admin = any_server.create(mechanism="gaussian", max_submissions=1, team_quota=1), any_server.admin
    team = any_server.team(slug)
    team.submit(slug, model(0))
    admin.close_competition(slug)
    boards = admin.leaderboard(slug), admin.final(slug)
    assert refusal(post(any_server, slug, team.token, model(1))) == (409, "competition_closed")
    with refused_for("competition_closed"):
        admin.edit_competition(slug, team_quota=5)
    admin.edit_competition(slug, late=True)
    late = team.submit(slug, model(1))
    assert (late.late, late.interval, late.score) == (
        True,
        None,
        released(admin.results(slug).items[1].population_score),
    )
    assert (admin.leaderboard(slug), admin.final(slug)) == boards
    with refused_for("not_found"):
        admin.admit(slug, 1)
    admin.admit(slug, late.id, even_if_worse=True)
    assert [(each.submission_id, each.score, each.late) for each in admin.final(slug)] == [
        (2, late.score, True)
    ]
    admin.admit(slug, late.id, admitted=False)
    assert admin.final(slug) == boards[1]


def test_a_late_entry_is_given_no_certainty(server):
    slug, admin = server.create(), server.admin
    punctual, tardy = server.team(slug, "Oak"), server.team(slug, "Elm")
    punctual.submit(slug, model(0))
    admin.close_competition(slug)
    admin.edit_competition(slug, late=True)
    admin.admit(slug, tardy.submit(slug, model(1)).id)
    with refused_for("late_submission"):
        punctual.versus(slug, 1, 2)
    lines = {each.team: each for each in admin.final(slug)}
    assert (lines["Elm"].error_bar, lines["Elm"].possible_ranks) == (None, None)
    assert lines["Oak"].error_bar and list(lines["Oak"].possible_ranks) == [1, 2]
    page = host_of(server).get(f"/competitions/{slug}/results").text
    assert "A late entry has no error bar" in page and "not stored" not in page


def test_late_scores_are_not_plotted_as_released_ones(server):
    slug, host = server.create(), host_of(server)
    team = server.team(slug)
    server.admin.close_competition(slug)
    server.admin.edit_competition(slug, late=True)
    team.submit(slug, model(0))
    page = host.get(f"/competitions/{slug}/results").text
    assert "Final board" in page and "agreement.svg" not in page


def test_no_late_score_while_an_open_competition_hides_the_same_rows(any_server, tmp_path):
    labels = [f"{byte % 2}" for byte in model(77, 1600)]
    solution, admin = solution_file(tmp_path, labels), any_server.admin
    first = any_server.create(solution)
    team = any_server.team(first)
    admin.close_competition(first)
    admin.edit_competition(first, late=True)
    second = any_server.create(solution, private=True)
    paused = post(any_server, first, team.token, model(0, 200), query="?order=pool")
    assert refusal(paused) == (409, "competition_closed") and second not in paused.text
    with pytest.raises(ApiError, match=second):
        admin.edit_competition(first, late=True)
    admin.close_competition(second)
    assert team.submit(first, model(0, 200), order="pool").late


def test_every_student_has_one_row_of_grades(server, tmp_path):
    slug, admin = create(server, tmp_path, metric="accuracy"), server.admin
    (tmp_path / "roster.csv").write_text(
        "name,id,team\na,1,Oak\nb,2,Oak\nc,3,Elm\nd,4,Ash\ne,5,Fir\n=f,6,Yew\n"
    )
    _, oak, elm, ash, fir, _ = admin.import_roster(slug, tmp_path / "roster.csv")
    for person, wrong in ((oak, 1), (elm, 1), (ash, 4), (fir, 0)):
        server.client(person.token).submit(slug, guesses(0, wrong))
    admin.add_baseline(slug, "linear", guesses(0, 4))
    admin.add_baseline(slug, "constant", guesses(0, 5))
    admin.disqualify(slug, fir.id)
    with refused_for("competition_open"):
        admin.export(slug, "grades")
    admin.close_competition(slug)
    with refused_for("forbidden"):
        server.client(oak.token).export(slug, "grades")
    rows = list(csv.reader(io.StringIO(admin.export(slug, "grades").decode())))
    assert [row[:8] for row in rows[1:]] == [
        ["1", "a", "Oak", "ranked", "0.9", "1", "2", "linear; constant"],
        ["2", "b", "Oak", "ranked", "0.9", "1", "2", "linear; constant"],
        ["3", "c", "Elm", "ranked", "0.9", "1", "2", "linear; constant"],
        ["4", "d", "Ash", "ranked", "0.6", "3", "1", "constant"],
        ["5", "e", "Fir", "disqualified", "", "", "", ""],
        ["6", "'=f", "Yew", "no entry", "", "", "", ""],
    ]
    assert rows[1][9] == f"{server.client(oak.token).submissions(slug)[0].created_at:%Y-%m-%dT%H:%M:%SZ}"


def test_an_assistant_cannot_read_the_labels_from_a_perfect_baseline(server, tmp_path):
    slug = create(server, tmp_path)
    oracle = server.admin.add_baseline(slug, "oracle", guesses(0, 0))
    sent = server.team(slug).submit(slug, guesses(1, 1))
    assistant = server.client(server.admin.add_host(slug, "sam@example.org", "assistant").token)
    assert assistant.predictions(slug, sent.id) and server.admin.predictions(slug, oracle.id)
    with refused_for("forbidden"):
        assistant.predictions(slug, oracle.id)
    page = f"/competitions/{slug}/submissions/{oracle.id}/predictions.csv"
    assert Visitor(server).as_host(assistant.token).get(page).status_code == 403
