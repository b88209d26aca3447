"""Unanswered rows, and a column for each task."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score

from tests.pools import csv_text, post, refusal, refused_for, released, solution_file
from tests.web.visitors import Visitor, words

SIZE = 600
RANDOM = np.random.default_rng(0)
LABELS, THREE = RANDOM.integers(2, size=SIZE), RANDOM.integers(3, size=SIZE)
ROWS = np.arange(SIZE)
IS_MISSING, IS_EMPTY = ROWS % 10 == 0, ROWS % 10 == 1
GAPS = IS_MISSING | IS_EMPTY
TASKS = np.array(["sums", "a&b <i>", "accuracy"])[ROWS % 3]


def practice(server, folder, labels, **settings):
    return server.create(solution_file(folder, labels), **{"mechanism": None, "test_fraction": 1, **settings})


def with_gaps(values):
    return csv_text("id,label", ROWS[~IS_MISSING], np.where(IS_EMPTY, "", values.astype(str))[~IS_MISSING])


@pytest.mark.parametrize(
    ("labels", "settings", "wanted"),
    [
        (LABELS, {"metric": "accuracy"}, 0.8),
        (THREE, {"metric": "error"}, 0.2),
        (LABELS, {"metric": "f1", "also": ["accuracy"]}, f1_score(LABELS, LABELS ^ GAPS)),
        (LABELS, {"metric": "brier"}, 0.2),
        (THREE, {"metric": "mae", "loss_bound": 4}, 0.8),
        (np.char.add("word", THREE.astype(str)), {"metric": "exact_match"}, 0.8),
    ],
)
def test_an_unanswered_row_gets_the_worst_loss(server, tmp_path, labels, settings, wanted):
    slug = practice(server, tmp_path, labels, allow_unanswered=True, **settings)
    team = server.team(slug)
    receipt = post(server, slug, team.token, with_gaps(labels), "text/csv").json()
    assert (receipt["score"], receipt["unanswered"]) == (released(wanted), 120)
    assert post(server, slug, team.token, team.predictions(slug, 1), "text/csv").json()["id"] == 1
    listed = [None if gap else value for gap, value in zip(GAPS, labels.tolist(), strict=True)]
    assert team.submit(slug, listed, order="pool").id == 1
    assert team.submit(slug, pd.Series(listed, pd.Index(ROWS, name="id")).dropna()).id == 1
    assert team.submit(slug, pd.Series(listed, pd.Index(ROWS, name="id"))).id == 1
    assert "120 of 600 rows unanswered" in words(Visitor(server).get(f"/competitions/{slug}").text)
    server.admin.close_competition(slug)
    [line] = team.final(slug)
    assert (line.score, line.unanswered, line.scores.get("accuracy", 0.8)) == (released(wanted), 120, 0.8)


def test_a_correction_and_a_check_keep_rows_unanswered(server, tmp_path):
    path = solution_file(tmp_path, LABELS)
    slug = server.create(path, allow_unanswered=True, mechanism={"kind": "checked", "rounds": 1})
    team = server.team(slug)
    assert team.submit(slug, {0: 1}).unanswered == SIZE - 1
    server.admin.correct(slug, solution_file(tmp_path, 1 - LABELS))
    server.admin.release(slug)
    [line] = team.leaderboard(slug)
    assert min(line.score, line.checked_score) > 0.99


def test_other_faults_are_still_refused(server, tmp_path):
    strict, lenient = (practice(server, tmp_path, LABELS, allow_unanswered=each) for each in (False, True))
    files = ["id,label\n0,1\n999,1\n", "id,label\n0,1\n0,0\n", "id,label\n0,\n1,\n", "id,label\n0,7\n"]
    for slug, content in [(strict, with_gaps(LABELS)), *((lenient, each) for each in files)]:
        answer = post(server, slug, server.team(slug).token, content, "text/csv")
        assert refusal(answer) == (422, "invalid_predictions")
    for settings in ({"metric": "rmse"}, {"metric": "f1"}, {"metric": "accuracy", "also": ["f1"]}):
        with refused_for("invalid_request") as caught:
            practice(server, tmp_path, THREE, allow_unanswered=True, **settings)
        assert "worst answer" in str(caught.value)


def with_tasks(server, folder, **settings):
    (path := folder / "tasks.csv").write_text(csv_text("id,label,task", ROWS, LABELS, TASKS))
    return server.create(path, task_column="task", target="label", metric="accuracy", **settings)


def wrong_where(is_wrong):
    return dict(enumerate((LABELS ^ is_wrong).tolist()))


def test_each_task_orders_the_boards_and_has_its_own_possible_ranks(server, tmp_path, trueboard):
    slug = with_tasks(server, tmp_path, mechanism="checked", allow_unanswered=True)
    server.team(slug, "All-round").submit(slug, wrong_where((TASKS == "sums") & (ROWS % 2 == 0)))
    counter = server.team(slug, "Counter")
    counter.submit(slug, {at: label for at, label in wrong_where(False).items() if TASKS[at] != "a&b <i>"})
    for read, page in ((counter.leaderboard, ""), (counter.final, "/results")):
        assert [each.team for each in read(slug)] == ["All-round", "Counter"]
        lines = read(slug, task="sums")
        assert [(each.team, each.rank) for each in lines] == [("Counter", 2), ("All-round", 1)]
        assert {name: (each.score, each.possible_ranks) for name, each in lines[0].tasks.items()} == {
            "sums": (1, (1, 1)),
            "a&b <i>": (0, (2, 2)),
            "accuracy": (1, (1, 2)),
        }
        text = Visitor(server).get(f"/competitions/{slug}{page}?task=sums").text
        assert text.index("Counter") < text.index("All-round") and "<i>" not in text
        assert "?task=a%26b+%3Ci%3E" in text and "could rank 1–2" in words(text)
        with refused_for("no_such_task"):
            read(slug, task="prose")
        server.admin.close_competition(slug)
    assert (
        json.loads(trueboard("final", slug, "--task", "sums", "--json").stdout)["items"][0]["team"]
        == "Counter"
    )
    assert "(sums: ranks)" in trueboard("board", slug, "--task", "sums").stdout


def test_a_tasks_score_is_that_of_its_rows_and_a_blind_phase_gives_none(server, tmp_path):
    slug = with_tasks(server, tmp_path, mechanism=None, test_fraction=0)
    team, is_wrong = server.team(slug), np.random.default_rng(1).random(SIZE) < 0.3
    team.submit(slug, wrong_where(is_wrong))
    with refused_for("no_task_scores"):
        team.leaderboard(slug, task="sums")
    server.admin.close_competition(slug)
    wanted = {
        name: released(accuracy_score(LABELS[name == TASKS], (LABELS ^ is_wrong)[name == TASKS]))
        for name in TASKS[:3]
    }
    assert {name: each.score for name, each in team.final(slug)[0].tasks.items()} == wanted
    assert pd.read_csv(io.BytesIO(team.export(slug, "final")))["score_sums"][0] == wanted["sums"]


def test_leaving_the_same_rows_out_makes_no_copy(server, tmp_path):
    slug, draw = practice(server, tmp_path, THREE, allow_unanswered=True), np.random.default_rng(2)
    answers = [np.where(draw.random(SIZE) < 0.3, draw.integers(3, size=SIZE), THREE) for _ in range(12)]
    for at, own in enumerate([*answers, answers[0]]):
        answered = ROWS[:30] if at % 12 < 3 else ROWS
        server.team(slug, f"t{at}").submit(slug, {row: int(own[row]) for row in answered.tolist()})
    assert [each.teams for each in server.admin.similar(slug).items] == [["t0", "t12"]]
