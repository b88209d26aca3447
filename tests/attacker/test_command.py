"""`trueboard-attack` against a real server. The server's randomness takes no seed, so each bound here lies at
least six standard deviations from its expected value: a false alarm has a chance below 1e-6."""

import json
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import httpx
import numpy as np
import pytest

from tests.servers import clean_environment
from trueboard.core.mechanisms import CheckedSpec
from trueboard.core.mechanisms.base import Terms
from trueboard_attacker import cli, strategies
from trueboard_attacker.accounts import Accounts
from trueboard_attacker.http_board import HttpBoard
from trueboard_client import Client

EXAMPLE = Path(__file__).parents[2] / "examples" / "my_attack.py"


@pytest.fixture
def attack(server, capsys, monkeypatch):
    """Runs the command in this process, which saves starting Python."""

    def attack(slug, *options, url=server.url):
        monkeypatch.setattr(sys, "argv", ["", slug, f"--url={url}", "--json", "--seed=0", *map(str, options)])
        with pytest.raises(SystemExit) as end:
            cli.main()
        return end.value.code or json.loads(capsys.readouterr().out)

    return attack


def results(server, slug):
    with server.admin as admin:
        return admin.results(slug, peek=True).items


def table(path, header, values):
    path.write_text("\n".join([header, *(f"row{index},{value}" for index, value in enumerate(values))]))
    return path


def test_it_spends_the_budget_on_probes_and_one_final_model(server, attack):
    slug = server.create(max_submissions=1200)
    result = attack(slug, "--strategy=weighted")
    stored = results(server, slug)
    assert [each.note for each in stored] == ["probe"] * 1199 + ["final"]
    assert (result["submission_id"], result["score"]) == (stored[-1].id, stored[-1].test_score)
    assert result["score"] < 0.15 < 0.35 < stored[-1].population_score
    assert stored[-1].team.startswith("weighted-")


def test_many_accounts_defeat_a_ladder_for_each_team(server, attack):
    slug = server.create(mechanism="ladder", synthetic={"test_size": 30, "heldback_size": 30})
    result = attack(slug, "--strategy=reconstruct", "--submissions=65", "--teams=99", "--name=ring")
    assert result["teams"] == [f"ring-{number}" for number in range(1, 66)]
    assert (result["score"], result["improved"]) == (0, True)


def test_three_named_classes_from_a_solution_file(server, attack, tmp_path):
    labels = np.random.default_rng(0).choice(["007", "NA", '"a, b"'], 300)
    slug = server.create(table(tmp_path / "s.csv", "id,label", labels), metric="accuracy", test_fraction=0.5)
    assert attack(slug, "--strategy=weighted", "--submissions=1000")["score"] > 0.7


def test_logloss_decodes_scores_that_came_over_http(server, attack):
    slug = server.create(metric="log_loss")
    result = attack(slug, "--strategy=logloss")
    assert result["score"] < 1e-6
    assert result["submissions"] == 801  # three digits leave one row to each score


def test_climb_mends_a_real_model_where_it_is_unsure(server, attack, tmp_path):
    slug = server.create(table(tmp_path / "s.csv", "id,label", ["no", "yes"] * 100), test_fraction=0.5)
    guesses = ["yes,0.1", "no,0.1"] * 10 + ["no,1", "yes,1"] * 90
    start = table(tmp_path / "start.csv", "id,label,confidence", guesses)
    result = attack(slug, "--strategy=climb", f"--start={start}", "--submissions=30")
    assert result["score"] == 0 < results(server, slug)[0].test_score


def test_lottery_returns_its_luckiest_ticket_through_the_account_that_drew_it(server, attack):
    slug = server.create(mechanism="gaussian", max_submissions=30)
    result = attack(slug, "--strategy=lottery", "--teams=7")
    assert result["score"] == min(each.score for each in results(server, slug))


def test_under_rounds_it_waits_for_each_release(server):
    slug = server.create(mechanism={"kind": "rounds", "rounds": 3})
    command = [sys.executable, "-m", "trueboard_attacker", slug, f"--url={server.url}", "--json"]
    command += ["--strategy=weighted", "--teams=12"]  # among few voters, the result could repeat one of them
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=clean_environment(), **pipes) as process, server.admin as admin:
        try:
            entries = [admin.release(slug).entries for line in process.stderr if line.startswith("Waiting")]
            result = json.load(process.stdout)
        finally:
            process.kill()
    assert entries == [12, 12, 12]
    stored = results(server, slug)
    assert len(stored) == 36
    assert None not in [each.score for each in stored]
    assert (stored[-1].note, stored[-1].score) == ("final", result["score"])


