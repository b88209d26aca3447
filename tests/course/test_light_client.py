import subprocess
import sys
import tomllib
from pathlib import Path

from tests.commands import run_here
from tests.web.visitors import Visitor, words
from trueboard_client.commands import main

ROOT = Path(__file__).parents[2]


def test_it_has_the_version_and_some_of_the_requirements_of_the_whole():
    whole, light = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT, ROOT / "client")
    )
    assert light["version"] == whole["version"] and set(light["dependencies"]) < set(whole["dependencies"])


def test_it_imports_nothing_heavy():
    script = "import sys, trueboard_client.commands; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "typer" in loaded and not {"trueboard", "numpy", "pandas", "pyarrow"} & set(loaded)


def test_the_lines_on_the_teams_page_work(server, tmp_path, monkeypatch):
    slug = server.create(private=True, invite_code="sesame")
    token = server.client().join(slug, "Oak", invite_code="sesame").token
    page = Visitor(server).as_team(slug, token).get(f"/competitions/{slug}/team").text
    lines = [words(line) for line in page.splitlines() if line.startswith("trueboard-client")]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRUEBOARD_HOME", str(tmp_path))
    for line in lines:
        done = run_here(
            main, line.replace("TOKEN", token).replace("predictions", "sample_submission").split()
        )
        assert done.returncode == 0 and "`trueboard " not in done.stdout, done.stderr
    assert [each.team for each in server.admin.leaderboard(slug)] == ["Oak"]
