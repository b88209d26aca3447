import subprocess
import sys

import httpx
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import load_breast_cancer, load_diabetes, load_wine
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB

from tests import storage_view
from tests.pools import model, released, solution_file
from tests.servers import clean_environment
from trueboard.cli.serving import free_port
from trueboard_client import ApiError, Client, TransportError, TrueboardError


def test_every_kind_of_object_is_the_same_submission(server, tmp_path):
    path = tmp_path / "solution.csv"
    path.write_text("key,y,Usage\n007,NA,Public\n7,b,Public\nx,b,Private\n")
    slug = server.create(path)
    team, by_id = server.team(slug), {"x": "NA", "7": "NA", "007": "NA"}
    series = pd.Series(by_id)
    series.to_csv(tmp_path / "predictions.csv")
    frames = [series.to_frame("y"), series.rename_axis("key").reset_index(name="guess")]
    for predictions in (
        by_id,
        series,
        *frames,
        tmp_path / "predictions.csv",
        str(tmp_path / "predictions.csv"),
    ):
        receipt = team.submit(slug, predictions)
        assert (receipt.id, receipt.score) == (1, 0.5)
    with pytest.raises(ApiError, match="order=pool"):
        team.submit(slug, np.array(["NA"] * 3))
    with pytest.raises(TrueboardError, match=r"no test\.csv"):
        team.submit(slug, GaussianNB())


def test_one_name_or_path_stands_for_a_list_of_one(server, tmp_path):
    solution, notes = tmp_path / "solution.csv", tmp_path / "notes.txt"
    solution.write_text("id,y\n" + "".join(f"{row},{row / 7}\n" for row in range(40)))
    notes.write_text("Good luck!")
    made = server.admin.competition(server.create(solution, metric="rmse", also="mae", data=str(notes)))
    assert made.also == ["mae"] and [file.name for file in made.files] == ["notes.txt"]


@pytest.mark.parametrize(
    ("load", "estimator", "settings", "oracle"),
    [
        (
            load_wine,
            GaussianNB(),
            {"metric": "f1"},
            lambda m, x, y: metrics.f1_score(y, m.predict(x), average="macro"),
        ),
        (
            load_wine,
            GaussianNB(),
            {"metric": "log_loss"},
            lambda m, x, y: metrics.log_loss(y, m.predict_proba(x)),
        ),
        (load_wine, GaussianNB(), {"metric": "top_k_error", "top_k": 1}, lambda m, x, y: 1 - m.score(x, y)),
        (
            load_breast_cancer,
            GaussianNB(),
            {"metric": "brier"},
            lambda m, x, y: metrics.brier_score_loss(y, m.predict_proba(x)),
        ),
        (
            load_breast_cancer,
            RidgeClassifier(),
            {"metric": "roc_auc"},
            lambda m, x, y: metrics.roc_auc_score(y, m.decision_function(x)),
        ),
        (
            load_breast_cancer,
            RidgeClassifier(),
            {"metric": "roc_auc", "positive_class": "0"},
            lambda m, x, y: metrics.roc_auc_score(y, m.decision_function(x)),
        ),
        (
            load_breast_cancer,
            RidgeClassifier(),
            {"metric": "top_k_error", "top_k": 1},
            lambda m, x, y: 1 - m.score(x, y),
        ),
        (
            load_diabetes,
            Ridge(),
            {"metric": "rmse"},
            lambda m, x, y: metrics.root_mean_squared_error(y, m.predict(x)),
        ),
    ],
)
def test_a_fitted_model_gets_scikit_learns_final_score(server, tmp_path, load, estimator, settings, oracle):
    table = load(as_frame=True).frame
    table.assign(row=range(len(table))).to_csv(tmp_path / "table.csv")
    slug = server.create(tmp_path / "table.csv", train_fraction=0.4, keep=["row"], **settings)
    team = server.team(slug)
    train, test = team.frame(slug, "train.csv"), team.frame(slug, "test.csv")
    team.submit(slug, estimator.fit(train.drop(columns=["target", "row"]), train.target))
    server.admin.close_competition(slug)
    heldback = test[storage_view.holdout(server, slug).is_heldback]
    expected = oracle(estimator, heldback.drop(columns="row"), table.target[heldback.row])
    assert team.final(slug)[0].score == released(expected)


