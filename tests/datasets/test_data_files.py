"""A data file that holds hidden labels is refused, and an honest one is not."""

import gzip
import io
import json
import pickle
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest

from tests.pools import refused_for
from trueboard.competitions.changing_files import add_files
from trueboard.competitions.schemas import FileAnswers


@pytest.fixture
def test(table):
    return table.assign(id=range(600))[["id", *table]]


def csv(frame, **options):
    return frame.to_csv(index=False, **options).encode()


def zipped(**members):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return sink.getvalue()


def tarred(content):
    sink, member = io.BytesIO(), tarfile.TarInfo("data/key.csv")
    member.size = len(content)
    with tarfile.open(fileobj=sink, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(content))
    return sink.getvalue()


def workbook(*frames, hidden=False):
    sink = io.BytesIO()
    with pd.ExcelWriter(sink) as book:
        for number, frame in enumerate(frames):
            frame.to_excel(book, sheet_name=f"Sheet {number}", index=False)
        book.book.worksheets[-1].sheet_state = "hidden" if hidden else "visible"
    return sink.getvalue()


LEAKS = {
    "xlsx": workbook,
    "a hidden sheet": lambda test: workbook(test[["id", "age"]], test[["id", "label"]], hidden=True),
    "JSON Lines": lambda test: test.to_json(orient="records", lines=True).encode(),
    "with the features": csv,
    "CRLF": lambda test: csv(test[["id", "label"]], lineterminator="\r\n"),
    "a stray quote": lambda test: csv(test).replace(b'"review 7, with a comma"', b'"review 7, with'),
    "commas without quotes": lambda test: csv(test[:400]).replace(b'"', b"") + b"400,short,1,2,Oslo,0\n",
    "a line of totals": lambda test: csv(test) + b"600 rows\n",
    "a Windows encoding": lambda test: csv(test).decode().encode("cp1250"),
    "spaces between the columns": lambda test: csv(test[["id", "label"]], sep=" "),
    "two spellings of each class": lambda test: test.assign(
        label=test.label.astype(str) + np.where(test.id % 2, "!", "")
    ),
    "gzip": lambda test: gzip.compress(csv(test)),
    "a zip of several": lambda test: zipped(a_txt="Read me", b_csv=csv(test[["id", "age"]]), c_csv=csv(test)),
    "a zip in a zip": lambda test: zipped(inner_zip=zipped(key_csv=csv(test))),
    "tar": lambda test: tarred(csv(test)),
    "Parquet": lambda test: test.astype({"label": bool}).to_parquet(),
    "renamed": lambda test: test[["label", "id"]].set_axis(["answer", "key"], axis=1),
    "shuffled": lambda test: test.sample(frac=1, random_state=0),
    "a subset": lambda test: test[["id", "label"]].sample(50, random_state=0),
    "some left blank": lambda test: test.assign(label=test.label.where(test.id < 100)),
    "some marked unknown": lambda test: test.assign(label=test.label.astype(str).where(test.id < 100, "?")),
    "a file for each row": lambda test: zipped(
        **{
            f"{row.id}_json": json.dumps(row._asdict())
            for row in test[["id", "age", "label"]].itertuples(index=False)
        }
    ),
    "among many numbered files": lambda test: zipped(
        **{f"{row}_txt": "One\ntwo\nthree\n" for row in range(1000, 1060)},
        key2_txt=csv(test[["id", "label"]]),
    ),
    "in many small parts": lambda test: zipped(**{f"part{at}_csv": csv(test[at::60]) for at in range(60)}),
    "with rescaled features": lambda test: test[["id", "label"]].assign(age=test.age / 100),
    "several rows for each id": lambda test: pd.concat([test[["id", "label"]]] * 3),
    "6% changed": lambda test: test.assign(label=np.where(test.id < 36, 1 - test.label, test.label)),
    "a few changed": lambda test: test.assign(label=np.where(test.id < 5, 1 - test.label, test.label)),
    "other names for the classes": lambda test: test.assign(label=test.label.map({0: "no", 1: "yes"})),
    "by features alone": lambda test: test.drop(columns="id").sample(frac=0.5, random_state=0),
    "ten rows, by features": lambda test: test.drop(columns="id")[:10],
    "by features, with other ids": lambda test: test[::-1].assign(id=range(600)),
    "in order, with no ids": lambda test: test[["label"]],
    "in order, with no header": lambda test: csv(test[["label"]], header=False),
}


