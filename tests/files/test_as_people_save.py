"""Ordinary files that are easy to misread."""

import io
import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tests.files.forms import workbook
from tests.files.test_predictions import read
from tests.pools import refused_for
from trueboard import Holdout
from trueboard.core.metrics import Metric
from trueboard.errors import InvalidFile, InvalidPredictions
from trueboard.files.reading_notes import swallowed_rows
from trueboard.files.roster import Columns, read_roster
from trueboard.files.solution import SolutionOptions, read_solution, table_with_header
from trueboard.files.tables import read_table
from trueboard_client import ApiError


def solution(content, **options):
    return read_solution(
        content.encode() if isinstance(content, str) else content, SolutionOptions(**options)
    )


def npy(values):
    np.save(content := io.BytesIO(), values)
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "encoding", "called"),
    [
        *((name, "cp1252", "Windows-1252") for name in ("Renée", "ÅÄÖ", "å£", "L’Œil — “€”")),
        *((name, "utf-8", "UTF-8") for name in ("Иван", "Ã©", "§§¶¶†", "😀 charset=cp1252")),
        ("李雷", "utf-8-sig", "UTF-8"),
        ("李雷", "utf-16", "UTF-16"),
        ("李雷", "utf-32", "UTF-32"),
    ],
)
def test_text_is_read_however_odd_it_looks(name, encoding, called):
    content = f"id,name\r\n0,{name}\r\n1,x\r\n2,x\r\n".encode(encoding)
    table = read_table(content, 1000, ["id"])
    assert (table.names, table.columns[1][0].as_py(), table.encoding) == (["id", "name"], name, called)
    for notes in (solution(content).notes, read_roster(content, Columns()).notes):
        assert (called in str(notes)) == (called != "UTF-8")


def test_a_first_column_of_keys_gives_the_ids():
    found = solution("Post index,label,Post text\n1,a,post 1\n2,b,post 2\n0,b,post 0\n")
    assert (found.id_column, found.labels.tolist()) == ("Post index", [1, 0, 1])


def test_the_host_says_whether_a_later_column_of_keys_gives_the_ids():
    text = "text,label,key\nx y,a,1\nx z,b,2\ny z,b,0\n"
    with refused_for("unclear_ids", InvalidFile, naming="--id-column"):
        solution(text)
    assert solution(text, id_column="key").labels.tolist() == [1, 0, 1]
    assert solution(text, id_column="none").labels.tolist() == [0, 1, 1]


@pytest.mark.parametrize("in_order", [False, True])
def test_another_column_is_never_matched_against_row_numbers(in_order):
    with refused_for("unclear_ids", InvalidPredictions):
        read("Post index,label\n1,0\n2,1\n0,1\n", in_order, ids=(0, 1, 2))
    assert read("question,label\na b,0\nc d,1\ne f,1\n", True, ids=(0, 1, 2)) == [0, 1, 1]


def test_an_id_that_keeps_repeating_is_a_feature():
    rows = "".join(f"claim {row},{row % 2},{'ab'[row // 3]}\n" for row in range(6))
    assert solution(f"Claim,Article ID,Verdict\n{rows}", target="Verdict").labels.tolist() == [
        0,
        0,
        0,
        1,
        1,
        1,
    ]


def test_a_bare_column_of_labels_needs_the_hosts_word():
    with refused_for("no_header", InvalidFile, naming="--id-column none"):
        solution("0\n1\n2\n0\n")
    assert solution("0\n1\n2\n0\n", id_column="none").labels.tolist() == [0, 1, 2, 0]
    assert solution("0\n1\n2\n0\n", target="0").labels.tolist() == [1, 2, 0]


def test_a_column_for_each_class_with_a_single_1_gives_the_class():
    text = "image,oak,ash,elm\na,1.0,0.0,0.0\nb,0.0,1.0,0.0\nc,0.0,0.0,1.0\n"
    found = solution(text)
    assert (found.id_column, found.classes, found.labels.tolist()) == (
        "image",
        ["ash", "elm", "oak"],
        [2, 0, 1],
    )
    assert read(text, classes=found.classes, ids=("a", "b", "c")) == [2, 0, 1]
    with refused_for("no_target", InvalidFile, naming="--target"):
        solution(text + "d,1.0,1.0,0.0\n")


def test_a_column_of_remarks_is_neither_labels_nor_predictions():
    text = "id,price,Remarks\n1,1.5,\n2,2.5,checked twice\n3,3.5,\n"
    assert solution(text, takes="number").labels.tolist() == read(text, metric="mae") == [1.5, 2.5, 3.5]


def test_json_has_no_stray_quotes():
    lines = "".join(json.dumps({"id": row, "label": f"First,{row}\nNext,one"}) + "\n" for row in range(4))
    assert swallowed_rows(table_with_header(lines.encode(), SolutionOptions("text")), 1, None) is None


def test_an_array_is_read_in_pool_order_on_the_senders_word():
    with refused_for("no_ids", InvalidPredictions, naming="order=pool"):
        read(npy([0, 1, 1]))
    assert read(npy([0, 1, 1]), True) == read(npy([[3, 1], [1, 0], [2, 1]])) == [0, 1, 1]
    assert read(npy(["dog", "cat", "dog"]), True, classes=("cat", "dog")) == [1, 0, 1]
    matrix = [[0.25, 0.75], [1, 0], [0.5, 0.5]]
    assert read(npy(np.asfortranarray(matrix, "f4")), True, metric="brier", classes=("cat", "dog")) == matrix
    assert solution(npy([2, 0, 1])).labels.tolist() == [2, 0, 1]