class LosingAnswers(httpx.HTTPTransport):
    """Delivers every request, and loses the first answers to a POST."""

    def __init__(self, losses):
        super().__init__()
        self.losses = losses

    def handle_request(self, request):
        response = super().handle_request(request)
        if request.method == "POST" and self.losses:
            self.losses -= 1
            response.close()
            raise httpx.ReadError("lost")
        return response


def test_a_lost_answer_is_fetched_again_for_free(server):
    slug = server.create(mechanism="gaussian", max_submissions=5)
    assert (
        Client(server.url, server.team(slug).token, transport=LosingAnswers(2))
        .submit(slug, model(0))
        .remaining
        == 4
    )


def test_a_lost_release_is_not_made_twice(server):
    slug = server.create(mechanism="rounds")
    server.team(slug).submit(slug, model(0))
    assert Client(server.url, server.admin_token, transport=LosingAnswers(2)).release(slug).round == 1
    assert server.admin.competition(slug).released_rounds == 1


def test_what_is_unsafe_to_repeat_is_not_repeated(server):
    with pytest.raises(TransportError):
        Client(server.url, transport=LosingAnswers(1)).join(server.create(), "once")


def test_no_answer_is_told_apart_from_a_refusal(server):
    with pytest.raises(TransportError, match=r"127\.0\.0\.1"):
        Client(f"http://127.0.0.1:{free_port('127.0.0.1')}", retries=0).competitions()
    with pytest.raises(ApiError) as refused:
        server.admin.competition("../competitions")
    assert (refused.value.status, refused.value.code) == (404, "not_found")


def test_the_walkthrough(server):
    environment = clean_environment(TRUEBOARD_URL=server.url, TRUEBOARD_ADMIN_TOKEN=server.admin_token)
    output = subprocess.check_output([sys.executable, "examples/walkthrough.py"], env=environment, text=True)
    final = output.partition("Final board\n")[2].splitlines()
    assert (len(final), final[-1][:8]) == (3, "3. stump")
    assert float(final[0].split()[-1]) > 0.85


def test_row_numbers_are_never_sent_as_ids(server, tmp_path):
    slug = server.create(solution_file(tmp_path, "aabb"))
    team, ids, right = server.team(slug), [2, 0, 3, 1], list("baba")
    with pytest.raises(ApiError, match="order=pool"):
        team.submit(slug, pd.Series(right))
    receipts = [
        team.submit(slug, pd.Series(list("aabb")), order="pool"),
        team.submit(slug, pd.DataFrame({"row_id": ids, "y": right})),
        team.submit(slug, {"id": ids, "y": right}),
        *team.submit_batch(slug, [pd.Series(right, ids), list("aabb")], order="pool"),
    ]
    assert {(each.id, each.score) for each in receipts} == {(1, 0)}


def test_a_class_called_id_has_a_column_of_its_own(server, tmp_path):
    labels = ["en", "fr", "id"] * 30
    pd.DataFrame({"x": [0, 5, 9] * 30, "label": labels}).to_csv(tmp_path / "table.csv", index=False)
    slug = server.create(tmp_path / "table.csv", train_fraction=0, metric="brier")
    fitted = GaussianNB().fit(pd.DataFrame({"x": [0, 5, 9] * 30}), labels)
    assert server.team(slug).submit(slug, fitted).score == pytest.approx(0)


def test_a_client_speaks_for_the_team_that_it_joined_last_unless_it_is_the_hosts(server):
    client, host, slug = server.team(server.create()), server.admin, server.create()
    client.join(slug, "second")
    host.join(slug, "third")
    assert (client.team(slug).name, host.token) == ("second", server.admin_token)


def test_a_large_body_is_sent_whole_and_can_be_sent_again(server):
    slug = server.create(synthetic={"test_size": 4000, "heldback_size": 4000})
    team = Client(server.url, server.team(slug).token, transport=LosingAnswers(1))
    assert [each.id for each in team.submit_batch(slug, model(0, 8000 * 600))] == list(range(1, 601))
