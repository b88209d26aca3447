"""`create` is right, or it stops and asks: in the API, the client, the terminal and the form."""

import html
import re
import secrets
import subprocess
import sys

import httpx
import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from tests.commands import run_in_a_terminal
from tests.pools import refused_for
from tests.web.visitors import alert, host_of
from trueboard_client import ApiError

NUMBERS = pd.DataFrame({"id": range(900), "label": np.random.default_rng(0).integers(25, 239, 900)})


@pytest.mark.parametrize(
    "column",
    [
        lambda table: table.label.map({0: "benign", 1: "malignant"}),
        lambda table: 7 - table.label,
        lambda table: (
            "images/" + table.label.map({0: "cat", 1: "dog"}) + "/" + table.index.astype(str) + ".jpg"
        ),
        lambda table: (
            table.index.astype(str)
            + "_"
            + table.label.map({0: "cat", 1: "dog"})
            + "_"
            + table.age.astype(str)
        ),
        lambda table: table.weight.where(table.label == 1),
    ],
)
def test_a_column_that_gives_the_class_away(host, table, column):
    table = table.assign(extra=column(table))
    assert host.questions(table, train_fraction=0.5) == [("shortcut", "extra")]
    assert host.questions(table, train_fraction=0.5, keep=["extra"]) == []


@pytest.mark.parametrize("column", [np.round, np.log])
def test_a_column_that_gives_a_number_away(host, table, column):
    table = table.assign(extra=column(table.weight))
    assert host.questions(table, train_fraction=0.5, target="weight", metric="rmse") == [
        ("shortcut", "extra")
    ]


def test_a_copy_of_answers_that_never_repeat(host, table):
    settings = {"train_fraction": 0.5, "target": "text", "metric": "exact_match"}
    assert host.questions(table.assign(extra=table.text), **settings) == [("shortcut", "extra")]


@pytest.mark.parametrize("load", [datasets.load_digits, datasets.load_wine, datasets.load_breast_cancer])
def test_well_known_tables_get_no_question_and_no_warning(host, load):
    assert host.create("c", load(as_frame=True).frame, train_fraction=0.5, mechanism=None).warnings == []


def test_ids_and_usage_that_follow_the_labels(host, table):
    solution = (
        table[["label"]]
        .sort_values("label")
        .assign(id=range(600), Usage=["Public"] * 300 + ["Private"] * 300)
    )
    assert host.questions(solution) == [("telling_ids", "id"), ("telling_usage", "Usage")]
    assert host.questions(solution, resplit=True, keep=["id"]) == []


@pytest.mark.parametrize(
    ("classes", "share", "positive"),
    [
        (["sound", "fault"], 0.1, "fault"),
        (["legit", "fraud"], 0.3, "fraud"),
        (["0", "1"], 0.9, "1"),
        (["No", "Yes"], 0.9, "Yes"),
        (["not spam", "spam"], 0.9, "spam"),
        (["oak", "elm"], 0.45, None),
    ],
)
def test_the_positive_class(host, classes, share, positive):
    labels = np.array(classes)[(np.random.default_rng(0).random(900) < share) * 1]
    solution = pd.DataFrame({"id": range(900), "label": labels})
    assert host.questions(solution, metric="roc_auc") == ([] if positive else [("positive_class", "label")])
    given = {} if positive else {"positive_class": "elm"}
    assert host.create("c", solution, metric="f1", **given).positive_class == (positive or "elm")


def test_numbers_read_as_classes_but_not_numbered_classes(host):
    assert host.questions(NUMBERS) == [("many_classes", "label")]
    assert (
        host.questions(NUMBERS, metric="rmse")
        == host.questions(NUMBERS.assign(label=NUMBERS.label % 50))
        == []
    )


@pytest.mark.parametrize(
    ("table", "question"),
    [
        (b'label,text\n0,a\n1,"b\n0,c\n1,d"\n0,e\n1,f\n', ("stray_quotes", "text")),
        (b"label,text\ncat,a\nCat,b\ndog,c\ndog,d\n", ("classes_alike", "label")),
        (b"id,label\n1,a\n2,b\n3,b\n4,a\n", ("no_features", "test.csv")),
        (b"x,sample_weight,label\na,1,a\nb,2,b\nc,.5,b\nd,1,a\n", ("looks_like_weights", "sample_weight")),
        (b"x,label\na,1\nb,0\nc,1\nd,1\nTotal,3\n", ("totals_row", "Total")),
    ],
)
def test_a_table_that_may_not_say_what_was_meant(host, table, question):
    assert host.questions(table, train_fraction=0.5) == [question]
    assert host.questions(table, train_fraction=0.5, keep=[question[1]]) == []


