"""Chromium, driven by the keyboard alone."""

import re
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.pools import csv_text, model, solution_file
from tests.servers import Server
from trueboard.core.mechanisms import MECHANISMS

expect.set_options(timeout=60_000)


def labels(seed):
    """No id predicts them, and no other test's competition hides the same ones."""
    return np.random.default_rng(seed).choice(["a", "b"], 4000)


@pytest.fixture(scope="module")
def server(server_process):
    return server_process


def reach(page, target):
    """Tab to the target from the stop before it."""
    page.wait_for_load_state()
    target.press("Shift+Tab")
    page.keyboard.press("Tab")
    expect(target).to_be_focused()


def type_in(page, name, text):
    reach(page, page.locator(f"[name='{name}']"))
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type(text)


def press(page, role, name):
    reach(page, page.get_by_role(role, name=name).first)
    page.keyboard.press("Space" if role == "checkbox" else "Enter")


def go(page, role, name):
    with page.expect_navigation():
        press(page, role, name)


def choose_file(page, name, path):
    with page.expect_file_chooser() as chooser:
        reach(page, page.locator(f"input[name={name}]"))
        page.keyboard.press("Space")
    chooser.value.set_files(path)


def download(page, name):
    with page.expect_download() as started:
        press(page, "link", name)
    return Path(started.value.path()).read_text()


def sign_in_as_host(page, server):
    type_in(page, "token", server.admin_token)
    go(page, "button", "Sign in")


def join(page, slug, name):
    page.goto(f"/competitions/{slug}")
    go(page, "link", "Join, and submit")
    type_in(page, "name", name)
    go(page, "button", "Join")
    token = page.locator("#token").inner_text()
    go(page, "link", "Make a submission")
    return token


def submit(page, folder, guesses, note):
    path = folder / f"{note}.csv"
    path.write_text(csv_text("id,label", range(len(guesses)), guesses))
    choose_file(page, "file", path)
    type_in(page, "note", note)
    go(page, "button", "Submit")


def expect_pictures(page, count):
    expect(page.locator("img.plot")).to_have_count(count)
    for picture in page.locator("img.plot").all():
        assert picture.evaluate("async each => { await each.decode(); return each.naturalWidth; }") > 0


def test_a_whole_competition(open_page, tmp_path):
    with Server(tmp_path / "home") as server:
        host, forest, ridge, watcher = (open_page(server) for _ in range(4))
        host.goto("/")
        expect(host.locator("pre")).to_contain_text("trueboard create")
        go(host, "link", "create it in the browser")
        sign_in_as_host(host, server)
        type_in(host, "slug", "trees")
        type_in(host, "title", "Trees")
        type_in(host, "description", "Tell **a** from b. ![map](https://elsewhere.invalid/map.png)")
        choose_file(host, "solution", solution_file(tmp_path, truth := labels(0)))
        (tmp_path / "train.csv").write_text("id,height\n")
        choose_file(host, "data", tmp_path / "train.csv")
        reach(host, host.get_by_role("radio", name="The planner's advice"))
        for _ in range(1 + list(MECHANISMS).index("rounds")):
            host.keyboard.press("ArrowDown")
        type_in(host, "rounds.rounds", "2")
        press(host, "button", "Review")
        host.get_by_role("radio", name="It holds none").press("Space")  # asked of a table with no rows
        press(host, "button", "Go on")
        expect(host.locator("#outcome")).to_contain_text("Attack gain")
        assert server.admin.competitions() == []
        go(host, "button", "Create the competition")

        watcher.clock.install()
        watcher.goto("/competitions/trees")
        expect(watcher.locator("#about strong")).to_have_text("a")
        assert download(watcher, "train.csv") == "id,height\n"
        token = join(forest, "trees", "forest")
        join(ridge, "trees", "ridge")
        submit(forest, tmp_path, truth, "right")
        submit(forest, tmp_path, np.where(truth == "a", "b", "a"), "wrong")
        submit(ridge, tmp_path, "a" * 4000, "constant")
        go(host, "button", "Release round 1")
        watcher.clock.fast_forward(10_000)
        expect(watcher.locator("#standings tbody th")).to_have_text(["ridge", "forest"])  # with no reload
        expect(watcher.locator("#standings svg")).to_have_count(2)

        go(forest, "button", "Sign out of the team")
        go(forest, "link", "Take part")
        type_in(forest, "token", token)
        go(forest, "button", "Sign in")
        press(forest, "checkbox", "Submission 1 is a final")
        go(forest, "button", "Save the finals")
        expect(forest.locator("#submissions")).to_contain_text("Your picks are saved")

        press(host, "checkbox", "cannot be undone")
        go(host, "button", "Close the competition")
        watcher.clock.fast_forward(10_000)
        expect_pictures(host, 2)
        assert len(download(host, "Download every score").splitlines()) == 4
        go(watcher, "link", "See the final board")
        expect(watcher.locator("tbody tr")).to_have_text(
            [re.compile(r"1\s+▲ 1\s+forest\D+0\.000"), re.compile(r"2\s+▼ 1\s+ridge\D+0\.[45]")]
        )
        expect_pictures(watcher, 0)

        go(host, "link", "Compare")
        press(host, "checkbox", "Trees")
        go(host, "button", "Compare")
        expect_pictures(host, 1)
        go(host, "link", "API")
        expect(host.locator("main")).to_contain_text("/api/v1/competitions/{slug}/submissions")
        go(host, "button", "Sign out")
        expect(host.get_by_role("link", name="Sign in", exact=True)).to_be_visible()


