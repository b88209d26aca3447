import io

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from tests.pools import refused_for
from trueboard.errors import InvalidFile, TooLarge
from trueboard.files import lists
from trueboard.files.classes import Classes
from trueboard.files.solution import SolutionOptions, read_solution
from trueboard.files.tables import read_table

FORMS = [
    *("{0} {1}", "{0}\xa0 {1}", "{0},{1}", "{0}, {1}", "{0};{1};", "{0}|{1}", "[{0} {1}]", "[{0}, {1}]"),
    *('["{0}","{1}"]', "['{0}', '{1}']", "['{0}' '{1}']", "{{'{0}', '{1}'}}", "('{0}', '{1}')"),
    "[np.str_('{0}'), np.str_('{1}')]",
]


def cells(*texts):
    return pa.chunked_array([texts])


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("names", [("cat", "dog"), ("7", "12")])
def test_a_list_reads_the_same_however_it_is_written(form, names):
    column = cells(form.format(*names), "", "[]", names[1])
    assert lists.to_rankings(column, "label").tolist() == [" ".join(names), "", "", names[1]]
    chosen = lists.to_sets(column, Classes([*names, "other"]), "label")
    assert chosen.tolist() == [[1, 1, 0], [0, 0, 0], [0, 0, 0], [0, 1, 0]]


@pytest.mark.parametrize("cell", ['"sea lion, cat"', "sea lion|cat", "['sea lion' 'cat']"])
def test_a_class_may_have_a_space(cell):
    solution = read_solution(f"id,label\n1,{cell}\n2,sea lion\n".encode(), SolutionOptions("labels"))
    assert (solution.classes, solution.labels.tolist()) == (["cat", "sea lion"], [[1, 1], [0, 1]])


@pytest.mark.parametrize(
    "column",
    [[["sea lion", "é"], [], None, ['a "b" \\']], [[3, 12], [], None, [7]], [[True], [], None, [False]]],
)
def test_lists_in_parquet_read_as_they_do_in_json(column):
    frame = pd.DataFrame({"id": range(4), "label": column})
    as_parquet, as_json = frame.to_parquet(index=False), frame.to_json(orient="records").encode()
    one, other = (read_table(each, 10**6, ["id"]).columns[1].to_pylist() for each in (as_parquet, as_json))
    assert one == other and one[1:3] == ["[]", ""]


def test_a_solution_in_parquet_may_hold_sets_as_lists():
    frame = pd.DataFrame({"id": [1, 2], "label": [np.array(["sea lion", "cat"]), np.array(["sea lion"])]})
    solution = read_solution(frame.to_parquet(), SolutionOptions("labels"))
    assert (solution.classes, solution.labels.tolist()) == (["cat", "sea lion"], [[1, 1], [0, 1]])


@pytest.mark.parametrize("items", [np.zeros(1_000_000, np.int8), ["x" * 10_000] * 1000])
def test_a_small_parquet_file_of_huge_lists_is_refused(items):
    pyarrow.parquet.write_table(pa.table({"id": [1], "label": [items]}), content := io.BytesIO())
    assert content.tell() < 100_000
    with pytest.raises(TooLarge):
        read_table(content.getvalue(), 10**6, ["id"])


def test_a_row_of_flags_is_not_read_as_the_classes_0_and_1():
    chosen = lists.to_sets(cells("[0, 0, 1]", "[1.0 0.0 1.0]"), Classes(["0", "1", "2"]), "prediction")
    assert chosen.tolist() == [[0, 0, 1], [1, 0, 1]]


@pytest.mark.parametrize("cell", ["['a,b', 'c']", "['new york']", "new york, rome"])
def test_an_item_that_would_be_cut_in_two_is_refused(cell):
    with refused_for("unfit_item", InvalidFile):
        lists.to_rankings(cells(cell), "prediction")


@pytest.mark.parametrize(
    ("takes", "reason"), [("text", "empty_cell"), ("ranking", "empty_cell"), ("labels", "too_few_classes")]
)
def test_a_solution_with_no_label_at_all_is_refused(takes, reason):
    with refused_for(reason, InvalidFile):
        read_solution(b"id,label\n1,\n2,\n", SolutionOptions(takes))