@pytest.mark.parametrize(
    ("labels", "is_asked"),
    [
        (["a c", "b"], True),
        (["cat;dog", "dog"], True),
        (["New York", "New Delhi", "Paris"], False),
        (["Stage 1", "Stage 2", "healthy"], False),
    ],
)
def test_cells_with_several_labels(host, labels, is_asked):
    solution = NUMBERS.assign(label=np.random.default_rng(0).choice(labels, 900))
    assert host.questions(solution) == [("several_labels", "label")] * is_asked
    assert host.questions(solution, keep=["label"]) == []
    assert not is_asked or host.questions(solution, multilabel=True) == []


def test_a_label_of_zero_under_mape(host):
    solution = NUMBERS.assign(label=NUMBERS.label % 50)
    assert host.questions(solution, metric="mape") == [("zero_labels", "label")]
    assert (
        host.questions(solution, metric="mape", loss_bound=1) == host.questions(NUMBERS, metric="mape") == []
    )


def test_targets_whose_classes_are_written_differently(host):
    first, second = np.random.default_rng(0).integers(0, 2, (2, 900))
    alike = NUMBERS.assign(label=first, other=second)
    unlike = alike.assign(other=np.where(second, "yes", "no"))
    targets = {"targets": ["label", "other"]}
    assert host.questions(unlike, metric="f1", **targets) == [("targets_differ", "other")]
    assert host.questions(unlike, metric="accuracy", **targets) == []
    assert host.questions(alike, metric="f1", **targets) == []


def test_a_row_of_totals_can_be_left_out_and_a_mistyped_drop_is_refused(host):
    solution = b"id,label\n1,5\n2,3\n3,4\nTotal,12\n"
    assert host.create("c", solution, metric="mae", drop=["Total"]).pool_size == 3
    with refused_for("nothing_to_drop"):
        host.create("d", solution, metric="mae", drop=["Total", "adress"], redivide=True)


def test_a_usage_column_is_never_published_as_a_feature(host, table):
    with refused_for("conflicting_settings"):
        host.create("c", table.assign(Usage=["Public", "Private"] * 300), train_fraction=0.5)


@pytest.mark.parametrize(
    ("share", "submissions", "is_asked"), [(0.5, 2000, True), (0.005, 40, True), (0.5, 40, False)]
)
def test_tiny_folds_with_no_margin(host, share, submissions, is_asked):
    solution = pd.DataFrame(
        {"id": range(16_000), "label": (np.random.default_rng(0).random(16_000) < share) * 1}
    )
    settings = {"metric": "roc_auc", "mechanism": {"kind": "split"}, "max_submissions": submissions}
    assert host.questions(solution, **settings) == [("few_scored_rows", "mechanism")] * is_asked


@pytest.fixture
def leaky(tmp_path):
    """It gets two questions under f1, and is another table each time."""
    random = np.random.default_rng()
    labels = random.permutation(["oak", "elm"] * 100)
    table = pd.DataFrame(
        {"x": random.random(200), "y": random.random(200), "code": (labels == "oak") * 1, "label": labels}
    )
    table.to_csv(tmp_path / "leaky.csv", index=False)
    return tmp_path / "leaky.csv"


def exists(server, slug):
    return server.http.get(f"/competitions/{slug}").is_success


def is_answered(server, slug):
    columns = server.admin.file(slug, "test.csv").splitlines()[0]
    return (columns, server.admin.competition(slug).positive_class) == (b"id,x,y", "oak")


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_all_questions_come_at_once_and_the_client_uploads_once(server, leaky, is_forgotten):
    class Counting(httpx.HTTPTransport):
        def handle_request(self, request):
            sizes.append(int(request.headers["Content-Length"]))
            return super().handle_request(request)

    def ask(question):
        if is_forgotten:
            server.app.state.waiting_uploads = type(server.app.state.waiting_uploads)()
        return next(each for each in question.replies if each.setting == "drop" or each.value == "oak")

    slug, sizes, settings = secrets.token_hex(5), [], {"train_fraction": 0.5, "metric": "f1"}
    with pytest.raises(ApiError) as refusal:
        server.admin.create_competition(slug, leaky, **settings)
    assert (refusal.value.status, refusal.value.code, exists(server, slug)) == (422, "needs_answer", False)
    assert [(each.code, each.subject) for each in refusal.value.questions] == [
        ("shortcut", "code"),
        ("positive_class", "label"),
    ]
    server.client(server.admin_token, transport=Counting()).create_competition(
        slug, leaky, ask=ask, **settings
    )
    assert [size > 5000 for size in sizes] == [True, False, True][: 2 + is_forgotten]
    assert is_answered(server, slug)


