"""`--write`, and the places that the manual keeps for it."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from trueboard_lab import cli, page

COMMAND = (
    "trueboard-lab arena --test-size 100 --trials 2 --attack random --mechanism exact --mechanism rounds"
)
PLACES = [
    (path, command)
    for path in sorted((Path(__file__).parents[2] / "docs").rglob("*.md"))
    for command in re.findall(r"^<!-- (trueboard-lab .*) --write -->$", path.read_text("utf-8"), re.M)
]


@pytest.fixture
def lab(monkeypatch, tmp_path):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["trueboard-lab", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            cli.main()
        return end.value.code

    monkeypatch.chdir(tmp_path)
    return run


def test_the_command_replaces_its_own_tables_and_nothing_else(lab, tmp_path):
    before = f"τ\n<!-- trueboard-lab arena --write -->\nother\n<!-- end -->\n<!-- {COMMAND} --write -->\n"
    (path := tmp_path / "page.md").write_text(f"{before}stale\n<!-- end -->\nafter\n", "utf-8")
    options = "--mechanism=exact --mechanism rounds --trials 2 --seed 0 --attack random --test-size 100"
    assert lab("arena", *options.split(), "--write", path) == 0
    text = path.read_text("utf-8")
    assert text.startswith(f"{before}\n```sh\n{COMMAND}\n```\n\n| Mechanism | Attack |")
    assert re.search(r"\n\| `rounds` \| `random` \| 0\.\d{4} ± .* \|\n\n<!-- end -->\nafter\n$", text)
    assert "stale" not in text


@pytest.mark.parametrize(
    "text",
    ["", "<!-- {} --write -->\n", "<!-- {} --write -->\nprose\n<!-- other --write -->\n<!-- end -->\n"],
)
def test_a_page_with_no_place_is_refused_before_the_study_runs(lab, tmp_path, capsys, text):
    (path := tmp_path / "page.md").write_text(text := text.format(COMMAND))
    assert f"<!-- {COMMAND} --write -->" in lab(*COMMAND.split()[1:], "--write", path)
    assert (path.read_text(), capsys.readouterr().out) == (text, "")


def test_figures_are_rounded_and_what_was_not_measured_is_left_out(tmp_path):
    (path := tmp_path / "page.md").write_text("<!-- study --write --><!-- end -->")
    rows = [{"n": 2000, "gain": -0.0312, "other": None}, {"n": 5, "gain": None, "other": None}]
    columns = {"shown": {"Rows": "{n}", "Gain": "{gain:.2f}", "Other": "{other}"}, "not run": {"Rows": "{n}"}}
    page.write(path, "study", {"shown": rows, "not shown": rows}, columns)
    table = "| Rows | Gain |\n| --- | --- |\n| 2,000 | −0.03 |\n| 5 |  |"
    assert path.read_text("utf-8").endswith(f"```\n\n{table}\n\n<!-- end -->")


def test_each_place_in_the_manual_is_found_by_the_command_that_it_names(lab, monkeypatch):
    def stop(path, command):
        raise ValueError(command)

    monkeypatch.setattr(page, "around", stop)
    assert PLACES
    for path, command in PLACES:
        assert lab(*shlex.split(command)[1:], "--write", path) == f"Error: {command}"
