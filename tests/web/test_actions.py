"""Clicks and forms that come twice, late, or from an older tab."""

import pytest
from playwright.sync_api import expect

from tests.pools import model, solution_file
from tests.web.test_browser import go, sign_in_as_host, type_in
from tests.web.visitors import Visitor, alert, host_of, tokens_in, value_of, words

BODY = "prediction\n" + "1\n" * 800


@pytest.mark.parametrize("script", [True, False])
def test_a_second_click_that_lands_on_the_reloaded_page_does_nothing(open_page, server_process, script):
    server = server_process
    slug, page = server.create(mechanism="rounds"), open_page(server, java_script_enabled=script)
    for number in range(12):
        server.team(slug, f"team {number}").submit(slug, model(number))
    page.goto(f"/competitions/{slug}/host")
    page.fill("[name=token]", server.admin_token)
    page.keyboard.press("Enter")
    # A busy machine could outlast the guard, so time stands still for it where the second click comes.
    timeline = page.context.new_cdp_session(page)
    timeline.send("Animation.enable")
    for first, second in [("Disqualify team 1", "Disqualify team 2"), ("Release round 1", "Release round 2")]:
        page.get_by_role("button", name=first, exact=True).click(trial=True)
        timeline.send("Animation.setPlaybackRate", {"playbackRate": 0})
        with page.expect_navigation():
            page.get_by_role("button", name=first, exact=True).click(force=True)
        page.get_by_role("button", name=second, exact=True).click(force=True)
        timeline.send("Animation.setPlaybackRate", {"playbackRate": 1})
        expect(page.get_by_role("status")).to_contain_text(
            "team 1 is disqualified" if "team" in first else "Round 1 is out"
        )
    assert [each.name for each in server.admin.teams(slug) if each.disqualified] == ["team 1"]
    assert server.admin.competition(slug).released_rounds == 1


def test_an_older_tab_changes_only_what_was_typed_in_it_and_text_outlives_the_sign_in(
    open_page, server_process
):
    server = server_process
    slug, page = server.create(description="old\n\nwords"), open_page(server, refusals=True)
    page.goto(f"/competitions/{slug}/host")
    sign_in_as_host(page, server)
    server.admin.edit_competition(slug, description="newer")
    type_in(page, "title", "Typed")
    page.context.clear_cookies()
    go(page, "button", "Save the details")
    go(page, "link", "Sign in")
    sign_in_as_host(page, server)
    expect(page.locator("[name=title]")).to_have_value("Typed")
    go(page, "button", "Save the details")
    assert (server.admin.competition(slug).title, server.admin.competition(slug).description) == (
        "Typed",
        "newer",
    )


def test_a_tab_that_shows_one_team_never_uploads_for_another(server):
    slug = server.create()
    first, second = server.team(slug), server.team(slug)
    browser = Visitor(server).as_team(slug, first.token)
    action = f"/competitions/{slug}/team/submit?team=1"
    assert action in browser.get(f"/competitions/{slug}/team").text
    assert alert(browser.as_team(slug, second.token).post(action, files={"file": ("a.csv", BODY)}))[0] == 409
    assert second.submissions(slug) == []


def test_a_teams_page_tells_the_task_a_repeat_refused_picks_and_the_outcome(server, tmp_path):
    (tmp_path / "notes.txt").write_text("About the trees.")
    slug = server.create(solution_file(tmp_path, ["oak", "elm"] * 2), data=[tmp_path / "notes.txt"])
    team, here = server.team(slug), f"/competitions/{slug}/team"
    browser = Visitor(server).as_team(slug, team.token)
    assert "Predict label for each id . The classes are elm , oak . The data is in notes.txt" in words(
        browser.get(here).text
    )
    sent = [
        words(browser.upload(slug, "label\n" + f"{each}\n" * 4, order="pool").text)
        for each in ("oak", "elm", "oak")
    ]
    assert "Submission 2 is in" in sent[1] and "These are the predictions of submission 1" in sent[2]
    team.pick_finals(slug, [1])
    server.admin.close_competition(slug)
    refused = browser.post(f"{here}/finals", data={"final": 2})
    assert "Your picks are saved" not in refused.text and "Your final rank is 1" in words(refused.text)
    assert (
        'Submission 1 is a final" checked' in refused.text
        and 'Submission 2 is a final" checked' not in refused.text
    )


def test_a_host_is_told_of_releases_that_an_earlier_deadline_cuts_off(server):
    slug = server.create(mechanism="rounds", release_times=["2997-01-01T00:00Z", "2999-01-01T00:00Z"])
    server.admin.edit_competition(slug, deadline="2998-01-01T00:00Z")
    shown = words(host_of(server).get(f"/competitions/{slug}/host").text)
    assert "before 1 scheduled release, from 1 Jan 2999" in shown and "takes its place" in shown


def test_an_older_tab_that_was_refused_once_still_leaves_a_newer_deadline_alone(server):
    slug, host = server.create(), host_of(server)
    server.admin.edit_competition(slug, deadline="2999-01-01T00:00Z")
    edit = f"/competitions/{slug}/host/edit"
    refused = host.post(edit, data={"team_quota": "-1"})
    assert alert(refused)[0] == 422
    host.post(edit, data={"team_quota": "9", "shown_deadline": value_of(refused, "shown_deadline")})
    assert (server.admin.competition(slug).team_quota, server.admin.competition(slug).deadline.year) == (
        9,
        2999,
    )


def test_reloading_a_teams_new_token_keeps_it_working(server):
    slug, host = server.create(), host_of(server)
    server.team(slug, "forest")
    here = f"/competitions/{slug}/host"
    form = {name: value_of(host.get(here), name) for name in ("retry_key", "asked_at")}
    [first], [second] = (tokens_in(host.post(f"{here}/teams/1/token", data=form)) for _ in "12")
    assert first == second and server.client(first).team(slug).name == "forest"


def test_a_host_renames_a_team_and_finds_one_by_roster_id(server):
    slug, host = server.create(), host_of(server)
    here = f"/competitions/{slug}/host"
    host.post(f"{here}/roster", files={"file": ("roster.csv", "name,id\nforest,s17\nridge,s28\n")})
    host.post(f"{here}/teams/2", data={"name": "lasso"})
    found = host.get(here, params={"q": "s28"}).text
    assert "Disqualify lasso" in found and "Disqualify forest" not in found
