import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests import storage_view
from tests.pools import model, refused_for, solution_file
from tests.servers import Server
from trueboard.storage import tables


def fold_error(server, slug, bits, rows):
    secrets = storage_view.holdout(server, slug)
    return (np.unpackbits(np.frombuffer(bits, np.uint8)) != secrets.labels)[secrets.test_rows[rows]].mean()


def released_scores(server, slug):
    return [row for row in storage_view.rows(server, slug, tables.scores) if row.score is not None]


def test_each_release_scores_the_latest_entries_on_a_fresh_fold(any_server):
    slug, admin = any_server.create(mechanism={"kind": "rounds", "rounds": 2}), any_server.admin
    with refused_for("no_entries"):
        admin.release(slug)
    steady, busy = any_server.team(slug, "steady"), any_server.team(slug, "busy")
    accepted = steady.submit(slug, model(0))
    busy.submit_batch(slug, model(1) + model(2))
    busy.submit(slug, model(3), blind=True)
    assert (accepted.score, accepted.interval, admin.leaderboard(slug)) == (None, None, [])

    release = admin.release(slug)
    board = {each.team: each for each in admin.leaderboard(slug)}
    assert board["busy"].score == fold_error(any_server, slug, model(2), slice(0, 100))
    assert 0 <= board["busy"].interval[1] - board["busy"].score - release.width < 0.001  # rounded outward
    assert (release.round, release.entries, admin.competition(slug).guarantee.width) == (1, 2, release.width)
    assert [each.score is None for each in busy.submissions(slug)] == [True, False, True]

    assert admin.release(slug, 1) == release  # a retry
    busy.submit(slug, model(1))  # back to an earlier entry
    admin.release(slug)
    assert {each.team: each.score for each in admin.leaderboard(slug)} == {
        "steady": fold_error(any_server, slug, model(0), slice(100, 200)),
        "busy": fold_error(any_server, slug, model(1), slice(100, 200)),
    }
    with refused_for("rounds_exhausted"):
        admin.release(slug)
    results = admin.results(slug, peek=True)
    population = {each.id: each.population_score for each in results.items}
    released = released_scores(any_server, slug)
    assert len(released) == 4
    assert results.max_gap == max(abs(row.score - population[row.submission_id]) for row in released)


def test_no_round_is_released_after_closing(server):
    slug = server.create(mechanism="rounds")
    server.team(slug).submit(slug, model(0))
    server.admin.close_competition(slug)
    with refused_for("competition_closed"):
        server.admin.release(slug)
    assert (server.admin.leaderboard(slug), len(server.admin.final(slug))) == ([], 1)


def test_a_release_happens_once_across_workers_and_restarts(database_url, tmp_path):
    with Server(tmp_path, database_url, workers=2) as server:
        slug = server.create(mechanism={"kind": "rounds", "rounds": 3}, release_times=["2999-01-01T00:00Z"])
        team, admin = server.team(slug), server.admin
        team.submit(slug, model(0))
        with ThreadPoolExecutor(12) as pool:
            assert (
                len({each.released_at for each in pool.map(lambda _: admin.release(slug, 1), range(12))}) == 1
            )

        due = datetime.now(UTC) + timedelta(seconds=4)
        slug = server.create(
            mechanism={"kind": "rounds", "rounds": 3}, release_times=[due, "2999-01-01T00:00Z"]
        )
        team = server.team(slug)
        team.submit(slug, model(0))
        server.kill()
        server.start()
        time.sleep(max(0, (due - datetime.now(UTC)).total_seconds()) + 0.01)
        with ThreadPoolExecutor(12) as pool:  # these come too late for the release that they set off
            list(pool.map(lambda seed: team.submit(slug, model(seed)), range(1, 13)))
        assert [(row.round, row.submission_id) for row in released_scores(server, slug)] == [(1, 1)]
        competition = team.competition(slug)
        assert (competition.released_rounds, competition.next_release.year) == (1, 2999)


def test_a_release_at_the_deadline_comes_before_closing(server):
    due = datetime.now(UTC) + timedelta(seconds=3)
    slug = server.create(mechanism="rounds", release_times=[due], deadline=due)
    team = server.team(slug)
    team.submit(slug, model(0))
    time.sleep(max(0, (due - datetime.now(UTC)).total_seconds()) + 0.01)
    assert team.final(slug)[0].live_score == fold_error(server, slug, model(0), slice(None))


@pytest.mark.parametrize("step", [0.05, None])
@pytest.mark.parametrize("scope", ["global", "team"])
def test_a_repeated_ladder_score_never_lifts_a_team(any_server, tmp_path, scope, step):
    path = solution_file(tmp_path, "a" * 101, ["Public"] * 100 + ["Private"])
    slug = any_server.create(
        path, classes=["a", "b"], mechanism={"kind": "ladder", "step": step, "scope": scope}
    )
    leader, follower = any_server.team(slug, "leader"), any_server.team(slug, "follower")

    def send(team, mistakes):
        receipt = team.submit(slug, list(("b" * mistakes).ljust(101, "a")), order="pool")
        return receipt.score, receipt.improved

    assert [send(leader, count) for count in (40, 41, 20)] == [(0.4, True), (0.4, False), (0.2, True)]
    assert send(follower, 90) == ((0.2, False) if scope == "global" else (0.9, True))
    board = [(each.team, each.score) for each in leader.leaderboard(slug)]
    assert board == [("leader", 0.2)] + ([] if scope == "global" else [("follower", 0.9)])