@pytest.mark.parametrize(
    "content",
    [
        npy(np.array([0, 1, 1], object)),
        npy(np.zeros((3, 1, 1))),
        npy(1),
        npy([0, 1, 1])[:-3],
        npy([0, 1, 1]).replace(b"(3,)", b"(3,,"),
        npy([0, 1, 1]).replace(b"(3,), }" + b" " * 14, b"(300000000000000,), }"),
    ],
    ids=["pickle", "cube", "scalar", "cut short", "damaged", "boastful"],
)
def test_any_other_array_is_refused(content):
    with refused_for("unfit_array", InvalidPredictions):
        read(content, True)


TIMED_SAVERS = [
    lambda frame: frame.to_csv(index=False).encode(),
    lambda frame: frame.to_parquet(index=False),
    lambda frame: frame.to_json(orient="records", date_format="iso").encode(),
    lambda frame: workbook(frame, index=False),
]


@pytest.mark.parametrize(("step", "zone"), [("D", None), ("h", None), ("h", "UTC"), ("500ms", None)])
def test_times_are_the_same_ids_in_every_format(step, zone):
    frame = pd.DataFrame(
        {"id": pd.date_range("2020-01-01", periods=3, freq=step, tz=zone), "label": [0, 1, 1]}
    )
    savers = TIMED_SAVERS[:3] if zone else TIMED_SAVERS  # a spreadsheet has no time zones
    for save in savers:
        ids = solution(save(frame)).ids.values.to_pylist()
        assert [read(other(frame[::-1]), ids=ids) for other in savers] == [[0, 1, 1]] * len(savers)


@pytest.mark.parametrize("step", ["D", "h"])
@pytest.mark.parametrize("save", TIMED_SAVERS[1::2], ids=["parquet", "xlsx"])
def test_times_are_written_as_pandas_writes_them(save, step):
    frame = pd.DataFrame({"id": pd.date_range("2020-01-01", periods=3, freq=step), "label": [0, 1, 1]})
    assert solution(save(frame)).ids.values.to_pylist() == frame.id.astype(str).tolist()


ANSWERS = [["Rome"], ["New York", "NYC"], ["it's", 'a "b"\nc'], ["é"]]
GUESSES = np.array(["Rome", "NYC", 'a "b"\nc', "ée"], object)


@pytest.mark.parametrize(
    "save",
    [
        lambda frame: frame.to_json(orient="records", lines=True),
        lambda frame: frame.to_csv(index=False),
        lambda frame: frame.assign(label=frame.label.map(np.array)).to_csv(index=False),
        lambda frame: frame.to_parquet(),
    ],
)
@pytest.mark.parametrize("name", ["exact_match", "levenshtein"])
def test_a_list_of_answers_accepts_each(save, name):
    labels = solution(save(pd.DataFrame({"id": range(4), "label": ANSWERS})), takes="text").labels
    metric = Metric(name, 0)
    assert metric.definition.row_loss(metric, GUESSES, labels).tolist() == [0, 0, 0, 1]


def test_a_holdout_takes_lists_of_answers():
    assert Holdout(ANSWERS[:3] * 40, metric="exact_match").score(GUESSES[:3].tolist() * 40).score == 1


def test_only_the_edit_distance_limits_a_texts_length(server, tmp_path):
    (path := tmp_path / "long.csv").write_text(
        "id,label\n" + "".join(f"{row},{'x' * 20_000}{row}\n" for row in range(99))
    )
    slug = server.create(path, metric="exact_match")
    assert server.team(slug).submit(slug, path).score == 1
    with pytest.raises(ApiError) as refused:
        server.create(path, metric="levenshtein")
    assert refused.value.code == "invalid_file"


def test_a_team_that_is_merged_over_its_members_rows_belongs_to_each():
    book = openpyxl.Workbook()
    for row in (
        [],
        [None, "Team", "Name", "ID"],
        [None, "Oak", "Ines", 1],
        [None, None, "Tom", 2],
        [None, None, "Pia", 3],
    ):
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.save(content := io.BytesIO())
    assert [each.team for each in read_roster(content.getvalue(), Columns()).entries] == ["Oak", "Oak", None]


def test_json_lines_below_a_comment_are_not_read_as_csv():
    lines = "".join(f'{{"id": {at}, "label": "{"ab"[at % 2]}"}}\n' for at in range(30))
    with refused_for("invalid_json", InvalidFile, naming="line 1"):
        read_solution(f"// exported today\n{lines}".encode(), SolutionOptions())


def test_labels_of_several_lines_get_the_flag_that_reads_them():
    lines = "".join(f'{{"id": {at}, "label": "a\\n{at}"}}\n' for at in range(30)).encode()
    with refused_for("unfit_text", InvalidFile, naming="--metric exact_match"):
        read_solution(lines, SolutionOptions())
    assert read_solution(lines, SolutionOptions("text")).labels[3] == "a\n3"
