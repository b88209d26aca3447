"""`trueboard compare`, and the statistics of grades."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from tests.commands import run_trueboard
from trueboard.core.grades import Runs
from trueboard.core.units import PLAIN
from trueboard.errors import InvalidFile
from trueboard.files.results import ResultColumns, read_results

LOGS = Path(__file__).parent / "logs"
_ITEMS = np.arange(500)
TABLE = pd.DataFrame(
    {
        "best": _ITEMS < 372,
        "close": (_ITEMS >= 29) & (_ITEMS < 400),
        "third": (_ITEMS >= 42) & (_ITEMS < 395),
    },
    pd.Index([f"q{item}" for item in _ITEMS], name="id"),
).astype(int)


@pytest.fixture
def compare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, status=0):
        done = run_trueboard(["compare", *words, "--json"], dict(os.environ), tmp_path)
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout) if done.stdout else done.stderr

    return run


def test_a_wide_table_and_a_file_for_each_run_agree_with_scipy(compare):
    TABLE.assign(question="What is it?").to_csv("wide.csv")
    runs = compare("wide.csv")["items"]
    assert [run["p_value"] for run in runs] == pytest.approx([1, 1, binomtest(23, 65).pvalue])
    assert [run["difference"] for run in runs] == pytest.approx([0, -1 / 500, -19 / 500])
    assert runs[0]["interval"] == pytest.approx(list(binomtest(372, 500).proportion_ci()))
    assert [run["possible_ranks"] for run in runs] == [[1, 2], [1, 2], [3, 3]]
    TABLE["best"].rename("score").to_csv("best.csv.gz", sep=";")
    TABLE["close"][::-1].astype(bool).reset_index().to_json("close.jsonl", orient="records", lines=True)
    TABLE[["third"]].to_parquet("third.parquet")
    assert compare("third.parquet", "close.jsonl", "best.csv.gz")["items"] == runs


def test_repeats_and_groups_count_once(compare):
    TABLE.to_csv("once.csv"), pd.concat([TABLE] * 5).to_csv("repeated.csv")
    pd.concat([TABLE] * 5).rename_axis("topic").reset_index().to_csv("grouped.csv")
    assert compare("repeated.csv") == (once := compare("once.csv"))
    grouped = compare("grouped.csv", "--group-column", "topic")
    assert grouped["units"] == 500 and grouped["items"][2]["p_value"] >= once["items"][2]["p_value"]


def test_the_gate_for_pull_requests(compare):
    for name in TABLE:
        TABLE[name].to_csv(f"{name}.csv")
    assert compare("best.csv", "third.csv", "--fail-if-worse", status=1)["worse"] == ["third"]
    assert compare("third.csv", "best.csv", "--fail-if-worse")["items"][0]["difference"] == pytest.approx(
        0.038
    )
    compare("best.csv", "close.csv", "--fail-if-worse")
    compare("third.csv", "best.csv", "--fail-if-worse", "--lower-is-better", status=1)
    compare("best.csv", "--fail-if-worse", status=2)
    TABLE["third"][3:].to_csv("fewer.csv")
    assert "500 items and fewer has 497, of which they share 497" in compare(
        "best.csv", "fewer.csv", status=2
    )
    TABLE["third"].mask(_ITEMS == 7, -1000).to_csv("odd.csv")
    assert compare("best.csv", "odd.csv", "--fail-if-worse", status=2)["items"][0]["interval"] is None
    compare("best.csv", "odd.csv", "--score-range", "0", "1", status=2)


@pytest.mark.parametrize("column", ["label", "Prediction"])
def test_predictions_are_not_taken_for_scores(column):
    files = {name: TABLE[name].rename(column).to_csv().encode() for name in TABLE}
    with pytest.raises(InvalidFile, check=lambda error: error.code == "needs_score_column"):
        read_results(files, ResultColumns())
    assert read_results(files, ResultColumns(scores=[column])).scores[0].sum() == 372


def test_the_page_and_the_text_show_names_as_text(tmp_path):
    TABLE.rename(columns={"best": "<b>[red]"}).to_csv(tmp_path / "wide.csv")
    done = run_trueboard(["compare", "wide.csv", "--html", "page.html"], dict(os.environ), tmp_path)
    page = (tmp_path / "page.html").read_text()
    assert "<b>[red]" in done.stdout and "detect a difference" in done.stdout
    assert "&lt;b&gt;[red]" in page and "<b>" not in page and "0.0248" in page


@pytest.mark.parametrize(
    ("names", "column", "scores"),
    [
        (["harness-sums-1.jsonl", "harness-sums-2.jsonl"], [], [6 / 12, 4 / 12]),
        (["harness-words.jsonl"], [], [0]),
        (["harness-words.jsonl"], ["--score-column", "exact_match,loose"], [8 / 12]),
        (["inspect.json", "inspect-two-epochs.eval"], [], [4 / 6, 4 / 6]),
        (["inspect.json", "inspect-two-epochs.eval"], ["--score-column", "match"], [0, 0]),
    ],
)
def test_logs_give_the_tools_own_scores(compare, names, column, scores):
    report = compare(*(LOGS / name for name in names), *column)
    assert [run["score"] for run in report["items"]] == pytest.approx(scores)
    assert report["units"] == (12 if "harness" in names[0] else 6)


_SUMS, _INSPECT = ((LOGS / name).read_bytes() for name in ("harness-sums-1.jsonl", "inspect.json"))
_WORDS = (LOGS / "harness-words.jsonl").read_bytes()
REFUSED = {
    "other documents": ([_SUMS, _SUMS.replace(b'"doc_hash": "1d', b'"doc_hash": "2d')], "different_items"),
    "cut short": ([_SUMS[:-50]], "invalid_file"),
    "cancelled": ([_INSPECT.replace(b'"success"', b'"cancelled"')], "invalid_file"),
    "not scored": ([(LOGS / "inspect-unscored.eval").read_bytes()], "invalid_file"),
    "a gap": ([b"id,a,b\n1,1,\n2,0,1\n"], "invalid_file"),
    "a long table": ([b"id,model,score\n1,a,1\n1,b,0\n"], "invalid_file"),
    "a row for each metric": ([b"id,model,metric,score\n1,a,f1,1\n1,a,cost,9\n"], "invalid_file"),
    "a log with two filters, saved again": ([_WORDS.replace(b'"doc_id": ', b'"doc_id":')], "invalid_file"),
    "another scorer": ([_SUMS, _SUMS.replace(b'"acc"', b'"other"')], "invalid_file"),
    "no header": ([b"q1,1\nq2,0\nq3,1\n"] * 2, "needs_id_column"),
    "a total": ([b"id,score\n1,1\n2,0\nTotal,1\n"], "invalid_file"),
    "no ids": ([b"score\n1\n0\n"] * 2, "needs_id_column"),
    "two scores": ([b"id,f1,seconds\n1,1,9\n"] * 2, "needs_score_column"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_refusals(case):
    contents, code = REFUSED[case]
    with pytest.raises(InvalidFile) as refusal:
        read_results({str(at): each for at, each in enumerate(contents)}, ResultColumns())
    assert refusal.value.code == code


def test_every_run_is_scored_by_the_first_ones_column():
    files = {"main": b"id,correct\na,1\nb,1\n", "change": b"id,score,correct\na,0.2,1\nb,0.3,1\n"}
    assert read_results(files, ResultColumns()).scores.tolist() == [[1, 1], [1, 1]]


def test_the_page_never_overwrites_a_run(compare):
    TABLE["best"].to_csv("a.csv"), TABLE["close"].to_csv("b.csv")
    before = Path("a.csv").read_bytes()
    compare("--html", "a.csv", "b.csv", status=2)
    assert Path("a.csv").read_bytes() == before


def test_it_loads_no_database_library_or_optimiser():
    script = "import sys, trueboard.cli, trueboard.core.grades, trueboard.files.results; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"sqlalchemy", "scipy.optimize"} & set(loaded)


def test_small_scores_are_not_passed_unseen(compare):
    costs = 0.002 + _ITEMS[:100] % 7 * 1e-4
    pd.DataFrame({"main": costs, "change": 10 * costs}).to_csv("costs.csv", index_label="id")
    gate = ["costs.csv", "--fail-if-worse", "--lower-is-better"]
    assert "--score-range" in compare(*gate, status=2)
    compare(*gate, "--score-range", "0", "0.1", status=1)


def test_intervals_claim_no_more_than_the_items_show():
    assert Runs(np.full((1, 50), 5.0), PLAIN, None).interval(0) == pytest.approx((5 * 0.025 ** (1 / 50), 5))
    few = Runs(np.array([[1.0] * 3, [0.0] * 3]), PLAIN, None).compare(0, 1)
    assert few.p_value == pytest.approx(0.25) and few.interval[0] <= 0


def _rare_loss(rng, size, chance, usual):
    """The second gains a little on nearly every item, and loses it all again on the rest."""
    return [np.full(size, usual), np.where(rng.random(size) < chance, 0, usual / (1 - chance))]


EQUAL_RUNS = {
    "pass or fail, nearly all passed": lambda rng, size: rng.random((2, size)) < 0.98,
    "stars, mostly five": lambda rng, size: rng.choice(5, (2, size), p=[0.05, 0.02, 0.03, 0.1, 0.8]) / 4,
    "a rare zero": lambda rng, size: _rare_loss(rng, size, 2.2 / size, 0.95),
    "a rare zero, with no range": lambda rng, size: _rare_loss(rng, size, 2.2 / size, 95),
    "a long tail": lambda rng, size: [rng.normal(-np.exp(2), 1, size), -rng.lognormal(0, 2, size)],
    "a shorter one": lambda rng, size: [rng.normal(-np.exp(0.125), 0.01, size), -rng.lognormal(0, 0.5, size)],
}


@pytest.mark.parametrize("size", [100, 250])
@pytest.mark.parametrize("case", EQUAL_RUNS)
def test_equal_runs_are_seldom_called_different(case, size):
    rng = np.random.default_rng(0)
    runs = [Runs(np.array(EQUAL_RUNS[case](rng, size), float), PLAIN, None) for _ in range(200)]
    assert np.mean([each.compare(0, 1).is_real for each in runs]) <= 0.05
    assert np.mean([each.ranks()[0] in ((1, 1), (2, 2)) for each in runs]) <= 0.05
