"""Every state of a submission, a team and a competition has true words."""

from tests.pools import model, solution_file
from tests.web.visitors import Visitor, alert, host_of, tokens_in, value_of, words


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
