import ast
import doctest
import inspect
import pickle
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from trueboard import BudgetSpent, Holdout, HoldoutError
from trueboard.core.mechanisms import MECHANISMS
from trueboard.holdout import reusable

LABELS = np.random.default_rng(0).integers(2, size=2000)


def model(seed, wrong=0.2):
    return LABELS ^ (np.random.default_rng(seed + 1).random(len(LABELS)) < wrong)


def refused(code, naming=None, reason=None):
    return pytest.raises(
        HoldoutError, match=naming, check=lambda error: (error.code, error.reason) == (code, reason)
    )


def test_the_docstrings_run():
    failed, tried = doctest.testmod(reusable)
    assert failed == 0 and tried >= 15


@pytest.mark.parametrize("kind", list(MECHANISMS))
def test_every_mechanism_counts_its_budget_and_outlives_the_object(kind, tmp_path):
    def opened():
        return Holdout(LABELS, metric="accuracy", mechanism=kind, budget=3, path=tmp_path / "a b?#%.db")

    answers = [opened().score(model(seed, 0.4 - seed / 10)) for seed in range(3)]
    with pytest.raises(BudgetSpent):
        opened().score(model(3))
    assert opened().remaining == 0
    assert [opened().score(model(seed, 0.4 - seed / 10).tolist()) for seed in range(3)] == answers
    assert answers[-1].score == (None if kind == "rounds" else pytest.approx(0.8, abs=0.15))
    assert opened().close(model(2)).score == pytest.approx(0.8, abs=0.07)


@pytest.mark.parametrize(
    ("name", "reference"),
    {
        "accuracy": metrics.accuracy_score,
        "f1": metrics.f1_score,
        "balanced_accuracy": metrics.balanced_accuracy_score,
        "log_loss": metrics.log_loss,
        "brier": metrics.brier_score_loss,
        "roc_auc": metrics.roc_auc_score,
        "rmse": metrics.root_mean_squared_error,
        "mae": metrics.mean_absolute_error,
    }.items(),
)
def test_each_answer_is_scikit_learns_on_rows_of_its_own(name, reference):
    holdout = Holdout(LABELS, metric=name)
    key, guess = holdout._key, model(0)
    if key.metric.takes != "class":
        guess = np.abs(guess - np.random.default_rng(1).uniform(0.01, 0.6, len(guess)))
    parts = key.test_rows[:600], key.test_rows[600:800], key.is_heldback
    for ask, rows in zip((holdout.score, holdout.check, holdout.close), parts, strict=True):
        assert ask(guess).score == pytest.approx(reference(LABELS[rows], guess[rows]))


def test_a_check_exposes_a_model_that_knows_the_live_rows():
    holdout, overfitted = Holdout(LABELS, metric="accuracy"), 1 - LABELS
    live = holdout._key.test_rows[:600]
    overfitted[live] = LABELS[live]
    assert holdout.score(overfitted).score == 1
    checked = holdout.check(overfitted)
    assert (checked.score, checked.held_up) == (0, False) and checked.interval[1] < 0.1
    even = LABELS.copy()
    even[holdout._key.test_rows[::5]] ^= 1  # as often wrong on live rows as on fresh ones, whatever the split
    assert holdout.check(even).held_up is True
    assert holdout.close(overfitted).held_up is False


@pytest.mark.parametrize("kind", ["checked", "rounds"])
def test_no_fold_is_fresh_twice_and_closing_is_final(kind, tmp_path):
    def opened():
        return Holdout(LABELS, mechanism={"kind": kind, "rounds": 2}, budget=9, path=tmp_path / "h.db")

    first = opened().check(model(0))
    assert opened().check(model(0)) == first and opened().checks_left == 1
    opened().check(model(1))
    with refused("checks_spent"):
        opened().check(model(2))
    assert opened().remaining == 7
    final = opened().close(model(0))
    for ask in (opened().score, opened().check, opened().close):
        with refused("closed"):
            ask(model(2))
    assert (opened().close(model(0)), opened().check(model(0))) == (final, first)


def test_a_ladder_remembers_its_best(tmp_path):
    best, worse = (
        Holdout(LABELS, mechanism="ladder", path=tmp_path / "h.db").score(model(0, wrong))
        for wrong in (0.1, 0.4)
    )
    assert (best.improved, worse.improved, worse.score) == (True, False, best.score)


