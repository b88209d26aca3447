"""A reader follows the README, and then each page of the manual from top to bottom."""

import contextlib
import csv
import io
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from unittest import mock

import httpx
import pytest

from tests.commands import run_trueboard
from tests.forking import Forked
from tests.servers import NO_AUTHORITIES, clean_environment, postgres_folder, wait_until
from tests.test_docs import MANUAL, ROOT
from trueboard.cli.serving import free_port
from trueboard_client import Client

BLOCK = re.compile(r"(?:Save this as `(\S+)`:\s+)?^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
# These make an environment, which takes minutes. scripts/check-install and .ci/run run their like.
INSTALLS = ("python3 -m venv ", ". .venv/bin/activate", "pip install ", "scripts/demo", "scripts/test")


class Reader:
    """Types what a page says, with a free port for 8000 and real values for the words in capitals."""

    def __init__(self, folder):
        self.port = free_port("127.0.0.1")
        self.url = f"http://127.0.0.1:{self.port}"
        self.clone = self.folder = folder
        self.log = folder / "server.log"
        self.environment = clean_environment(TRUEBOARD_HOME=folder / "home", TRUEBOARD_URL=self.url)
        del self.environment["PYTEST_CURRENT_TEST"]  # it goes stale, which would cost each command a process
        self.stand_ins = {"--port 8000": "", "http://127.0.0.1:8000": self.url, "~/": f"{folder}/"}
        self.server = None
        shutil.copytree(ROOT / "examples", folder / "examples")

    def follow(self, page):
        """Returns each command and code block with what it printed."""
        self.folder, self.names, self.printed = self.clone, {}, ""
        text = (ROOT / page).read_text()
        blocks = BLOCK.findall(text)
        assert 2 * len(blocks) == text.count("```")
        for name, kind, block in blocks:
            if name:
                (self.folder / name).write_text(block)
            elif kind == "sh":
                for line in block.splitlines():
                    self._note(line, self._type(self._filled(line)))
            elif kind == "python":
                self._note(block, self._in_python(exec, self._filled(block), self.names))
            elif kind == "text":
                assert block in self.printed
            else:
                assert kind == "nginx"  # tests/machines/proxies.py gives it to nginx
        return self.printed

    def _note(self, typed, printed):
        self.printed += f"$ {typed}\n{printed}"
        print(f"$ {typed}\n{printed}")  # for the report of a failure
        if re.match("trueboard (join|teams import)", typed) and (
            token := re.search(r"tb_team_[\w-]+", printed)
        ):
            self.stand_ins["TOKEN"] = token[0]
        if sent := re.match(r"Submission (\d+)", printed):
            self.stand_ins |= {"ID": sent[1], "ID_A": sent[1], "ID_B": str(int(sent[1]) + 1)}

    def _filled(self, text):
        for word, value in self.stand_ins.items():
            text = re.sub(rf"(?<!\w){re.escape(word)}" + r"(?!\w)" * word.isupper(), value, text)
        return text

    def _type(self, line):
        if line.startswith(INSTALLS):
            return ""
        match shlex.split(line, comments=True):
            case ["cd", name]:
                self.folder /= name
            case ["export", setting]:
                self.environment.update([setting.split("=")])
            case ["trueboard", "serve", *options]:
                self._serve(options)
            case ["trueboard", *arguments, ">", name]:
                done = self._trueboard(arguments)
                (self.folder / name).write_text(done.stdout)
                return done.stdout + done.stderr
            case ["trueboard", *arguments]:
                done = self._trueboard(arguments)
                return done.stdout + done.stderr
            case ["python", *command]:
                with mock.patch.object(sys, "argv", command):
                    return self._in_python(runpy.run_path, command[0])
            case command:
                command += ["--fail"] * (command[0] == "curl")
                options = {"cwd": self.folder, "env": {**self.environment, "no_proxy": "*"}}
                return subprocess.check_output(command, text=True, **options)
        return ""

    def _trueboard(self, arguments):
        if arguments[0] == "restore":
            self.stop()
        done = run_trueboard(arguments, self.environment, self.folder, stdin="y\n")
        # The manual's one dry run shows a question.
        assert (done.returncode == 0) != ("--dry-run" in arguments), done.stdout + done.stderr
        return done

    def _in_python(self, function, *arguments):
        with (
            mock.patch.dict(os.environ, self.environment, clear=True),
            contextlib.chdir(self.folder),
            contextlib.redirect_stdout(io.StringIO()) as printed,
        ):
            function(*arguments)
        return printed.getvalue()

    def _serve(self, options):
        self.stop()
        options = [str(self.folder / each) if each.endswith(".py") else each for each in options]
        self.server = Forked(["serve", *options, f"--port={self.port}"], self.environment, self.log)
        wait_until(self._is_ready)

    def _is_ready(self):
        assert self.server.poll() is None, self.log.read_text()
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(f"{self.url}/ready", trust_env=False, verify=NO_AUTHORITIES).is_success

    def stop(self):
        if server := self.server:
            self.server = None
            server.terminate()
            server.wait(40)


@pytest.fixture(scope="module")
def shared_reader(tmp_path_factory):
    reader = Reader(tmp_path_factory.mktemp("clone"))
    yield reader
    reader.stop()


@pytest.fixture
def reader(shared_reader):
    """One who has followed the README, and whose server is still running."""
    if shared_reader.server is None:
        shared_reader.first_steps = shared_reader.follow("README.md")
    return shared_reader


def test_the_readme_leads_to_a_first_score(reader):
    assert re.search(r"forest +0\.[78]", reader.first_steps) and "Warning" not in reader.first_steps


def test_a_teacher_gets_the_grades(reader):
    printed = reader.follow("docs/teaching.md")
    assert "Warning" not in printed
    assert re.search(r"The baseline weight only scores [\d.]+ Points: 10\.", printed)
    grades = csv.DictReader((reader.folder / "grades.csv").read_text("utf-8-sig").splitlines())
    points = {row["roster_id"]: float(row["points"]) for row in grades}
    assert points == {"101": 10, "102": 10, "103": 0, "104": 0, "105": 0}


def test_a_host_gets_a_final_board_two_phases_and_a_site(reader):
    assert "Warning" not in reader.follow("docs/hosts.md")
    assert "orchard" in (reader.folder / "final.csv").read_text()
    assert "https://example.org/adder" in (reader.folder / "public/index.html").read_text()
    assert Client(reader.url, "").competition("harvest-test").test_size == 0


def test_a_participant_picks_two_finals(reader):
    reader.follow("docs/participants.md")
    team = Client(reader.url, reader.stand_ins["TOKEN"]).team("trees")
    assert (team.name, team.submissions, len(team.finals)) == ("meadow", 2, 2)


def test_a_tuning_loop_finds_its_real_gains(reader):
    reader.follow("docs/holdout.md")
    holdout, best = reader.names["holdout"], reader.names["best"]
    assert best == "Think step by step." and holdout.close(best).gain > 0.1


def test_an_operator_restores_a_backup_and_moves_to_postgresql(tmp_path, postgres):
    reader = Reader(tmp_path)
    reader.stand_ins |= {
        "createdb": f"{postgres_folder()}/createdb --maintenance-db {postgres.url('postgres')}",
        "postgresql://USER:PASSWORD@HOST/trueboard": postgres.url("trueboard"),
    }
    try:
        assert "trial" in reader.follow("docs/operating.md").partition("$ trueboard list")[2]
        assert Client(reader.url, "").competitions() == []
    finally:
        reader.stop()


def test_a_metric_of_ones_own_is_served(reader):
    assert "Warning" not in reader.follow("docs/metrics.md")
    assert Client(reader.url, "").competition("stock").metric == "pinball"


def test_the_files_that_are_shown_are_scored(server, tmp_path):
    classes, probabilities = tmp_path / "classes.csv", tmp_path / "probabilities.csv"
    blocks = BLOCK.findall((ROOT / "docs/files.md").read_text())
    for path, (_, _, block) in zip([classes, probabilities], blocks, strict=True):
        path.write_text(block)
    for path, metric, score in [(classes, "accuracy", 1), (probabilities, "brier", 0.025)]:
        slug = server.create(classes, metric=metric, mechanism=None, test_fraction=1)
        assert server.team(slug).submit(slug, path).score == score
        server.admin.delete_competition(slug)


def test_no_page_with_code_is_left_out():
    with_code = {page.name for page in MANUAL if "```" in page.read_text()}
    followed = "README teaching hosts participants holdout operating metrics files"
    assert with_code == {f"{name}.md" for name in followed.split()}
