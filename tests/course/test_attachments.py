"""Code and reports that come with a submission."""

import io
import zipfile

import pytest

from tests.accounts.test_hosts import code_of
from tests.course.apart import create_apart
from tests.course.test_entries import create, guesses
from tests.servers import InProcessServer, bearer
from trueboard.sizes import LARGEST_ATTACHMENTS, MB


def as_csv(wrong):
    return "id,label\n" + "".join(f"{at},{each}\n" for at, each in guesses(wrong, wrong).items())


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def unzipped(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def report(tmp_path):
    (tmp_path / "report.html").write_bytes(b"<script>first</script>")
    return tmp_path / "report.html"


def test_the_other_files_of_a_zip_are_kept_and_stay_in_their_folder(any_server, tmp_path, report):
    slug = create(any_server, tmp_path)
    files = {
        "out.csv": as_csv(1),
        "src/fit.py": "fit",
        "../../up.sh": "up",
        "C:\\x\\y.txt": "y",
        ".git/HEAD": "",
    }
    team = any_server.team(slug, "../Oak")
    receipt = team.submit(slug, zipped(tmp_path / "all.zip", files), attach=report)
    names = ["C_/x/y.txt", "report.html", "src/fit.py", "up.sh"]
    assert (receipt.score, receipt.attachments, team.submissions(slug)[0].attachments) == (0.1, names, names)
    assert unzipped(team.attachments(slug, 1))["src/fit.py"] == b"fit"
    assert list(unzipped(any_server.admin.attachments(slug))) == [
        f".._Oak (1)/submission 1/{each}" for each in names
    ]
    assert code_of(any_server.team(slug).attachments, slug, 1) == "not_found"
    headers = any_server.http.get(
        f"/competitions/{slug}/submissions/1/attachments.zip", headers=bearer(team.token)
    ).headers
    assert (
        headers["Content-Disposition"].startswith("attachment;")
        and headers["Content-Type"] == "application/zip"
    )


def test_a_report_can_be_replaced_until_the_close(any_server, tmp_path, report):
    slug, guesses = create_apart(any_server, tmp_path)
    team = any_server.team(slug)
    team.submit(slug, guesses(1, 1), attach=report)
    report.write_bytes(b"second")
    assert team.submit(slug, guesses(1, 1), attach=report).id == 1
    any_server.admin.close_competition(slug)
    any_server.admin.edit_competition(slug, late=True)
    assert team.submit(slug, guesses(1, 1), attach=report).id == 1
    report.write_bytes(b"third")
    assert code_of(team.submit, slug, guesses(1, 1), attach=report) == "competition_closed"
    late = team.submit(slug, guesses(0, 0), attach=report)
    assert list(unzipped(any_server.admin.attachments(slug)).values()) == [b"second"]
    any_server.admin.admit(slug, late.id)
    assert list(unzipped(any_server.admin.attachments(slug)).values()) == [b"third"]


def test_no_report_is_missed_for_being_on_an_entry_that_is_no_final(trueboard, server, tmp_path, report):
    slug = create(server, tmp_path)
    team = server.team(slug, "Oak")
    (tmp_path / "out.csv").write_text(as_csv(5))
    assert (
        "Attached: report.html"
        in trueboard("submit", slug, "out.csv", "--attach", report, "--token", team.token).stdout
    )
    team.submit(slug, guesses(1, 1))
    trueboard("export", slug, "attachments", "--out", "all.zip")
    assert list(unzipped((tmp_path / "all.zip").read_bytes())) == [
        "Oak (1)/submission 1 (not a final)/report.html"
    ]


@pytest.mark.parametrize(
    ("others", "code"),
    [
        ({"zeros.bin": bytes(LARGEST_ATTACHMENTS + 1)}, "too_large"),
        ({f"{at}.py": "" for at in range(101)}, "too_large"),
        ({"a.py": "", "A.py": ""}, "invalid_request"),
    ],
)
def test_refused_attachments_cost_no_submission(server, tmp_path, others, code):
    slug = create(server, tmp_path)
    team = server.team(slug)
    assert code_of(team.submit, slug, zipped(tmp_path / "all.zip", {"out.csv": as_csv(1), **others})) == code
    assert team.submissions(slug) == []


def test_attachments_may_be_far_larger_than_the_table_but_not_than_the_teams_room(tmp_path, report):
    report.write_bytes(bytes(12 * MB))
    with InProcessServer(tmp_path / "home", team_storage_mb=20) as server:
        slug = create(server, tmp_path)
        team = server.team(slug)
        team.submit(slug, guesses(1, 1), attach=report)
        assert code_of(team.submit, slug, guesses(2, 2), attach=report) == "storage_exceeded"
        assert len(team.submissions(slug)) == 1
        assert unzipped(team.attachments(slug, 1)) == {"report.html": bytes(12 * MB)}


def test_a_late_report_says_so_and_displaces_none_that_came_in_time(server, tmp_path, report):
    slug, guesses = create_apart(server, tmp_path)
    oak, elm = server.team(slug, "Oak"), server.team(slug, "Elm")
    oak.submit(slug, guesses(5, 5), attach=report)
    oak.submit(slug, guesses(1, 1))
    server.admin.close_competition(slug)
    server.admin.edit_competition(slug, late=True)
    for team in (oak, elm):
        team.submit(slug, guesses(0, 0), attach=report)
    assert list(unzipped(server.admin.attachments(slug))) == [
        "Elm (2)/submission 4 (late) (not a final)/report.html",
        "Oak (1)/submission 1 (not a final)/report.html",
    ]
