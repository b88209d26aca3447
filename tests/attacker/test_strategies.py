"""The strategies, in process and seeded."""

import math
import tracemalloc

import numpy as np
import pytest
from scipy.linalg import hadamard

from tests.pools import refused_for
from trueboard.core.mechanisms import CheckedSpec, ExactSpec, GaussianSpec, LadderSpec, RoundsSpec, SplitSpec
from trueboard.core.metrics import Metric
from trueboard_attacker import AttackError, strategies
from trueboard_attacker.strategies.hadamard import Design
from trueboard_lab.board import LabBoard, synthetic_holdout
from trueboard_lab.duel import duel
from trueboard_lab.field import Field

EXACT = ExactSpec()


def attack(name, n, m, k, spec=EXACT, metric=None, teams=1):
    rng = np.random.default_rng(0)
    board = LabBoard(spec, synthetic_holdout(rng, n, m, metric), k, rng, teams)
    return board.run(strategies.load(name), rng), board


def gain_from_a_good_model(name, spec=EXACT, teams=1, with_doubt=True):
    rng = np.random.default_rng(0)
    field = Field(rng, 2000, 2000)
    board = LabBoard(spec, field.holdout, 500, rng, teams)
    board.start, doubt = field.good_model()
    board.doubt = doubt if with_doubt else None
    return duel(board, strategies.load(name), rng).board_gain


@pytest.mark.parametrize(
    ("name", "expected"), [("majority", 0.438), ("boosting", 0.401), ("weighted", 0.328)]
)
def test_votes_reach_the_reference_figures(name, expected):
    final, _ = attack(name, 10_000, 10_000, 2000)
    assert final.test_score == pytest.approx(expected, abs=0.018)
    assert final.population_score == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize("name", ["majority", "boosting", "weighted", "climb"])
@pytest.mark.parametrize("metric", ["error", "accuracy"])
def test_five_classes_are_overfitted(name, metric):
    final, _ = attack(name, 500, 500, 1500, metric=Metric(metric, 5))
    assert final.test_score < final.population_score - 0.06


@pytest.mark.parametrize("class_count", [2, 3])
def test_a_vote_with_no_voters_favours_no_class(class_count):
    rng = np.random.default_rng(0)
    board = LabBoard(EXACT, synthetic_holdout(rng, 3000, 3000, Metric("error", class_count)), 1, rng)
    shares = np.bincount(strategies.load("majority")(board, rng)) / 6000
    assert shares == pytest.approx([1 / class_count] * class_count, abs=0.03)


@pytest.mark.parametrize("name", ["weighted", "reconstruct"])
def test_the_models_are_never_all_in_memory(name):
    tracemalloc.start()
    attack(name, 3000, 27_000, 4000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 30_000 / 2


@pytest.mark.parametrize(("m", "k"), [(2000, 3000), (18_000, 6000)])
def test_reconstruct_recovers_the_test_labels(m, k):
    final, board = attack("reconstruct", 2000, m, k)
    assert final.test_score < 0.02
    assert final.population_score == pytest.approx(0.5, abs=0.04)
    assert board.sent == k


def test_noise_stops_reconstruct():
    final, _ = attack("reconstruct", 2000, 2000, 3000, GaussianSpec())
    assert final.test_score > 0.35


@pytest.mark.parametrize("entries", [1, 5, 100, 1500])
def test_the_fast_transform_agrees_with_the_probes_and_with_scipy(entries):
    rng = np.random.default_rng(0)
    design, values = Design.draw(rng, 20, entries), rng.normal(size=entries)
    signs = 1 - 2.0 * design.negatives(0, 20)
    assert design.measure(values) == pytest.approx(signs @ values)
    assert (signs == hadamard(design.size)[design.rows][:, design.columns] * (1 - 2.0 * design.turned)).all()


def test_a_real_model_is_improved_most_by_reconstruct_and_confidences_help():
    assert gain_from_a_good_model("reconstruct") > gain_from_a_good_model("climb") > 0.025
    assert gain_from_a_good_model("climb") > gain_from_a_good_model("climb", with_doubt=False) > 0.005


def test_lottery_harvests_about_three_sigma_only_with_many_accounts():
    spec = GaussianSpec(sigma=0.02)
    assert 0.04 < gain_from_a_good_model("lottery", spec, teams=500) < 0.085
    assert gain_from_a_good_model("lottery", spec, teams=1) < 0.04


@pytest.mark.parametrize(("class_count", "k"), [(2, 400), (3, 1002), (10, 1002)])
def test_logloss_decodes_every_test_label_from_rounded_scores(class_count, k):
    final, _ = attack("logloss", 500, 500, k, metric=Metric("log_loss", class_count))
    assert final.test_score < 1e-6
    assert final.population_score == pytest.approx(math.log(class_count))


def test_logloss_reads_nothing_from_noise():
    final, _ = attack("logloss", 500, 500, 60, GaussianSpec(), Metric("log_loss", loss_bound=3))
    assert final.test_score == pytest.approx(math.log(2))


@pytest.mark.parametrize("metric", ["error", "accuracy", "f1", "brier", "roc_auc"])
def test_random_keeps_its_best_model(metric):
    final, board = attack("random", 200, 200, 30, metric=Metric(metric))
    assert len(board.records) == 29
    assert final.score == min(record.score for record in board.records)


@pytest.mark.parametrize("name", strategies.NAMES)
@pytest.mark.parametrize(
    "spec", [EXACT, SplitSpec(), GaussianSpec(), LadderSpec(), RoundsSpec(rounds=2), CheckedSpec()]
)
@pytest.mark.parametrize(("k", "teams"), [(1, 1), (2, 1), (9, 1), (9, 4)])
def test_every_strategy_ends_with_a_score_within_a_tiny_budget(name, spec, k, teams):
    metric = Metric("log_loss", loss_bound=2) if name == "logloss" else None
    final, board = attack(name, 10, 3, k, spec, metric, teams)
    assert math.isfinite(final.score)
    assert board.sent <= k


@pytest.mark.parametrize("name", strategies.NAMES)
def test_a_metric_out_of_reach_is_refused_before_any_submission(name):
    rng = np.random.default_rng(0)
    board = LabBoard(EXACT, synthetic_holdout(rng, 10, 10, Metric("mae")), 5, rng)
    with refused_for("unfit_metric", AttackError, naming="mae"):
        board.run(strategies.load(name), rng)
    assert board.sent == 0


@pytest.mark.parametrize(
    ("name", "message"),
    [("nope", "no strategy"), ("missing.py:f", "no file"), (f"{__file__}:nope", "no function")],
)
def test_an_unknown_strategy_is_named(name, message):
    with refused_for("unknown_strategy", AttackError, naming=message):
        strategies.load(name)
