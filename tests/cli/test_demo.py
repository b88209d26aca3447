import json
import os
import re
import signal
import subprocess
from types import SimpleNamespace

import httpx
import numpy as np
import pytest

from tests.servers import InProcessServer, clean_environment
from trueboard.cli import demo, demo_task
from trueboard.cli.serving import free_port
from trueboard.datasets import dividing

SMALL = ["trueboard", "demo", "--test-size", "2000", "--submissions", "1000", "--strategy", "weighted"]


@pytest.fixture
def start(tmp_path):
    """Starts the demo in a process group of its own, and afterwards checks that it left nothing behind."""
    (scratch := tmp_path / "scratch").mkdir()
    started = []

    def run(*arguments):
        # A real database in the user's settings must stay untouched.
        environment = clean_environment(TMPDIR=scratch, TRUEBOARD_DATABASE_URL=f"sqlite:///{scratch}/real.db")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        # A shell that runs the tests in the background has them ignore Ctrl-C, and children inherit that.
        before = signal.signal(signal.SIGINT, signal.default_int_handler)
        started.append(
            subprocess.Popen(
                [*SMALL, *arguments], cwd=tmp_path, env=environment, start_new_session=True, **pipes
            )
        )
        signal.signal(signal.SIGINT, before)
        return started[0]

    yield run
    with pytest.raises(ProcessLookupError):
        os.killpg(started[0].pid, signal.SIGKILL)
    assert list(scratch.iterdir()) == []


def test_the_demo_reports_each_mechanism(start, tmp_path):
    """Each margin is over five standard deviations."""
    output, errors = start("--json").communicate()
    exact, split, gaussian, checked = json.loads(output)["runs"]
    assert "the cheat" in {each["team"] for each in json.loads(output)["task"]}
    assert [run["mechanism"] for run in (exact, split, gaussian)] == ["exact", "split", "gaussian"], errors
    assert exact["score"] == exact["test_score"] < 0.32 < 0.47 < exact["population_score"]
    assert (exact["width"], split["max_gap"] > 0.45) == (None, True)
    assert gaussian["max_gap"] < gaussian["width"] < 0.3
    assert (checked["mechanism"], checked["rank_before_check"], checked["held_up"]) == ("checked", 1, False)
    assert checked["score"] < 0.25 < 0.33 < checked["checked_score"] < checked["checked_interval"][1]
    assert (tmp_path / "trueboard-demo.svg").stat().st_size > 1000


def test_the_cheat_climbs_is_caught_and_drops(tmp_path, monkeypatch):
    """The split and the attack are seeded."""
    monkeypatch.setattr(dividing, "random_order", np.random.default_rng(0).permutation)
    with InProcessServer(tmp_path) as server:
        scratch = SimpleNamespace(client=server.admin, url=server.url, home=tmp_path)
        teams = {each["team"]: each for each in demo_task.play(scratch, None, 0).figures()}
    cheat = teams.pop(demo_task.CHEAT)
    assert cheat["first_rank"] > 3 and cheat["rank_before_check"] == 1 and cheat["final_rank"] > 3
    assert cheat["held_up"] is False and not any(each["held_up"] is False for each in teams.values())


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_demo_leaves_no_process(start, stop):
    demo = start()
    assert any("Attacking exact" in line for line in demo.stderr)
    demo.send_signal(stop)
    assert "Traceback" not in demo.communicate()[1]
    assert demo.returncode != 0


def test_a_paced_demo_says_where_to_watch_before_it_attacks(start):
    demo = start("--pace", "1")
    first = next(line for line in demo.stderr if "/compare" in line or "probes" in line)
    demo.send_signal(signal.SIGINT)
    demo.communicate()
    assert "slug=checked-1" in first


@pytest.mark.parametrize(("pace", "slugs"), [(None, [["a", "b"]]), (5, [["a"], ["b"]])])
def test_a_paced_demo_attacks_every_board_at_once(monkeypatch, pace, slugs):
    started = []
    monkeypatch.setattr(demo, "run_attackers", lambda attacks, _: started.extend(attacks) or [{}, {}])
    monkeypatch.setattr(demo, "_finish", lambda *_: None)
    boards = [SimpleNamespace(slug=slug, has_checks=False) for slug in "ab"]
    demo._attack(SimpleNamespace(url=""), {"weighted": boards}, 10, pace)
    assert [[word for word in each if not word.startswith("--")] for each in started] == slugs


def test_a_failed_attack_ends_in_one_line(start):
    demo = start("--strategy", "unheard-of")
    assert demo.communicate()[1].splitlines()[-1].startswith("Error: The attacker failed:")


def test_serve_keeps_the_comparison_up(start):
    port = free_port("127.0.0.1")
    demo = start("--serve", "--port", str(port))
    address = next(line for line in demo.stderr if "/compare" in line).split()[-1]
    page = httpx.get(address, trust_env=False, timeout=60)
    demo.send_signal(signal.SIGINT)
    report = " ".join(demo.communicate()[0].split())
    assert re.search(r"the cheat \d \d [\d.]+ 0\.\d+ did not hold up \d 0\.\d+", report)
    assert "the attacker topped the board" in report
    assert (page.url.port, "gaussian" in page.text, ">caught<" in page.text) == (port, True, True)
