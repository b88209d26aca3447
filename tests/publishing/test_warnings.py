"""Warnings come before publication, from the API, the command and the form."""

import json
import secrets
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from tests.commands import run_in_a_terminal
from tests.web.visitors import alert, host_of, words
from trueboard.web.wording import plain
from trueboard_client import ApiError

NUMBERS = "id,label\n" + "".join(f"{row},{row * 7919 % 214 + 25}\n" for row in range(900))


def solution(size, seed=0, share=0.5):
    return pd.DataFrame({"id": range(size), "label": (np.random.default_rng(seed).random(size) < share) * 1})


def test_reuse_is_noticed_with_a_few_labels_changed_and_not_with_other_labels(host):
    first = solution(897)
    host.create("first", first)
    host.delete("first")
    changed = first.assign(label=np.where(first.id < 5, 1 - first.label, first.label))
    [warning] = host.create("second", changed[::-1][1:]).serious_warnings
    assert "earlier competition ('first')" in warning
    assert host.create("third", solution(897, seed=1)).warnings == []


def test_rows_that_repeat_across_train_and_test(host):
    """A pool of six rows has a twin for each in train.csv, as each row occurs seven times."""
    table = pd.DataFrame({"text": [f"line {row % 6}" for row in range(42)], "label": [0, 1, 0, 0, 1, 0] * 7})
    [warning] = host.create("c", table, train_fraction=6 / 7).serious_warnings
    assert warning.startswith("6 of the pool's 6 rows repeat")


def test_numbers_read_as_classes_but_not_numbered_classes(host):
    assert any("214 classes" in warning for warning in host.create("c", NUMBERS.encode()).serious_warnings)
    codes = pd.DataFrame({"id": range(3000), "label": np.random.default_rng(0).integers(0, 100, 3000)})
    assert host.create("d", codes).warnings == []


@pytest.mark.parametrize(
    ("share", "submissions", "words"),
    [(0.5, 2000, "only 4 rows"), (0.005, 40, "Many folds will lack a class"), (0.5, 40, None)],
)
def test_tiny_folds_with_no_certificate(host, share, submissions, words):
    settings = {"metric": "roc_auc", "mechanism": {"kind": "split"}, "max_submissions": submissions}
    warnings = host.create("c", solution(16_000, share=share), **settings).serious_warnings
    assert [words in warning for warning in warnings] == ([True] if words else [])


@pytest.fixture
def numbers(tmp_path):
    (tmp_path / "numbers.csv").write_text(NUMBERS)
    return tmp_path / "numbers.csv"


def exists(server, slug):
    return server.http.get(f"/competitions/{slug}").is_success


def test_a_dry_run_creates_nothing(server, trueboard, numbers):
    slug = secrets.token_hex(5)
    review = server.admin.create_competition(slug, numbers, dry_run=True, registration="invite")
    assert (review.registration, review.invite_code, review.pool_size) == ("invite", None, 900)
    said = trueboard("create", slug, numbers, "--dry-run").stdout
    assert "nothing was created" in said and all(warning in said for warning in review.warnings)
    assert json.loads(trueboard("create", slug, numbers, "--dry-run", "--json").stdout)["serious_warnings"]
    assert not exists(server, slug)
    assert server.http.post("/competitions/dry-run", json={"slug": slug}).status_code == 401
    assert "214 classes" in trueboard("create", slug, numbers).stdout  # with no terminal, nobody is asked
    with pytest.raises(ApiError, match="exists"):
        server.admin.create_competition(slug, numbers, dry_run=True)


@pytest.mark.parametrize(
    ("flags", "typed", "is_asked", "is_created"),
    [([], "\n", True, False), ([], "y\n", True, True), (["--yes"], "", False, True)],
)
def test_a_terminal_is_asked_after_a_serious_warning(server, numbers, flags, typed, is_asked, is_created):
    slug = secrets.token_hex(5)
    done = run_in_a_terminal(server, numbers.parent, ["create", slug, numbers, *flags], typed)
    assert ("214 classes" in done.stderr and "anyway?" in done.stderr) == is_asked
    assert (done.returncode == 0, exists(server, slug)) == (is_created, is_created)


def test_the_forms_review_shows_every_warning_and_refusal(server, numbers):
    slug, host = secrets.token_hex(5), host_of(server)
    files = {"solution": ("numbers.csv", NUMBERS)}
    page = words(host.post("/host/new", data={"slug": slug}, files=files).text)
    review = server.admin.create_competition(slug, numbers, dry_run=True)
    assert review.serious_warnings and all(
        f"Serious: {plain(each)}" in page for each in review.serious_warnings
    )
    assert all(plain(each) in page for each in review.warnings)
    files["data"] = ("copy.csv", NUMBERS.replace("\n", "\r\n"))
    status, text = alert(host.post("/host/new", data={"slug": slug}, files=files))
    assert (status, "would publish the labels" in text, exists(server, slug)) == (422, True, False)


def test_yes_does_not_publish_the_answers(trueboard, numbers):
    numbers.with_name("copy.csv").write_text(NUMBERS, newline="\r\n")
    refused = trueboard("create", "leaky", numbers, "--data", "copy.csv", "--yes", ok=False)
    assert "would publish the labels of 900 rows" in refused.stderr


def test_two_stray_quotes_that_would_put_labels_in_a_cell_are_serious(host):
    table = b'label,text\n0,a\n1,"b\n0,c\n1,d"\n0,e\n1,f\n'
    [warning] = host.create("c", table, train_fraction=0.5).serious_warnings
    assert "two stray quotes" in warning


def test_the_checks_bring_no_pandas_into_a_starting_server():
    program = "import sys, trueboard.competitions.creation; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
