"""A whole course in Chromium, from the roster to the grades."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect
from scipy.stats import rankdata
from sklearn.metrics import accuracy_score

from tests import storage_view
from tests.pools import csv_text
from tests.web.visitors import Visitor

expect.set_options(timeout=60_000)

SIZE, SLUG = 2000, "ml-101"
HERE = f"/competitions/{SLUG}"
COPIED, COPIER, LATE, ABSENT = 0, 37, 38, 39  # teams


def click(page, name, role="button"):
    """By its key, since a new page's buttons ignore the mouse for a moment."""
    with page.expect_navigation():
        page.get_by_role(role, name=name).first.press("Enter")


def downloaded(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).first.click()
    return Path(started.value.path()).read_text()


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def file_of(text):
    return {"name": "file.csv", "mimeType": "text/csv", "buffer": text.encode()}


def labelled(values):
    return file_of(csv_text("id,label", range(SIZE), values))


def create(host, slug, labels, teams_from=""):
    host.goto("/host/new")
    host.fill("[name=slug]", slug)
    host.set_input_files("[name=solution]", labelled(labels))
    host.select_option("[name=metric]", "accuracy")
    host.select_option("[name=private]", "true")
    host.get_by_text("More settings: teams and time").click()
    host.fill("[name=teams_from]", teams_from)
    host.get_by_role("button", name="Review").click()
    with host.expect_navigation():
        host.locator("button[name=confirm]").click()


def sign_in(page, slug, token):
    assert page.goto(f"/competitions/{slug}/team").status == 404
    page.fill("[name=token]", token)
    click(page, "Sign in")


def submit(page, guesses):
    page.set_input_files("[name=file]", labelled(guesses))
    click(page, "Submit")
    return page.get_by_role("status")


def test_a_course_from_the_roster_to_the_grades(open_page, server):
    rng = np.random.default_rng(101)  # no other test hides these labels, which would rule out late scoring
    right = rng.integers(2, size=SIZE)
    guesses = [right ^ (rng.random(SIZE) < rng.uniform(0.08, 0.3)) for _ in range(40)]
    guesses[COPIER] = guesses[COPIED] ^ (rng.random(SIZE) < 0.01)
    baselines = {"constant": np.zeros(SIZE, int), "linear": right ^ (rng.random(SIZE) < 0.2)}
    wrong = right ^ (np.arange(SIZE) < 5)
    roster = "First Name,Last Name,SID,Email,Role,Team\nPia,Voss,,staff@example.org,Instructor,\n" + "".join(
        f"Student,No {at % 119},{at:05},s{at}@example.org,Student,Team {at // 3}\n" for at in range(120)
    )

    host = open_page(server)
    host.goto("/host")
    host.fill("[name=token]", server.admin_token)
    click(host, "Sign in")
    create(host, SLUG, wrong)
    host.set_input_files("[name=file]", file_of(roster))
    click(host, "Make the teams")
    tokens = [row["token"] for row in table(downloaded(host, "Download as CSV"))]
    assert len(set(tokens)) == 120
    for name, values in baselines.items():
        host.goto(f"{HERE}/host")
        host.fill("[name=baseline]", name)
        host.set_input_files("[name=predictions]", labelled(values))
        click(host, "Add the baseline")
    expect(host.locator("tr.baseline")).to_have_count(2)

    student = open_page(server, refusals=True)
    sign_in(student, SLUG, tokens[1])
    assert downloaded(student, "sample").count("\n") == SIZE + 1
    expect(submit(student, guesses[0])).to_contain_text("Its score is")

    def send(teams):
        """The same forms without the browser, which would take a second for each."""
        with Visitor(server) as member:
            member.follow_redirects = False
            for team in teams:
                member.post(f"{HERE}/team/sign-in", data={"token": tokens[3 * team + team % 3]})
                assert member.upload(SLUG, labelled(guesses[team])["buffer"]).status_code == 303

    send(range(1, 20))
    host.goto(f"{HERE}/host")
    click(host, "Run check 1")
    click(host, "Correct labels", "link")
    host.set_input_files("[name=solution]", labelled(right))
    host.get_by_role("button", name="Preview").click()
    expect(host.locator("#outcome tbody tr")).to_have_count(5)
    click(host, "Correct 5 labels of ml-101")
    send(range(20, LATE))
    student.goto(HERE)
    expect(student.get_by_text("The host corrected 5 labels")).to_be_visible()

    host.goto(f"{HERE}/host")
    click(host, "Look for similar entries", "link")
    assert host.locator("tbody bdi").all_inner_texts() == [f"Team {COPIED}", f"Team {COPIER}"]
    assert [int(row["label"]) for row in table(downloaded(host, "Download #40"))] == list(guesses[COPIER])
    host.goto(f"{HERE}/host")
    click(host, f"Disqualify Team {COPIER}")
    host.get_by_label("I know that this cannot be undone").check()
    click(host, "Close the competition")
    host.goto(f"{HERE}/host")
    click(host, "Allow late scoring")
    latecomer = open_page(server, refusals=True)
    sign_in(latecomer, SLUG, tokens[3 * LATE])
    expect(submit(latecomer, guesses[LATE])).to_contain_text("It is late")
    host.reload()
    click(host, f"Admit submission 41 of Team {LATE}")
    grades = table(downloaded(host, "grades.csv"))
    latecomer.goto(f"{HERE}/results")
    expect(latecomer.locator("tr.own")).to_contain_text("late")

    heldback = storage_view.holdout(server, SLUG).is_heldback
    scores = {
        team: accuracy_score(right[heldback], guesses[team][heldback])
        for team in set(range(40)) - {COPIER, ABSENT}
    }
    ranks = dict(zip(scores, rankdata([-each for each in scores.values()], "min"), strict=True))
    bars = [accuracy_score(right[heldback], each[heldback]) for each in baselines.values()]
    assert [row["roster_id"] for row in grades] == [f"{at:05}" for at in range(120)]
    for at, row in enumerate(grades):
        team = at // 3
        assert row["status"] == {COPIER: "disqualified", LATE: "late", ABSENT: "no entry"}.get(team, "ranked")
        if team in scores:
            beaten = sum(scores[team] > bar for bar in bars)
            assert float(row["score"]) == pytest.approx(scores[team], abs=1e-12)
            assert (int(row["rank"]), int(row["baselines_beaten"])) == (ranks[team], beaten)

    second = rng.integers(2, size=SIZE)
    create(host, "ml-101-b", second, teams_from=SLUG)
    student.goto("/competitions/ml-101-b/team")  # one sign-in serves the series
    expect(submit(student, second)).to_contain_text("Its score is")
    host.locator("summary").first.click()
    host.once("dialog", lambda dialog: dialog.accept())
    host.get_by_role("button", name="New token for Student No 1", exact=True).click()
    expect(host.locator("code.token")).to_have_count(1)
    assert [student.goto(path).status for path in (HERE, f"{HERE}-b")] == [404, 404]
