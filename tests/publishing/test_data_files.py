"""A data file that holds hidden labels is refused, and an honest one is not."""

import gzip
import io
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest

from trueboard.errors import Invalid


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
    "a few changed": lambda test: test.assign(label=np.where(test.id < 5, 1 - test.label, test.label)),
    "other names for the classes": lambda test: test.assign(label=test.label.map({0: "no", 1: "yes"})),
    "by features alone": lambda test: test.drop(columns="id").sample(frac=0.5, random_state=0),
    "ten rows, by features": lambda test: test.drop(columns="id")[:10],
    "by features, with other ids": lambda test: test[::-1].assign(id=range(600)),
    "in order, with no ids": lambda test: test[["label"]],
    "in order, with no header": lambda test: csv(test[["label"]], header=False),
}


@pytest.mark.parametrize("whose", ["this competition", "the open competition 'first'"])
@pytest.mark.parametrize("leak", LEAKS)
def test_answers_in_any_form_are_refused(host, test, leak, whose):
    solution, data = test[["id", "label"]], {"test.csv": test.drop(columns="label")}
    if "first" in whose:
        host.create("first", solution, data)
        solution, data = b"id,label\na,x\nb,y\n", {}
    with pytest.raises(Invalid, match=f"data file 'extra.*that {whose} hides"):
        host.create("second", solution, {**data, "extra": LEAKS[leak](test)})


def test_a_synthetic_competition_publishes_no_answers_either_until_the_close(host, test):
    host.create("first", test[["id", "label"]])
    settings = {"data": {"key.csv": test}, "synthetic": {"test_size": 5, "heldback_size": 5}}
    with pytest.raises(Invalid, match="close 'first' first"):
        host.create("second", None, **settings)
    host.close("first")
    assert host.create("second", None, **settings).files[0].name == "key.csv"


def test_numbers_are_recognised_after_rounding_to_single_precision(host, test):
    key = test[["id", "weight"]]
    with pytest.raises(Invalid, match="600 rows"):
        host.create("c", key, {"key.parquet": key.astype({"weight": "float32"}).to_parquet()}, metric="mae")


def test_a_tiny_solution_among_the_features_is_refused(host):
    with pytest.raises(Invalid, match="column 'label' of the data file 'test"):
        host.create("c", b"id,label\n1,0\n2,1\n3,1\n", {"test.csv": b"id,x,label\n1,7,0\n2,3,1\n3,4,1\n"})


@pytest.mark.parametrize("rows", [6, 600])
@pytest.mark.parametrize("fraction", [0, 0.5])
def test_the_labelled_table_is_refused_as_its_own_data(host, table, rows, fraction):
    with pytest.raises(Invalid, match="would publish the labels"):
        host.create("c", table[:rows], {"all.csv": table[:rows][::-1]}, train_fraction=fraction)


@pytest.mark.parametrize("is_labelled_table", [True, False])
def test_a_small_pool_is_found_in_a_large_table_with_chance_repeats(host, is_labelled_table):
    random = np.random.default_rng(4)
    rows = pd.DataFrame({name: random.integers(0, 30, 10_000) for name in "abc"})
    rows["label"] = random.integers(0, 2, 10_000)
    test, data = rows[:200].assign(id=range(200)), {"all.csv": rows[1:]}
    with pytest.raises(Invalid, match="would publish the labels"):
        if is_labelled_table:
            host.create("c", rows, data, train_fraction=0.98)
        else:
            host.create("c", test[["id", "label"]], {"test.csv": test.drop(columns="label"), **data})


def test_a_feature_that_copies_the_label_is_refused(host, table):
    with pytest.raises(Invalid, match="column 'outcome'"):
        host.create("c", table.assign(outcome=table.label), train_fraction=0.5)


def test_honest_files_pass_without_a_word(host, test):
    random = np.random.default_rng(3)
    train = test.assign(
        text=test.text + "!", weight=random.normal(size=600), label=random.integers(0, 2, 600)
    )
    hint = np.where(test.id % 10, test.label, 1 - test.label)
    data = {
        "train.csv": train.assign(hint=train.label, score=0.5),
        "test.csv": test.drop(columns="label").assign(hint=hint, score=test.label + random.random(600)),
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


@pytest.mark.parametrize("name", ["test.csv", "test.txt"])
def test_a_damaged_table_with_no_labels_in_sight_gets_a_serious_warning(host, test, name):
    damaged = csv(test.drop(columns="label")).replace(b'7, with a comma"', b"7", 1)
    data = {name: damaged, "README": b'About, this\n\n"A quote, that\nnever ends\nand, so, on, it goes\n'}
    [warning] = host.create("c", test[["id", "label"]], data).serious_warnings
    assert f"Rows of {name!r} are damaged" in warning


def test_labels_that_equal_their_ids_do_not_make_answers_of_every_id_column(host, table):
    host.create("toy", pd.DataFrame({"id": range(20), "label": range(20)}), metric="mae")
    assert host.create("c", table, train_fraction=0.5).warnings == []


def test_a_sample_submission_passes_when_nearly_every_label_is_the_same(host):
    solution = pd.DataFrame({"id": range(2000), "label": np.arange(2000) % 700 == 3})
    assert host.create("c", solution, {"sample.csv": solution.assign(label=False)}).warnings == []


def test_a_train_file_sorted_as_the_solution_is_told_apart_by_its_features(host):
    solution = pd.DataFrame({"id": range(200), "label": np.arange(200) // 100})
    train, test = (solution.assign(x=np.random.default_rng(seed).random(200)) for seed in (0, 1))
    assert host.create("c", solution, {"train.csv": train, "test.csv": test[["id", "x"]]}).pool_size == 200


@pytest.mark.parametrize("values", [3, 8, 20, 60])
def test_rows_that_repeat_by_chance_are_only_warned_of_even_where_features_fix_the_label(host, values):
    random = np.random.default_rng(values)
    rows = pd.DataFrame({name: random.integers(0, values, 5000) for name in "abc"})
    rows = rows.assign(id=range(5000), label=rows.sum(axis=1) % 2)
    data = {"train.csv": rows[:4000], "test.csv": rows[4000:].drop(columns="label")}
    repeats = len(rows[4000:].merge(rows[:4000][["a", "b", "c"]].drop_duplicates()))
    for slug in ("first", "second"):
        warnings = host.create(slug, rows[4000:][["id", "label"]], data).warnings
        assert warnings[0].startswith(f"{repeats:,} of the pool's 1,000 rows repeat")


def test_a_feature_that_is_nearly_the_label_gets_a_serious_warning(host, test):
    data = {"test.csv": test[["id"]].assign(hint=np.where(test.id % 50, test.label, 1 - test.label))}
    [warning] = host.create("c", test[["id", "label"]], data).serious_warnings
    assert "'hint' of the data file 'test.csv' all but gives away" in warning


def test_one_hot_labels_get_a_serious_warning_and_honest_flags_do_not(host, test):
    solution = test[["id"]].assign(label=test.age % 3)
    flags = pd.get_dummies(test[["id", "town"]], dtype=int).assign(rare=test.id == 5)
    data = {"key.csv": pd.get_dummies(solution, columns=["label"]), "test.csv": flags}
    warnings = host.create("c", solution, data).serious_warnings
    assert len(warnings) == 3 and all("'key.csv' all but gives away" in each for each in warnings)


def test_the_host_hears_what_could_not_be_read(host, test):
    [warning] = host.create("c", test[["id", "label"]], {"more.7z": b"7z\xbc\xaf\x27\x1c\0\4\0"}).warnings
    assert "Could not look for hidden labels in all of 'more.7z'" in warning