@pytest.mark.parametrize("whose", ["its own", "the first's"])
@pytest.mark.parametrize("leak", LEAKS)
def test_answers_in_any_form_are_refused(host, test, leak, whose):
    solution, data = test[["id", "label"]], {"test.csv": test.drop(columns="label")}
    if "first" in whose:
        host.create("first", solution, data)
        solution, data = b"id,label\na,x\nb,y\n", {}
    with refused_for("publishes_labels"):
        host.create("second", solution, {**data, "extra": LEAKS[leak](test)}, keep=["extra", "label"])


def test_a_synthetic_competition_publishes_no_answers_either_until_the_close(host, test):
    host.create("first", test[["id", "label"]])
    settings = {"data": {"key.csv": test}, "synthetic": {"test_size": 5, "heldback_size": 5}}
    with refused_for("publishes_labels"):
        host.create("second", None, **settings)
    host.close("first")
    assert host.create("second", None, **settings).files[0].name == "key.csv"


def test_numbers_are_recognised_after_rounding_to_single_precision(host, test):
    key = test[["id", "weight"]]
    with refused_for("publishes_labels"):
        host.create("c", key, {"key.parquet": key.astype({"weight": "float32"}).to_parquet()}, metric="mae")


def test_a_tiny_solution_among_the_features_is_refused(host):
    with refused_for("publishes_labels"):
        host.create("c", b"id,label\n1,0\n2,1\n3,1\n", {"test.csv": b"id,x,label\n1,7,0\n2,3,1\n3,4,1\n"})


@pytest.mark.parametrize("rows", [6, 600])
@pytest.mark.parametrize("fraction", [0, 0.5])
def test_the_labelled_table_is_refused_as_its_own_data(host, table, rows, fraction):
    with refused_for("publishes_labels"):
        host.create("c", table[:rows], {"all.csv": table[:rows][::-1]}, train_fraction=fraction)


@pytest.mark.parametrize("is_labelled_table", [True, False])
def test_a_small_pool_is_found_in_a_large_table_with_chance_repeats(host, is_labelled_table):
    random = np.random.default_rng(4)
    rows = pd.DataFrame({name: random.integers(0, 30, 10_000) for name in "abc"})
    rows["label"] = random.integers(0, 2, 10_000)
    test, data = rows[:200].assign(id=range(200)), {"all.csv": rows[1:]}
    with refused_for("publishes_labels"):
        if is_labelled_table:
            host.create("c", rows, data, train_fraction=0.98)
        else:
            host.create("c", test[["id", "label"]], {"test.csv": test.drop(columns="label"), **data})


def test_a_feature_that_copies_the_label_can_only_be_dropped(host, table):
    table = table.assign(outcome=table.label)
    assert host.questions(table, train_fraction=0.5) == [("shortcut", "outcome")]
    with refused_for("publishes_labels"):
        host.create("c", table, train_fraction=0.5, keep=["outcome"])
    host.create("c", table, train_fraction=0.5, drop=["outcome"])
    assert "outcome" not in host.file("c", "train.csv")


def test_honest_files_pass_without_a_word(host, test):
    random = np.random.default_rng(3)
    train = test.assign(
        text=test.text + "!", weight=random.normal(size=600), label=random.integers(0, 2, 600)
    )
    hint = np.where(test.id % 10, test.label, 1 - test.label)
    data = {
        "train.csv": train.assign(hint=train.label, score=0.5),
        "test.csv": test.drop(columns="label").assign(
            hint=hint, score=test.label + random.normal(0, 0.5, 600)
        ),
        "sample.csv": test[["id"]].assign(label=0),
        "images.zip": zipped(a_png=random.bytes(99), notes_md="# Notes\n\nOne, two\nthree"),
    }
    assert host.create("c", test[["id", "label"]], data).warnings == []


def test_a_tiny_open_competition_does_not_block_a_large_file_that_agrees_by_chance(host, test):
    host.create("tiny", test[["id", "label"]][:5])
    assert host.create("c", b"id,label\na,x\nb,y\n", {"train.csv": test}).warnings == []