def answers_of(holdout):
    found = {}
    for seed in np.random.default_rng().permutation(30).tolist():
        try:
            found[seed] = holdout.score(model(seed)).score
        except BudgetSpent:
            continue
    return found


def open_and_ask(path):
    return answers_of(Holdout(LABELS, mechanism={"kind": "gaussian", "sigma": 0.05}, budget=12, path=path))


def test_racing_processes_share_one_split_budget_and_draw_of_noise(tmp_path):
    program = "\n".join(  # running this whole file would load pandas and scikit-learn in each
        [
            "import numpy as np; from trueboard import BudgetSpent, Holdout",
            f"LABELS = np.array({LABELS.tolist()})",
            *map(inspect.getsource, (model, answers_of, open_and_ask)),
            f"print(open_and_ask({str(tmp_path / 'h.db')!r}))",
        ]
    )
    racers = [subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) for _ in range(2)]
    found = [ast.literal_eval(each.communicate()[0].decode()) for each in racers]
    assert len(found[0]) == 12 and found[0] == found[1] == open_and_ask(tmp_path / "h.db")


@pytest.mark.parametrize("name", [None, "h.db"])
def test_racing_threads_share_one_budget(name, tmp_path):
    holdout = Holdout(LABELS, mechanism="split", budget=12, path=name and tmp_path / name)
    with ThreadPoolExecutor(4) as threads:
        found = list(threads.map(answers_of, [holdout] * 4))
    assert len(found[0]) == 12 and found == found[:1] * 4


def test_a_copy_shares_the_budget_or_is_refused(tmp_path, monkeypatch):
    holdout, in_memory = Holdout(LABELS, budget=5, path=tmp_path / "h.db"), Holdout(LABELS)
    pickle.loads(pickle.dumps(holdout)).score(model(0))
    assert holdout.remaining == 4
    with refused("needs_path"):
        pickle.dumps(in_memory)
    monkeypatch.setattr("os.getpid", lambda: -1)  # as after a fork
    with refused("needs_path"):
        in_memory.score(model(0))


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"labels": LABELS[::-1]}, "other labels"),
        ({"labels": LABELS + 1}, "other labels"),
        ({"budget": 6}, "budget 5, not 6"),
        ({"budget": None}, "budget 5, not None"),
        ({"metric": "f1"}, "metric 'error'"),
        ({"mechanism": "gate"}, "mechanism 'checked'"),
        ({"mechanism": {"kind": "checked", "rounds": 9}}, "rounds 2, not 9"),
        ({"test_fraction": 0.6}, "test size 1000"),
    ],
)
def test_other_labels_or_settings_at_the_same_path_are_refused(change, words, tmp_path):
    usual = {"labels": LABELS, "budget": 5, "path": tmp_path / "h.db"}
    Holdout(**usual).score(model(0))
    with refused("other_rows" if "labels" in change else "other_settings", words):
        Holdout(**usual | change)
    assert Holdout(**usual | {"labels": pd.Series(LABELS, dtype=float)}).remaining == 4


def test_a_file_that_is_not_its_own_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("Some notes. " * 20)
    with closing(sqlite3.connect(tmp_path / "other.db")) as other:
        other.execute("CREATE TABLE other (x)")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for name, words in {
        "notes.txt": "not a database",
        "other.db": "another program",
        "no/h.db": "folder",
    }.items():
        with refused("unusable_file", words):
            Holdout(LABELS, path=tmp_path / name)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_file_that_is_deleted_or_replaced_resets_nothing_silently(tmp_path):
    holdout = Holdout(LABELS, path=tmp_path / "h.db")
    (tmp_path / "h.db").unlink()
    with refused("unusable_file"):
        holdout.score(LABELS)
    Holdout(LABELS, path=tmp_path / "h.db")
    with refused("file_replaced"):
        holdout.score(LABELS)


def test_a_copy_that_finds_no_file_gets_no_budget_of_its_own(tmp_path):
    sent = pickle.dumps(Holdout(LABELS, budget=5, path=tmp_path / "h.db"))
    (tmp_path / "h.db").unlink()  # as on another machine
    with refused("file_replaced"):
        pickle.loads(sent).score(LABELS)


