from dataclasses import replace

import numpy as np
import pytest

from trueboard.core.mechanisms import CheckedSpec, ExactSpec, GaussianSpec, LadderSpec, RoundsSpec
from trueboard_lab import oracle
from trueboard_lab.board import LabBoard, synthetic_holdout
from trueboard_lab.duel import duel
from trueboard_lab.studies import certificates

KINDS = ["exact", "split", "gaussian", "ladder", "rounds"]


def oracle_ratios(spec, tamper, teams=1):
    rng, ratios = np.random.default_rng(0), []
    for _ in range(20):
        board = LabBoard(spec, synthetic_holdout(rng, 500, 500), 100, rng, teams)
        tamper(board)
        ratios.append(duel(board, oracle.knowing(board.holdout.labels), rng).error_over_width)
    return np.array(ratios)


def test_no_attack_breaks_a_certificate_too_often(tmp_path):
    report = certificates.run(np.random.default_rng(0), trials=60, size=["200,1800,10"], mechanism=KINDS)
    worst = report.tables["worst_attack"]
    assert [row["mechanism"] for row in worst] == KINDS
    assert all(row["failure_rate"] <= 0.05 and 0.2 < row["p95_error_over_width"] < 1 for row in worst)
    report.save_plot(tmp_path / "certificates.svg")


def test_no_attack_breaks_the_checked_intervals_too_often():
    report = certificates.run(np.random.default_rng(0), trials=8, size=["200,200,10"], mechanism=["checked"])
    rows = report.tables["every_attack"]
    assert {"stealth", "frame", "oracle"} < {row["attack"] for row in rows}
    assert np.mean([row["failure_rate"] for row in rows]) <= 0.05
    assert report.tables["worst_attack"][0]["p95_error_over_width"] > 0.5


def test_checks_on_rows_that_are_live_already_are_caught():
    def reuse(board):
        board.built.folds = [slice(0, board.fold_size)] * 4

    assert np.mean(oracle_ratios(CheckedSpec(), reuse) > 1) > 0.5


def test_the_oracle_breaks_a_gaussian_that_forgets_its_noise():
    def forget(board):
        board.rules.sampler = lambda scale, count: np.zeros(count, np.int64)

    honest = oracle_ratios(GaussianSpec(), lambda board: None)
    assert honest.max() < 1
    assert oracle_ratios(GaussianSpec(), forget).mean() > honest.mean()


@pytest.mark.parametrize("spec", [GaussianSpec(), ExactSpec(), LadderSpec(step=0.02, scope="global")])
def test_a_width_that_is_too_narrow_is_caught(spec):
    def narrow(board):
        board.built.guarantee = replace(board.built.guarantee, width=0.05)

    assert np.mean(oracle_ratios(spec, narrow) > 1) > 0.5


def test_rounds_that_reuse_a_fold_are_caught():
    def reuse(board):
        board.built.folds = [board.built.folds[0]] * 4

    assert np.mean(oracle_ratios(RoundsSpec(), reuse, teams=25) > 1) > 0.5


@pytest.mark.parametrize("size", ["1,2", "a,b,c", "10,0,1", "10,10,-1"])
def test_a_malformed_size_is_named(size):
    with pytest.raises(ValueError, match="--size takes"):
        certificates.run(np.random.default_rng(0), size=[size])
