"""A metric and a mechanism are one file each. No other file has heard of these two."""

import os
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from tests.pools import csv_text, solution_file
from tests.servers import Server, clean_environment
from tests.web.visitors import Visitor, host_of, value_of, words

PLUGINS = os.pathsep.join(
    str(Path(__file__).with_name(name)) for name in ("toy_metric.py", "toy_mechanism.py")
)
PREDICTIONS = csv_text("id,label", range(4), [0, 1, 9, 3])  # one far miss in the three test rows


@pytest.fixture(scope="module")
def toys(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("toys"), plugins=PLUGINS) as server:
        yield server


@pytest.fixture
def solution(tmp_path):
    (tmp_path / "predictions.csv").write_text(PREDICTIONS)
    return solution_file(tmp_path, range(4), ["Public"] * 3 + ["Private"])


def test_through_the_api(toys, solution):
    slug = toys.create(solution, metric="far_misses", mechanism="coarse", max_submissions=1)
    receipt = toys.team(slug).submit(slug, solution.with_name("predictions.csv"))
    assert (receipt.score, receipt.remaining) == (0.33, 0)
    assert toys.admin.plan(test_size=100, submissions=5)["mechanisms"]["coarse"]["attack_gain"] > 0
    assert "far_misses" in toys.http.get(f"{toys.url}/openapi.json").text


def test_through_the_command(toys, solution, trueboard):
    at = {"TRUEBOARD_URL": toys.url}
    trueboard(
        "create",
        "toy",
        solution,
        "--metric",
        "far-misses",
        "--mechanism",
        "coarse",
        "--parameter",
        "digits=1",
        "--redivide",
        **at,
    )
    trueboard("join", "toy", "one", **at)
    assert "score 0.3" in trueboard("submit", "toy", "predictions.csv", **at).stdout
    assert "rounding proves nothing" in trueboard("board", "toy", **at).stdout
    command = ["trueboard", "plan", "--test-size=100", "--submissions=5", "--metric=far_misses"]
    printed = subprocess.check_output(command, env=clean_environment(TRUEBOARD_PLUGINS=PLUGINS), text=True)
    assert "coarse: No margin: rounding" in printed


def test_through_the_pages(toys, solution):
    with closing(host_of(toys)) as host, Visitor(toys) as visitor:
        form = words(host.get("/host/new").text)
        assert all(
            each in form for each in ("share of far misses", "Each score is rounded.", "Decimals kept")
        )
        fields = {
            "slug": "page",
            "metric": "far_misses",
            "mechanism": "coarse",
            "coarse.digits": "3",
            "redivide": "on",
        }
        files = {"solution": ("solution.csv", solution.read_bytes())}
        review = host.post("/host/new", data=fields, files=files)
        host.post("/host/new", data={**fields, "confirm": value_of(review, "confirm")}, files=files)
        visitor.as_team("page", toys.team("page").token).upload("page", PREDICTIONS)
        board = words(visitor.get("/competitions/page").text)
        assert all(each in board for each in ("0.333", "share of far misses", "Each score is rounded."))
        toys.admin.close_competition("page")
        assert "0 to 0.975" in words(visitor.get("/competitions/page/results").text)
