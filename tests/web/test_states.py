"""Every state of a submission, a team and a competition has true words."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from tests.pools import csv_text, model, solution_file
from tests.web.visitors import Visitor, alert, host_of, tokens_in, value_of, words

BODY = "prediction\n" + "1\n" * 800


def test_under_rounds_each_entry_says_whether_it_will_be_scored(server, trueboard):
    slug = server.create(mechanism={"kind": "rounds", "rounds": 1})
    team = server.team(slug)
    browser = Visitor(server).as_team(slug, team.token)

    def states():
        found, page = team.submissions(slug), words(browser.get(f"/competitions/{slug}/team").text)
        printed = trueboard("submissions", slug, "--token", team.token).stdout
        assert all(each.remark in page and each.remark in printed for each in found)
        return [each.state for each in found]

    team.submit_batch(slug, model(0) + model(1))
    team.submit(slug, model(2), blind=True)
    assert states() == ["replaced", "waiting", "blind"]
    server.admin.release(slug)
    team.submit(slug, model(3))
    assert states() == ["replaced", "scored", "blind", "no_release_left"]


def test_a_blind_repeat_becomes_the_latest_and_so_a_final(server):
    slug = server.create()
    team = server.team(slug)
    for seed in (0, 1, 0):
        team.submit(slug, model(seed), blind=True)
    assert team.team(slug).finals == [1]


def test_a_team_sees_what_is_left_of_its_quotas(server):
    slug = server.create(team_quota=9, daily_quota=2)
    team = server.team(slug)
    team.submit(slug, model(0))
    shown = words(Visitor(server).as_team(slug, team.token).get(f"/competitions/{slug}/team").text)
    assert "8 submissions left in all" in shown and "left today" in shown


def test_a_wrong_invite_code_is_called_wrong_and_signing_out_ends_the_joining_form(server):
    slug, browser = server.create(invite_code="the right one"), Visitor(server)
    here = f"/competitions/{slug}/team"
    form = {
        "name": "forest",
        "retry_key": value_of(browser.get(here), "retry_key"),
        "invite_code": "the right one",
    }
    assert "is wrong" in alert(browser.post(f"{here}/join", data={**form, "invite_code": "another"}))[1]
    assert tokens_in(browser.post(f"{here}/join", data=form))
    browser.post(f"{here}/sign-out")
    assert not tokens_in(browser.post(f"{here}/join", data=form))
    assert "Join with a new team" in browser.get(here).text


def test_the_review_says_when_participants_would_get_no_data(server, tmp_path):
    files = {"solution": ("solution.csv", solution_file(tmp_path, "abab").read_bytes())}
    assert "will have no data" in host_of(server).post("/host/new", data={"slug": "bare"}, files=files).text


def test_a_host_deletes_a_file_and_a_competition(any_server, trueboard, tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.txt").write_text("About the trees.")
    slug, host = any_server.create(data=sorted(tmp_path.glob("*.txt"))), host_of(any_server)
    here = f"/competitions/{slug}"
    for _ in range(2):
        assert "a.txt is deleted" in words(host.post(f"{here}/host/delete-file", data={"name": "a.txt"}).text)
    trueboard("delete", slug, "--file", "b.txt", "--yes", TRUEBOARD_URL=any_server.url)
    assert [each.name for each in any_server.admin.competition(slug).files] == ["c.txt"]
    assert any_server.http.get(f"{here}/files/a.txt").status_code == 404
    assert "Nothing was deleted" in alert(host.post(f"{here}/host/delete", data={"slug": "another"}))[1]
    assert f"{slug} is deleted" in words(host.post(f"{here}/host/delete", data={"slug": slug}).text)
    assert any_server.http.get(here).status_code == 404


def _signed_in(server, slug):
    """A team's client, its browser, and a function that reads its page."""
    team = server.team(slug)
    browser = Visitor(server).as_team(slug, team.token)
    return team, browser, lambda: words(browser.get(f"/competitions/{slug}/team").text)


def test_a_disqualified_team_is_offered_and_promised_nothing(server):
    slug = server.create(mechanism="rounds")
    team, _, page = _signed_in(server, slug)
    team.submit(slug, model(0))
    offers = [
        "Blind:",
        "Save the finals",
        "decides your final rank",
        "will score this one",
        "Invite a member",
    ]
    assert [each for each in offers if each in page()] == offers
    server.admin.disqualify(slug, 1)
    assert "has disqualified this team" in page() and not [each for each in offers if each in page()]


def test_a_blind_submission_is_advised_only_to_a_team_with_quota_left(server):
    slug = server.create(max_submissions=1, team_quota=1)
    (team, _, spent), (_, _, fresh) = _signed_in(server, slug), _signed_in(server, slug)
    team.submit(slug, model(0))
    assert "The budget is spent" in spent() and "can still be" not in spent()
    assert "A blind submission can still be" in fresh()


