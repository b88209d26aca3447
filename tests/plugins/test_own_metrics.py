import os
import re
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import trueboard
from tests.pools import refused_for, solution_file
from tests.servers import Server, clean_environment
from tests.web.visitors import Visitor, host_of, words
from trueboard.core.metrics.definition import METRICS
from trueboard.core.metrics.own import DECLARED
from trueboard_client import ApiError

EXAMPLES = Path(__file__).parents[2] / "examples"
PLUGINS = os.pathsep.join(map(str, [Path(__file__).with_name("touchy.py"), EXAMPLES / "pinball.py"]))


@pytest.fixture(scope="module")
def plugged(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("plugged"), plugins=PLUGINS) as server:
        yield server


def test_the_four_examples_run(plugged):
    environment = clean_environment(TRUEBOARD_URL=plugged.url, TRUEBOARD_ADMIN_TOKEN=plugged.admin_token)
    printed = subprocess.check_output([sys.executable, EXAMPLES / "metrics.py"], env=environment, text=True)
    assert re.findall(r"(\w+): better wins", printed) == ["prices", "tags", "benchmark", "stock"]
    assert "    logic: 0." in printed and "    mae: " in printed


def test_a_failure_is_charged_costs_only_its_row_and_reaches_only_the_host(plugged, tmp_path):
    solution = solution_file(tmp_path, [4242, 0, 0, 0, 0], ["Public"] * 4 + ["Private"])
    slug = plugged.create(solution, metric="touchy", max_submissions=3)
    receipt = plugged.team(slug).submit(slug, [0, 0, 1, 50, 0], order="pool")
    assert (receipt.score, receipt.remaining) == ((2 + 0 + 1 + 2) / 4, 2)
    assert plugged.admin.results(slug, peek=True).items[0].metric_failed
    with closing(host_of(plugged)) as host, Visitor(plugged) as visitor:
        assert "The metric failed" in host.get(f"/competitions/{slug}/host").text
        assert "The metric failed" not in visitor.get(f"/competitions/{slug}").text
    log = plugged.log_path.read_text()
    assert "touchy raised ValueError" in log and "cannot take" not in log
    slug = plugged.create(solution, metric="touchy", mechanism="gaussian", resplit=True)
    assert plugged.admin.competition(slug).guarantee.width > 0


def test_a_metric_of_whole_sets_fails_by_the_set_and_is_resampled(plugged, tmp_path):
    labels = np.array([4242, *np.random.default_rng(1).integers(4000, size=201)])
    solution = solution_file(tmp_path, labels, ["Public"] * 2 + ["Private"] * 200)
    slug, errors = plugged.create(solution, metric="touchy_median"), np.random.default_rng(0).random(202)
    for more in (0, 0.01):
        assert plugged.team(slug).submit(slug, labels + errors + more, order="pool").score == -9
    plugged.admin.close_competition(slug)
    best = plugged.admin.final(slug)[0]
    assert best.score == round(-np.median(errors[2:]), 3)
    assert np.diff(best.error_bar)[0] == pytest.approx(2 * 1.96 * 0.5 / 200**0.5, rel=0.4)
    assert plugged.admin.versus(slug, 1, 2).interval == (0.008, 0.012)  # no finer than the scores


def test_a_server_without_the_plugin_says_so_and_serves_the_rest(plugged, tmp_path):
    slug = plugged.create(solution_file(tmp_path, [1] * 20), metric="pinball", mechanism="checked")
    team = plugged.team(slug)
    team.submit(slug, [2] * 20, order="pool")
    with Server(tmp_path / "home", plugged.database_url) as bare, Visitor(bare) as visitor:
        assert "pinball" in {each.slug: each for each in bare.admin.competitions()}[slug].unavailable
        with refused_for("plugin_missing"):
            bare.client(team.token).submit(slug, [3] * 20, order="pool")
        assert bare.admin.leaderboard(slug)[0].score == pytest.approx(0.1)
        bare.admin.close_competition(slug)
        assert "pinball loss" in visitor.get("/").text
        assert "lacks the plug-in" in words(visitor.get(f"/competitions/{slug}/results").text)
        other = bare.create()
        assert bare.team(other).submit(other, bytes(100)).score > 0


def test_the_operator_hears_of_a_score_past_perfect(plugged, tmp_path):
    slug = plugged.create(solution_file(tmp_path, [7] * 20), metric="percent_right")
    assert plugged.team(slug).submit(slug, [7] * 20, order="pool").score == 1
    assert "percent_right returned a score above 1" in plugged.log_path.read_text()


def test_a_metric_refuses_what_it_cannot_read_in_its_own_words_and_at_no_cost(plugged, tmp_path):
    settings = {"team_quota": 1, "max_submissions": 1, "allow_unanswered": True}
    slug = plugged.create(solution_file(tmp_path, "wxyz"), metric="same_answer", **settings)
    team, good = plugged.team(slug), {1: '{"answer": "x"}', 2: '{"answer": "y"}'}
    for bad, said in (
        ("z", r"id '?3'?, the metric same answer refuses this: Expecting value"),
        ("{}", "KeyError"),
    ):
        with refused_for("refused_by_metric") as caught:
            team.submit(slug, {**good, 3: bad})
        assert re.search(said, str(caught.value))
    receipt = team.submit(slug, good)
    assert (receipt.id, receipt.unanswered, receipt.remaining) == (1, 2, 0)
    plugged.admin.close_competition(slug)
    assert not plugged.admin.results(slug).items[0].metric_failed

    slug = plugged.create(solution_file(tmp_path, range(20, 30)), metric="correlation")
    with pytest.raises(ApiError, match="every prediction is the same"):
        plugged.team(slug).submit(slug, [1] * 10, order="pool")
    assert plugged.team(slug).submit(slug, list(range(10)), order="pool").score == 1


def test_a_holdout_refuses_it_too(monkeypatch):
    def positive(prediction):
        if prediction <= 0:
            raise ValueError("must be above 0")

    monkeypatch.setitem(METRICS, "log_gap", None)  # so that it is removed afterwards
    monkeypatch.setitem(DECLARED, "log_gap", None)
    del METRICS["log_gap"]
    trueboard.metric(takes="number", name="log_gap", check=positive)(lambda a, b: abs(np.log(a / b)))
    holdout = trueboard.Holdout(np.arange(1.0, 101), metric="log_gap")
    with refused_for("invalid_predictions", trueboard.HoldoutError, naming="must be above 0"):
        holdout.score(np.zeros(100))
    assert holdout.score(np.arange(1.0, 101)).score == 0