def test_fresh_ids_are_not_taken_for_those_of_a_tiny_open_competition(host, table):
    for number, labels in enumerate(["01", "10"]):
        host.create(f"tiny{number}", pd.DataFrame({"id": [0, 1], "label": list(labels)}))
    for start in range(0, 40, 4):  # two training rows agree with one of them more often than not
        rows = table[start : start + 4].assign(label=[0, 1, 0, 1])
        assert host.create(f"c{start}", rows, train_fraction=0.5).pool_size == 2


def test_a_damaged_table_is_a_question_and_loose_prose_is_not(host, test):
    damaged = csv(test.drop(columns="label")).replace(b'7, with a comma"', b"7", 1)
    data = {
        "test.csv": damaged,
        "README": b'About, this\n\n"A quote, that\nnever ends\nand, so, on, it goes\n',
    }
    assert host.questions(test[["id", "label"]], data) == [("unreadable_file", "test.csv")]


def test_a_workbook_whose_further_sheets_cannot_be_searched_is_a_question(host, test):
    def sheet(name, frame):
        rows = (
            "".join(
                f'<table:table-cell office:value-type="string" office:string-value="{cell}"/>' for cell in row
            )
            for row in [frame.columns, *frame.to_numpy()]
        )
        body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
        return f'<table:table table:name="{name}">{body}</table:table>'

    sheets = sheet("Sheet1", test[["id", "age"]]) + sheet("Sheet2", test[["id", "label"]].add_prefix("the "))
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:document-content>{sheets}</office:document-content>")
    assert host.questions(test[["id", "label"]], {"test.ods": packed.getvalue()}) == [
        ("unreadable_file", "test.ods")
    ]


def test_labels_that_equal_their_ids_do_not_make_answers_of_every_id_column(host, table):
    host.create("toy", pd.DataFrame({"id": range(20), "label": range(20)}), metric="mae", keep=["id"])
    assert host.create("c", table, train_fraction=0.5).warnings == []


def test_a_sample_submission_passes_when_nearly_every_label_is_the_same(host):
    solution = pd.DataFrame({"id": range(2000), "label": np.arange(2000) % 700 == 3})
    assert host.create("c", solution, {"sample.csv": solution.assign(label=False)}).warnings == []


