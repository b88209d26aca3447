"""Each kind of prediction, weights, groups, tasks and `versus`, through the server."""

import io
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.ensemble import RandomForestClassifier

from tests import storage_view
from tests.pools import questions, refused_for, released
from tests.web.visitors import Visitor, host_of, value_of, words
from trueboard.core.metrics import own
from trueboard.core.metrics.definition import METRICS
from trueboard.core.statistics.intervals import RESAMPLES
from trueboard.submissions import stored
from trueboard_client import ApiError

USAGE = ["Public", "Public", "Private", "Private"]


@pytest.fixture
def saved(tmp_path):
    def save(**columns):
        pd.DataFrame(columns).to_csv(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.csv", index=False)
        return path

    return save


def refused(call, *arguments, **settings):
    with pytest.raises(ApiError) as error:
        call(*arguments, **settings)
    return f"{error.value.code}: {error.value}"


KINDS = {
    "sets": (
        {"metric": "f1", "multilabel": True, "average": "micro"},
        {"y": ["cat dog", "", "dog", "owl"]},
        [["dog"], ["owl"], [], ["owl"]],
        0.5,
        ([["dog"], ["emu"], [], []], "unknown class"),
    ),
    "ranking": (
        {"metric": "map_at_k", "top_k": 2},
        {"y": ["7 8", "9", "7", "8"]},
        [[7, 7, 8], [1, 9], [7], []],
        0.5,
        (["new york, rome", "a", "b", "c"], "space inside"),
    ),
    "text": (
        {"metric": "levenshtein", "also": ["exact_match"]},
        {"y": ['say "é",\nnow', "007", "NA", "x"]},
        ['say "e\u0301",\nnow', "7", "NA", ""],
        1,
        (["x" * 10_001, "", "", ""], "over 10,000"),
    ),
    "targets": (
        {"metric": "rmse", "targets": ["u", "v"]},
        {"u": [1, 2, 3, 4], "v": [0, 0, 0, 0]},
        [[2, 3], [3, 3], [0, 0], [0, 0]],
        2,
        ([1, 2, 3, 4], "list of 2"),
    ),
    "columns of scores": (
        {"metric": "roc_auc", "targets": ["u", "v"]},
        {"u": [0, 1, 0, 1], "v": [1, 0, 0, 1]},
        [[0.1, 0.5], [0.9, 0.5], [0, 0], [0, 0]],
        0.75,
        ([[1], [1], [1], [1]], "list of 2"),
    ),
    "weights": (
        {"metric": "rmsle", "weight_column": "w"},
        {"y": [0, 0, 5, 6], "w": [1, 3, 0, 2]},
        [np.e**2 - 1, 0, 0, 0],
        1,
        ([-1, 0, 0, 0], "-1 or less"),
    ),
    "ordered classes": (
        {"metric": "quadratic_kappa", "classes": ["low", "mid", "high"]},
        {"y": ["low", "high", "mid", "low"]},
        ["low", "mid", "mid", "low"],
        2 / 3,
        (["top"] * 4, "unknown class"),
    ),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_kind_of_prediction(server, saved, tmp_path, kind):
    settings, columns, predictions, score, (bad, why) = KINDS[kind]
    slug = server.create(saved(id=range(4), **columns, Usage=USAGE), **settings)
    team = server.team(slug)
    first = team.submit(slug, predictions, order="pool")
    assert first.score == released(score)
    assert why in refused(team.submit, slug, bad, order="pool")
    # The same predictions in any form are a repeat, also to a server that has only the database.
    server.app.state.backend.pools = type(server.app.state.backend.pools)(10**9, lambda _: 1)
    by_id = dict(list(enumerate(predictions))[::-1])
    table = pd.DataFrame(predictions, columns=settings["targets"]) if "targets" in settings else None
    frame = (pd.Series(predictions) if table is None else table).rename_axis("id")
    (tmp_path / "again.csv").write_bytes(team.predictions(slug, first.id))
    assert {team.submit(slug, each).id for each in (by_id, frame, tmp_path / "again.csv")} == {first.id}
    (tmp_path / "sample.csv").write_bytes(team.sample_submission(slug))
    other = team.submit(slug, tmp_path / "sample.csv")
    server.admin.close_competition(slug)
    assert team.final(slug)[0].why_no_interval and server.admin.versus(slug, first.id, other.id).rows == 2


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"metric": "quadratic_kappa"}, "order of the classes"),
        ({"metric": "f_beta"}, "needs beta"),
        ({"metric": "mcc", "multilabel": True}, "multilabel goes only"),
        ({"metric": "f1", "average": "samples"}, "only with multilabel"),
        ({"also": ["rmse"]}, "cannot be worked out"),
        ({"weight_column": "n"}, "neither 0 nor"),
        ({"group_column": "y"}, "two uses"),
        ({"group_column": "g"}, "both Public and Private"),
        ({"task_column": "missing"}, "no column 'missing'"),
        ({"metric": "rmsle", "target": "n"}, "-1 or less"),
        ({"weight_column": "g", "mechanism": "gaussian"}, "differ in weight"),
    ],
)
def test_settings_that_would_misscore_are_refused(server, saved, settings, why):
    path = saved(id=range(4), y=list("abca"), n=[1, -1, 1, 1], g=[1, 2, 1, 2], Usage=USAGE)
    assert why in refused(server.create, path, **{"target": "y", **settings})


