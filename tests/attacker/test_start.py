import pytest

from tests.pools import refused_for
from trueboard_attacker import AttackError
from trueboard_attacker.start import read_start
from trueboard_client.models import Competition

COMPETITION = Competition.model_construct(
    takes="class", metric="error", id_column="id", target="label", classes=["-1", "1"]
)


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "start.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_start(path, COMPETITION, b"id,label\n1,-1\n2,-1\n10,-1\n")

    return read


@pytest.mark.parametrize(
    "text",
    [
        "id,label\n1,1\n2,-1\n10,1\n",
        "\ufeffID,Prediction\r\n10,1\r\n2,-1\r\n1,1\r\n,\r\n",
        "guess,id\n1,1\n\n-1,2\n1,10",
        ',id,age,label\n0,1,50,1.0\n1,2,51,-1.0\n2,10, 52, "1"\n',
    ],
)
def test_a_file_is_read_in_pool_order_however_it_was_saved(read, text):
    model, doubt = read(text)
    assert model.tolist() == [1, 0, 1]
    assert doubt is None


def test_confidences_become_doubts(read):
    _, doubt = read("id,label,confidence\n10,1,1\n1,1,0.75\n2,1,0.5\n")
    assert doubt.tolist() == [0.25, 0.5, 0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a header"),
        ("1,1\n2,1\n10,1\n", "needs a header"),
        ("id;label\n1;1\n2;1\n10;1\n", "commas between its columns"),
        ("My model\nid,label\n1,1\n2,1\n10,1\n", "on its first line"),
        ("id,a,b\n", "exactly one column"),
        ("id,label\n1,1\n2,1\n", "no prediction, such as '10'"),
        ("id,label\n1,1\n1,1\n", "line 3 repeats"),
        ("id,label\n7,1\n", "line 2 has the unknown id '7'"),
        ("id,label\n1,1.5\n", "unknown class '1.5'"),
        ("id,label\n1\n", "line 2 has 1 fields"),
        ("id,label\n1,1,5\n", "line 2 has 3 fields"),
        ("id,label,confidence\n1,1,nan\n", "from 0 to 1"),
        ("id,label\n".encode("utf-16"), "not UTF-8"),
    ],
)
def test_a_bad_file_gets_the_cause(read, text, message):
    with refused_for("bad_start_file", AttackError, naming=message):
        read(text)
