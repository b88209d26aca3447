"""What the client makes of a fitted pipeline, run in the child process."""

import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC

from trueboard.competitions.models import running
from trueboard.competitions.models.inputs import inputs_from
from trueboard.core.metrics import Metric
from trueboard_client import TrueboardError
from trueboard_client.exporting import to_onnx

TRAIN_CSV = (
    "id,review,stars,y\n0,Good film,4,yes\n1,a  bad film,1,no\n2,ÉPATANT good!,5,yes\n3,not good,3,no\n"
)
POOL_CSV = 'id,review,stars\n4,Épatant,2\n5," not  GOOD film ",4\n6,"bad\nfilm a",1\n7, ,5\n8,# unseen,3\n'
TRAIN, POOL = (pd.read_csv(io.StringIO(each), index_col=0) for each in (TRAIN_CSV, POOL_CSV))
INPUTS = inputs_from(TRAIN_CSV.encode(), POOL_CSV.encode())
COMPETITION = SimpleNamespace(slug="films", inputs=INPUTS.described)


def served(model, metric):
    rows = (running.Rows(len(each), each.to_bytes) for each in (INPUTS.trial, INPUTS.pool))
    content, limits = to_onnx(model, COMPETITION), running.Limits(20, 2048)
    return running.run(content, Metric(metric, 2), ["no", "yes"], *rows, limits)


def fitted(step, columns, estimator=LogisticRegression):
    steps = make_column_transformer((step, columns), (StandardScaler(), ["stars"]))
    return make_pipeline(steps, estimator()).fit(TRAIN.drop(columns="y"), TRAIN["y"])


def test_words_between_spaces_are_counted_as_scikit_learn_counts_them():
    model = fitted(TfidfVectorizer(token_pattern="[^ ]+", ngram_range=(1, 2)), "review")
    np.testing.assert_allclose(served(model, "brier"), model.predict_proba(POOL), atol=1e-5)


def test_a_lone_vectorizer_gets_the_only_text_and_a_linear_svc_converts():
    model = make_pipeline(CountVectorizer(token_pattern="[^ ]+"), LinearSVC()).fit(
        TRAIN["review"], TRAIN["y"]
    )
    np.testing.assert_allclose(
        served(model, "roc_auc")[:, 1], model.decision_function(POOL["review"]), atol=1e-5
    )


def test_the_usual_mistakes_are_named_before_anything_is_sent():
    with pytest.raises(TrueboardError, match="token_pattern"):
        to_onnx(fitted(TfidfVectorizer(), "review"), COMPETITION)
    with pytest.raises(TrueboardError, match="not fitted"):
        to_onnx(make_pipeline(StandardScaler(), LogisticRegression()), COMPETITION)
    with pytest.warns(UserWarning, match="handle_unknown"):
        to_onnx(fitted(OneHotEncoder(), ["review"]), COMPETITION)
