import pyarrow as pa
import pytest

from trueboard.errors import InvalidFile
from trueboard.files import lists
from trueboard.files.classes import Classes
from trueboard.files.solution import SolutionOptions, read_solution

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


def test_a_row_of_flags_is_not_read_as_the_classes_0_and_1():
    chosen = lists.to_sets(cells("[0, 0, 1]", "[1.0 0.0 1.0]"), Classes(["0", "1", "2"]), "prediction")
    assert chosen.tolist() == [[0, 0, 1], [1, 0, 1]]


@pytest.mark.parametrize("cell", ["['a,b', 'c']", "['new york']", "new york, rome"])
def test_an_item_that_would_be_cut_in_two_is_refused(cell):
    with pytest.raises(InvalidFile, match="inside"):
        lists.to_rankings(cells(cell), "prediction")


@pytest.mark.parametrize("takes", ["text", "ranking", "labels"])
def test_a_solution_with_no_label_at_all_is_refused(takes):
    with pytest.raises(InvalidFile, match=r"is empty|no class"):
        read_solution(b"id,label\n1,\n2,\n", SolutionOptions(takes))