@pytest.mark.parametrize(("flags", "typed"), [([], "1\n2\n"), ([], "1\n3\n"), (["--yes"], "1\n2\n")])
def test_a_terminal_is_asked_and_yes_answers_nothing(server, leaky, flags, typed):
    slug, is_created = secrets.token_hex(5), typed == "1\n2\n" and not flags
    arguments = ["create", slug, leaky, "--train-fraction", "0.5", "--metric", "f1", *flags]
    done = run_in_a_terminal(server, leaky.parent, arguments, typed)
    assert (done.returncode == 0, exists(server, slug)) == (is_created, is_created)
    assert "--drop code" in done.stderr and "--positive-class oak" in done.stderr
    assert not is_created or is_answered(server, slug)


def test_the_commands_for_a_folder_a_later_file_and_the_dataset(server, trueboard, tmp_path):
    slug = secrets.token_hex(5)
    for row in range(12):
        (folder := tmp_path / "sounds" / ("bark", "meow")[row % 2]).mkdir(parents=True, exist_ok=True)
        (folder / f"{row}.wav").write_bytes(secrets.token_bytes(30))
    assert "nothing was created" in trueboard("create", slug, "sounds", "--dry-run").stdout
    assert not exists(server, slug)
    trueboard("create", slug, "sounds")
    (tmp_path / "more.bin").write_bytes(b"\0\1\2")
    assert "--keep more.bin" in trueboard("edit", slug, "--data", "more.bin", ok=False).stderr
    trueboard("edit", slug, "--data", "more.bin", "--keep", "more.bin", "--title", "Sounds")
    assert (server.admin.file(slug, "more.bin"), server.admin.competition(slug).title) == (
        b"\0\1\2",
        "Sounds",
    )
    assert f"{slug} (open)" in trueboard("datasets", "list").stdout
    trueboard("datasets", "delete", slug, "--yes", ok=False)
    trueboard("close", slug)
    trueboard("datasets", "delete", slug, stdin="no\n", ok=False)
    assert "forgotten" in trueboard("datasets", "delete", slug, stdin=f"{slug}\n").stdout
    assert not exists(server, slug)


def inputs(page, kind):
    found = re.findall(rf'<input type="{kind}" name="(upload|reply\.\d+)" value="([^"]*)"', page.text)
    return [(name, html.unescape(value)) for name, value in found]


def test_the_form_asks_and_then_reviews_with_one_upload(server, leaky):
    slug, host = secrets.token_hex(5), host_of(server)
    typed = {"slug": slug, "train_fraction": "0.5", "metric": "f1"}
    page = host.post("/host/new", data=typed, files={"solution": ("leaky.csv", leaky.read_bytes())})
    assert re.findall(r'data-code="(\w+)"', page.text) == ["shortcut", "positive_class"]
    chosen = {name: value for name, value in inputs(page, "radio") if "drop" in value or "oak" in value}
    page = host.post("/host/new", data={**typed, **dict(inputs(page, "hidden")), **chosen})
    confirm = {
        "confirm": re.search(r'name="confirm" value="(\w+)"', page.text)[1],
        **dict(inputs(page, "hidden")),
    }
    assert not exists(server, slug)
    host.post("/host/new", data={**typed, **confirm})
    assert is_answered(server, slug)
    assert alert(host.post("/host/new", data={**typed, **confirm}))[0] == 410


def test_the_hosts_page_adds_a_file_after_its_question_and_deletes_a_dataset(server, leaky):
    slug, host = server.create(leaky, train_fraction=0.5, drop="code"), host_of(server)
    page = host.post(f"/competitions/{slug}/host/files", files={"data": ("more.bin", b"\0\1")})
    keeping = {name: value for name, value in inputs(page, "radio") if "keep" in value}
    host.post(f"/competitions/{slug}/host/files", data={**dict(inputs(page, "hidden")), **keeping})
    assert server.admin.file(slug, "more.bin") == b"\0\1"
    server.admin.close_competition(slug)
    address = f"/host/datasets/{server.admin.dataset(slug).id}/delete"
    assert address in host.get("/host/datasets").text
    assert alert(host.post(address, data={"name": "another"}))[0] == 422 and exists(server, slug)
    host.post(address, data={"name": slug})
    assert not exists(server, slug)


def test_the_checks_bring_no_pandas_into_a_starting_server():
    program = "import sys, trueboard.competitions.creation; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("unit", ["-", "(class)"])
def test_a_row_of_units_does_not_become_a_class_unasked(host, table, unit):
    with_units = table.astype(str)
    with_units.iloc[0] = unit
    assert ("units_row", "label") in host.questions(with_units, train_fraction=0.5)
    with_units.loc[with_units.label == "1", "label"] = unit
    assert ("units_row", "label") not in host.questions(with_units, train_fraction=0.5)
