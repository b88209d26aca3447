"""What the client makes of a fitted pipeline, run in the child process."""

import io
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from trueboard.competitions.models import running
from trueboard.competitions.models.inputs import inputs_from
from trueboard.competitions.models.predicting import Predictor
from trueboard.core.metrics import Metric, definition_of
from trueboard_client import ModelError
from trueboard_client.exporting import to_onnx

TRAIN_CSV = (
    "id,review,stars,y\n0,Good film,4,yes\n1,a  bad film,1,no\n2,ÉPATANT good!,5,yes\n3,not good,3,no\n"
)
POOL_CSV = 'id,review,stars\n4,Épatant,2\n5," not  GOOD film ",4\n6,"bad\nfilm a",1\n7, ,5\n8,# unseen,3\n'
TRAIN, POOL = (pd.read_csv(io.StringIO(each), index_col=0) for each in (TRAIN_CSV, POOL_CSV))
INPUTS = inputs_from(TRAIN_CSV.encode(), POOL_CSV.encode())


def convert(model, metric="accuracy", inputs=INPUTS, train=TRAIN):
    competition = SimpleNamespace(inputs=inputs.described, metric=metric, takes=definition_of(metric).takes)
    return to_onnx(model, competition, train)


def served(model, metric):
    rows = (running.Rows(len(each), each.to_bytes) for each in (INPUTS.trial, INPUTS.pool))
    content, limits = convert(model, metric), running.Limits(20, 2048)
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


@pytest.mark.parametrize(
    ("make", "metric", "code"),
    [
        (lambda: fitted(TfidfVectorizer(), "review"), "accuracy", "model_not_convertible"),
        (lambda: DummyClassifier().fit(TRAIN[["stars"]], TRAIN["y"]), "accuracy", "model_not_convertible"),
        (lambda: make_pipeline(StandardScaler(), LogisticRegression()), "accuracy", "model_not_fitted"),
        (lambda: LinearSVC().fit(TRAIN[["stars"]], TRAIN["y"]), "log_loss", "model_gives_classes"),
        (
            lambda: LinearSVC().fit(TRAIN[["stars"]].set_axis(["x"], axis=1), TRAIN["y"]),
            "accuracy",
            "model_columns",
        ),
        (lambda: LinearSVC().fit(TRAIN.assign(review=0)[["review"]], TRAIN["y"]), "accuracy", "model_fails"),
    ],
)
def test_the_usual_mistakes_are_named_before_anything_is_sent(make, metric, code):
    with pytest.raises(ModelError) as refused:
        convert(make(), metric)
    assert refused.value.code == code


def test_an_encoder_that_would_fail_on_a_new_category_gets_a_warning():
    with pytest.warns(UserWarning, match="handle_unknown"):
        convert(fitted(OneHotEncoder(), ["review"]))


def untidy(task):
    """With gaps, categories as codes and as words, and Unix times within one hour. The label depends on each."""
    rng, size = np.random.default_rng(0), 700
    table = pd.DataFrame(
        {
            "plain": rng.normal(size=size).round(4),
            "gappy": np.where(rng.random(size) < 0.3, np.nan, rng.normal(size=size).round(4)),
            "code": rng.integers(0, 12, size) * 7,
            "time": 1_700_000_000 + rng.integers(0, 3600, size),
            "word": rng.choice(["oak", "elm", None], size),
        }
    )
    table.loc[400::9, "code"] = 5  # a category that train.csv lacks
    lead = (
        table.plain + 2 * table.gappy.isna() - 2 * (table.code % 3 == 0) + (table.time % 10_000 - 1800) / 900
    )
    classes = {
        "two": np.where(lead > 0, "b", "a"),
        "three": np.select([lead > 1, lead > -1], ["c", "a"], "b"),
    }
    train_csv = table[:400].assign(y=classes.get(task, lead)[:400]).to_csv(index_label="id")
    pool_csv = table[400:].to_csv(index_label="id")
    train, pool = (pd.read_csv(io.StringIO(each), index_col=0) for each in (train_csv, pool_csv))
    return train, pool, inputs_from(train_csv.encode(), pool_csv.encode())


