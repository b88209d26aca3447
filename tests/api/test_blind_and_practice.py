"""A test_fraction of 0 or 1."""

import re

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score, mean_absolute_error

from tests.pools import csv_text, refused_for, released, solution_file
from tests.servers import InProcessServer, bearer
from tests.web.visitors import Visitor, words
from trueboard_client import ApiError

SIZE = 300
LABELS = (np.random.default_rng(0).random(SIZE) < 0.3).astype(int)


def guess(seed, wrong=0.2):
    return LABELS ^ (np.random.default_rng(seed).random(SIZE) < wrong)


def by_id(values):
    return dict(enumerate(values.tolist()))


def seen_by_participants(server, folder, labels, **settings):
    slug = server.create(solution_file(folder, labels), slug="phase", mechanism=None, metric="f1", **settings)
    oak, elm = server.team(slug, "Oak"), server.team(slug, "Elm")
    seen = [
        team.submit(slug, by_id(values)).model_dump_json()
        for team, values in ((oak, LABELS), (oak, guess(1)), (elm, 1 - LABELS), (oak, LABELS))
    ]
    server.admin.add_baseline(slug, "linear", by_id(guess(2)))
    shared = ["", "/team", "/results", "/results?peek=true", "/versus?a=1&b=3", "/sample-submission"]
    shared += [f"/{name}.csv" for name in ("leaderboard", "final", "results")]
    only_api = [
        "/leaderboard",
        "/final",
        "/submissions",
        "/submissions/1/predictions",
        "/team/checks",
        "/releases",
    ]
    answers = [
        server.http.get(f"/competitions/{slug}{path}", headers=bearer(oak.token))
        for path in shared + only_api
    ]
    with Visitor(server) as visitor:
        visitor.as_team(slug, oak.token)
        answers += [visitor.get(f"/competitions/{slug}{path}") for path in shared]
    seen += [f"{each.status_code} {each.text}" for each in answers]
    varying = (
        r"\d{4}-\d\d-\d\d[T ][\d:.]+|\d\d:\d\d|127.0.0.1:\d+|name=\"(retry_key|asked_at)\" value=\"[^\"]*"
    )
    return [line for each in seen for line in re.sub(varying, "", each).splitlines()]


@pytest.mark.parametrize(("fraction", "is_the_same"), [(0, True), (1, False)])
def test_only_a_blind_phase_shows_the_same_bytes_whatever_the_labels(tmp_path, fraction, is_the_same):
    seen = []
    for at, labels in enumerate((LABELS, np.random.default_rng(1).permutation(LABELS))):
        with InProcessServer(tmp_path / f"home-{at}") as server:
            seen.append(seen_by_participants(server, tmp_path, labels, test_fraction=fraction))
    assert (seen[0] == seen[1]) == is_the_same, [
        pair for pair in zip(*seen, strict=False) if pair[0] != pair[1]
    ]


@pytest.mark.parametrize(
    ("metric", "reference"), [("accuracy", accuracy_score), ("f1", f1_score), ("mae", mean_absolute_error)]
)
@pytest.mark.parametrize("fraction", [0, 1])
@pytest.mark.parametrize("groups", [None, "patient"])
def test_every_row_is_scored(server, tmp_path, metric, reference, fraction, groups):
    path = tmp_path / "solution.csv"
    path.write_text(csv_text("id,label,patient", range(SIZE), LABELS, np.arange(SIZE) // 3))
    settings = {"metric": metric, "test_fraction": fraction, "group_column": groups, "target": "label"}
    slug = server.create(path, mechanism=None, **settings)
    team, wanted = server.team(slug), released(reference(LABELS, guess(1)))
    receipt = team.submit(slug, by_id(guess(1)))
    assert (receipt.score, receipt.blind) == ((wanted, False) if fraction else (None, True))
    server.admin.close_competition(slug)
    [line] = team.final(slug)
    assert (line.score, line.checks, line.error_bar is None) == (wanted, [], bool(fraction))
    assert team.submit(slug, by_id(guess(1))).id == receipt.id
    with Visitor(server) as host:
        host.as_host(server.admin_token)
        for page in ("", "/results", "/host", "/plots/history.svg"):
            assert host.get(f"/competitions/{slug}{page}").is_success


def test_a_practice_board_says_that_nothing_checks_it_and_its_result_is_the_live_line(server, tmp_path):
    slug = server.create(solution_file(tmp_path, LABELS), mechanism=None, test_fraction=1, rank_by="latest")
    team = server.team(slug)
    best, latest = (team.submit(slug, by_id(each)) for each in (LABELS, guess(1)))
    with refused_for("no_final_score"):
        team.submit(slug, by_id(guess(2)), blind=True)
    with refused_for("no_final_score"):
        team.pick_finals(slug, [best.id])
    with Visitor(server) as visitor:
        assert "nothing checks it" in words(visitor.get(f"/competitions/{slug}").text)
    server.admin.close_competition(slug)
    assert [(each.submission_id, each.score) for each in team.final(slug)] == [(latest.id, latest.score)]


def test_phases_inherit_no_mechanism_and_refuse_one_that_is_given(server, tmp_path):
    path, first = solution_file(tmp_path, LABELS), server.create(max_submissions=5)
    with refused_for("conflicting_settings"):
        server.create(path, test_fraction=0, mechanism="checked")
    blind = server.admin.create_competition(
        f"{first}-b", path, test_fraction=0, teams_from=first, redivide=True
    )
    assert (blind.mechanism, blind.test_size, blind.heldback_size) == ({"kind": "blind"}, 0, SIZE)


def test_practice_rows_are_never_held_back_again_and_blind_ones_may_become_live(server, tmp_path):
    path, admin = tmp_path / "own.csv", server.admin
    path.write_text(csv_text("id,label", [f"unsplit-{at}" for at in range(SIZE)], guess(77, 0.5)))
    admin.create_competition("unsplit-blind", path, test_fraction=0)
    with refused_for("rows_in_use"):
        admin.create_competition("unsplit-practice", path, test_fraction=1)
    admin.close_competition("unsplit-blind")
    admin.create_competition("unsplit-practice", path, test_fraction=1)
    admin.close_competition("unsplit-practice")
    for fraction, code in ((0, "rows_were_live"), (0.5, "few_held_back")):
        with pytest.raises(ApiError) as refused:
            admin.create_competition("unsplit-again", path, test_fraction=fraction)
        assert [each.code for each in refused.value.questions] == [code]