def test_a_repeat_says_what_still_stands_and_saved_picks_say_that_they_stay(server):
    slug = server.create(mechanism="gaussian", max_submissions=5)
    team, browser, page = _signed_in(server, slug)
    browser.upload(slug, BODY)
    team.submit(slug, model(0))
    team.pick_finals(slug, [2])
    assert "The live board shows submission 2. Your final is submission 2." in words(
        browser.upload(slug, BODY).text
    )
    assert "They stay your finals, even if a later submission does better" in page()


def test_a_repeat_after_a_check_gives_the_score_on_the_board(server):
    slug = server.create(mechanism="checked", synthetic={"test_size": 7001, "heldback_size": 999})
    team, browser, _ = _signed_in(server, slug)
    browser.upload(slug, body := "prediction\n" + "1\n" * 8000)
    server.admin.release(slug)
    [line] = team.leaderboard(slug)
    assert f"Its score is {line.score:.4f}" in words(browser.upload(slug, body).text)


def test_rounds_say_what_the_next_release_does_and_when_none_is_left(server):
    slug = server.create(mechanism={"kind": "rounds", "rounds": 2})
    _, browser, page = _signed_in(server, slug)

    def board():
        return words(browser.get(f"/competitions/{slug}").text)

    assert "Scores appear with the first release" in board()
    server.team(slug).submit(slug, model(0))
    server.admin.release(slug)
    server.admin.disqualify(slug, 2)
    browser.upload(slug, BODY)
    assert "Scores appear with the next release" in board() and "No release is left" not in page()
    server.admin.release(slug)
    assert "No release is left, so a new submission gets no score" in page()
    gap = server.admin.results(slug, peek=True).max_gap
    assert f"off by {gap:.2g}<" in host_of(server).get(f"/compare.svg?slug={slug}").text
    assert "The best is that of any release" in page()


@pytest.mark.parametrize("checks", [0, 1])
def test_no_check_is_promised_when_none_can_come(server, checks):
    slug, visitor = server.create(mechanism={"kind": "checked", "rounds": 1}), Visitor(server)
    server.team(slug).submit(slug, model(0))
    assert "No check has run yet" in visitor.get(f"/competitions/{slug}").text
    if checks:
        server.admin.release(slug)
        server.team(slug).submit(slug, model(1))
    else:
        server.admin.close_competition(slug)
    shown = words(visitor.get(f"/competitions/{slug}").text)
    assert ("not checked" if checks else "No check ran before the close") in shown
    assert not re.search(r"(run|checked) yet|will be certified", shown)


def test_late_work_is_not_held_to_the_total_quota_and_an_admitted_entry_has_a_rank(server):
    slug = server.create(team_quota=1)
    team, browser, page = _signed_in(server, slug)
    team.submit(slug, model(0))
    server.admin.close_competition(slug)
    server.admin.edit_competition(slug, late=True)
    assert "left in all" not in page()
    assert "It is late, so it has no rank" in words(browser.upload(slug, BODY).text)
    server.admin.admit(slug, 2, even_if_worse=True)
    shown = words(browser.upload(slug, BODY).text)
    assert "The host admitted it late" in shown and "has no rank" not in shown
    assert team.submissions(slug)[-1].state == "admitted"


def test_a_final_rank_that_is_shared_says_so(server):
    slug = server.create()
    teams = [_signed_in(server, slug) for _ in "12"]
    for team, _, _ in teams:
        team.submit(slug, model(0))
    server.admin.close_competition(slug)
    assert all("Your final rank is 1 (tied)" in page() for _, _, page in teams)


def test_before_the_start_no_page_asks_for_a_submission(server):
    slug = server.create(starts_at=datetime.now(UTC) + timedelta(days=1))
    _, browser, page = _signed_in(server, slug)
    board = words(browser.get(f"/competitions/{slug}").text)
    assert "See your team" in board and "Be the first" not in board
    assert "You can download the data and submit from" in page() and "Attachments" not in page()


def test_a_refusal_is_a_whole_sentence_without_its_command(server):
    slug, host = server.create(terms="Be fair."), host_of(server)
    here = f"/competitions/{slug}"
    assert alert(Visitor(server).get(f"{here}/sample-submission"))[1].endswith(f"accept them at {here}/team.")
    server.admin.close_competition(slug)
    assert alert(host.get(f"{here}/grades.csv?for=canvas"))[1].endswith("or export the plain grades.")
    assert "Points for Canvas" not in host.get(f"{here}/host").text


def test_blocks_of_time_are_not_counted_as_rows_and_a_copy_says_why_it_has_no_ranks(server, tmp_path):
    table = tmp_path / "table.csv"
    table.write_text(
        csv_text("day,wind,level", range(800), range(800, 0, -1), [1.02**at for at in range(800)])
    )
    slug = server.create(table, target="level", metric="rmse", train_fraction=0.5, time_column=["day"])
    about = server.admin.competition(slug)
    server.team(slug).submit(slug, [1.0] * about.pool_size, order="pool")
    server.admin.close_competition(slug)
    page = words(Visitor(server).get(f"/competitions/{slug}/results").text)
    assert f"{about.heldback_size} held-back groups" in page
    copy = words(server.admin.export_site(slug, tmp_path / "site").read_text())
    assert "There are no possible ranks, since" in copy and "Error bars and" not in copy
