import json
import subprocess
import sys

import numpy as np
import pytest

from tests.test_docs import ROOT
from trueboard.planning.service import Question, plan
from trueboard_attacker import strategies
from trueboard_lab.board import LabBoard, synthetic_holdout
from trueboard_lab.duel import duel
from trueboard_lab.studies import arena


def lab(*arguments):
    command = [sys.executable, "-c", "from trueboard_lab.cli import main; main()", "arena", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_ladder_holds_against_one_account_as_published_and_falls_to_many():
    mechanisms = ["exact", "ladder", "ladder-accounts"]
    report = arena.run(np.random.default_rng(0), trials=15, attack=["boosting"], mechanism=mechanisms)
    exact, ladder, many_accounts = report.tables["arena"]
    assert exact["test_score"] == pytest.approx(0.427, abs=0.007)
    assert ladder["test_score"] == pytest.approx(0.486, abs=0.005)
    assert ladder["population_score"] == pytest.approx(0.5, abs=0.007)
    assert many_accounts["board_gain"] == pytest.approx(exact["board_gain"], abs=0.008)


def test_the_command_runs_every_pair_and_saves_a_plot(tmp_path):
    sizes = ["--test-size=100", "--heldback-size=100", "--submissions=10", "--trials=1"]
    done = lab(*sizes, "--json", f"--plot={tmp_path / 'arena.svg'}")
    rows = json.loads(done.stdout)["arena"]
    assert len({(row["mechanism"], row["attack"]) for row in rows}) == 8 * len(strategies.NAMES)
    assert all(row["certificate_failed"] is None for row in rows if row["mechanism"] == "ladder")
    assert "Gain on the board" in (tmp_path / "arena.svg").read_text()


@pytest.mark.parametrize(("test_size", "reads_labels"), [(4000, True), (8000, False)])
def test_logloss_runs_whether_or_not_the_rounding_leaves_it_a_label(tmp_path, test_size, reads_labels):
    only = ["--attack=logloss", "--mechanism=exact", "--trials=1", "--heldback-size=1000"]
    done = lab(*only, f"--test-size={test_size}", "--json", f"--plot={tmp_path / 'arena.svg'}")
    [row] = json.loads(done.stdout)["arena"]
    assert (row["overfit"] > 0.01) == reads_labels


def test_a_users_own_attack_meets_their_own_mechanism(tmp_path):
    own = [f"--attack={ROOT}/examples/my_attack.py:attack", f"--plugin={ROOT}/tests/plugins/toy_mechanism.py"]
    sizes = ["--test-size=300", "--heldback-size=300", "--submissions=300", "--trials=1"]
    done = lab(*own, *sizes, "--mechanism=coarse", "--json", f"--plot={tmp_path / 'arena.svg'}")
    [row] = json.loads(done.stdout)["arena"]
    assert row["mechanism"] == "coarse" and row["score"] == round(row["test_score"], 2) != row["test_score"]


def test_a_larger_epsilon_lets_the_attack_overfit_more():
    options = {"test_size": 500, "trials": 3, "attack": ["weighted"], "mechanism": ["gaussian"]}
    strict, loose = (
        arena.run(np.random.default_rng(0), epsilon=epsilon, **options).tables["arena"][0]["overfit"]
        for epsilon in (0.1, 100)
    )
    assert abs(strict) < 0.05 and loose > 0.15


def test_an_unknown_attack_gets_one_line():
    done = lab("--attack=nope")
    assert done.returncode == 1
    assert done.stderr.startswith("Error: There is no attack 'nope'.")
    assert done.stderr.count("\n") == 1


@pytest.mark.parametrize("budget", [200, 1500])
def test_the_planner_expects_what_the_best_attack_gains(budget):
    sizes = {"test_size": 1000, "heldback_size": 1000, "submissions": budget}
    expected = plan(Question(**sizes)).mechanisms
    for kind in ("exact", "gaussian", "rounds"):
        attacks = ["reconstruct", "random"]
        rows = arena.run(np.random.default_rng(0), trials=3, attack=attacks, mechanism=[kind], **sizes).tables
        best = max(row["board_gain"] for row in rows["arena"])
        assert expected[kind].attack_gain == pytest.approx(best, rel=0.15), kind


def test_the_planner_expects_what_climbing_a_ladder_gains():
    rng = np.random.default_rng(0)
    planned = plan(Question(test_size=1000, submissions=2000)).mechanisms["ladder"]
    boards = [LabBoard(planned.mechanism, synthetic_holdout(rng, 1000, 1000), 2000, rng, 1) for _ in range(8)]
    gains = [duel(board, strategies.load("climb"), rng).board_gain for board in boards]
    assert planned.attack_gain == pytest.approx(np.mean(gains), rel=0.2)
