"""Splits that fit the data, and what the server mends without a word."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest

from tests.pools import refused_for
from trueboard.datasets.times import read_times
from trueboard.files.tables import read_table


def apart(sides):
    return sum(map(len, sides)) == len(set().union(*sides))


@pytest.mark.parametrize("counter", ["No", "position", "PassengerId"])
def test_a_counter_in_a_sorted_table_is_left_out_without_a_word(host, table, counter):
    table = table.sort_values("label").assign(**{counter: range(600)})
    created = host.create("c", table, train_fraction=0.5)
    assert (created.warnings, created.left_out) == ([], [counter])
    assert list(host.file("c", "test.csv")) == ["id", "text", "age", "weight", "town"]


@pytest.mark.parametrize(("prefix", "step"), [("user-", 3), ("", 900)])
def test_the_new_ids_are_none_of_the_hosts(host, prefix, step):
    """300,000 ids of text leave no gap among their hashes."""
    rows = np.arange(0, 900_000, step)
    table = pd.DataFrame({"id": [f"{prefix}{row}" for row in rows], "x": rows % 7, "label": rows // step % 2})
    host.create("c", table, train_fraction=0.5)
    ids = pd.concat([host.file("c", name).id for name in ("train.csv", "test.csv")])
    assert ids.is_unique and ids.max() < 2_000_000 and not ids.astype(str).isin(table.id).any()


def test_a_rare_class_gives_its_share_to_train_except_under_gaussian(host, table):
    """Ten unstratified draws all give 15 of the 30 with probability under 1e-8."""
    table = table.assign(label=(table.index.to_numpy() * 7 % 20 == 0) * 1)

    def counts(kind):
        for number in range(10):
            host.create(
                slug := f"{kind}{number}", table, train_fraction=0.5, redivide=True, mechanism={"kind": kind}
            )
            yield host.file(slug, "train.csv").label.sum()
            host.close(slug)

    assert set(counts("exact")) == {15}
    assert set(counts("gaussian")) != {15}


@pytest.mark.parametrize(("copies", "units"), [(5, "rows"), (300, "groups")])
def test_copies_of_a_row_lie_on_one_side(host, table, copies, units):
    created = host.create("c", pd.concat([table, table[:copies]]), train_fraction=0.5)
    assert apart(host.roles("c")) and created.units == units
    assert len(host.file("c", "train.csv")) + created.pool_size == 600 + copies
    assert abs(created.pool_size - (600 + copies) / 2) <= 3


def test_rows_that_repeat_since_related_features_have_few_values_are_no_copies(host):
    random = np.random.default_rng(0)
    school = random.integers(0, 16, 2000)
    people = pd.DataFrame({"age": random.integers(18, 80, 2000), "school": school, "years": school + 4})
    people = people.assign(pay=school * 3, label=random.integers(0, 2, 2000))
    assert host.create("c", people, train_fraction=0.5).units == "rows"


def test_a_mechanism_that_needs_equal_units_takes_a_table_with_copies(host, table):
    created = host.create(
        "c", pd.concat([table, table[:300]]), train_fraction=0.5, mechanism={"kind": "gaussian"}
    )
    published, live, held_back = host.roles("c")
    assert created.units == "rows" and not published & (live | held_back)


@pytest.mark.parametrize("name", ["patient", "subject_id", "id"])
def test_several_rows_for_each_patient_are_asked_about_and_then_kept_together(host, table, name):
    patients = np.arange(600) // 10
    risk = np.random.default_rng(0).beta(0.5, 0.5, 60)[patients]
    table = table.assign(
        **{name: patients}, ward=patients * 2.5, label=(np.random.default_rng(1).random(600) < risk) * 1
    )
    assert host.questions(table, train_fraction=0.5) == [("looks_like_groups", name)]
    assert host.create("c", table, train_fraction=0.5, group_column=name).units == "groups"
    assert apart(host.roles("c", "ward"))


@pytest.mark.parametrize("again", [{}, {"group_column": "patient"}])
def test_new_rows_of_a_hidden_group_are_not_published(host, table, again):
    table = table.assign(patient=np.arange(600) % 50)
    host.create("first", table[:500], train_fraction=0.5, group_column="patient")
    host.create("second", table, train_fraction=0.7, redivide=True, **again)
    assert host.roles("second", "patient")[0] == host.roles("first", "patient")[0]


@pytest.fixture
def series():
    random, times = np.random.default_rng(0), pd.date_range("2020-01-01", periods=2010, freq="h")
    level = np.convolve(random.normal(size=2029), np.ones(20), "valid")
    parts = {name: getattr(times, name) for name in ("year", "month", "day", "hour")}
    return pd.DataFrame({"No": range(2010), **parts, "wind": random.random(2010), "label": level}), times


@pytest.mark.parametrize("form", ["year,month,day,hour", "date", "No"])
def test_a_series_is_asked_about_and_then_cut_in_time(host, series, form):
    table, times = series
    place = dict(zip(table.wind.round(9), table.No, strict=True))
    if form == "date":
        table = (
            table[["wind", "label"]]
            .assign(date=times.strftime("%d/%m/%Y %H:%M"))
            .sample(frac=1, random_state=0)
        )
    settings = {"train_fraction": 0.5, "metric": "rmse"}
    assert host.questions(table, **settings) == [
        ("looks_like_time", form.replace("No", "year,month,day,hour"))
    ]
    created = host.create("c", table, time_column=[form], **settings)
    published, live, held_back = (
        sorted(place[round(x, 9)] for x in side) for side in host.roles("c", "wind")
    )
    assert published == list(range(len(published))) and len(published) + created.pool_size == 2010
    assert created.units == "groups" and created.random_split and "forecast" in created.split_note
    length = created.pool_size // (created.test_size + created.heldback_size)
    assert length >= 20 and apart(
        [{(row - len(published)) // length for row in side} for side in (live, held_back)]
    )


def test_a_future_whose_neighbours_are_unlike_is_drawn_row_by_row(host, series):
    table = series[0].assign(label=np.random.default_rng(1).normal(size=2010))
    assert host.questions(table, train_fraction=0.5, metric="rmse") == []
    assert host.create("c", table, train_fraction=0.5, metric="rmse", time_column=["No"]).units == "rows"


@pytest.mark.parametrize(
    "rising",
    [
        ["9", "10", "10.5"],
        ["2019-12-31", "2020-01-01 00:30", "2020-01-01T09:00:00"],
        ["2020-01-01T12:00:00+05:00", "2020-01-01T08:00:00Z", "2020-01-01T04:00:00-05:00"],
        ["12/31/2019 11:00 PM", "1/2/2020 12:10 AM", "1/2/2020 1:00 PM"],
        ["02.01.20", "01.02.20", "03.01.21"],
        ["Feb", "March", "dec"],
        ["2019-Q4", "2020-Q1", "2020-Q2"],
    ],
)
def test_times_as_people_write_them(rising):
    table = read_table(
        "\n".join(["when,x", *(f"{each},1" for each in rising[::-1])]).encode(), 1000, ["when"]
    )
    assert read_times(table, [0]).tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    ("cells", "reason"), [("1/2/2020 2/1/2020", "unclear_dates"), ("2020-01-01 soon", "not_a_time")]
)
def test_times_that_are_unclear_are_refused(cells, reason):
    with refused_for(reason):
        read_times(read_table("\n".join(["when", *cells.split()]).encode(), 1000, ["when"]), [0])


def folders(count=40, root="pets/", moved=(), suffixes=(".jpg", ".jpg")):
    random = np.random.default_rng(0)
    with zipfile.ZipFile(sink := io.BytesIO(), "w") as archive:
        archive.writestr(f"{root}README.txt", "Cats and dogs")
        for row in range(2 * count):
            kind = row // count
            name = ("cat", "dog")[kind ^ (row in moved)]
            member = zipfile.ZipInfo(
                f"{root}{name}/{name}{row}{suffixes[kind]}", (2020, 1, 1 + kind, 0, 0, 0)
            )
            archive.writestr(member, bytes([row]) + random.bytes(random.integers(20, 60)))
    return sink.getvalue()


@pytest.mark.parametrize("root", ["", "pets/", "pets/train/"])
def test_folders_of_images_are_published_under_new_names(host, root):
    created = host.create("c", folders(root=root))
    assert (created.classes, created.pool_size, created.warnings) == (["cat", "dog"], 40, [])
    train, test = (zipfile.ZipFile(io.BytesIO(host.content("c", name))) for name in ("train.zip", "test.zip"))
    listed = host.file("c", "train.csv")
    assert [("cat", "dog")[train.read(path)[0] // 40] for path in listed.file] == listed.label.tolist()
    assert test.namelist() == [f"test/{each}.jpg" for each in host.file("c", "test.csv").id]
    assert len({each.date_time for each in test.infolist()}) == 1
    kinds = [test.read(path)[0] // 40 for path in test.namelist()]
    assert sum(kinds) == 20 and kinds not in (sorted(kinds), sorted(kinds)[::-1])
    with refused_for("rows_in_use"):
        host.create("d", folders(root="other/"))
    assert host.correct("c", folders(moved=[test.read(test.namelist()[0])[0]])).changed == 1


def renamed(content, rename, **more):
    source = zipfile.ZipFile(io.BytesIO(content))
    with zipfile.ZipFile(sink := io.BytesIO(), "w") as archive:
        for at, name in enumerate(source.namelist()):
            archive.writestr(rename(at, name), source.read(name))
        for name, text in more.items():
            archive.writestr(name, text)
    return sink.getvalue()


@pytest.mark.parametrize("splits", ["train val", "training_set test_set", "a_train/a_train a_test/a_test"])
def test_the_folders_of_an_earlier_split_are_no_classes(host, splits):
    content = renamed(folders(root=""), lambda at, name: f"{splits.split()[at % 2]}/{name}", labels="1,2")
    created = host.create("c", content)
    assert (created.classes, created.warning_codes) == (["cat", "dog"], ["files_left_out"])


def test_hidden_images_are_not_published_in_their_class_folders(host):
    def beside(content):
        return {"solution": b"id,label\na,x\nb,y\n", "data": {"more.zip": content}}

    with refused_for("publishes_labels"):
        host.create("c", folders(), {"all.zip": folders(root="train/")}, keep=["all.zip"])
    host.create("c", folders())
    with refused_for("publishes_labels"):
        host.create("d", **beside(folders()))
    flat = renamed(folders(), lambda _, name: name.rpartition("/")[2])
    assert host.questions(**beside(flat)) == [("shortcut", "more.zip")]
    for name in ("train.zip", "test.zip"):
        assert host.questions(**beside(host.content("c", name))) == []
    host.close("c")
    host.create("d", **beside(folders()))
    assert host.questions(folders()) == [("few_held_back", "held-back")]


def test_classes_that_differ_in_their_kind_of_file_are_a_question(host):
    assert host.questions(folders(suffixes=(".jpg", ".png"))) == [("shortcut", "suffix")]
    assert host.questions(folders(suffixes=(".jpg", ".JPEG"))) == []
