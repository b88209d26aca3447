"""The child process, with no server around it."""

import json
import os
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from tests.models import graphs
from tests.pools import refused_for
from trueboard.competitions.models import running
from trueboard.competitions.models.exchange import Features, Refused
from trueboard.competitions.models.inputs import inputs_from
from trueboard.competitions.models.vetting import vetted
from trueboard.core.metrics import Metric
from trueboard.errors import Invalid, Unavailable

INPUTS = inputs_from(
    b"id,x,kind,z,y\n0,-1,a,1,no\n1,2,NA,true,yes\n",
    b'id,x,kind,z\n2,-3,"b,\n",0\n3,1,,1\n4,77777,a,0\n',
)
LIMITS = running.Limits(20, 2048)


def run(model, metric="error", classes=("no", "yes"), limits=LIMITS):
    rows = (running.Rows(len(each), each.to_bytes) for each in (INPUTS.trial, INPUTS.pool))
    return running.run(model, Metric(metric, len(classes)), list(classes), *rows, limits)


def test_the_description_and_the_trial_rest_on_public_rows_alone():
    inputs = inputs_from(b"id,a,b,c,y\n0,1.5,x,,0\n1,NA,,,1\n", b"id,a,b,c\n2,secret,hidden,4\n3,-2e3,7,\n")
    assert [(each.name, each.type) for each in inputs.described] == [
        ("a", "number"),
        ("b", "text"),
        ("c", "text"),
    ]
    assert inputs.trial.words == ["x", "nan", "nan"] and "'a'" in inputs.notes[0]
    pool = Features.from_bytes(inputs.pool.to_bytes())
    np.testing.assert_equal(pool.numbers, [[np.nan, -2000]])
    assert np.array(pool.words)[pool.codes].tolist() == [["hidden", "7"], ["4", "nan"]]


@pytest.mark.parametrize("cell", ["{}", "some words about row {}"])
def test_the_memory_that_features_need_is_known_beforehand(cell):
    rows = "".join(f"{row}" + f",{cell.format(row)}" * 8 + "\n" for row in range(8000))
    table = f"id,a,b,c,d,e,f,g,h\n{rows}".encode()
    pool = inputs_from(table, table).pool
    stored = pool.to_bytes()
    tracemalloc.start()
    Features.from_bytes(stored)
    peak = len(stored) + tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert pool.memory_to_load == pytest.approx(peak, rel=0.4)


@pytest.mark.parametrize(
    ("rows", "last", "metric", "classes", "expected"),
    [
        ("batch", None, "error", ("no", "yes"), [0, 1, 1]),
        (1, "ArgMax", "error", ("1", "2"), [0, 1, 1]),
        (2, "Softmax", "log_loss", ("no", "yes"), [[0.9975, 0.0025], [0.1192, 0.8808], [0, 1]]),
    ],
)
def test_a_networks_last_step_says_how_to_read_it(rows, last, metric, classes, expected):
    model = graphs.network([([[-1, 0], [1, 0]], [0, 0])], rows, last)
    np.testing.assert_allclose(run(model, metric, classes), expected, atol=1e-4)


@pytest.mark.parametrize("name", ["fixed_rows", "any_rows", "older_exporter"])
def test_a_real_export_from_pytorch_whose_input_has_a_columns_name(name):
    """export_from_pytorch.py made the files."""
    folder = Path(__file__).parent / "pytorch"
    expected = json.loads((folder / "probabilities.json").read_text())
    np.testing.assert_allclose(run((folder / f"{name}.onnx").read_bytes(), "log_loss"), expected, atol=1e-5)


@pytest.mark.parametrize("place", ["graph", "subgraph", "attribute", "sparse", "function"])
def test_outside_data_is_refused_anywhere(place, tmp_path):
    with pytest.raises(Refused, match=r"'outside'.*external_data=False"):
        vetted(graphs.pointing_outside(tmp_path / "weights", place))


@pytest.mark.parametrize("place", ["graph", "subgraph", "function"])
def test_a_custom_operator_is_refused_anywhere(place):
    with pytest.raises(Refused, match=r"Gelu|SimplifiedLayerNormalization"):
        vetted(graphs.custom(place))


def test_the_refusal_of_a_tokenizer_says_what_to_do():
    with pytest.raises(Refused, match=r"Tokenizer.*StringSplit.*token_pattern"):
        vetted(graphs.custom("text"))


def test_a_function_of_standard_operators_is_allowed():
    assert run(graphs.with_function(graphs.node("Sigmoid", ["a"], ["b"]))).tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (graphs.allocating(), "limit of 2,048 MB"),
        (graphs.allocating(floats=6 * 10**8), "limit of 2,048 MB"),
        (graphs.giving_nan(), "NaN"),
        (graphs.misshapen(), r"wrong shape: \[4, 1\] for 2 rows"),
        (graphs.network([([[1, 2, 3]], [0])]), "gets 2 columns"),
        (graphs.network([([[0.3, 0]], [0])]), "must come out of a Sigmoid"),
        (b"id,y\n2,no\n", "not an ONNX file"),
    ],
    ids=["100 GB", "2.4 GB", "NaN", "shape", "width", "logit", "CSV"],
)
def test_a_failure_on_public_rows_is_refused_with_its_reason(model, words):
    with refused_for("invalid_model", Invalid, naming=words):
        run(model)


def test_a_failure_on_the_pool_has_no_reason():
    assert run(graphs.quoting(above=1000)) is None
    assert run(graphs.looping(above=1000), limits=LIMITS._replace(seconds=0.7)) is None


def test_the_child_has_its_limits_and_nothing_of_the_servers(monkeypatch, tmp_path):
    monkeypatch.setenv("TRUEBOARD_DATABASE_URL", "sqlite:///secret")
    with (tmp_path / "database").open("w") as database:
        os.set_inheritable(database.fileno(), True)
        with running._started(LIMITS) as child:
            folder = Path(f"/proc/{child.pid}")
            limits = {
                line[:25].strip(): line[25:].split()[1]
                for line in (folder / "limits").read_text().splitlines()
            }
            assert (folder / "environ").read_bytes() == b""
            assert {str(each.readlink()).partition(":")[0] for each in (folder / "fd").iterdir()} == {
                "pipe",
                os.devnull,
            }
    assert [limits[f"Max {name}"] for name in ("file size", "core file size", "open files")] == ["0"] * 3
    assert limits["Max address space"] == str(2**31) and not folder.exists()


def test_without_onnxruntime_it_says_what_to_install(monkeypatch):
    monkeypatch.setattr(running, "find_spec", lambda name: None)
    with refused_for("models_unavailable", Unavailable, naming=r"pip install 'trueboard\[models\]'"):
        run(graphs.threshold())
