import contextlib
import gzip
import io
import json
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.parquet
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.files.forms import FORMS, zipped
from tests.pools import refused_for
from trueboard.core.metrics import Metric
from trueboard.errors import InvalidPredictions, Problem, TooLarge
from trueboard.files.classes import Classes
from trueboard.files.columns import Shape
from trueboard.files.ids import Ids
from trueboard.files.predictions import PredictionReader
from trueboard.files.solution import SolutionOptions, read_solution
from trueboard.files.writing import data_csv, sample_submission


def shape(metric="error", classes=("0", "1"), ids=(1, 2, 3), ignored=None):
    classes = None if metric == "mae" else Classes(classes)
    ids = Ids(pa.array(ids), ignored and pa.array(ignored))
    return Shape(ids, classes, Metric(metric, len(classes or ())), "id", "label")


def read(content, in_order=False, form="table", **given):
    content = content if isinstance(content, bytes) else content.encode()
    return PredictionReader(shape(**given), in_order).read(content, form, batch=False)[0].tolist()


@pytest.mark.parametrize(
    "text",
    [
        "1,0\n2,1\n3,1\n",
        "row,guess\n3,1\n1,0\n2,1\n",
        "guess,RowId\n1,3\n0,1\n1,2\n",
        "id,age,label\n1,30,0\n2,40,1\n3,50,1\n",
        "id,prediction\n1,False\n2,TRUE\n3,+1\n",
        "id,label\n1,0.000e+00\n2,1.000e+00\n3,1e0\n",
        ",0\n3,1\n1,0\n2,1\n",
        "id|label\n1|0\n2|1\n3|1\n",
    ],
)
def test_other_ways_to_write_the_same_predictions(text):
    assert read(text) == [0, 1, 1]


def test_ids_in_scientific_notation_as_numpy_saves_them():
    content = io.BytesIO()
    np.savetxt(content, [[3, 1], [1, 0], [2, 1]], delimiter=",", header="id,label", comments="")
    assert read(content.getvalue()) == [0, 1, 1]


@pytest.mark.parametrize("ids", [(5, 6, 9), (-(2**63), 0, 2**63 - 1), (3, 10**6, 10**12), ("a", "b", "c")])
def test_any_kind_of_id_is_put_in_pool_order(ids):
    assert read("id,label\n{2},3\n{0},1\n{1},2\n".format(*ids), metric="mae", ids=ids) == [1, 2, 3]
    with refused_for("wrong_ids", InvalidPredictions, naming="'4'"):
        read("id,label\n{2},3\n4,1\n{1},2\n".format(*ids), metric="mae", ids=ids)


@pytest.mark.parametrize(
    "text", ["label\n0\n1\n1\n", "0\n1\n1\n", ",label\n0,0\n1,1\n2,1\n", '"","x"\n"1",0\n"2",1\n"3",1\n']
)
def test_rows_without_ids_need_the_senders_word(text):
    """Row numbers are not ids, even where the pool's ids are those numbers."""
    with refused_for("no_ids", InvalidPredictions, naming="order=pool"):
        read(text)
    assert read(text, in_order=True) == [0, 1, 1]


def test_ignored_rows_are_optional_and_may_hold_anything():
    assert read("id,label\n1,0\nx,?\n2,1\n9.0,\n3,1\n", ignored=["9", "x"]) == [0, 1, 1]
    assert read("id,label\n1,0\n2,1\n3,1\n", ignored=["9", "x"]) == [0, 1, 1]


def test_one_probability_is_of_the_positive_class_unless_named_for_the_other():
    given = {"metric": "log_loss", "classes": ("no", "yes")}
    assert read("id,p\n1,0.25\n2,1\n3,0\n", **given) == [[0.75, 0.25], [0, 1], [1, 0]]
    assert read("id,no\n1,0.25\n2,1\n3,0\n", **given) == [[0.25, 0.75], [1, 0], [0, 1]]
    assert read("id,prob_yes,prob_no\n1,0.25,0.75\n2,1,0\n3,0,1\n", **given) == [[0.75, 0.25], [0, 1], [1, 0]]


def test_rounded_probabilities_are_rescaled_so_that_inflating_them_gains_nothing():
    assert read("id,0,1\n1,0.52,0.52\n2,0.49,0.49\n3,1,0\n", metric="brier") == [
        [0.5, 0.5],
        [0.5, 0.5],
        [1, 0],
    ]


