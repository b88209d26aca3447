import io

import pandas as pd
import pytest

from tests.files.forms import FORMS
from trueboard.errors import InvalidFile
from trueboard.files.roster import read_roster
from trueboard.files.solution import SolutionOptions, read_solution
from trueboard.files.writing import report_csv


def read(text, **options):
    return read_solution(text.encode(), SolutionOptions(**options))


@pytest.mark.parametrize(
    ("ids", "ordered"),
    [
        (["10", "9", "-2"], [-2, 9, 10]),
        (["10", "9", "007"], ["007", "10", "9"]),
        (["10", "9", "1" * 20], ["10", "1" * 20, "9"]),
    ],
)
def test_pool_order_is_numeric_only_for_plain_integers(ids, ordered):
    assert read("id,label\n{},a\n{},b\n{},c\n".format(*ids)).ids.values.to_pylist() == ordered


@pytest.mark.parametrize(
    ("text", "options", "names"),
    [
        ("PassengerId,Survived\n2,1\n1,0\n", {}, ("PassengerId", "Survived")),
        ("Survived,PassengerId\n1,2\n0,1\n", {}, ("PassengerId", "Survived")),
        ("key,age,y\n2,30,1\n1,30,0\n", {"id_column": "KEY", "target": "y"}, ("key", "y")),
        (",age,sex,y\n2,30,f,1\n1,30,f,0\n", {"target": "y"}, ("id", "y")),
        ("key,language\n2,id\n1,en\n", {}, ("key", "language")),
    ],
)
def test_the_columns_are_found(text, options, names):
    solution = read(text, **options)
    assert (solution.id_column, solution.target, solution.labels.tolist()) == (*names, [0, 1])


def test_usage_is_read_in_any_case_and_ignored_rows_leave_the_pool():
    solution = read("id,label,usage\n4,a,PublicTest\n3,b,PRIVATE\nx,,Ignored\n2,a,privatetest\n1,b,public\n")
    assert solution.ids.values.to_pylist() == [1, 2, 3, 4]
    assert solution.ids.ignored.to_pylist() == ["x"]
    assert (solution.is_public.tolist(), solution.labels.tolist()) == (
        [True, False, False, True],
        [1, 0, 1, 0],
    )


def test_classes_are_sorted_whether_inferred_or_given():
    assert read("id,label\n1,10\n2,9.0\n3,9\n").classes == ["9", "10"]
    assert read("id,label\n1,b\n2,b\n", classes=["c", "b", "a"]).classes == ["a", "b", "c"]


def test_a_labelled_table_gets_fresh_ids_that_tell_nothing():
    """An honest shuffle leaves 500 rows in order with no practical chance."""
    text = ",id,x,y\n" + "".join(
        f"{row},old{row},{row},{'NA' if row < 500 else 'b'}\n" for row in range(1000)
    )
    solution = read(text, target="y", train_fraction=0.5)
    train, test = (
        pd.read_csv(io.BytesIO(solution.files[name]), keep_default_na=False)
        for name in ("train.csv", "test.csv")
    )
    assert (list(train), list(test)) == (["id", "x", "y"], ["id", "x"])
    assert sorted([*train.x, *test.x]) == list(range(1000))
    assert test.id.tolist() == solution.ids.values.to_pylist()
    assert solution.labels.tolist() == (test.x >= 500).tolist()
    assert ((train.y == "b") == (train.x >= 500)).all()
    assert not test.x.is_monotonic_increasing


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,label\n1,a\n1.0,b\n", {}, "an id that an earlier row has: row 2"),
        ("id,label\n1,a\n2,\n", {}, "empty label: row 2"),
        ("id,label\n1,a\n,b\n", {}, "empty id"),
        ("id,label\n1,a\n2,a\n", {}, "only one class"),
        ("id,label\n1,a\n2,z\n", {"classes": ["a", "b"]}, "unknown class: row 2"),
        ('id,label\n1,a\n2,"b\n3,a\n4,b\n', {}, "quote"),
        ("1,a\n2,b\n3,a\n", {}, "Add a header"),
        ("img1.png,cat\nimg2.png,dog\nimg3.png,cat\n", {}, "Add a header"),
        ("id,label,Usage\n1,a,Public\n2,b,Train\n", {}, "Usage other than"),
        ("id,a,b\n1,2,3\n2,3,4\n", {}, "--target"),
        ("x,y,z\n1,2,3\n2,3,4\n", {"target": "z"}, "--id-column"),
        ("id,label\n1,a\n2,b\n", {"target": "income"}, "no column 'income'.*'id', 'label'"),
        ("id,label\n1,2\n2,NaN\n", {"regression": True}, "NaN"),
        (
            "Answers, final\nkey,y\n" + "".join(f"{row},{row % 2}\n" for row in range(20)),
            {},
            "look like the header",
        ),
    ],
)
def test_a_refusal_names_the_cause(text, options, message):
    with pytest.raises(InvalidFile, match=message):
        read(text, **options)


@pytest.mark.parametrize("form", sorted(set(FORMS) - {"reversed rows"}))
def test_a_roster_in_every_form(form):
    assert read_roster(FORMS[form]([["id", "name"], ["007", "Team Zoë"], ["008", "NA"], ["009", "x"]])) == [
        ("Team Zoë", "007"),
        ("NA", "008"),
        ("x", "009"),
    ]


def test_a_report_keeps_text_as_text_and_numbers_as_numbers():
    rows = [["=1+1", -3], ["@x", 0.5], [" +1", 1], ["a;=b", 2]]
    assert (
        report_csv(["team", "move"], rows)
        == b'team,move\r\n"\'=1+1",-3\r\n"\'@x",0.5\r\n"\' +1",1\r\n"a;=b",2\r\n'
    )


def test_a_no_break_space_in_a_roster_is_a_space():
    assert read_roster("name\nrandom\xa0forest\nridge\n".encode())[0].name == "random forest"


def test_thousands_do_not_merge_classes():
    assert len(read('id,label\n1,1\n2,"1,000"\n3,100\n4,"100,000"\n5,"1,0"\n').classes) == 4