def test_a_fitted_model_predicts_lists_and_several_targets(server, saved):
    x = np.tile(np.arange(4), 20)
    for settings, columns in [
        ({"metric": "map_at_k", "top_k": 2, "target": "item"}, {"item": x + 10}),
        ({"metric": "roc_auc", "targets": ["odd", "big"]}, {"odd": x % 2, "big": x // 2}),
    ]:
        slug = server.create(saved(**{settings["metric"]: x}, **columns), train_fraction=0.5, **settings)
        team = server.team(slug)
        train = team.frame(slug, "train.csv")
        model = RandomForestClassifier(5).fit(train.iloc[:, :1], train[list(columns)].squeeze())
        assert team.submit(slug, model).score > 0.6


def patients(rng, count, first=0):
    patient = np.arange(first, first + count).repeat(10)
    features = dict(zip("abc", rng.random((3, 10 * count)), strict=True))
    return pd.DataFrame({"patient": patient, **features, "label": rng.integers(2, size=count).repeat(10)})


def sides(server, slug):
    return [set(server.admin.frame(slug, name).patient) for name in ("train.csv", "test.csv")]


def test_a_group_lies_on_one_side_and_is_the_unit(server, saved):
    rng = np.random.default_rng(1)
    table = patients(rng, 100)
    path = saved(**table)
    assert questions(server, path, train_fraction=0.4) == ["looks_like_groups"]
    slug = server.create(
        path, train_fraction=0.4, group_column="patient", mechanism={"kind": "checked", "rounds": 2}
    )
    train, pool = sides(server, slug)
    competition = server.admin.competition(slug)
    assert not train & pool and (competition.test_size, competition.pool_size) == (30, 600)
    assert "fresh groups" in competition.guarantee.note

    # New visits of the same patients stay on their side, even for a host who forgets the groups.
    more = pd.concat([table, patients(rng, 100).iloc[::10].assign(label=table.label[::10])])
    for settings in ({}, {"group_column": "patient"}):
        assert not sides(server, server.create(saved(**more), train_fraction=0.6, **settings))[0] & pool


def test_no_target_is_published(server, saved):
    rng = np.random.default_rng(2)
    columns = dict(zip(["p", "q", "r", "first", "second"], rng.random((5, 300)), strict=True))
    solution = saved(id=range(300), first=columns["first"], second=columns["second"])
    leak = saved(id=range(300), extra=columns["second"])
    settings = {"metric": "mae", "targets": ["first", "second"]}
    assert "would publish" in refused(server.create, solution, data=[leak], **settings)
    slug = server.create(
        saved(**columns, w=rng.random(300)), train_fraction=0.5, weight_column="w", **settings
    )
    assert list(server.admin.frame(slug, "test.csv")) == ["p", "q", "r"]
    later = server.create(saved(**columns), train_fraction=0.5, metric="mae", target="first")
    assert "second" not in server.admin.frame(later, "test.csv")


def test_all_public_rows_are_split_and_stray_weights_are_pointed_out(server, saved):
    path = saved(id=range(40), label=[0, 1, 1, 0] * 10, Weight=[1, 2] * 20, Usage="Public")
    assert questions(server, path) == ["looks_like_weights"]
    created = server.admin.create_competition(
        "all-public", path, dry_run=True, redivide=True, keep=["Weight"]
    )
    assert (created.test_size, created.random_split) == (20, True)
    assert "usage_all_public" in created.warning_codes


@pytest.mark.parametrize(("name", "is_warned"), [("sample_weight", True), ("weight", False)])
def test_a_persons_weight_is_a_feature(server, saved, name, is_warned):
    path = saved(label=[0, 1, 1, 0] * 10, **{name: [61.5, 80] * 20})
    assert ("looks_like_weights" in questions(server, path, train_fraction=0.5)) == is_warned


@pytest.fixture
def tasks(server, saved):
    def start(mechanism):
        rng = np.random.default_rng(3)
        labels, task = rng.integers(2, size=600), rng.choice(["easy", "hard"], 600, p=[0.8, 0.2])
        path = saved(id=range(600), label=labels, task=task, Usage=["Public", "Private"] * 300)
        slug = server.create(path, metric="accuracy", task_column="task", also=["f1"], mechanism=mechanism)
        one, two, guesses = server.team(slug), server.team(slug), labels ^ (task == "hard")
        one.submit(slug, 1 - labels, order="pool")
        one.submit(slug, labels, order="pool")
        two.submit(slug, guesses, order="pool")
        two.submit(slug, labels * 0, order="pool", blind=True)
        return slug, one, two

    return start


def test_under_exact_all_but_the_score_waits_for_the_close(server, tasks):
    slug, one, two = tasks("exact")
    assert [(each.score, each.scores) for each in one.leaderboard(slug)] == [(1, {}), (0.5, {})]
    assert "competition_open" in refused(one.versus, slug, 2, 3)
    two.pick_finals(slug, [3])
    server.admin.close_competition(slug)
    assert one.final(slug)[1].scores == pytest.approx({"accuracy": 0.5, "f1": 0.5, "easy": 1, "hard": 0})
    assert pd.read_csv(io.BytesIO(one.export(slug, "final"))).score_hard.tolist() == [1, 0]
    found = server.client().versus(slug, 3, 2)
    assert (found.difference, found.rows, found.better) == (-0.5, 300, 2)
    assert "not_found" in refused(one.versus, slug, 1, 2) and "not_found" in refused(two.versus, slug, 4, 2)
    assert server.admin.versus(slug, 1, 2).difference == -1


def test_under_checked_only_live_rows_and_known_submissions_are_compared(server, tasks, trueboard):
    slug, one, two = tasks({"kind": "checked", "rounds": 2, "live_fraction": 0.5})
    assert one.leaderboard(slug)[1].scores["hard"] == 0
    assert (one.versus(slug, 1, 3).rows, one.versus(slug, 1, 3).difference) == (150, -0.5)
    for asker, hidden in ((two, 1), (two, 4), (one, 4), (server.client(), 1), (one, 99)):
        assert "not_found" in refused(asker.versus, slug, 2, hidden)
    server.admin.release(slug)
    assert (
        "On 225 live rows" in (said := trueboard("versus", slug, "2", "3").stdout) and "2 is better" in said
    )
    assert "(hard)" in trueboard("board", slug).stdout
    with Visitor(server) as visitor:
        assert 'data-label="hard">0.000<' in visitor.get(f"/competitions/{slug}").text
        assert "#2 is better" in words(visitor.get(f"/competitions/{slug}/versus?a=3&b=2").text)
        assert "neither an entry" in words(visitor.get(f"/competitions/{slug}/versus?a=1&b=2").text)


def test_further_scores_and_versus_use_whole_live_groups_and_no_other_row(server, saved):
    rng = np.random.default_rng(4)
    (labels, a, b, weights), groups = rng.random((4, 300)), rng.permutation(np.arange(300) % 70)
    path = saved(id=range(300), label=labels, w=weights, g=groups)
    checked = {"kind": "checked", "rounds": 2, "live_fraction": 0.6}
    slug = server.create(
        path, metric="mae", also=["r2"], weight_column="w", group_column="g", mechanism=checked
    )
    team, in_order = server.team(slug), groups[storage_view.holdout(server, slug).test_rows]
    team.submit_batch(slug, [a, b], order="pool")
    for live_groups in (21, 28):
        live = np.isin(groups, pd.unique(in_order)[:live_groups])
        errors = [
            sk.mean_absolute_error(labels[live], each[live], sample_weight=weights[live]) for each in (a, b)
        ]
        r2 = sk.r2_score(labels[live], (a, b)[np.argmin(errors)][live], sample_weight=weights[live])
        assert team.leaderboard(slug)[0].scores == {"mae": released(min(errors)), "r2": released(r2)}
        found = team.versus(slug, 1, 2)
        assert (found.rows, found.groups) == (live.sum(), live_groups)
        assert found.difference == pytest.approx(released(errors[0]) - released(errors[1]))
        server.admin.release(slug)


def test_the_command_and_the_form_pass_every_setting_on(server, saved, trueboard):
    rows = np.arange(48)
    path = saved(id=rows, u=rows % 3, v=rows % 2, w=1 + rows % 5, g=rows // 2, t=rows % 4)
    settings = {"metric": "f_beta", "beta": 2, "average": "micro"}
    settings |= {"weight_column": "w", "group_column": "g", "task_column": "t"}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    trueboard("create", "by-flags", path, *flags, "--target=u", "--target=v", "--also=mcc")
    planned = trueboard(
        "plan", path, "--target=u", "--group-column=g", "--weight-column=w", "--submissions=9"
    ).stdout
    assert "12 live and fresh groups" in planned and "groups differ in weight" in planned
    with closing(host_of(server)) as host:
        fields = {"slug": "by-form", "redivide": "on", **settings, "targets": "u, v", "also": "mcc"}
        files = {"solution": ("solution.csv", path.read_bytes())}
        review = host.post("/host/new", data=fields, files=files)
        assert "Of the 24 hidden groups" in words(review.text)
        host.post("/host/new", data={**fields, "confirm": value_of(review, "confirm")}, files=files)
    for slug in ("by-flags", "by-form"):
        shown = dict(server.admin.competition(slug))
        assert shown == shown | settings | {"targets": ["u", "v"], "also": ["mcc"], "test_size": 12}


def test_versus_waits_while_another_competition_hides_the_same_rows(server, saved):
    rng = np.random.default_rng(13)
    path = saved(x=rng.random(200), y=rng.random(200), label=rng.random(200))
    first, second = (server.create(path, metric="mae", train_fraction=0.5) for _ in range(2))
    team = server.team(first)
    team.submit_batch(first, rng.random((2, 100)), order="pool")
    team.pick_finals(first, [1, 2])
    server.admin.close_competition(first)
    with refused_for("results_private"):
        team.versus(first, 1, 2)
    for_the_host = server.admin.versus(first, 1, 2)
    server.admin.close_competition(second)
    assert team.versus(first, 1, 2) == for_the_host


def test_readers_who_come_together_share_the_work_on_further_scores(server, saved, monkeypatch):
    labels, guesses = np.random.default_rng(14).random((2, 100))
    slug = server.create(saved(id=range(100), label=labels), metric="mae", also=["r2"], mechanism="checked")
    server.team(slug).submit(slug, guesses, order="pool")
    reads, read = [], stored.evaluations

    def slowly(backend, competition, ids):
        reads.extend(ids)
        time.sleep(0.1)
        return read(backend, competition, ids)

    monkeypatch.setattr(stored, "evaluations", slowly)
    with ThreadPoolExecutor(4) as readers:
        assert all("r2" in board[0].scores for board in readers.map(server.admin.leaderboard, [slug] * 4))
    assert reads == [1, 1]  # for the scores, and for the possible ranks


def test_a_submission_is_resampled_once_however_many_pairs_are_asked_about(server, saved, monkeypatch):
    calls = []

    def counted(labels, predictions):
        calls.append(1)
        return np.median(np.abs(labels - predictions))

    monkeypatch.setitem(METRICS, "counted", None)  # so that both are taken out again
    monkeypatch.setitem(own.DECLARED, "counted", None)
    del METRICS["counted"]
    own.metric(takes="number", per_row=False)(counted)
    labels, *guesses = np.random.default_rng(15).random((4, 100))
    slug = server.create(saved(id=range(100), label=labels), metric="counted", mechanism="checked")
    team = server.team(slug)
    team.submit_batch(slug, guesses, order="pool")
    calls.clear()
    found = {(a, b): team.versus(slug, a, b) for a in (1, 2, 3) for b in (1, 2, 3)}
    assert 3 * RESAMPLES < len(calls) < 4 * RESAMPLES
    assert found[1, 2].interval[0] == -found[2, 1].interval[1] < found[1, 2].difference
    server.admin.delete_competition(slug)


@pytest.mark.parametrize("train_fraction", [None, 0.5])
@pytest.mark.parametrize(("one", "other", "is_warned"), [("P7", "p7", 1), ("007", "7", 1), ("70", "7", 0)])
def test_a_group_written_in_two_ways_is_pointed_out(server, saved, train_fraction, one, other, is_warned):
    path = saved(id=range(40), label=np.arange(40) % 2, g=[one, other, *(f"g{at}" for at in range(38))])
    asked = questions(server, path, group_column="g", train_fraction=train_fraction)
    assert asked.count("groups_alike") == is_warned


def test_the_command_lists_settings_in_plain_words(saved, trueboard):
    path = saved(id=range(40), label=np.random.default_rng(16).random(40))
    printed = trueboard("create", "plain", path, "--metric=mae", "--also=r2", "--also=mse", "--dry-run")
    assert "The boards also show R², MSE." in printed.stdout