@pytest.mark.parametrize(
    ("content", "given", "reason", "named"),
    [
        ("id,label\n1,0\n", {}, "wrong_ids", r"2 of the 3 ids are missing: '2', '3'"),
        (
            "id,label\n1,0\n2,1\n3,1\n4,1\nx,0\n",
            {},
            "wrong_ids",
            r"2 rows have an unknown id: row 4 \('4'\), row 5 \('x'\)",
        ),
        ("id,label\n1,0\n2,1\n3,1\n2,1\n", {}, "wrong_ids", r"1 row has an id that is repeated .*row 2"),
        ("id,label\n1,0\n1,1\n3,1\n", {}, "wrong_ids", r"repeated.*missing: '2'"),
        (
            "id,label\n7,0\n8,1\n9,1\n",
            {"ids": ("007", "8", "9")},
            "wrong_ids",
            r"unknown id: row 1.*missing: '007'",
        ),
        ("id,label\n1,0\n2,\n3,1\n", {}, "empty_cell", r"1 row has an empty prediction: row 2"),
        (
            "id,label\n1,0\n2,cat\n3,NaN\n",
            {},
            "unknown_class",
            r"2 rows have an unknown class.*The classes are '0', '1'",
        ),
        ("id,label\n1,0.2\n2,0.9\n3,1.0\n", {}, "unknown_class", r"2 rows .*look like probabilities"),
        ("id,0,1\n1,.5,.5\n2,.5,.5\n3,.5,.5\n", {}, "column_for_each_class", None),
        ("id,label\n1,inf\n2,nan\n3,1e101\n", {"metric": "mae"}, "not_a_number", r"3 rows have .*infinite"),
        ("id,label\n1,\n2,5%\n3,1\n", {"metric": "mae"}, "not_a_number", r"2 rows have .*empty"),
        ('id,label\n1,"1,234"\n2,5\n3,1\n', {"metric": "mae"}, "unclear_comma", None),
        ("id;label\n1;1.234\n2;5,5\n3;1\n", {"metric": "mae"}, "unclear_comma", None),
        ("id,label\n1,0,5\n2,1,5\n3,2,5\n", {"metric": "mae"}, "uneven_columns", r"decimal comma"),
        ("id,label\n1,0\n2,1,5\n3,2\n", {"metric": "mae"}, "broken_row", r"Row 2 .* 3 cells"),
        (
            "id,label\n1,2\n2,-0.1\n3,1\n",
            {"metric": "brier"},
            "not_a_probability",
            r"2 rows have a probability outside",
        ),
        ("id,0,1\n1,1,1\n2,0,1\n3,1,0\n", {"metric": "brier"}, "sum_is_not_one", r"do not sum to 1: row 1"),
        ("id,0\n1,1\n2,0\n3,1\n", {"metric": "brier"}, "unclear_class", None),
        (
            "id,0,1,2\n1,1,0,0\n2,1,0,0\n3,1,0,0\n",
            {"metric": "brier", "classes": "123"},
            "missing_column",
            r"none for '3'",
        ),
        ("id,0,1\n1,1,0\n2,1,0\n3,1,0\n", {"metric": "brier", "classes": "12"}, "unclear_column", None),
        ("0,1\n1,0\n1,0\n1,0\n", {"metric": "brier", "classes": "12"}, "wrong_ids", None),
        ("id,a,b\n1,0,1\n2,0,1\n3,0,1\n", {}, "unclear_column", None),
        ("id,label,prediction\n1,0,1\n2,0,1\n3,0,1\n", {}, "unclear_column", None),
        ("id,label,LABEL\n1,0,1\n2,0,1\n3,0,1\n", {}, "repeated_column", r"2 columns are called"),
        ("id\n1\n2\n3\n", {"metric": "mae", "in_order": True}, "unclear_column", None),
        ("", {}, "empty_file", None),
        ("id,label\n", {}, "no_rows", None),
        (b"\x89PNG\r\n\x1a\n\0\0", {}, "not_a_table", None),
        (gzip.compress(b"id,label\n1,0\n")[:-6], {}, "damaged", None),
        (zipped(**{"a.csv": "x", "b.csv": "y"}), {}, "not_one_table", r"one table, and it holds 2"),
        (zipped(**{"[Content_Types].xml": "x"}), {}, "damaged", r"Save it as CSV"),
    ],
)
def test_a_refusal_names_the_cause(content, given, reason, named):
    with refused_for(reason, InvalidPredictions, naming=named):
        read(content, **given)


def _parquet(**columns):
    content = io.BytesIO()
    pyarrow.parquet.write_table(pa.table(columns), content, compression="zstd")
    return content.getvalue()


@pytest.mark.parametrize(
    "make",
    [
        lambda: gzip.compress(b"0" * 5_000_000),
        lambda: zipped(**{"a.csv": "0" * 5_000_000}),
        lambda: zipped(**{"a.csv.gz": gzip.compress(b"0" * 5_000_000)}),
        lambda: _parquet(id=np.zeros(5_000_000, np.int8)),
        lambda: _parquet(id=pa.DictionaryArray.from_arrays(np.zeros(1000, np.int32), ["x" * 100_000])),
    ],
)
def test_a_small_file_that_unpacks_large_is_refused(make):
    content = make()
    assert len(content) < 100_000
    with pytest.raises(TooLarge):
        read(content)