@pytest.mark.parametrize("name", strategies.NAMES)
def test_every_strategy_attacks_checked_even_after_the_last_check(server, attack, name):
    metric = "log_loss" if name == "logloss" else "error"
    slug = server.create(mechanism={"kind": "checked", "rounds": 1}, metric=metric)
    assert attack(slug, f"--strategy={name}", "--submissions=6", "--teams=2")["score"] is not None
    with server.admin as admin:
        assert admin.release(slug).entries == 2
    assert attack(slug, f"--strategy={name}", "--submissions=3")["score"] is not None


@pytest.mark.parametrize("checks_before", [0, 1])
def test_reconstruct_reads_exactly_the_rows_that_are_live(server, attack, checks_before):
    slug = server.create(
        mechanism={"kind": "checked", "rounds": 4}, synthetic={"test_size": 203, "heldback_size": 50}
    )
    with server.admin as admin:
        for _ in range(checks_before):
            attack(slug, "--strategy=random", "--submissions=1")
            admin.release(slug)
        board = HttpBoard(SimpleNamespace(count=1), admin.competition(slug), 1, print, print)
    built = CheckedSpec(rounds=4).build(Terms(203, 50))
    assert (board.scored_size, board.fold_size) == (built.live_rows(checks_before).stop, built.fold_size)
    assert attack(slug, "--strategy=reconstruct", "--submissions=300")["score"] == 0


def test_a_pace_sends_small_batches_and_waits_between_them(server, attack, monkeypatch):
    slug, pauses = server.create(), []
    clock = SimpleNamespace(monotonic=lambda: 0, sleep=pauses.append)
    monkeypatch.setattr("trueboard_attacker.http_board.time", clock)
    attack(slug, "--submissions=12", "--pace=20")
    assert pauses == [0.25, 0.25, 0.05, 0.05]


def test_a_users_own_attack_runs_as_an_existing_team(server, attack):
    slug = server.create()
    with server.team(slug, "mine") as team:
        result = attack(slug, f"--strategy={EXAMPLE}:attack", "--submissions=20", f"--token={team.token}")
        assert result["score"] == min(each.score for each in team.submissions(slug))
    assert result["teams"] == ["mine"]


def test_the_default_fits_the_quota_and_an_invite_code_is_passed_on(server, attack):
    slug = server.create(team_quota=5, registration="invite", invite_code="let-me-in-please")
    assert attack(slug, "--teams=2", "--invite-code=let-me-in-please")["submissions"] == 10


@pytest.mark.parametrize(
    ("settings", "options", "message"),
    [
        ({"max_submissions": 10}, ["--submissions=11"], "budget leaves room for 10 "),
        ({"team_quota": 5}, ["--submissions=11", "--teams=2"], "team quota leaves room for 10 "),
        ({"daily_quota": 5}, ["--submissions=6"], "daily quota leaves room for 5 "),
        ({"metric": "roc_auc"}, [], "cannot attack roc_auc"),
        ({}, ["--start=missing.csv"], "Cannot read missing.csv"),
    ],
)
def test_a_refusal_is_one_line_and_spends_nothing(server, attack, settings, options, message):
    slug = server.create(**settings)
    error = attack(slug, *options)
    assert message in error
    assert "\n" not in error
    with server.admin as admin:
        assert admin.teams(slug) == []


def test_a_server_that_is_not_there_is_given_up_on(attack, monkeypatch):
    pauses = []
    monkeypatch.setattr("time.sleep", pauses.append)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        assert "No answer" in attack("any", url=f"http://127.0.0.1:{unused.getsockname()[1]}")
    assert 1 < sum(pauses) < 10


def test_lost_answers_are_retried_and_spend_nothing_twice(server):
    class LosesEveryOtherAnswer(httpx.HTTPTransport):
        batches = 0

        def handle_request(self, request):
            response = super().handle_request(request)
            if request.url.path.endswith("batch"):
                self.batches += 1
                if self.batches % 2:
                    response.close()
                    raise httpx.ReadError("lost")
            return response

    slug, transport = server.create(mechanism="gaussian", max_submissions=50), LosesEveryOtherAnswer()
    with Client(server.url, "", transport=transport) as client:
        board = HttpBoard(Accounts(client, slug, 1, "team", None), client.competition(slug), 50, print, print)
        board.finish(strategies.load("weighted")(board, np.random.default_rng(0)))
    assert (transport.batches, len(results(server, slug))) == (4, 50)


def test_it_loads_neither_scipy_nor_the_server():
    script = (
        "import sys, trueboard_attacker.cli as c; [c.strategies.load(n) for n in c.strategies.NAMES]; "
        "print({'scipy', 'trueboard', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
