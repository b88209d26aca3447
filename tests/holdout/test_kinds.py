import numpy as np
import pandas as pd
import pytest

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
    with pytest.raises(HoldoutError, match="groups"):
        Holdout([0, 1] * 4, groups=list("abcdabcd"), path=tmp_path / "kept")


@pytest.mark.parametrize(
    ("settings", "labels", "why"),
    [
        ({"metric": "quadratic_kappa"}, ["low", "mid", "high"], "lowest to the highest"),
        ({"metric": "rmsle"}, [-1, 2], "above -1"),
        ({"metric": "exact_match"}, ["a", None], "takes text"),
        ({"metric": "f1", "multilabel": True}, ["cat dog", "cat"], "list of items"),
        ({"weights": [0, 0]}, [0, 1], "0 on some rows only"),
        ({"mechanism": "gate", "groups": [1, 1, 2, 2]}, [0, 1, 0, 1], "gate counts"),
    ],
)
def test_what_would_be_misscored_is_refused(settings, labels, why):
    with pytest.raises(HoldoutError, match=why):
        Holdout(labels, **settings)
