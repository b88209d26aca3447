import os
import re
import runpy
import sys
from pathlib import Path

import pytest

from tests.commands import run_trueboard

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_optuna_search(capsys):
    runpy.run_path(EXAMPLES / "optuna_search.py")
    best, checked, low, high, final = map(float, re.findall(r"\d\.\d{3}", capsys.readouterr().out))
    assert low <= checked <= high and best > 0.9 and final > 0.9


def test_the_ci_gate(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(
        "subprocess.call", lambda words: run_trueboard(words[1:], dict(os.environ), tmp_path).returncode
    )
    for depth, status in [(3, 0), (2, 1), (12, 0), (11, 1)]:
        monkeypatch.setattr(sys, "argv", ["ci_gate.py", str(depth)])
        with pytest.raises(SystemExit) as stop:
            runpy.run_path(EXAMPLES / "ci_gate.py")
        assert stop.value.code == status
