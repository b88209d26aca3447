"""A private course in Chromium, from the roster to the gradebook. No file is edited on the way."""

import csv
import io
import zipfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import expect
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score
from sklearn.neighbors import KNeighborsClassifier

from tests.course.test_extensions import let_pass

PEOPLE = ["Lund, Åsa", "Berg, Bo", "Roy, Cy", "Dahl, Di"]
MODELS = {"linear": LogisticRegression(), "nearest": KNeighborsClassifier(1), "constant": DummyClassifier()}
POINTS = {"linear": 6, "constant": 4}
NOW = datetime.now(UTC)


def in_days(count):
    return f"{NOW + timedelta(days=count):%Y-%m-%dT%H:%M}"


def roster(path, teams):
    rows = [
        [name, 500 + at, f"00{at}", f"user{at}", "A", f"user{at}@example.org", team]
        for at, (name, team) in enumerate(zip(PEOPLE, teams, strict=True))
    ]
    heading = ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Email", "Team"]
    pd.DataFrame(rows, columns=heading).to_csv(path, index=False)
    return path


class Assignment:
    """Its files, each model's predictions, and scikit-learn's score for them on the held-back rows."""

    def __init__(self, folder, slug, seed):
        self.slug, self.folder = slug, folder / slug
        self.folder.mkdir()
        x, y = make_classification(700, 6, flip_y=0.15, random_state=seed)
        ids, self.scores = [f"{slug}-{at}" for at in range(400)], {}
        usage = np.random.default_rng(seed).permutation(["Public", "Private"] * 200)
        pd.DataFrame({"id": ids, "label": y[300:], "Usage": usage}).to_csv(
            self.folder / "solution.csv", index=False
        )
        for name, model in MODELS.items():
            guess = model.fit(x[:300], y[:300]).predict(x[300:])
            pd.DataFrame({"id": ids, "label": guess}).to_csv(self.folder / f"{name}.csv", index=False)
            self.scores[name] = accuracy_score(y[300:][usage == "Private"], guess[usage == "Private"])

    def points(self, model):
        return sum(each for name, each in POINTS.items() if self.scores[model] >= self.scores[name])


def click(page, name, role="button"):
    """By its key, since a new page's buttons ignore the mouse for a moment."""
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).press("Enter")


def fetch(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).click()
    return Path(started.value.path()).read_bytes()


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def follow(page, link):
    page.goto(link)
    click(page, "Sign in")
    return page


def create(teacher, work, **typed):
    teacher.goto("/host/new")
    teacher.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    teacher.set_input_files("[name=solution]", work.folder / "solution.csv")
    for name, value in {"slug": work.slug, "deadline": in_days(1), **typed}.items():
        field = teacher.locator(f"[name={name}]")
        (field.select_option if name in ("metric", "private") else field.fill)(value)
    teacher.get_by_role("button", name="Review").press("Enter")
    click(teacher, "Create the competition")
    for name, points in POINTS.items():
        teacher.fill("[name=baseline]", name)
        teacher.set_input_files("[name=predictions]", work.folder / f"{name}.csv")
        teacher.get_by_role("textbox", name="Points Optional").fill(str(points))
        click(teacher, "Add the baseline")
        click(teacher, "Manage", "link")


def submit(student, work, model, *attached):
    student.goto(f"/competitions/{work.slug}/team")
    student.set_input_files("[name=file]", work.folder / f"{model}.csv")
    student.set_input_files("[name=attachment]", attached)
    click(student, "Submit")
    expect(student.get_by_role("status")).to_contain_text("is in")


def check_grades(teacher, work, models):
    teacher.goto(f"/competitions/{work.slug}/host")
    grades = {each["name"]: each for each in rows_of(fetch(teacher, "grades.csv"))}
    canvas = {each["ID"]: each[work.slug] for each in rows_of(fetch(teacher, "Points for Canvas"))}
    moodle = {each["Email address"]: each[work.slug] for each in rows_of(fetch(teacher, "Points for Moodle"))}
    assert (canvas.pop(""), len(canvas), len(moodle)) == ("10", len(PEOPLE), len(PEOPLE))
    for at, (name, model) in enumerate(zip(PEOPLE, models, strict=True)):
        assert grades[name]["score"] == (f"{work.scores[model]:.3g}" if model else "")
        points = str(work.points(model) if model else 0)
        assert grades[name]["points"] == canvas[str(500 + at)] == moodle[f"user{at}@example.org"] == points


def test_a_private_course_with_two_assignments(server, open_page, tmp_path):
    first, second = Assignment(tmp_path, "course-1", 1), Assignment(tmp_path, "course-2", 2)
    assert [first.points(name) for name in MODELS] == [10, 4, 4]
    teacher, stranger = open_page(server), open_page(server, refusals=True)
    teacher.goto("/sign-in")
    teacher.fill("[name=token]", server.admin_token)
    click(teacher, "Sign in")
    create(teacher, first, metric="accuracy", private="true")
    teacher.set_input_files("[name=file]", roster(tmp_path / "roster.csv", ["Oak", "Oak", "Elm", "Ash"]))
    click(teacher, "Make the teams")
    links = [each["link"] for each in rows_of(fetch(teacher, "Download as CSV"))]
    asa, bo, cy, di = (follow(open_page(server), link) for link in links)
    click(teacher, "Manage", "link")
    teacher.fill("[name=email]", "sam@example.org")
    teacher.select_option("[name=role]", "assistant")
    click(teacher, "Add them")
    assistant = follow(open_page(server), teacher.inner_text("#link"))

    (report := tmp_path / "report.pdf").write_bytes(b"%PDF our report")
    submit(asa, first, "linear", report)
    assistant.get_by_label("Edit Elm").click()
    assistant.get_by_label("Deadline of Elm, in UTC").fill(in_days(3))
    click(assistant, "Extend the deadline of Elm")
    let_pass(server, first.slug, 2)
    di.reload()
    expect(di.get_by_text("The deadline has passed.")).to_be_visible()
    submit(cy, first, "nearest")
    let_pass(server, first.slug, 2)
    check_grades(teacher, first, ["linear", "linear", "nearest", None])
    with zipfile.ZipFile(io.BytesIO(fetch(assistant, "attachments"))) as archive:
        assert [archive.read(name) for name in archive.namelist()] == [b"%PDF our report"]

    create(teacher, second, teams_from=first.slug)
    assert stranger.goto(f"/competitions/{second.slug}").status == 404
    teacher.set_input_files("[name=file]", roster(tmp_path / "new.csv", ["Oak", "Elm", "Elm", "Oak"]))
    teacher.check("[name=regroup]")
    click(teacher, "Make the teams")
    expect(teacher.get_by_role("row", name="Berg, Bo")).to_contain_text("Elm")
    click(teacher, "Regroup")
    submit(bo, second, "constant")
    submit(di, second, "linear")
    click(teacher, "Manage", "link")
    teacher.get_by_label("I know that this cannot be undone").check()
    click(teacher, "Close the competition")
    check_grades(assistant, second, ["linear", "constant", "constant", "linear"])
