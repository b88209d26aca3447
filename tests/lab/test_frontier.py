import numpy as np
import pytest

from trueboard.core.mechanisms import RoundsSpec
from trueboard_lab.field import Field
from trueboard_lab.studies import frontier


def test_the_field_has_the_errors_disagreement_and_doubts_that_it_states():
    field = Field(np.random.default_rng(0), 50_000, 50_000)
    (model, doubt), (other, _) = field.good_model(), field.good_model()
    wrong = model != field.holdout.labels
    assert wrong.mean() == pytest.approx(0.10, abs=0.004)
    assert np.mean(model != other) == pytest.approx(0.08, abs=0.004)
    assert wrong[doubt > 0.3].mean() == pytest.approx(doubt[doubt > 0.3].mean(), abs=0.015)
    for entry in field.entries(teams=22, each=2):
        assert entry.evaluation.test_loss == pytest.approx(entry.true_error, abs=0.008)


def test_four_rounds_rank_well_and_give_little(monkeypatch):
    monkeypatch.setattr(frontier, "_CONTENDERS", [frontier.Contender("rounds", "", RoundsSpec(rounds=4))])
    monkeypatch.setattr(frontier, "_ATTACKS", ["lottery"])  # the best against rounds
    [rounds] = frontier.run(np.random.default_rng(0), trials=4).tables["frontier"]
    assert rounds["tau_all"] >= 0.90
    assert rounds["tau_top"] >= 0.75
    assert rounds["mid_tau_all"] < rounds["tau_all"]
    # The gain is near 0.007, and its mean over four trials has a standard error of 0.001.
    assert 0.004 < rounds["board_gain"] < 0.01


def test_every_mechanism_runs_and_noise_costs_ranks(tmp_path):
    report = frontier.run(np.random.default_rng(0), 2000, 2000, teams=20, submissions=100, trials=1)
    rows = {(row["mechanism"], row["setting"]): row for row in report.tables["frontier"]}
    assert rows["exact", ""]["tau_all"] > rows["gaussian", "narrowest"]["tau_all"] + 0.1
    assert rows["rounds", "R = 1"]["tau_all"] == rows["exact", ""]["tau_all"]
    assert rows["rounds", "R = 1"]["mid_tau_all"] == 0
    checked = rows["checked", "R = 4"]
    assert checked["tau_all"] == rows["exact", ""]["tau_all"]
    assert checked["time_tau_all"] > rows["rounds", "R = 4"]["time_tau_all"] + 0.1
    assert checked["checked_gain"] < checked["board_gain"]
    report.save_plot(tmp_path / "frontier.svg")
