"""Each quick way of putting rows in pool order gives what a dictionary gives, or leaves it to the refusal."""

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from tests.pools import refused_for
from trueboard.errors import InvalidFile
from trueboard.files.classes import Classes
from trueboard.files.ids import Ids

POOLS = st.one_of(
    st.builds(lambda first, size: set(range(first, first + size)), st.integers(-50, 50), st.integers(2, 30)),
    st.sets(st.integers(0, 20), min_size=6),
    st.sets(st.integers(-(2**63), 2**63 - 1), min_size=2),
    st.sets(st.text("abé_", min_size=1, max_size=20), min_size=2),
)


def in_chunks(values, cut=1):
    whole = pa.array(["spare", *map(str, values)])[1:]
    return pa.chunked_array([whole[:cut], whole[cut:]])


@given(POOLS.map(sorted), st.data())
def test_any_order_of_any_ids_is_undone(pool, data):
    sent = data.draw(st.permutations(pool))
    rows = Ids(pa.array(pool)).arrange(in_chunks(sent, data.draw(st.integers(0, len(pool)))))
    assert (sent if rows is None else [sent[row] for row in rows]) == pool


@given(POOLS.map(sorted), st.data())
def test_one_wrong_id_is_always_noticed(pool, data):
    sent = data.draw(st.permutations(pool))
    sent[0] = data.draw(
        st.sampled_from([sent[1], "", f"{sent[0]}{'0' * 30}x", -1000]).filter(lambda each: each != sent[0])
    )
    with refused_for("wrong_ids", InvalidFile):
        Ids(pa.array(pool)).arrange(in_chunks(sent))


def test_ids_with_one_fingerprint_are_still_told_apart(monkeypatch):
    monkeypatch.setattr("trueboard.files.ids.fingerprints", lambda cells, _: np.zeros(len(cells), np.uint64))
    assert Ids(pa.array(["a", "b", "c"])).arrange(in_chunks("cab")).tolist() == [1, 2, 0]


def test_classes_of_one_character():
    classes = Classes(["0", "1", "x"])
    assert classes.indices(in_chunks("x01"), "prediction").tolist() == [2, 0, 1]
    assert classes.indices(in_chunks(["x", "0.0", "1"]), "prediction").tolist() == [2, 0, 1]
    for cells, reason in [
        (["0", "", "11"], "empty_cell"),
        (["", ""], "empty_cell"),
        (["0", "2"], "unknown_class"),
    ]:
        with refused_for(reason, InvalidFile):
            classes.indices(in_chunks(cells), "prediction")
