"""Points, and the files for gradebooks."""

import csv
import io

import pytest

from tests.accounts.test_hosts import code_of
from tests.course.apart import create_apart
from tests.course.test_entries import create, guesses

CANVAS = """Student,ID,SIS User ID,SIS Login ID,Section,Quiz (71)
    Points Possible,,,,,10
"Lund, Ada",501,007,alund,A,
"Berg, Bo",502,008,bberg,B,
"Roy, Cy",503,009,croy,B,
"""
MOODLE = """First name,Last name,ID number,Email address
Ada,Lund,,Ada.Lund@example.org
Bo,Berg,,bo@example.org
Cy,Roy,,cy@example.org
"""


def table(content):
    return list(csv.reader(io.StringIO(content.decode())))


def played(server, folder, roster, **settings):
    """The first person rebuilds the better baseline, the second falls between the two, and the third sends nothing."""
    slug, admin = create(server, folder, **{"title": "Homework 1", **settings}), server.admin
    (folder / "roster.csv").write_text(roster)
    for person, wrong in zip(admin.import_roster(slug, folder / "roster.csv"), (2, 3), strict=False):
        server.client(person.token).submit(slug, guesses(5, wrong))
    admin.add_baseline(slug, "strong", guesses(0, 2), points=0.2)
    admin.add_baseline(slug, "simple", guesses(0, 4), points=0.1)
    admin.close_competition(slug)
    return slug


@pytest.mark.parametrize("metric", ["error", "accuracy"])
def test_reaching_a_baseline_earns_its_points(any_server, tmp_path, metric):
    slug = played(any_server, tmp_path, MOODLE, metric=metric)
    rows = csv.DictReader(io.StringIO(any_server.admin.export(slug, "grades").decode()))
    assert [(each["baselines_beaten"], each["baselines_matched"], each["points"]) for each in rows] == [
        ("1", "2", "0.3"),
        ("1", "1", "0.1"),
        ("", "", "0"),
    ]


def test_canvas_gets_its_own_columns_back(server, tmp_path):
    assert table(server.admin.export(played(server, tmp_path, CANVAS), "grades", gradebook="canvas")) == [
        ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Homework 1"],
        ["Points Possible", "", "", "", "", "0.3"],
        ["Lund, Ada", "501", "007", "alund", "A", "0.3"],
        ["Berg, Bo", "502", "008", "bberg", "B", "0.1"],
        ["Roy, Cy", "503", "009", "croy", "B", "0"],
    ]


def test_another_systems_id_never_goes_in_canvas_own_column(server, tmp_path):
    slug = played(server, tmp_path, "Name,ID\nAda,1\nBo,2\n", title="Final Score")
    heading, _, ada, _ = table(server.admin.export(slug, "grades", gradebook="canvas"))
    assert (heading[-1], ada) == (slug, ["Ada", "", "1", "", "", "0.3"])


def test_moodle_gets_each_address_as_it_wrote_it(server, tmp_path):
    assert table(server.admin.export(played(server, tmp_path, MOODLE), "grades", gradebook="moodle"))[:2] == [
        ["Full name", "Email address", "Homework 1"],
        ["Ada Lund", "Ada.Lund@example.org", "0.3"],
    ]


def test_points_can_change_after_the_close(trueboard, server, tmp_path):
    slug = played(server, tmp_path, MOODLE)
    trueboard("baseline", slug, "strong", "--points", "0")
    trueboard("baseline", slug, "simple", "--withdraw")
    assert code_of(server.admin.export, slug, "grades", gradebook="moodle") == "no_points"
    trueboard("baseline", slug, "Ada Lund", "--points", "5", ok=False)
    trueboard("baseline", slug, "strong", "--points", "nan", ok=False)
    trueboard("baseline", slug, "strong", "--points", "5")
    exported = trueboard("export", slug, "grades", "--for", "Moodle").stdout
    assert [row[-1] for row in table(exported.encode())[1:]] == ["5", "0", "0"]


def test_a_worse_late_entry_is_admitted_only_on_purpose(server, tmp_path):
    (slug, guesses), admin = create_apart(server, tmp_path), server.admin
    team = server.team(slug)
    team.submit(slug, guesses(0, 2))
    admin.close_competition(slug)
    admin.edit_competition(slug, late=True)
    worse, better = (team.submit(slug, guesses(0, wrong)).id for wrong in (3, 1))
    assert [each.is_worse for each in admin.late_entries(slug)] == [True, False]
    assert (code_of(admin.admit, slug, worse), admin.final(slug)[0].score) == ("worse_entry", 0.2)
    assert admin.admit(slug, better).admitted and admin.admit(slug, worse, even_if_worse=True).admitted
    assert admin.final(slug)[0].score == 0.3


def test_a_dry_run_counts_the_newcomers(trueboard, server, tmp_path):
    slug, roster = create(server, tmp_path), tmp_path / "roster.csv"
    roster.write_text("Name,ID\nAda,1\n")
    server.admin.import_roster(slug, roster)
    roster.write_text("Name,ID\nAda,1\nBo,2\nCy,3\n")
    said = trueboard("teams", "import", slug, roster, "--dry-run").stderr
    assert said.endswith("People who would be added: 2.\nNothing was changed.\n")
    assert len(server.admin.teams(slug)) == 1
