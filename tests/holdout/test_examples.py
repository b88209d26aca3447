import os
import re
import runpy
import sys
from pathlib import Path

import pytest
import yaml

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
        monkeypatch.setattr(sys, "argv", ["ci_gate.py", str(depth), *["--init"] * (depth == 3)])
        with pytest.raises(SystemExit) as stop:
            runpy.run_path(EXAMPLES / "ci_gate.py")
        assert stop.value.code == status


def test_the_gepa_search(capsys):
    found = runpy.run_path(EXAMPLES / "gepa_search.py")
    assert len(found["holdout"].history()) > 2 and found["answer"].gain_is_real
    assert "which is real." in capsys.readouterr().out


def test_the_pull_requests_job(tmp_path):
    job = yaml.safe_load((EXAMPLES / "pull_request.yml").read_text())["jobs"]["compare"]
    [command] = [step["run"] for step in job["steps"] if "trueboard compare" in step.get("run", "")]
    for solved, status in [(148, 0), (130, 1)]:
        for name, count in {"main": 150, "change": solved}.items():
            lines = (f'{{"id": {item}, "score": {int(item < count)}}}\n' for item in range(200))
            (tmp_path / f"{name}.jsonl").write_text("".join(lines))
        assert run_trueboard(command.split()[1:], dict(os.environ), tmp_path).returncode == status
