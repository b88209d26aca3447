"""Spreadsheets, JSON and Parquet, as pandas saves them."""

import gzip
import io
import json
import subprocess
import sys
import uuid

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from sklearn.metrics import top_k_accuracy_score

from tests.files.forms import workbook, zipped
from tests.files.test_predictions import read
from tests.pools import post, refused_for, released
from tests.web.visitors import Visitor
from trueboard.errors import InvalidFile, InvalidPredictions, TooLarge
from trueboard.files.roster import Columns, read_roster
from trueboard.files.solution import SolutionOptions, read_solution
from trueboard.files.tables import read_table
from trueboard.sizes import MB

SAVERS = {
    **{
        orient: lambda frame, orient=orient: frame.to_json(orient=orient).encode()
        for orient in ("columns", "index", "records", "split", "table")
    },
    "indented": lambda frame: frame.to_json(orient="records", indent=2).encode("utf-8-sig"),
    "lists": lambda frame: json.dumps(frame.to_dict("list")).encode(),
    "lines": lambda frame: frame.to_json(orient="records", lines=True).encode(),
    "gzipped lines": lambda frame: gzip.compress(frame.to_json(orient="records", lines=True).encode()),
    "xlsx": workbook,
    "zipped xlsx below a gap": lambda frame: zipped(
        **{"a.xlsx": workbook(frame, index=False, startrow=2, startcol=1)}
    ),
    "parquet": lambda frame: frame.to_parquet(),
}
SHUFFLED = pd.DataFrame({"id": [3, 1, 2], "label": [1, 0, 1]}, index=[2, 0, 1])


def cells(content, expected=("id", "label")):
    table = read_table(content, 10 * MB, expected)
    return {table.names[index]: table.columns[index].to_pylist() for index in table.named()}


@pytest.mark.parametrize("save", SAVERS.values(), ids=SAVERS)
def test_every_reader_takes_every_format(save):
    assert read(save(SHUFFLED)) == [0, 1, 1]
    solution = read_solution(save(SHUFFLED), SolutionOptions())
    assert (solution.ids.values.to_pylist(), solution.labels.tolist(), solution.notes) == (
        [1, 2, 3],
        [0, 1, 1],
        [],
    )
    roster = pd.DataFrame({"name": ["Zoë", "NA", "x"], "id": ["007", "8", "9"]})
    entries = read_roster(save(roster), Columns()).entries
    assert [(entry.name, entry.roster_id) for entry in entries] == [("Zoë", "007"), ("NA", "8"), ("x", "9")]
    text = ['say "hi",\nthen go', "007", "", "a\tb"]
    assert cells(save(pd.DataFrame({"text": text, "label": [0.5, 1.25, 2.5, -3.5]}))) == {
        "text": text,
        "label": ["0.5", "1.25", "2.5", "-3.5"],
    }


@pytest.mark.parametrize("form", ["columns", "index", "split", "table", "xlsx", "parquet"])
@pytest.mark.parametrize("name", ["id", None])
def test_the_index_may_hold_the_ids(form, name):
    frame = SHUFFLED.set_index("id").rename_axis(name)
    assert read(SAVERS[form](frame)) == [0, 1, 1]
    probabilities = pd.DataFrame({"1": frame.label, "0": 1 - frame.label})
    assert read(SAVERS[form](probabilities), metric="brier") == [[1, 0], [0, 1], [0, 1]]


@pytest.mark.parametrize("orient", ["index", "split", "table"])
def test_a_series_by_id(orient):
    assert read(pd.Series([0, 1, 1], [1, 2, 3], name="label").to_json(orient=orient), form="json") == [
        0,
        1,
        1,
    ]


def test_json_without_names_or_ids():
    assert read(SHUFFLED.to_json(orient="values")) == [0, 1, 1]
    for content in ("[0, 1, 1]", pd.Series([0, 1, 1]).to_json()):
        assert read(content, in_order=True) == [0, 1, 1]
        with refused_for("no_ids", InvalidPredictions):
            read(content)


def test_json_records_may_leave_out_keys_or_nest():
    lines = b'{"label": true}\n{"tags": ["a", 1], "label": null, "id": 12345678901234567890123}\n'
    assert cells(lines) == {
        "label": ["True", ""],
        "tags": ["", '["a", 1]'],
        "id": ["", "12345678901234567890123"],
    }


def test_large_json_is_read_as_small_json_is():
    frame = pd.DataFrame({"id": np.arange(20_000), "label": "é"})
    assert cells(SAVERS["lines"](frame)) == frame.astype(str).to_dict("list")
    with refused_for("invalid_json", InvalidFile, naming="line 20,001"):
        cells(SAVERS["lines"](frame) + b'{"id": 1, "lab')


def test_parquet_keeps_uuids_and_periods():
    ids = [uuid.UUID(int=number * 0x123456789ABCDEF0123456789ABCDEF) for number in (1, 2)]
    periods = {
        freq: pd.period_range("1969-12-31", periods=2, freq=freq)
        for freq in ("Y", "Q", "M", "D", "h", "min", "s")
    }
    table = pa.Table.from_pandas(pd.DataFrame(periods)).append_column(
        "id", pa.array([each.bytes for each in ids], pa.uuid())
    )
    pyarrow.parquet.write_table(table, content := io.BytesIO())
    wanted = {name: list(map(str, values)) for name, values in {**periods, "id": ids}.items()}
    assert cells(content.getvalue()) == wanted
    # A server has not used pandas, and its pyarrow knows no periods.
    program = (
        "import sys; from trueboard.files.tables import read_table;"
        "table = read_table(sys.stdin.buffer.read(), 10**6, []); print(table.columns[table.find('M')][0])"
    )
    done = subprocess.run([sys.executable, "-c", program], input=content.getvalue(), capture_output=True)
    assert done.stdout.strip() == b"1969-12"


