import numpy as np

from trueboard_attacker.strategies import NAMES
from trueboard_lab.studies import gate


def test_no_attack_fools_a_gate_as_they_would_fool_repeated_tests(tmp_path):
    report = gate.run(np.random.default_rng(0), rows=400, budget=20, lives=25)
    *attacks, control = (row["lives_with_a_wrong_pass"] for row in report.tables["wrong_passes"])
    assert len(attacks) == len(NAMES)  # `blocks` is added, and `logloss` needs another metric
    assert np.mean(attacks) <= 0.05 and control > 0.2
    assert all(row["passed"] >= 0.9 for row in report.tables["power"])
    report.save_plot(tmp_path / "plot.svg")
