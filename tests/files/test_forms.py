"""Every form of a file gives the score of the clean one, through a real server."""

import math

import pytest

from tests.files.forms import FORMS
from tests.pools import post

USAGE = ["Public"] * 4 + ["Private"] * 2
INTEGER_IDS = ["8", "9", "10", "11", "12", "13"]

# The metric, ids, labels, the submission's columns, and its score on the first four rows
CASES = {
    "digits": ("error", INTEGER_IDS, list("011010"), {"label": list("010011")}, 0.25),
    "words": (
        "error",
        ["007", "7", "a b", "b", "c", "d"],
        ["NA", "null", "NA", "é", "é", "NA"],
        {"label": ["NA", "NA", "null", "é", "é", "é"]},
        0.5,
    ),
    "numbers": (
        "mae",
        INTEGER_IDS,
        ["1.5", "2", "-3.25", "1000.125", "0", "0"],
        {"label": ["1", "2.5", "-3", "1001.125", "7", "7"]},
        0.5625,
    ),
    "probabilities": (
        "log_loss",
        INTEGER_IDS,
        list("abcabc"),
        {"a": ["0.5"] * 6, "b": ["0.375"] * 6, "c": ["0.125"] * 6},
        -math.log(0.5 * 0.375 * 0.125 * 0.5) / 4,
    ),
}


def _rows(columns):
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def _create(server, folder, case, form):
    metric, ids, labels, _, _ = CASES[case]
    path = folder / "solution"
    path.write_bytes(FORMS[form](_rows({"id": ids, "label": labels, "Usage": USAGE})))
    return server.create(path, metric=metric)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("varied", ["solution", "submission"])
def test_every_form_gives_the_right_score(server, tmp_path, varied, case, form):
    _, ids, _, columns, score = CASES[case]
    slug = _create(server, tmp_path, case, form if varied == "solution" else "clean")
    body = FORMS[form if varied == "submission" else "clean"](_rows({"id": ids, **columns}))
    response = post(server, slug, server.team(slug).token, body, "text/csv")
    assert response.status_code == 201, response.text
    [exact] = server.admin.results(slug, peek=True).items  # the receipt's score is rounded
    assert exact.test_score == pytest.approx(score, abs=1e-12)


@pytest.mark.parametrize("case", CASES)
def test_every_form_is_the_same_submission(server, tmp_path, case):
    _, ids, _, columns, _ = CASES[case]
    slug = _create(server, tmp_path, case, "clean")
    token, rows = server.team(slug).token, _rows({"id": ids, **columns})
    assert {post(server, slug, token, form(rows), "text/csv").json()["id"] for form in FORMS.values()} == {1}