def test_a_train_file_sorted_as_the_solution_is_told_apart_by_its_features(host):
    solution = pd.DataFrame({"id": range(200), "label": np.arange(200) // 100})
    train, test = (solution.assign(x=np.random.default_rng(seed).random(200)) for seed in (0, 1))
    assert (
        host.create("c", solution, {"train.csv": train, "test.csv": test[["id", "x"]]}, keep=["id"]).pool_size
        == 200
    )


@pytest.mark.parametrize("values", [3, 8, 20, 60])
def test_rows_that_repeat_by_chance_pass_even_where_features_fix_the_label(host, values):
    random = np.random.default_rng(values)
    rows = pd.DataFrame({name: random.integers(0, values, 5000) for name in "abc"})
    rows = rows.assign(id=range(5000), label=rows.sum(axis=1) % 2)
    data = {"train.csv": rows[:4000], "test.csv": rows[4000:].drop(columns="label")}
    for slug in ("first", "second"):
        assert host.create(slug, rows[4000:][["id", "label"]], data, redivide=True).pool_size == 1000


def test_two_copies_of_hidden_rows_in_the_hosts_own_training_file_are_a_question(host, test):
    data = {"train.csv": test[:402].drop(columns="id"), "test.csv": test[400:].drop(columns="label")}
    assert host.questions(test[400:][["id", "label"]], data) == [("copies_of_hidden_rows", "train.csv")]


@pytest.mark.parametrize("count", [1, 20])
def test_hidden_rows_of_one_class_are_no_sample_submission(host, test, count):
    solution, data = test[["id", "label"]], {"test.csv": test.assign(label=1)}
    assert host.questions(solution, data) == []
    data = {"test.csv": test.drop(columns="label"), "more.csv": test[test.label == 1][:count]}
    assert host.questions(solution, data) == [("copies_of_hidden_rows", "more.csv")]


def test_a_table_is_read_whatever_it_is_called(host, test):
    with refused_for("publishes_labels"):
        host.create("c", test[["id", "label"]], {"notes.pdf": test})
    assert host.questions(test[["id", "label"]], {"notes.pdf": b"%PDF-1.7\n\0\xff"}) == []


def test_a_feature_that_is_nearly_the_label_is_dropped_from_the_hosts_own_files(host, test):
    hint = np.where(test.id % 50, test.label, 1 - test.label)
    data = {"test.csv": test[["id", "text"]].assign(hint=hint)}
    assert host.questions(test[["id", "label"]], data) == [("shortcut", "hint")]
    host.create("c", test[["id", "label"]], data, drop=["hint"])
    assert host.file("c", "test.csv").equals(test[["id", "text"]])


def test_one_hot_labels_are_questions_and_honest_flags_are_not(host, test):
    solution = test[["id"]].assign(label=test.age % 3)
    flags = pd.get_dummies(test[["id", "town"]], dtype=int).assign(rare=test.id == 5)
    data = {"key.csv": pd.get_dummies(solution, columns=["label"]), "test.csv": flags}
    assert host.questions(solution, data) == [("shortcut", f"label_{each}") for each in range(3)]


@pytest.mark.parametrize("name", ["more.7z", "frame.pkl", "frame.dat", "inner.zip"])
def test_a_file_that_cannot_be_searched_is_a_question(host, test, name):
    content = b"7z\xbc\xaf\x27\x1c\0\4\0" if name == "more.7z" else pickle.dumps(test)
    data = {name: zipped(frame_pkl=content) if name == "inner.zip" else content}
    assert host.questions(test[["id", "label"]], data) == [("unreadable_file", name)]
    assert host.create("c", test[["id", "label"]], data, drop=[name]).files == []
    assert len(host.create("d", test[["id", "label"]], data, keep=[name], redivide=True).files) == 1


def test_a_data_file_that_is_sorted_by_class_is_a_question(host, test):
    data = {"test.csv": test.sort_values("label").drop(columns="label")}
    assert host.questions(test[["id", "label"]], data) == [("telling_order", "test.csv")]


@pytest.mark.parametrize("leak", ["paths", "order", "dates", "words", None])
def test_what_an_archives_members_give_away(host, test, leak):
    names = test.label.map({0: "moth", 1: "wasp"})
    with zipfile.ZipFile(sink := io.BytesIO(), "w") as archive:
        for row in (test.sort_values("label") if leak == "order" else test).itertuples():
            path = f"test/{names[row.id] if leak == 'paths' else 'all'}/{row.id}.txt"
            member = zipfile.ZipInfo(path, (2020, 1, 1 + row.label * (leak == "dates"), 0, 0, 0))
            archive.writestr(
                member, f"<size>{row.age}</size><kind>{names[row.id] if leak == 'words' else 'bug'}</kind>"
            )
    expected = {None: [], "words": [("shortcut", "test.zip")]}.get(leak, [("telling_order", "test.zip")])
    assert host.questions(test[["id", "label"]], {"test.zip": sink.getvalue()}) == expected


def test_a_solution_that_was_corrected_beyond_recognition_cannot_be_published_elsewhere(host, test):
    host.create("first", test[["id", "label"]])
    fixed = test[["id"]].assign(label=np.random.default_rng(5).integers(0, 2, 600))
    host.correct("first", fixed)
    with refused_for("publishes_labels"):
        host.create("second", b"id,label\na,x\nb,y\n", {"key.csv": fixed})


def test_a_file_that_is_added_later_passes_the_same_test(host, test):
    def add(name, frame, **answers):
        files = [(name, io.BytesIO(csv(frame)))]
        add_files(host.backend, host.competition("c"), files, FileAnswers(**answers), None)

    host.create("c", test[["id", "label"]], {"test.csv": test[["id", "age"]]})
    with refused_for("publishes_labels"):
        add("test.csv", test, keep=["label", "test.csv"])
    with refused_for("needs_answer"):
        add("test.csv", test[["id", "town"]].assign(name=test.label.map({0: "no", 1: "yes"})))
    assert list(host.file("c", "test.csv")) == ["id", "age"]
    add("test.csv", test[["id", "town"]].assign(name=test.label.map({0: "no", 1: "yes"})), drop=["name"])
    assert list(host.file("c", "test.csv")) == ["id", "town"]
    host.close("c")
    add("answers.csv", test[["id", "label"]])
    assert [file.name for file in host.competition("c").files] == ["test.csv", "answers.csv"]
    assert host.questions(test[["id", "label"]]) == [("few_held_back", "held-back")]
