"""A competition is a file."""

import html
import secrets
import tomllib
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.pools import refused_for
from tests.servers import InProcessServer, keep_it
from tests.web.visitors import Visitor, value_of
from trueboard.competition_settings import SETTINGS, NewCompetition
from trueboard.competitions import service
from trueboard.competitions.settings_file import as_toml
from trueboard_client import ApiError, TrueboardError


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """Its own, since each of these tables is compared with every earlier one."""
    with InProcessServer(tmp_path_factory.mktemp("home")) as running:
        yield running


def new_slug():
    return f"f-{secrets.token_hex(4)}"


def table(size=240):
    rng = np.random.default_rng()
    columns = {
        "key": [secrets.token_hex(6) for _ in range(size)],
        "x": rng.normal(size=size),
        "z": rng.normal(size=size),
        "kind": rng.permutation(["cat", "dog"] * (size // 2)),
        "w": rng.uniform(1, 2, size),
        "patient": rng.permutation([f"p{at // 2}" for at in range(size)]),
        "day": pd.date_range("2020-01-01", periods=size),
        "topic": rng.choice(["a", "b"], size),
    }
    return pd.DataFrame(columns)


def day(number):
    return datetime(2099, 1, number, 12, 30, 15, tzinfo=UTC)


KIND = {"id_column": "key", "target": "kind", "train_fraction": 0.25, "redivide": True}
# Settings that need one another, with the columns of their table.
PROFILES = [
    (
        "",
        {
            "synthetic": {"test_size": 50, "heldback_size": 70},
            "mechanism": {"kind": "gaussian", "epsilon": 2},
        },
    ),
    (
        "",
        {"synthetic": {}, "mechanism": {"kind": "rounds", "rounds": 2}, "release_times": [day(10), day(11)]},
    ),
    (
        "",
        {"synthetic": {"test_size": 900}, "mechanism": "rounds", "release_every": "1h", "max_submissions": 9},
    ),
    ("", {"synthetic": {"test_size": 40}, "metric": "top_k_error", "top_k": 1, "keep_predictions": False}),
    (
        "key x z kind",
        {**KIND, "metric": "f_beta", "beta": 0.5, "positive_class": "cat", "drop": ["z"], "keep": ["x"]},
    ),
    (
        "key x kind",
        {**KIND, "metric": "f1", "average": "macro", "also": ["accuracy"], "classes": ["dog", "cat"]},
    ),
    ("key x kind", {**KIND, "metric": "f1", "multilabel": True, "test_fraction": 0.4, "resplit": True}),
    ("key x kind w topic", {**KIND, "weight_column": "w", "task_column": "topic", "allow_unanswered": True}),
    ("key x kind patient", {**KIND, "group_column": "patient", "test_fraction": 0}),
    ("key x kind day", {**KIND, "time_column": ["day"], "test_fraction": 1}),
    ("key x kind", {**KIND, "models": True}),
    (
        "key x z",
        {"id_column": "key", "targets": ["x", "z"], "metric": "mse", "loss_bound": 25, "redivide": True},
    ),
]
LETTERS = st.characters(exclude_categories=("Cc", "Cs", "Zl", "Zp"))
NAMES = st.text(LETTERS, min_size=1, max_size=20).filter(lambda text: text.strip())
LINES = st.text(LETTERS | st.sampled_from("\r\n\t\"'\\#"), max_size=60)
# Those that go with any of the profiles.
FREE = {
    "title": NAMES,
    "description": LINES,
    "phase": NAMES,
    "terms": LINES,
    "rank_by": st.sampled_from(["best", "latest"]),
    "publish_results": st.booleans(),
    "starts_at": st.integers(1, 9).map(day),
    "deadline": st.integers(20, 31).map(day),
    "daily_quota": st.integers(0, 5),
    "team_quota": st.integers(0, 50),
    "entries_per_team": st.integers(1, 5),
}
WAYS_IN = [
    {},
    {"registration": "roster"},
    {"invite_code": "a-code", "private": True},
    {"teams_from": "earlier"},
]


def test_the_property_covers_every_setting():
    covered = {name for each in (*(given for _, given in PROFILES), FREE, *WAYS_IN) for name in each}
    assert covered | {"slug"} == {each.name for each in SETTINGS}


@pytest.fixture(scope="module")
def earlier(server):
    return server.create(slug="earlier", mechanism=None, team_quota=7, terms="Be kind.")


def as_stored(server, slug):
    """Every setting as the server has it, and what anyone is shown. Each creation draws the rest anew."""
    competition = service.find(server.app.state.backend, slug)
    stored = NewCompetition(**competition.rules.given)
    shown = service.public(competition).model_dump(exclude={"slug", "created_at", "files", "next_release"})
    shown["title"] = shown["title"].replace(slug, "")
    shown["release_times"] = len(shown["release_times"])
    moved = {"slug", "title", "description", "registration"}  # the competition shows their values
    return shown, stored.model_dump(exclude=moved), [each.name for each in competition.files]


@pytest.mark.parametrize("columns, profile", PROFILES, ids=range(len(PROFILES)))
@settings(max_examples=4)
@example(free={"description": 'a\r\n"""b\\\n'}, way_in=WAYS_IN[2])
@given(free=st.fixed_dictionaries({}, optional=FREE), way_in=st.sampled_from(WAYS_IN))
def test_the_shown_file_creates_the_same_settings(
    server, earlier, tmp_path_factory, columns, profile, free, way_in
):
    folder, host, wanted = tmp_path_factory.mktemp("file"), server.admin, {**profile, **free, **way_in}
    if columns:
        table()[columns.split()].to_csv(folder / "solution.csv", index=False)
    (folder / "notes.txt").write_text("Read me.")
    solution = folder / "solution.csv" if columns else None
    first = host.create_competition(
        new_slug(), solution, data=folder / "notes.txt", ask=keep_it, **wanted
    ).slug
    (folder / "c.toml").write_bytes(host.competition_file(first).encode())
    assert "a-code" not in (folder / "c.toml").read_text()
    [applied] = host.edit_from(folder / "c.toml")
    assert (applied.changed, applied.not_changed) == ([], [])
    expected = as_stored(server, first)
    host.delete_competition(first)

    [second] = host.create_from(folder / "c.toml", new_slug())
    assert as_stored(server, second.slug) == expected
    host.delete_competition(second.slug)


@pytest.mark.parametrize("has_file", [False, True])
def test_a_competition_from_before_settings_were_recorded_gives_a_file_too(server, tmp_path, has_file):
    table()[["key", "kind"]].to_csv(solution := tmp_path / "solution.csv", index=False)
    own = (
        {"solution": solution, "id_column": "key", "target": "kind", "test_fraction": 0.4} if has_file else {}
    )
    old = service.find(
        server.app.state.backend,
        server.create(metric="f1", mechanism="exact", **own, positive_class="cat" if has_file else None),
    )
    (tmp_path / "c.toml").write_text(
        as_toml([replace(old, rules=old.rules.model_copy(update={"given": {}}))])
    )
    server.admin.close_competition(old.slug)
    [new] = server.admin.create_from(tmp_path / "c.toml", new_slug(), redivide=has_file)
    assert service.find(server.app.state.backend, new.slug).rules.model_dump(
        exclude={"given"}
    ) == old.rules.model_dump(exclude={"given"})


def written(tmp_path, text, **tables):
    folder = tmp_path / "task"
    folder.mkdir(exist_ok=True)
    for name, frame in tables.items():
        frame.to_csv(folder / f"{name}.csv", index=False)
    (folder / "c.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / "c.toml"


def test_paths_start_at_the_file_and_flags_override_it(server, trueboard, tmp_path):
    slug = new_slug()
    text = f'slug = "{slug}"\nsolution = "s.csv"\ntarget = "kind"\nid_column = "key"\ntitle = "Old"\n'
    text += 'mechanism = {kind = "gaussian", epsilon = 1}\ndeadline = 2099-01-31T17:00:00+01:00\n'
    written(tmp_path, text, s=table()[["key", "kind"]])
    trueboard("create", "--from", "task/c.toml", "--title", "New", "--epsilon", "2", "--target", "kind")
    shown = tomllib.loads(trueboard("show", slug, "--toml").stdout)
    assert (shown["title"], shown["mechanism"]) == ("New", {"kind": "gaussian", "epsilon": 2})
    assert shown["deadline"] == "2099-01-31T16:00:00Z"

    written(
        tmp_path,
        f'{text}metric = "f1"\ndaily_quota = 3\ndata = "more.csv"\nrank_by = "latest"',
        more=table(4)[["z"]],
    )
    said = trueboard("edit", "--from", "task/c.toml").stdout
    assert "changed title, daily_quota, data." in said and "stay as they were: mechanism, metric." in said
    now = server.admin.competition(slug)
    assert (now.title, now.daily_quota, now.metric, now.files[0].name) == ("Old", 3, "error", "more.csv")
    assert "changed nothing" in trueboard("edit", "--from", "task/c.toml").stdout
    with refused_for("forbidden"):
        server.team(slug).competition_file(slug)


@pytest.mark.parametrize(
    "text, cause",
    [
        ("daily-quota = 3", "no setting 'daily-quota'. The nearest is 'daily_quota'"),
        ("[[phases]]\nMetrik = 'f1'", "The nearest is 'metric'"),
        ("title = “Cats”", "straight quotes"),
        ('solution = "C:\\Users\\s.csv"', "forward slashes"),
        ("title = 'é'".encode("latin-1"), "not UTF-8"),
        ("solution = 3", "as text"),
        ("[phases.test]", "[[phases]]"),
        ("title = 'Cats'", "needs solution"),
        ("solution = 'absent.csv'", "there is no"),
        ("synthetic = {}\ndeadline = 2099-01-31T17:00:00", "needs its UTC offset"),
        ("synthetic = {}\ndeadline = 2099-01-31", "UTC offset"),
    ],
)
def test_a_bad_file_names_its_cause(server, tmp_path, text, cause):
    with pytest.raises(TrueboardError) as refused:
        server.admin.create_from(written(tmp_path, text), new_slug())
    assert cause in str(refused.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_windows_saved(server, tmp_path, encoding):
    file = written(tmp_path, 'synthetic = {}\r\ndescription = """\r\nZoë\r\nBo"""\r\n'.encode(encoding))
    assert server.admin.create_from(file, new_slug(), dry_run=True)[0].description == "Zoë\nBo"


PHASES = """
synthetic = {test_size = 50}
metric = "accuracy"
registration = "invite"
[[phases]]
phase = "Development"
[[phases]]
phase = "Blind test"
team_quota = 2
"""


def test_one_file_makes_every_phase_and_a_copy_of_them(server, tmp_path):
    host, slug, again = server.admin, new_slug(), new_slug()
    assert len(host.create_from(written(tmp_path, PHASES), slug, dry_run=True)) == 2
    first, second = host.create_from(written(tmp_path, PHASES), slug)
    assert (second.slug, second.metric, second.invite_code) == (
        f"{slug}-blind-test",
        "accuracy",
        first.invite_code,
    )
    file = written(tmp_path, host.competition_file(second.slug, phases=True))
    assert [(each.changed, each.not_changed) for each in host.edit_from(file)] == [([], [])] * 2
    host.create_from(file, again)
    copies = [(each.slug, each.phase, each.team_quota) for each in host.phases(again)]
    assert copies == [(again, "Development", None), (f"{again}-blind-test", "Blind test", 2)]


EARLY_AND_BLIND = """
target = "kind"
id_column = "key"
[[phases]]
solution = "early.csv"
test_fraction = 1
deadline = 2099-03-01T12:00:00Z
[[phases]]
solution = "blind.csv"
test_fraction = 0
starts_at = 2099-03-01T12:00:00Z
"""


def test_a_host_closes_one_phase_early_and_starts_the_next(server, trueboard, tmp_path):
    slug = new_slug()
    text = f'slug = "{slug}"{EARLY_AND_BLIND}'
    written(tmp_path, text, early=table()[["key", "kind"]], blind=table()[["key", "kind"]])
    assert "Each phase was tried alone" in trueboard("create", "--from", "task/c.toml", "--dry-run").stdout
    said = trueboard("create", "--from", "task/c.toml").stdout
    assert f"({slug}) is open." in said and f"({slug}-2) is not started." in said
    assert "not started" in trueboard("list").stdout
    assert "Mail needs" not in trueboard("announce", slug, "To nobody").stdout
    server.team(slug).submit(slug, tmp_path / "task/early.csv")
    assert "Mail needs" in trueboard("announce", slug, "To one member").stdout
    server.admin.close_competition(slug)
    assert "cannot tell" not in trueboard("final", slug).stdout

    applied = server.admin.edit_from(written(tmp_path, text.replace("2099", "2020")))
    assert [(each.changed, each.not_changed) for each in applied] == [([], ["deadline"]), (["starts_at"], [])]
    assert applied[1].competition.has_started


@pytest.mark.parametrize("dry_run", [True, False])
def test_one_table_cannot_serve_two_phases(server, tmp_path, dry_run):
    rows, slug = table()[["key", "kind"]], new_slug()
    with refused_for("rows_in_use") as caught:
        server.admin.create_from(
            written(tmp_path, EARLY_AND_BLIND, early=rows, blind=rows), slug, dry_run=dry_run
        )
    assert f"In the phase {slug}-2" in str(caught.value)


def test_a_phase_that_is_refused_leaves_none(server, tmp_path):
    slug = new_slug()
    with pytest.raises(ApiError, match=f"In the phase {slug}-blind-test"):
        server.admin.create_from(written(tmp_path, PHASES + "beta = -1"), slug)
    with refused_for("not_found"):
        server.admin.competition(slug)


def test_the_form_starts_from_an_earlier_competition(server):
    mechanism = {"kind": "gaussian", "epsilon": 2}
    slug = server.create(
        title="A <b>", mechanism=mechanism, also=["f1", "mcc"], deadline=day(5), team_quota=4
    )
    with Visitor(server) as host:
        host.as_host(server.admin_token)
        assert f'<option value="{slug}">' in host.get("/host/new").text
        form = host.get("/host/new", params={"from": slug})
    names = ("title", "gaussian.epsilon", "also", "team_quota", "test_size")
    assert [value_of(form, name) for name in names] == ["A <b>", "2.0", "f1,mcc", "4", "200"]
    assert 'value="gaussian" checked' in form.text and "2099" not in html.unescape(form.text)
