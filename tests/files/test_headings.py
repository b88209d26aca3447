import pytest

from tests.files.test_predictions import read, shape
from tests.pools import refused_for
from trueboard.errors import InvalidPredictions
from trueboard.files.solution import SolutionOptions, read_solution
from trueboard.files.writing import sample_submission


def about(name, classes):
    [row, *_] = read(f"id,{name}\n1,1\n2,1\n3,1\n", metric="brier", classes=classes)
    return classes[row.index(1)]


@pytest.mark.parametrize(
    "pattern",
    [
        "{}",
        "prob_{}",
        "{}_prob",
        "prob {}",
        "prob.{}",
        "P({})",
        "predicted_prob_{}",
        "{} Probability",
        "prob-{}",
    ],
)
@pytest.mark.parametrize("classes", [("ham", "spam"), ("spam", "not spam"), ("no", "yes"), ("a", "x")])
def test_a_lone_column_is_about_the_class_in_its_name(pattern, classes):
    assert [about(pattern.format(each), classes) for each in classes] == list(classes)


def test_a_class_that_is_a_number_keeps_its_sign():
    assert [about(name, ("-1", "1")) for name in ("p_-1", "p_1", "P(y=-1)", "p1")] == ["-1", "1", "-1", "1"]
    assert about("p0", ("0", "1")) == "0"


@pytest.mark.parametrize("name", ["label", "p", "xgboost", "forest_spam", "hammer"])
def test_any_other_lone_column_is_about_the_positive_class(name):
    assert about(name, ("ham", "spam")) == "spam"


@pytest.mark.parametrize("name", ["not_spam", "isNotSpam", "forest_ham", "ham or spam"])
def test_a_name_that_leaves_doubt_is_refused(name):
    with refused_for("unclear_class", InvalidPredictions):
        about(name, ("ham", "spam"))


def test_a_class_may_be_called_id():
    given = {"metric": "log_loss", "classes": ("en", "fr", "id")}
    assert read(b"".join(sample_submission(shape(**given))), **given)[0] == pytest.approx([1 / 3] * 3)
    assert read_solution(b"doc,lang\na,id\nb,en\nc,id\n", SolutionOptions()).labels.tolist() == [1, 0, 1]


def test_the_column_that_reset_index_adds_is_no_id():
    assert read("index,key,label\n1,3,1\n2,1,0\n3,2,1\n") == [0, 1, 1]
    with refused_for("no_ids", InvalidPredictions, naming="order=pool"):
        read("index,label\n1,1\n2,0\n3,1\n")


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (b"sample,lipid\n1,0.5\n2,1.5\n", ("sample", "lipid")),
        (b"price,key\n0.5,1\n1.5,2\n", ("key", "price")),
    ],
)
def test_a_column_of_fractions_is_not_taken_for_the_ids(text, names):
    solution = read_solution(text, SolutionOptions("number"))
    assert (solution.id_column, solution.target) == names