@pytest.mark.parametrize("classes", [[0, 1], [-1.0, 7.0], [False, True], ["cat", "dog"]])
def test_every_form_of_the_same_predictions_is_a_repeat(classes):
    labels, guess = np.array(classes)[LABELS], np.array(classes)[model(0)]
    holdout = Holdout(pd.Series(labels, index=np.arange(2000) * 3), budget=1)
    forms = [guess, guess.tolist(), tuple(guess), guess[:, None], pd.Series(guess), pd.Categorical(guess)]
    [answer] = {
        holdout.score(each) for each in [*forms, pd.Series(guess).convert_dtypes(), pd.DataFrame(guess)]
    }
    assert answer.score == pytest.approx(0.2, abs=0.09)


def test_probabilities_follow_the_classes():
    holdout = Holdout(np.array(["no", "yes"])[LABELS], metric="brier", positive_class="no", budget=1)
    yes = 0.25 + LABELS / 2
    forms = [1 - yes, np.column_stack([1 - yes, yes]), pd.DataFrame({"yes": yes, "no": 1 - yes})]
    assert {holdout.score(each).score for each in forms} == {0.0625}


@pytest.mark.parametrize(
    ("metric", "predictions", "reason", "named"),
    [
        ("error", LABELS[1:], "wrong_length", "1,999 predictions for 2,000"),
        ("error", LABELS * 2, "bad_value", "prediction 2 at position 0 is not one of the classes 0, 1"),
        ("error", LABELS.astype(str), "bad_value", "'1' at position 0"),
        ("error", LABELS * np.nan, "bad_value", "nan"),
        ("error", [None] * 2000, "bad_value", "None"),
        ("error", np.zeros((2000, 2)), "wrong_shape", None),
        ("error", dict(enumerate(LABELS)), "not_an_array", "not a dict"),
        ("error", pd.Series(LABELS)[::-1], "other_index", None),
        ("log_loss", LABELS * 2, "bad_value", "no probability"),
        ("log_loss", np.ones((2000, 2)), "bad_value", "is not 1"),
        ("roc_auc", np.ones((2000, 3)), "wrong_shape", "each of the 2 classes"),
        ("rmse", LABELS + np.inf, "bad_value", "too large"),
        ("rmse", ["a"] * 2000, "not_a_number", None),
    ],
)
def test_bad_predictions_are_refused_free(metric, predictions, reason, named):
    holdout = Holdout(pd.Series(LABELS), metric=metric, budget=1)
    with refused("invalid_predictions", named, reason):
        holdout.score(predictions)
    assert holdout.remaining == 1


@pytest.mark.parametrize(
    ("settings", "reason", "named"),
    [
        ({"labels": []}, "class_count", None),
        ({"labels": [1, 1]}, "class_count", "classes="),
        ({"labels": [0, 1, np.nan]}, "not_a_class", None),
        ({"labels": ["a", "b", np.nan]}, "missing_values", None),
        ({"metric": "nope"}, "unknown_metric", None),
        ({"mechanism": "nope"}, "unknown_mechanism", "checked, .*gate"),
        ({"mechanism": {"kind": "gaussian", "sigma": -1}}, "bad_value", "sigma"),
        ({"budget": 0}, "bad_value", "budget"),
        ({"mechanism": "split"}, "too_few_rows", r"budget \(2,000\) cannot exceed"),
        ({"budget": True}, "bad_value", "budget"),
        ({"ids": True}, None, "0 ids"),
        ({"seed": 1}, "unknown_field", "seed: no such setting"),
        ({"mechanism": "gate", "groups": np.arange(2000) // 5}, "unfit_metric", None),
        ({"mechanism": "gate", "metric": "f1"}, "unfit_metric", None),
        ({"mechanism": "gaussian", "metric": "roc_auc"}, "no_loss_bound", None),
    ],
)
def test_bad_settings_leave_no_file(settings, reason, named, tmp_path):
    with refused("invalid_settings", named, reason):
        Holdout(**{"labels": LABELS, "path": tmp_path / "h.db"} | settings)
    assert not list(tmp_path.iterdir())


def test_scores_can_be_compared_across_a_check():
    holdout, guess = Holdout(LABELS, metric="accuracy"), model(0)
    before = holdout.score(guess).score
    holdout.check(guess)
    held_back = np.flatnonzero(holdout._key.is_heldback)[0]
    guess[held_back] = 1 - guess[held_back]
    assert holdout.score(guess).score == before


def test_the_first_candidate_has_no_gain_to_call_luck():
    holdout = Holdout(LABELS, metric="accuracy")
    holdout.score(model(0))
    assert str(holdout.close(model(0))).endswith("; it is no different from the first candidate.")
