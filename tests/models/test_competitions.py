"""Competitions that run models, through the client, the command and the pages."""

import io
import os
import re
import runpy
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fastapi.routing import iter_route_contexts
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier
from sqlalchemy import select

from tests.models import graphs
from tests.models.people import census, pipeline
from tests.servers import InProcessServer, Server, bearer, wait_until
from tests.web.visitors import Visitor
from trueboard.competitions.models import running
from trueboard.competitions.models.exchange import Features
from trueboard.storage.tables import teams
from trueboard_client import ApiError

RARE = 1000  # above every x of train.csv


def create(server, table, folder, **settings):
    table.to_csv(folder / "table.csv", index=False)
    return server.create(
        folder / "table.csv", **{"target": "y", "train_fraction": 0.5, "models": True} | settings
    )


def simple(rows=200):
    """Fresh rows each time, so that no two competitions share any."""
    x = np.random.default_rng().normal(size=rows).round(6)
    return pd.DataFrame(
        {"x": x, "word": [f"w{os.urandom(6).hex()}" for _ in x], "y": np.where(x > 0, "yes", "no")}
    )


def with_a_rare_hidden_row(server, folder, **settings):
    table = simple()
    table.loc[0, "x"] = 77777
    while True:
        slug = create(server, table, folder, redivide=True, **settings)
        if b"77777" not in server.admin.file(slug, "train.csv"):
            return slug, table
        server.admin.delete_competition(slug)


def refusal(call, *arguments, **options):
    with pytest.raises(ApiError) as caught:
        call(*arguments, **options)
    return caught.value


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("seed", "metric", "estimator", "settings"),
    [
        (0, "accuracy", LogisticRegression(), {}),
        (1, "brier", RandomForestClassifier(5, max_depth=5, random_state=0), {}),
        (
            2,
            "log_loss",
            MLPClassifier((8,), max_iter=20, random_state=0),
            {"classes": ["rich", "poor", "middle"]},
        ),
        (3, "rmse", Ridge(), {}),
    ],
    ids=["logistic", "forest", "network", "regression"],
)
def test_a_pipeline_predicts_on_the_server_as_it_does_locally(
    server, tmp_path, seed, metric, estimator, settings
):
    table, lead = census(600, seed)
    table["y"] = lead if metric == "rmse" else np.select([lead > 1, lead > -1], ["rich", "middle"], "poor")
    slug = create(server, table, tmp_path, metric=metric, **settings)
    team = server.team(slug)
    train = team.frame(slug, "train.csv")
    features = train.drop(columns="y")
    model = pipeline(features, estimator).fit(features, train["y"])
    receipt = team.submit(slug, model)
    assert team.submit(slug, model).id == receipt.id and not receipt.failed

    key = list(features.columns[:5])
    hidden = table[~pd.MultiIndex.from_frame(table[key]).isin(pd.MultiIndex.from_frame(features[key]))]
    hidden = pd.read_csv(io.StringIO(hidden.drop(columns="y").to_csv(index=False)))
    served = pd.read_csv(io.BytesIO(server.admin.predictions(slug, receipt.id)), index_col=0)
    if metric == "accuracy":
        assert sorted(served["y"]) == sorted(model.predict(hidden))
    else:  # the pool's order is secret
        local = model.predict(hidden)[:, None] if metric == "rmse" else model.predict_proba(hidden)
        served = (
            served
            if metric == "rmse"
            else served.rename(columns=lambda name: name.removeprefix("prob_"))[model.classes_]
        )
        np.testing.assert_allclose(np.sort(served, axis=0), np.sort(local, axis=0), atol=1e-4)


@pytest.mark.parametrize("metric", ["rmse", "accuracy", "roc_auc"])
def test_a_models_targets_are_matched_whatever_order_it_was_fitted_in(server, tmp_path, metric):
    table = pd.DataFrame(np.random.default_rng().normal(size=(300, 2)), columns=["a", "b"])
    table[["u", "v"]] = (
        table + np.random.default_rng().normal(0, 0.1, table.shape)
        if metric == "rmse"
        else (table > 0).astype(int)
    )
    slug = create(server, table, tmp_path, models=False, target=None, targets=["u", "v"], metric=metric)
    scores = []
    for order in (["u", "v"], ["v", "u"]):
        train = (team := server.team(slug)).frame(slug, "train.csv")
        model = KNeighborsRegressor() if metric == "rmse" else KNeighborsClassifier()
        scores.append(team.submit(slug, model.fit(train[["a", "b"]], train[order])).score)
    assert scores[0] == pytest.approx(scores[1]) and (scores[0] < 0.7) == (metric == "rmse")