def test_json_takes_numbers_or_strings_in_any_order():
    assert read(json.dumps({"ids": ["3", 1, 2.0], "predictions": [True, "0", 1.0]}), form="json") == [0, 1, 1]


@pytest.mark.parametrize("metric", ["error", "mae", "log_loss", "roc_auc"])
@pytest.mark.parametrize("classes", [("a", "b"), ('a,"x"', "b", "c")])
def test_the_sample_submission_is_valid(metric, classes):
    given = {"metric": metric, "classes": classes, "ids": ("007", "a,b", 'q"')}
    assert len(read(b"".join(sample_submission(shape(**given))), **given)) == 3


_WORDS = st.text(st.characters(categories=["L", "N", "P", "S"]), min_size=1, max_size=8).map("w{}".format)


@given(
    st.dictionaries(_WORDS, _WORDS, min_size=2, max_size=30).filter(lambda rows: len(set(rows.values())) > 1),
    st.randoms(),
)
def test_any_ids_and_classes_survive_writing_and_reading_in_any_order(rows, random):
    def written(items):
        return data_csv(["id", "label"], [pa.array(column) for column in zip(*items, strict=True)])

    solution = read_solution(written(rows.items()), SolutionOptions())
    ids = solution.ids.values.to_pylist()
    composed = {key: unicodedata.normalize("NFC", name) for key, name in rows.items()}
    assert dict(zip(ids, (solution.classes[index] for index in solution.labels), strict=True)) == composed
    shuffled = random.sample(sorted(rows.items()), len(rows))
    assert read(written(shuffled), classes=solution.classes, ids=ids) == solution.labels.tolist()


@given(
    st.lists(st.floats(-1e100, 1e100), min_size=3, max_size=3),
    st.sampled_from(sorted(name for name in FORMS if not name.startswith(("Parquet", "xlsx", "JSON")))),
)
def test_any_numbers_are_read_exactly_in_any_form(numbers, form):
    rows = [["id", "label"], *([str(index), repr(number)] for index, number in enumerate(numbers, 1))]
    assert read(FORMS[form](rows), metric="mae") == numbers


@settings(max_examples=600)
@given(
    st.sampled_from(sorted(set(FORMS) - {"xlsx"})),
    st.lists(
        st.tuples(
            st.floats(0, 1),
            st.integers(0, 6),
            st.binary(max_size=3) | st.sampled_from([b",", b'"', b"\n", b";", b"id"]),
        ),
        max_size=4,
    ),
    st.sampled_from(["error", "mae", "log_loss"]),
)
def test_a_damaged_file_is_read_whole_or_refused(form, edits, metric):
    content = FORMS[form]([["id", "label"], ["1", "0"], ["2", "1"], ["3", "1"]])
    for where, removed, added in edits:
        start = int(where * len(content))
        content = content[:start] + added + content[start + removed :]
    with contextlib.suppress(Problem):
        assert len(read(content, metric=metric)) == 3
    with contextlib.suppress(Problem):
        solution = read_solution(content, SolutionOptions("number" if metric == "mae" else "class"))
        assert len(solution.ids) == len(solution.labels)


_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)


@settings(max_examples=300)
@given(
    st.none() | st.lists(_JSON, min_size=3, max_size=3),
    st.lists(_JSON, max_size=3),
    st.sampled_from(["error", "mae", "brier"]),
)
def test_any_json_is_read_whole_or_refused(ids, predictions, metric):
    with contextlib.suppress(InvalidPredictions):
        values = read(json.dumps({"ids": ids, "predictions": predictions}), True, "json", metric=metric)
        assert len(values) == 3
        assert np.isfinite(values).all()


def test_a_class_may_be_written_with_combining_accents():
    assert np.array_equal(read("id,label\n1,cafe\u0301\n2,tea\n3,café\n", classes=("café", "tea")), [0, 1, 0])


def test_a_class_column_may_be_in_another_case_unless_two_classes_differ_only_so():
    rows = "1,.5,.3,.2\n2,1,0,0\n3,0,1,0\n"
    found = read(f"ID,DOG,Cat,EEL\n{rows}", metric="log_loss", classes=("cat", "dog", "eel"))
    assert np.array_equal(found[0], [0.3, 0.5, 0.2])
    with refused_for("missing_column", InvalidPredictions, naming="none for 'Cat'"):
        read(f"id,CAT,cat,eel\n{rows}", metric="log_loss", classes=("Cat", "cat", "eel"))