def test_a_host_manages_teams(open_page, server, tmp_path):
    slug, page = server.create(), open_page(server)
    page.goto(f"/competitions/{slug}/host")
    sign_in_as_host(page, server)
    (tmp_path / "roster.csv").write_text("name,id\nforest,s1\nridge,s2\n")
    choose_file(page, "file", tmp_path / "roster.csv")
    go(page, "button", "Make the teams")
    tokens = page.locator("code.token").all_inner_texts()
    assert re.findall(r"tb_team_[\w-]+", download(page, "Download as CSV")) == tokens
    go(page, "link", "Back to the teams")
    type_in(page, "q", "RID")
    go(page, "button", "Find")
    expect(page.locator("#teams tbody tr")).to_have_count(1)
    go(page, "button", "Disqualify ridge")
    assert [team.disqualified for team in server.admin.teams(slug)] == [False, True]
    page.once("dialog", lambda dialog: dialog.accept())
    go(page, "button", "New token for ridge")
    assert page.locator("code.token").inner_text() not in tokens
    go(page, "link", "Back to the teams")
    type_in(page, "title", "Renamed")
    go(page, "button", "Save the details")
    expect(page.locator("h1")).to_have_text("Renamed")


def test_a_refusal_stands_beside_its_form_and_loses_nothing(open_page, server, tmp_path):
    slug, page = server.create(solution_file(tmp_path, "abab")), open_page(server, refusals=True)
    join(page, slug, "forest")
    submit(page, tmp_path, "aba", "short")
    expect(page.locator("form[action*=submit]").get_by_role("alert")).to_contain_text("missing")
    expect(page.get_by_role("alert")).to_be_focused()
    expect(page.locator("[name=note]")).to_have_value("short")

    page.goto("/host/new")
    sign_in_as_host(page, server)
    type_in(page, "slug", slug)
    choose_file(page, "solution", solution_file(tmp_path, labels(1)))
    press(page, "button", "Review")
    expect(page.get_by_role("alert")).to_contain_text("Choose another slug")
    type_in(page, "slug", f"{slug}-2")
    page.keyboard.press("Enter")
    expect(page.locator("#outcome")).to_contain_text("2,000")  # the file is still chosen
    type_in(page, "daily_quota", "5")
    expect(page.get_by_role("button", name="Create")).to_have_count(0)


def test_creating_works_without_javascript(open_page, server, tmp_path):
    page, path = open_page(server, java_script_enabled=False), solution_file(tmp_path, labels(2))
    page.goto("/host/new")
    page.fill("[name=token]", server.admin_token)
    page.keyboard.press("Enter")
    page.fill("[name=slug]", "no-script")
    for button in ("Review", "Create the competition"):
        page.set_input_files("[name=solution]", path)
        with page.expect_navigation():
            page.get_by_role("button", name=button).press("Enter")
    assert server.admin.competition("no-script").pool_size == 4000


def test_no_page_is_wider_than_a_phone(open_page, server):
    slug = server.create(
        mechanism="gaussian", max_submissions=9, title="W" * 200, description=f"```\n{'x' * 300}\n```"
    )
    page = open_page(server, viewport={"width": 340, "height": 700}, color_scheme="dark")
    team, here = server.team(slug, "W" * 80), f"/competitions/{slug}"
    team.submit(slug, model(0), note="W" * 500)
    server.admin.close_competition(slug)
    for path, token in ((f"{here}/team", team.token), ("/host", server.admin_token)):
        page.goto(path)
        type_in(page, "token", token)
        go(page, "button", "Sign in")
    endings = ("", "/team", "/results", "/host")
    for path in ["/", "/docs", "/host/new", f"/compare?slug={slug}", *(here + each for each in endings)]:
        page.goto(path)
        assert page.evaluate("document.documentElement.scrollWidth") == 340, path
    page.locator("#teams summary").click()
    for button in page.locator("#teams button").all():
        box = button.bounding_box()
        assert box["x"] + box["width"] < 340 and box["height"] < 50, button.inner_text()


def test_a_phone_shows_an_intervals_numbers_whole_names_and_the_release_near_the_top(
    open_page, server, tmp_path
):
    solution = solution_file(tmp_path, range(40))
    slug = server.create(solution, metric="mae", mechanism="rounds", loss_bound=1_000_000)
    for number in range(20):
        server.team(slug, f"forest{number}").submit(slug, [876_543.21 + number] * 40, order="pool")
    server.admin.release(slug)
    page = open_page(server, viewport={"width": 375, "height": 700})
    page.goto(f"/competitions/{slug}")
    expect(page.locator("#standings td.bar small").first).to_be_visible()
    assert page.locator("#standings bdi").first.evaluate("name => name.getClientRects().length") == 1
    page.goto(f"/competitions/{slug}/host")
    sign_in_as_host(page, server)
    assert page.get_by_role("button", name="Release round 2").bounding_box()["y"] < 1000