def test_the_commands(trueboard, server, tmp_path):
    simple().to_csv(tmp_path / "table.csv", index=False)
    (tmp_path / "model.onnx").write_bytes(graphs.threshold())
    made = trueboard(*"create by-command table.csv --target y --train-fraction 0.5 --models --keep x".split())
    assert "not secret" in made.stdout + made.stderr
    competition = server.client().competition("by-command")
    assert [each.name for each in competition.files] == ["train.csv"]
    assert [(each.name, each.type) for each in competition.inputs] == [("x", "number"), ("word", "text")]
    trueboard("join", "by-command", "ants")
    assert "x (number), word (text)" in trueboard("show", "by-command").stdout
    trueboard("download", "by-command", "data")
    assert [each.name for each in (tmp_path / "data").iterdir()] == ["train.csv"]
    assert "score 0." in trueboard("submit", "by-command", "model.onnx").stdout
    assert "sent this model before" in trueboard("submit", "by-command", "model.onnx").stdout
    assert "not an ONNX file" in trueboard("submit", "by-command", "table.csv", ok=False).stderr
    trueboard("baseline", "by-command", "threshold", "model.onnx")
    plain = server.create()
    assert refusal(server.team(plain).submit, plain, tmp_path / "model.onnx").status == 415


def test_a_repeat_is_known_by_its_bytes_and_nothing_that_is_refused_runs(any_server, tmp_path, monkeypatch):
    slug = create(any_server, simple(), tmp_path, mechanism="gaussian", max_submissions=2)
    team = any_server.team(slug)
    assert refusal(team.submit, slug, graphs.giving_nan()).code == "invalid_model"
    first, twin = (team.submit(slug, graphs.threshold(name=name), idempotency_key=name) for name in "ab")
    assert (first.id, first.remaining, twin.id, twin.remaining) == (1, 1, 2, 0)

    monkeypatch.setattr(running, "run", lambda *_: pytest.fail("It ran."))
    assert team.submit(slug, graphs.threshold(name="a")).score == first.score
    assert (
        refusal(team.submit, slug, graphs.threshold(1), idempotency_key="a").code == "idempotency_key_reused"
    )
    assert refusal(team.submit, slug, graphs.threshold(1)).code == "budget_exhausted"
    assert refusal(team.submit_batch, slug, [[0] * 100]).status == 415
    any_server.admin.close_competition(slug)
    assert refusal(team.submit, slug, graphs.threshold(1), blind=True).code == "competition_closed"


def test_only_scores_tell_of_unpublished_rows(tmp_path):
    with InProcessServer(tmp_path / "home") as server:
        settings = {"metric": "brier", "max_submissions": 9, "publish_results": True}
        settings["mechanism"] = {"kind": "checked", "rounds": 4}
        slug, table = with_a_rare_hidden_row(server, tmp_path, **settings)
        team, rival = server.team(slug), server.team(slug)
        good, failed = team.submit(slug, graphs.threshold()), rival.submit(slug, graphs.quoting(RARE))
        assert (good.failed, failed.failed, failed.score, failed.remaining) == (False, True, 0.25, 7)
        assert [each.failed for each in rival.submissions(slug)] == [True]
        assert (
            rival.submit(slug, graphs.giving_nan(RARE), blind=True).failed is False
        )  # it would be a free bit
        with server.app.state.backend.database.read() as connection:  # however well the predictions compress
            assert sorted(connection.scalars(select(teams.c.stored_bytes))) == [1600, 3200]

        server.admin.release(slug)
        train = team.file(slug, "train.csv").decode()
        secrets = [*(word for word in table["word"] if word not in train)]
        secrets += re.findall(r"0\.\d{8,}", server.admin.predictions(slug, good.id).decode())
        for board in (team.leaderboard, team.final):
            shown = everything_shown(server, slug, team)
            assert len(secrets) > 150 and not [each for each in secrets if each in shown]
            assert not re.search(r"(?<![\w.])77777\b", shown)
            assert {line.possible_ranks for line in board(slug)} == {None}
            assert refusal(team.predictions, slug, good.id).status == 403
            assert refusal(team.versus, slug, good.id, good.id).code == "predictions_withheld"
            assert refusal(team.file, slug, "test.csv").status == 404
            assert not team.submissions(slug)[0].has_predictions
            server.admin.close_competition(slug)
        assert {line.error_bar for line in team.final(slug)} == {None}


