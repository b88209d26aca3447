import re

import pandas as pd
import pytest

from tests.files.forms import FORMS
from tests.files.test_predictions import read as read_predictions
from tests.pools import refused_for
from trueboard.errors import InvalidFile
from trueboard.files.roster import Columns, read_roster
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


@pytest.mark.parametrize(
    ("text", "options", "reason", "named"),
    [
        ("id,label\n1,a\n1.0,b\n", {}, "repeated_id", "an id that an earlier row has: row 2"),
        ("id,label\n1,a\n2,\n", {}, "empty_cell", "empty label: row 2"),
        ("id,label\n1,a\n,b\n", {}, "empty_cell", "empty id"),
        ("id,label\n1,a\n2,a\n", {}, "too_few_classes", None),
        ("id,label\n1,a\n2,z\n", {"classes": ["a", "b"]}, "unknown_class", "unknown class: row 2"),
        ('id,label\n1,a\n2,"b\n3,a\n4,b\n', {}, "broken_row", "quote"),
        ("1,a\n2,b\n3,a\n", {}, "no_header", None),
        ("img1.png,cat\nimg2.png,dog\nimg3.png,cat\n", {}, "no_header", None),
        ("id,label,Usage\n1,a,Public\n2,b,Train\n", {}, "unknown_usage", None),
        ("id,a,b\n1,2,3\n2,3,4\n", {}, "no_target", "--target"),
        ("x_id,y,z\n1,2,3\n2,3,4\n", {"target": "z"}, "unclear_ids", "--id-column"),
        ("id,label\n1,a\n2,b\n", {"target": "income"}, "missing_column", "no column 'income'.*'id', 'label'"),
        ("id,label\n1,2\n2,NaN\n", {"takes": "number"}, "not_a_number", "NaN"),
        (
            "Answers, final\nkey,y\n" + "".join(f"{row},{row % 2}\n" for row in range(20)),
            {},
            "unclear_header",
            None,
        ),
    ],
)
def test_a_refusal_names_the_cause(text, options, reason, named):
    with refused_for(reason, InvalidFile, naming=named):
        read(text, **options)


@pytest.mark.parametrize("form", sorted(set(FORMS) - {"reversed rows", "Parquet, shuffled"}))
def test_a_roster_in_every_form(form):
    saved = FORMS[form]([["id", "name"], ["007", "Team Zoë"], ["008", "NA"], ["009", "x"]])
    assert [(entry.name, entry.roster_id) for entry in read_roster(saved, Columns()).entries] == [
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
    roster = read_roster("name\nrandom\xa0forest\nridge\n".encode(), Columns())
    assert roster.entries[0].name == "random forest"


def test_thousands_do_not_merge_classes():
    assert len(read('id,label\n1,1\n2,"1,000"\n3,100\n4,"100,000"\n5,"1,0"\n').classes) == 4


def test_a_solution_without_ids_takes_them_from_its_order():
    labels = [0, 1, 1, 0, 0, 1, 1, 1, 0, 0, 1, 0]
    solution = read("label\n" + "".join(f"{label}\n" for label in labels))
    assert (solution.ids.values.to_pylist(), solution.labels.tolist()) == (list(range(12)), labels)
    assert "ids 0 to 11" in solution.notes[0].text


def test_fractions_are_ids_only_where_the_host_says_so():
    rows = "0.731,a\n-1.204,b\n0.058,a\n"
    numbered = read(f"x,label\n{rows}")
    assert numbered.ids.values.to_pylist() == [0, 1, 2]
    assert [each.code for each in numbered.notes] == ["rows_numbered", "unused_columns"]
    for named in (read(f"x_id,label\n{rows}"), read(f"x,label\n{rows}", id_column="x")):
        assert named.ids.values.to_pylist() == ["-1.204", "0.058", "0.731"]


@pytest.mark.parametrize("features", [["day"], ["text"], ["day", "text"]])
def test_usage_is_honoured_without_ids(features):
    usage = ["Public", "Ignored", "Private", "Public"]
    frame = pd.DataFrame(
        {"label": [0, 1, 1, 0], "day": [1, 1, 2, 2], "text": ["a b", "c d", "e f", "a b"], "Usage": usage}
    )
    solution = read(frame[["label", *features, "Usage"]].to_csv(index=False))
    assert (solution.ids.values.to_pylist(), solution.labels.tolist()) == ([0, 2, 3], [0, 1, 0])
    assert solution.is_public.tolist() == [True, False, True]
    for column in ("0\n1\n0\n", "0\n?\n1\n0\n"):  # with or without the ignored row
        assert read_predictions(f"label\n{column}", True, ids=(0, 2, 3), ignored=["1"]) == [0, 1, 0]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("id,label,age\n1,a,2\n2,b,1\n", "no part in the scores.*'age'"),
        ("Answers, final\nid,label\n1,a\n2,b\n", r"rows above it \(1\) were left out"),
    ],
)
def test_the_host_is_told_what_may_not_be_meant(text, note):
    [found] = read(text).notes
    assert re.search(note, found.text)


def test_a_table_to_divide_has_no_usage():
    with refused_for("conflicting_settings", InvalidFile):
        read("x,label,Usage\n1,a,Public\n2,b,Private\n3,a,Private\n4,b,Public\n", train_fraction=0.5)


@pytest.mark.parametrize("fraction", [None, 0.5])
def test_the_header_of_a_second_file_is_no_row(fraction):
    with refused_for("repeated_header", InvalidFile, naming="Row 3"):
        read("x,label\n1,a\n2,b\nx,label\n3,a\n4,b\n", train_fraction=fraction)
