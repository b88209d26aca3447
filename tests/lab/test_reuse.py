import numpy as np
import pytest

from trueboard_lab.studies import reuse


def test_a_plain_holdout_is_overfitted_and_fresh_rows_are_not(tmp_path):
    report = reuse.run(np.random.default_rng(0), rows=4000, features=4000, trials=1)
    largest = {row["holdout"]: row for row in report.tables["accuracy"]}
    assert largest["exact"]["reported"] > 0.6 and largest["checked"]["reported"] > 0.55
    assert largest["checked"]["checked"] == pytest.approx(0.5, abs=0.05)
    assert largest["thresholdout"]["reported"] < 0.56
    assert [row["true"] for row in largest.values()] == pytest.approx([0.5] * 7, abs=0.025)
    report.save_plot(tmp_path / "plot.svg")
    assert "thresholdout" in (tmp_path / "plot.svg").read_text()
