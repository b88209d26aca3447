import numpy as np
import pandas as pd
import pytest

from tests.pools import refused_for
from trueboard import Holdout, HoldoutError

TABLE = pd.DataFrame({"u": [1.0] * 8, "v": [5.0] * 8})


@pytest.mark.parametrize(
    ("settings", "labels", "predictions", "score"),
    [
        ({"metric": "f1", "multilabel": True, "average": "samples"}, [{"a", "b"}] * 8, [["a"]] * 8, 2 / 3),
        ({"metric": "recall", "multilabel": True}, np.ones((8, 2)), np.array([[1, 0]] * 8), 0.5),
        ({"metric": "map_at_k", "top_k": 3}, [4] * 8, np.array([[9, 4, 1]] * 8), 0.5),
        ({"metric": "levenshtein"}, ["kitten"] * 8, pd.Series(["sitting"] * 8), 3),
        ({"metric": "rmse"}, TABLE, (TABLE + np.array([1, 3]))[["v", "u"]], 2),
        ({"metric": "mae", "weights": [1, 3] * 4, "groups": list("aabbccdd")}, [0] * 8, [4, 0] * 4, 1),
        (
            {"metric": "mae", "tasks": list("xxxy") * 2, "groups": list("aaaabbbb")},
            [0] * 8,
            [0, 0, 0, 4] * 2,
            2,
        ),
    ],
)
def test_every_kind_of_label(settings, labels, predictions, score, tmp_path):
    def opened():
        return Holdout(labels, mechanism="exact", path=tmp_path / "kept", **settings)

    assert [opened().score(predictions).score, opened().close(predictions).score] == pytest.approx(
        [score] * 2
    )


def test_the_groups_cannot_change(tmp_path):
    Holdout([0, 1] * 4, groups=list("aabbccdd"), path=tmp_path / "kept")
    with refused_for("other_settings", HoldoutError, naming="groups"):
        Holdout([0, 1] * 4, groups=list("abcdabcd"), path=tmp_path / "kept")


@pytest.mark.parametrize(
    ("settings", "labels", "reason", "named"),
    [
        ({"metric": "quadratic_kappa"}, ["low", "mid", "high"], "unordered_classes", None),
        ({"metric": "rmsle"}, [-1, 2], "bad_value", "above -1"),
        ({"metric": "exact_match"}, ["a", None], "not_text", None),
        ({"metric": "f1", "multilabel": True}, ["cat dog", "cat"], "not_a_list", None),
        ({"weights": [0, 0]}, [0, 1], "bad_value", "0 on some rows only"),
        ({"mechanism": "gate", "groups": [1, 1, 2, 2]}, [0, 1, 0, 1], "unfit_metric", None),
    ],
)
def test_what_would_be_misscored_is_refused(settings, labels, reason, named):
    with refused_for(reason, HoldoutError, naming=named):
        Holdout(labels, **settings)


@pytest.mark.parametrize("width", [2, 6])
def test_a_table_of_label_sets_may_come_as_lists(width, tmp_path):
    labels, guess = np.random.default_rng(0).integers(2, size=(2, 400, width))
    settings = {"metric": "f1", "multilabel": True, "path": tmp_path / "kept"}
    answer = Holdout(labels, **settings).score(guess)
    assert Holdout(labels.tolist(), **settings).score(guess.tolist()) == answer and answer.score < 0.7


@pytest.mark.parametrize(
    ("labels", "prediction", "recall"),
    [
        ([[0, 1], [1, 0]], [0, 1], 0.5),
        ([[0, 1], [1, 0]], {0, 1}, 1),
        ([[0], [1]], [0, 1], 1),
        ([[0], [1]], [1, 0], 1),
        ([[0], [1]], [0, 0], 0),
        ([["cat"], ["dog"]], [0, 1], 0.5),
    ],
)
def test_a_pair_of_0_and_1_is_read_as_the_labels_are(labels, prediction, recall):
    holdout = Holdout(labels * 50, metric="recall", average="macro", multilabel=True)
    assert holdout.score([prediction] * 100).score == recall


@pytest.mark.parametrize("positive", [False, True])
def test_a_truth_value_may_be_the_positive_class(positive):
    holdout = Holdout([True, False] * 50, metric="recall", positive_class=positive)
    assert holdout.score([positive] * 100).score == 1