def scaled(estimator):
    return make_pipeline(SimpleImputer(), StandardScaler(), estimator)


NUMBERS = ["plain", "gappy", "code", "time"]
BOOSTING = {"categorical_features": [2], "max_iter": 15}
MENDED = {
    "forest with gaps": (ensemble.RandomForestClassifier(10), "three", "log_loss"),
    "regression forest": (ensemble.ExtraTreesRegressor(5), "number", "rmse"),
    "boosting with categories": (ensemble.HistGradientBoostingClassifier(**BOOSTING), "two", "roc_auc"),
    "boosting with three classes": (ensemble.HistGradientBoostingClassifier(**BOOSTING), "three", "log_loss"),
    "boosted regression": (ensemble.HistGradientBoostingRegressor(**BOOSTING), "number", "rmse"),
    "older boosting": (scaled(ensemble.GradientBoostingClassifier(n_estimators=10)), "two", "log_loss"),
    "tree on times": (scaled(DecisionTreeClassifier()), "two", "accuracy"),
    "logistic regression": (scaled(LogisticRegression()), "two", "log_loss"),
    "network": (scaled(MLPClassifier((8,), max_iter=20)), "three", "log_loss"),
    "margins": (scaled(SVC()), "two", "roc_auc"),
    "SVC with three classes": (scaled(SVC()), "three", "accuracy"),
    "one against the rest": (scaled(OneVsRestClassifier(SVC())), "three", "accuracy"),
    "one against the other": (scaled(OneVsRestClassifier(SVC())), "two", "accuracy"),
    "discriminant": (scaled(LinearDiscriminantAnalysis()), "two", "log_loss"),
    "gaps in text": (
        make_pipeline(
            make_column_transformer(
                (
                    make_pipeline(
                        SimpleImputer(strategy="most_frequent"), OneHotEncoder(handle_unknown="ignore")
                    ),
                    ["word"],
                ),
                (make_pipeline(SimpleImputer(), StandardScaler()), NUMBERS),
            ),
            LinearRegression(),
        ),
        "number",
        "rmse",
    ),
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", MENDED)
def test_the_server_gets_the_models_own_predictions_on_unpublished_rows(name):
    model, task, metric = MENDED[name]
    train, pool, inputs = untidy(task)
    columns = [*NUMBERS, "word"] if name == "gaps in text" else NUMBERS
    model.set_params(**{each: 0 for each in model.get_params() if each.endswith("random_state")})
    model.fit(train[columns], train["y"])
    classes, takes = list(getattr(model, "classes_", [])), definition_of(metric).takes
    predictor = Predictor(convert(model, metric, inputs, train), inputs.trial, takes, classes)
    found = np.frombuffer(predictor.predict(inputs.pool)).reshape(len(pool), -1)
    if takes == "class":
        assert np.array(classes)[found[:, 0].astype(int)].tolist() == model.predict(pool[columns]).tolist()
    elif takes != "number" and hasattr(model, "predict_proba"):
        np.testing.assert_allclose(found, model.predict_proba(pool[columns]), rtol=1e-3)
    else:
        own = model.predict if takes == "number" else model.decision_function
        np.testing.assert_allclose(found[:, -1], own(pool[columns]), atol=1e-4)


def test_a_conversion_that_predicts_otherwise_is_refused():
    """SVC's operator has only single precision, in which these times are all but equal."""
    train, _, inputs = untidy("two")
    model = SVC(gamma=1e-4).fit(train[["time"]], train["y"])
    with pytest.raises(ModelError, match="StandardScaler") as refused:
        convert(model, "accuracy", inputs, train)
    assert refused.value.code == "model_differs"