def everything_shown(server, slug, team):
    """Every GET route and page, as a team sees it."""
    names = [
        "test.csv",
        "train.csv",
        "features/pool",
        "..%2Ffeatures%2Fpool",
        "leaderboard",
        "final",
        "results",
    ]
    paths = {each.path for each in iter_route_contexts(server.app.routes) if "GET" in (each.methods or ())}
    paths = {re.sub(r"\{\w+_id\}", "1", each.replace("{slug}", slug)) for each in paths}
    paths = {re.sub(r"\{[\w:]+\}", name, each) for each in paths for name in names}
    with signed_in(server, slug, team) as browser:
        answers = [browser.get(each, params={"a": 1, "b": 2}, headers=bearer(team.token)) for each in paths]
    assert sum(each.is_success for each in answers) > 15
    return "\n".join(each.text for each in answers)


def signed_in(server, slug, team):
    return closing(Visitor(server).as_team(slug, team.token))


def test_the_pages(server, tmp_path):
    slug, _ = with_a_rare_hidden_row(server, tmp_path)
    with signed_in(server, slug, server.team(slug)) as browser:
        page = browser.get(f"/competitions/{slug}/team").text
        assert "Submit a model" in page and "word</bdi></code> (text)" in page
        for model, words in [(graphs.threshold(), "Its score is"), (graphs.giving_nan(RARE), "failed on")]:
            assert (
                words
                in browser.post(f"/competitions/{slug}/team/submit", files={"file": ("m.onnx", model)}).text
            )


def test_creating_needs_public_rows_and_the_runtime(server, tmp_path, monkeypatch):
    assert refusal(server.create, models=True).code == "invalid_request"
    assert "train_fraction" in str(refusal(create, server, simple(), tmp_path, train_fraction=0))
    monkeypatch.setattr(running, "find_spec", lambda name: None)
    assert "pip install 'trueboard[models]'" in str(refusal(create, server, simple(), tmp_path))


def test_features_that_leave_a_model_no_memory_are_refused(server, tmp_path, monkeypatch):
    monkeypatch.setattr(Features, "memory_to_load", 1600 * 2**20)
    assert "1,600 MB of the 2,048 MB" in str(refusal(create, server, simple(), tmp_path))


def test_another_competition_may_not_publish_the_withheld_features(server, tmp_path):
    table = simple()
    slug = create(server, table, tmp_path)
    assert slug in str(refusal(create, server, table, tmp_path, models=False))
    create(server, table, tmp_path)


def children_of(pid):
    return [
        int(each)
        for path in Path(f"/proc/{pid}/task").glob("*/children")
        for each in path.read_text().split()
    ]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_a_loop_holds_up_nobody_dies_with_its_server_and_is_charged_once(tmp_path):
    with (
        Server(tmp_path / "home", model_seconds=600, models_at_once=1) as server,
        ThreadPoolExecutor(2) as threads,
    ):
        slug, _ = with_a_rare_hidden_row(server, tmp_path, max_submissions=5)
        senders = [server.team(slug, retries=0) for _ in range(2)]
        sending = [
            threads.submit(each.submit, slug, graphs.looping(RARE), idempotency_key="k") for each in senders
        ]
        [child] = wait_until(lambda: children_of(server.process.pid))
        wait_until(lambda: re.search(r"open files +0 ", Path(f"/proc/{child}/limits").read_text()))
        plain = server.create()
        assert server.team(plain).submit(plain, [1] * 800).score is not None
        assert children_of(server.process.pid) == [child]

        os.kill(server.process.pid, signal.SIGKILL)  # the server alone, and not its group
        server.process.wait()
        wait_until(lambda: not is_running(child), 20)
        assert all(each.exception() for each in sending)

        server.environment["TRUEBOARD_MODEL_SECONDS"] = "0.7"
        server.start()
        answers = [senders[0].submit(slug, graphs.looping(RARE), idempotency_key="k") for _ in range(2)]
        assert [(each.id, each.failed, each.remaining) for each in answers] == [(1, True, 4)] * 2
        assert "time limit of 0.7 s" in str(refusal(senders[1].submit, slug, graphs.looping()))


def test_the_example(server, monkeypatch, capsys):
    monkeypatch.setenv("TRUEBOARD_URL", server.url)
    monkeypatch.setenv("TRUEBOARD_ADMIN_TOKEN", server.admin_token)
    runpy.run_path(Path(__file__).parents[2] / "examples/model_files.py")
    output = capsys.readouterr().out
    assert "Published: train.csv\n" in output and re.search(r"1\. linear: (0\.9|1\.0)", output)
