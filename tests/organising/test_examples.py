import os
import re
import runpy
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def play(server, monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setitem(os.environ, "TRUEBOARD_URL", server.url)
        monkeypatch.setitem(os.environ, "TRUEBOARD_ADMIN_TOKEN", server.admin_token)
        monkeypatch.setattr(sys, "argv", ["play.py", *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name / "play.py"))
        return capsys.readouterr().out

    return run


def test_the_blind_phase_ends_with_the_scores_of_scikit_learn_on_all_rows(play):
    printed = play("shared_task")
    assert len(re.findall(r"scores 0\.\d+ in development", printed)) == 3
    assert printed.count("scores None in the blind phase") == 3
    final = re.findall(r"^\d\. \w+: (0\.\d{1,3}), by scikit-learn (0\.\d{1,3})$", printed, re.MULTILINE)
    assert len(set(final)) == 3
    assert all(ours == theirs for ours, theirs in final)


def test_the_benchmark_lists_each_system_with_its_tasks(play, tmp_path):
    best, second, last, _ = play("benchmark", tmp_path).splitlines()
    assert best == "1. Exact lab, calculator: 1.00 (sums 1.00, differences 1.00, products 1.00), unanswered 0"
    assert second == "2. Exact lab, adder: 0.67 (sums 1.00, differences 1.00, products 0.00), unanswered 200"
    assert last.startswith("3. Rough lab, estimator: 0.")
    page = (tmp_path / "index.html").read_text()
    assert 'href="https://example.org/adder"' in page and "200 of 600 rows unanswered" in page