def test_the_sheet_with_the_table_is_found():
    notes = pd.DataFrame({"Read me": ["first try"]})
    assert read(workbook(notes, SHUFFLED, index=False)) == [0, 1, 1]
    with refused_for("unclear_sheet", InvalidPredictions):
        read(workbook(SHUFFLED, SHUFFLED))


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap on memory.")
def test_two_cells_far_apart_do_not_bring_the_server_down():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["CA1048576"] = 1
    book.save(content := io.BytesIO())
    with refused_for("too_costly", TooLarge):
        read(content.getvalue())


def _with_index_up_to(stop):
    table = pa.Table.from_pandas(pd.DataFrame({"label": [0, 1, 1]}))
    facts = table.schema.pandas_metadata
    facts["index_columns"][0]["stop"] = stop
    pyarrow.parquet.write_table(
        table.replace_schema_metadata({"pandas": json.dumps(facts)}), content := io.BytesIO()
    )
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "reason", "named"),
    [
        ('{"cells": [], "metadata": {}, "nbformat": 4}', "notebook", None),
        ("\n<!DOCTYPE html>\n<html><body>id,label</body></html>", "web_page", None),
        ('{"1": 0, "2": 1, "3": 1, "2": 0}', "repeated_key", "key '2' twice"),
        ('{"id": [1, 2, 3], "label": [0, 1]}', "uneven_columns", None),
        ('[{"id": 1, "label": 0}, 7]', "not_a_table", "Row 2 of the JSON"),
        ('[{"id": 1, "label": 0}', "invalid_json", "not valid at line 1"),
        ('{"columns": 1, "data": 2}', "not_a_table", None),
        (_with_index_up_to(10**30), "damaged", None),
        (workbook(SHUFFLED)[:-200], "damaged", None),
        (
            "id," + ",".join(f"c{n}" for n in range(19_999)) + "\n" + "1," * 19_999 + "1\n",
            "too_many_columns",
            "at most 2,001 columns",
        ),
        # The bad last row shows that the count comes first.
        ("id,label\n" + "1,0\n" * 262_200 + "1,2,3\n", "too_many_rows", "over 1,003 rows"),
        ('{"id": 1, "label": 0}\n' * 2000 + "{", "too_many_rows", "over 1,003 rows"),
        (pd.DataFrame({"id": range(2000)}).to_parquet(), "too_many_rows", "over 1,003 rows"),
    ],
    ids=lambda value: value if value and len(value) < 30 else "",
)
def test_a_refusal_names_the_cause(content, reason, named):
    with refused_for(reason, InvalidPredictions, naming=named):
        read(content)


def test_empty_rows_do_not_count_towards_the_limit():
    assert read("id,label\n1,0\n2,1\n3,1\n" + ",\n" * 5000) == [0, 1, 1]


@pytest.mark.parametrize("scores", [[0.5, 0.6, 0.4], [0.3, -2.0, 0.0], [0.2, 1.5, 0.5]])
@pytest.mark.parametrize("labels", [[0, 1, 1], [1, 0, 0], [1, 1, 0]])
def test_a_lone_column_of_scores_turns_where_scikit_learn_turns(server, tmp_path, scores, labels):
    path = tmp_path / "solution.csv"
    path.write_text("id,label,usage\n1,{},public\n2,{},public\n3,{},public\n4,0,private\n".format(*labels))
    slug = server.create(path, metric="top_k_error", top_k=1)
    score = server.team(slug).submit(slug, dict(enumerate([*scores, 0.1], 1))).score
    assert score == released(1 - top_k_accuracy_score(labels, scores, k=1))


@pytest.mark.parametrize(
    ("form", "name", "media_type"),
    [
        ("columns", "a.json", "application/json"),
        ("records", "a.json", "application/json"),
        ("lines", "a.jsonl", "application/x-ndjson"),
        ("xlsx", "a.xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"),
    ],
)
def test_a_labelled_table_and_its_predictions_through_a_server(server, tmp_path, form, name, media_type):
    path = tmp_path / name
    path.write_bytes(SAVERS[form](pd.DataFrame({"x": range(40), "label": ["even", "odd"] * 20})))
    slug = server.create(path, train_fraction=0.5)
    team = server.team(slug)
    test = team.frame(slug, "test.csv").reset_index()
    path.write_bytes(
        SAVERS[form](pd.DataFrame({"id": test.id, "label": np.where(test.x % 2, "odd", "even")}))
    )
    assert team.submit(slug, path).score == 0
    assert post(server, slug, team.token, path.read_bytes(), media_type).json()["score"] == 0
    assert Visitor(server).as_team(slug, team.token).upload(slug, path.read_bytes()).url.params["sent"] == "1"


def test_our_own_json_may_come_as_a_file():
    assert read('{"ids": [3, 1, 2], "predictions": [1, 0, 1]}') == [0, 1, 1]
