import subprocess

import pytest
import typer
from sqlalchemy import update

from tests import storage_view
from tests.commands import run_here
from tests.servers import clean_environment
from trueboard.cli import app, main
from trueboard.storage.tables import members
from trueboard_attacker.cli import main as attack


def test_output_in_a_windows_encoding_spells_out_what_it_lacks(server, tmp_path):
    slug = server.create()
    (tmp_path / "sample.csv").write_bytes(server.admin.sample_submission(slug))
    environment = clean_environment(
        PYTHONIOENCODING="cp1252",
        TRUEBOARD_HOME=tmp_path,
        TRUEBOARD_URL=server.url,
        TRUEBOARD_ADMIN_TOKEN=server.admin_token,
        TRUEBOARD_TOKEN=server.team(slug, "Zoë Łukasz 李").token,
    )

    def printed(line):
        command = ["trueboard", *line.split()]
        return subprocess.check_output(command, env=environment, cwd=tmp_path, encoding="cp1252")

    for line in (f"submit {slug} sample.csv", f"board {slug}", f"teams list {slug}"):
        assert r"Zoë \u0141ukasz \u674e" in printed(line)
    assert "Recommended" in printed("plan --test-size 1000 --heldback-size 1000 --submissions 10")


def test_a_stored_control_character_never_reaches_the_terminal(trueboard, server):
    slug = server.create()
    server.team(slug, f"of {slug}")
    storage_view.execute(server, update(members).filter_by(name=f"of {slug}").values(roster_id="7\x9b2J"))
    assert r"7\x9b2J" in trueboard("teams", "list", slug).stdout


def flags_with_one_value(command, words=()):
    for name, inner in getattr(command, "commands", {}).items():
        yield from flags_with_one_value(inner, (*words, name))
    for each in command.params:
        if each.param_type_name == "option" and not (each.is_flag or each.multiple):
            yield words, each.opts[0], each.nargs


def test_every_flag_refuses_a_second_value(monkeypatch):
    command = typer.main.get_command(app)
    flags = list(flags_with_one_value(command))
    assert len(flags) > 100
    # The commands are built once, and none may run.
    monkeypatch.setattr(typer.main, "get_command", lambda _: command)
    monkeypatch.setattr(command, "main", lambda *_, **__: pytest.fail("The command ran."))
    for words, flag, count in flags:
        done = run_here(main, ["trueboard", *words, flag, *"1" * count, f"{flag}=2", *"2" * (count - 1)])
        assert (done.returncode, done.stderr.split(",")[0]) == (2, f"Error: {flag} is given more than once")


def test_the_attacker_refuses_a_second_value_too():
    done = run_here(attack, "trueboard-attack x --url nowhere --seed 1 --seed 2".split())
    assert "--seed is given more than once" in done.stderr


def test_a_flag_may_be_repeated_with_the_same_value_or_as_a_value(trueboard, server):
    slug = server.create()
    trueboard("edit", slug, "--title", "--title", "--title", "--title", "--json", "--json")
    assert server.admin.competition(slug).title == "--title"
