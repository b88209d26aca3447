"""`checked`, through the API. The tests read the secret split, so that they know every right value."""

import csv
import io
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score
from sqlalchemy import update

from tests import storage_view
from tests.pools import model, refusal, refused_for, released, solution_file
from tests.servers import bearer
from trueboard.competitions import schedule
from trueboard.core.mechanisms import CheckedSpec
from trueboard.core.mechanisms.base import Terms
from trueboard.storage import predictions, tables
from trueboard_client import ApiError

SIZES = {"test_size": 1000, "heldback_size": 1000}
TWO_CHECKS = {"kind": "checked", "rounds": 2, "live_fraction": 0.4}  # 400 live rows, and folds of 300
FOUR_CHECKS = {"kind": "checked", "rounds": 4}


class Game:
    def __init__(self, server, mechanism=TWO_CHECKS, **settings):
        self.server, self.admin = server, server.admin
        self.slug = server.create(mechanism=mechanism, synthetic=SIZES, **settings)
        self.key, self.teams = storage_view.holdout(server, self.slug), {}

    def send(self, name, *wrong, heldback=0, **options):
        """A model that is wrong on these stretches of the test set, and on so many held-back rows."""
        guesses = np.array(self.key.labels)
        guesses[self.key.test_rows[[row for rows in wrong for row in rows]]] ^= 1
        guesses[np.flatnonzero(self.key.is_heldback)[:heldback]] ^= 1
        if name not in self.teams:
            self.teams[name] = self.server.team(self.slug, name)
        return self.teams[name].submit(self.slug, np.packbits(guesses).tobytes(), **options)

    def board(self, **options):
        return {each.team: each for each in self.admin.leaderboard(self.slug, **options)}

    def set_clock(self, **times):
        [ledger] = storage_view.rows(self.server, self.slug, tables.ledgers)
        change = update(tables.ledgers).filter_by(competition_id=ledger.competition_id).values(times)
        storage_view.execute(self.server, change)


EVERY_TENTH = range(0, 1000, 10)


def test_a_check_exposes_the_entry_that_was_fitted_to_the_live_rows(any_server):
    game = Game(any_server)
    assert game.send("honest", EVERY_TENTH, heldback=100).score == 0.1
    receipt = game.send("cheat", range(400, 1000, 4), heldback=250)
    assert (receipt.score, receipt.interval) == (0, None)
    assert [(each.team, each.held_up, each.checked_score) for each in game.board().values()] == [
        ("cheat", None, None),
        ("honest", None, None),
    ]

    assert game.admin.release(game.slug).entries == 2
    honest, cheat = game.board().values()
    assert (honest.team, honest.score, honest.checked_score, honest.held_up) == ("honest", 0.1, 0.1, True)
    assert (cheat.score, cheat.checked_score, cheat.held_up, cheat.possible_ranks) == (
        released(75 / 700, 4),
        0.25,
        False,
        None,
    )
    low, high = honest.checked_interval
    level = 0.05 / (2 * 2 * 2)
    assert (honest.rank, cheat.rank) == (1, None)
    assert stats.hypergeom.sf(29, 1300, 30 + round(1000 * low), 300) > level
    assert stats.hypergeom.sf(29, 1300, 29 + round(1000 * low), 300) <= level
    assert low < 0.1 < high < 0.1 + game.admin.competition(game.slug).guarantee.width
    assert game.admin.competition(game.slug).guarantee.covers == "checked_scores"
    [check] = game.teams["cheat"].checks(game.slug)
    assert (check.round, check.live_score, check.checked_score, check.held_up) == (1, 0, 0.25, False)

    # Submitting does not clear the mark, and a receipt keeps its score.
    assert game.send("cheat", heldback=250).score == 0
    assert [(each.score, each.live_score) for each in game.teams["cheat"].submissions(game.slug)] == [
        (0, released(75 / 700, 4)),
        (0, 0),
    ]
    assert [(each.team, each.held_up) for each in game.board().values()] == [
        ("honest", True),
        ("cheat", False),
    ]
    game.admin.close_competition(game.slug)
    final = game.admin.final(game.slug)
    assert [(each.team, each.score, each.held_up) for each in final] == [
        ("honest", 0.1, True),
        ("cheat", 0.25, False),
    ]
    assert [each.round for each in final[0].checks] == [1, None]
    assert [each.possible_ranks for each in final] == [(1, 1), (2, 2)]
    assert final[0].error_bar == pytest.approx(tuple(stats.binomtest(100, 1000).proportion_ci()), abs=1e-4)
    results = game.admin.results(game.slug)
    assert (results.max_gap, results.checked_gap) == (0.25, 0)


def test_a_pass_is_not_shown_beside_a_later_entry_and_blind_ones_are_never_checked(server):
    game = Game(server)
    game.send("one", EVERY_TENTH)
    game.send("one", blind=True)
    game.send("hidden", blind=True)
    assert game.admin.release(game.slug).entries == 1
    game.send("one", range(700, 1000))
    [line] = game.board().values()
    assert (line.submission_id, line.checked_submission_id, line.checked_score, line.held_up) == (
        4,
        1,
        0.1,
        None,
    )


@pytest.mark.parametrize("metric", ["error", "accuracy"])
def test_the_board_can_be_ordered_by_checked_score_and_ties_share_a_rank(any_server, metric):
    game = Game(any_server, metric=metric)
    game.send("a", range(40), range(400, 440))
    game.send("b", range(60), range(400, 420))
    game.send("c", range(70), range(400, 420))
    game.admin.release(game.slug)
    game.send("late", range(10))

    def order(by):
        paged = [
            any_server.http.get(f"/competitions/{game.slug}/leaderboard?by={by}&limit=1&cursor={at}").json()[
                "items"
            ][0]
            for at in range(4)
        ]
        shown = [(each.team, each.shared_rank) for each in game.board(by=by).values()]
        assert [(each["team"], each["shared_rank"]) for each in paged] == shown
        return shown

    assert order("live") == [("late", 1), ("a", 2), ("b", 2), ("c", 4)]
    assert order("checked") == [("b", 1), ("c", 1), ("a", 3), ("late", None)]
    assert [each.possible_ranks for each in game.board().values()] == [(1, 1), (2, 4), (2, 3), (3, 4)]
    rows = list(csv.DictReader(io.StringIO(game.admin.export(game.slug, "leaderboard").decode())))
    assert list(rows[0])[:7] == ["rank", "team", "score", "low", "high", "submission_id", "submissions"]
    assert (rows[1]["verdict"], rows[1]["worst_possible_rank"]) == ("cannot tell", "4")
    assert (
        refusal(any_server.http.get(f"/competitions/{any_server.create()}/leaderboard?by=checked"))[0] == 422
    )


def test_the_close_marks_under_exact_too_but_not_on_a_split_that_the_host_chose(server, tmp_path):
    game = Game(server, "exact")
    game.send("honest", EVERY_TENTH, heldback=110)
    game.send("cheat", heldback=100)
    assert {each.possible_ranks for each in game.board().values()} == {None}  # it would be one more query
    game.admin.close_competition(game.slug)
    assert [(each.team, each.held_up) for each in game.admin.final(game.slug)] == [
        ("cheat", False),
        ("honest", True),
    ]
    game.admin.disqualify(game.slug, 2)
    assert [(each.team, each.possible_ranks) for each in game.admin.final(game.slug)] == [("honest", (1, 1))]

    slug = server.create(solution_file(tmp_path, "ab" * 100, ["Public"] * 100 + ["Private"] * 100))
    server.team(slug).submit(slug, list("ab" * 50 + "ba" * 50), order="pool")
    server.admin.close_competition(slug)
    assert [(each.score, each.held_up) for each in server.admin.final(slug)] == [(1, None)]


def test_a_metric_without_a_certificate_is_checked_and_marked(server, tmp_path):
    rng = np.random.default_rng(12)
    labels = rng.integers(2, size=4000)
    slug = server.create(solution_file(tmp_path, labels), metric="roc_auc", mechanism=TWO_CHECKS)
    rows, scores = storage_view.holdout(server, slug).test_rows, labels + rng.normal(size=4000)
    fitted = scores.copy()
    fitted[rows[:800]] += 2 * labels[rows[:800]] - 1
    for name, each in (("honest", scores), ("cheat", fitted)):
        receipt = server.team(slug, name).submit(slug, each, order="pool")
        assert receipt.score == released(roc_auc_score(labels[rows[:800]], each[rows[:800]]), 4)
    server.admin.release(slug)
    board = {each.team: each for each in server.admin.leaderboard(slug)}
    assert board["cheat"].checked_score == released(
        roc_auc_score(labels[rows[800:1400]], scores[rows[800:1400]]), 4
    )
    assert (board["cheat"].held_up, board["honest"].checked_interval) == (False, None)
    assert board["honest"].held_up is not False  # by chance less than once in a million: the bound is loose


def test_checks_are_spread_before_the_deadline_and_a_manual_one_takes_the_next_ones_place(any_server):
    deadline = datetime.now(UTC) + timedelta(days=50)
    game = Game(any_server, FOUR_CHECKS, deadline=deadline)

    def days_to_the_next():
        competition = game.admin.competition(game.slug)
        return competition.released_rounds, round(
            (competition.next_release - datetime.now(UTC)) / timedelta(days=1)
        )

    assert days_to_the_next() == (0, 10)
    game.set_clock(scheduled_at=1)
    assert days_to_the_next() == (0, 10)  # with no entries it kept its fold
    game.send("one", EVERY_TENTH)
    assert game.admin.release(game.slug).automatic is False
    assert days_to_the_next() == (1, 20)
    game.admin.edit_competition(game.slug, deadline=deadline + timedelta(days=30))
    assert days_to_the_next() == (1, 20)
    assert (
        game.admin.edit_competition(game.slug, deadline=None).next_release.date()
        == (datetime.now(UTC) + timedelta(days=7)).date()
    )


@pytest.mark.parametrize("mechanism", ["checked", "rounds"])
def test_a_scheduled_release_with_no_entries_keeps_its_fold(any_server, mechanism):
    game = Game(any_server, mechanism, release_times=["2998-01-01T00:00Z", "2999-01-01T00:00Z"])
    game.set_clock(scheduled_at=1)
    assert game.admin.competition(game.slug).released_rounds == 0
    game.send("one", EVERY_TENTH)
    assert game.admin.release(game.slug).round == 1


def test_the_next_check_is_later_even_a_microsecond_before_the_deadline():
    rules = SimpleNamespace(mechanism=CheckedSpec(rounds=52).build(Terms(1000, 1000)), release_times=[])
    assert schedule.following(rules, 2e9 - 1e-6, 2e9) > 2e9 - 1e-6


def test_more_times_than_there_can_be_checks_are_refused(server):
    times = [f"{year}-01-01T00:00Z" for year in range(2900, 2953)]
    with pytest.raises(ApiError, match=r"cannot have 53 release_times.* 52") as refused:
        server.create(mechanism="checked", release_times=times)
    assert refused.value.status == 422


def test_another_page_of_the_final_board_reads_no_predictions_again(server, monkeypatch):
    game = Game(server)
    for number in range(3):
        game.send(f"team {number}", range(number, 1000, 10), heldback=100 + number)
    game.admin.close_competition(game.slug)
    assert [each.held_up for each in game.admin.final(game.slug)] == [True] * 3
    monkeypatch.delattr(predictions, "load")
    page = server.http.get(f"/competitions/{game.slug}/final?limit=2").json()
    assert [each["held_up"] for each in page["items"]] == [True] * 2


def test_a_team_can_read_what_the_close_found(server):
    game = Game(server, FOUR_CHECKS)
    game.send("one", EVERY_TENTH, heldback=100)
    game.admin.release(game.slug)
    game.admin.close_competition(game.slug)
    assert [each.round for each in game.teams["one"].checks(game.slug)] == [1, None]


def test_each_check_runs_once_and_one_more_is_refused(any_server):
    game = Game(any_server, FOUR_CHECKS, deadline="2999-01-01T00:00Z")
    game.send("one", EVERY_TENTH)
    for _ in range(3):
        game.set_clock(scheduled_at=datetime.now(UTC).timestamp() - 1)
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda _: game.admin.competition(game.slug), range(6)))
    assert game.admin.release(game.slug).round == 4
    assert [each.round for each in game.teams["one"].checks(game.slug)] == [1, 2, 3, 4]
    with refused_for("rounds_exhausted"):
        game.admin.release(game.slug)


@pytest.mark.parametrize("mechanism", ["checked", "rounds"])
def test_a_release_that_is_sent_twice_with_one_key_spends_one_fold(any_server, mechanism):
    slug = any_server.create(mechanism={"kind": mechanism, "rounds": 4})
    any_server.team(slug).submit(slug, model(0))

    def send(key):
        headers = bearer(any_server.admin_token, Idempotency_Key=key)
        return any_server.http.post(f"/competitions/{slug}/releases", headers=headers).json()["round"]

    assert [send(key) for key in "aaba"] == [1, 1, 2, 1]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"kind": "checked", "rounds": 2, "live_fraction": 0.6}),
        ({"metric": "roc_auc", "synthetic": {}}, {"kind": "checked", "rounds": 4, "live_fraction": 0.4}),
        ({"synthetic": {"test_size": 1}}, {"kind": "checked", "rounds": 0, "live_fraction": 0.6}),
        ({"mechanism": {"rounds": 3}}, {"kind": "checked", "rounds": 3, "live_fraction": 0.6}),
        ({"release_times": ["2999-01-01T00:00Z"]}, {"kind": "checked", "rounds": 1, "live_fraction": 0.6}),
        ({"release_every": "7d"}, {"kind": "checked", "rounds": 2, "live_fraction": 0.6}),
        (
            {"mechanism": {"live_fraction": 0.5, "rounds": 2}},
            {"kind": "checked", "rounds": 2, "live_fraction": 0.5},
        ),
        (
            {"mechanism": {"kind": "rounds"}, "release_times": ["2999-01-01T00:00Z"]},
            {"kind": "rounds", "rounds": 1},
        ),
    ],
)
def test_checked_is_the_default_and_rounds_must_be_named(server, settings, expected):
    created = server.admin.create_competition("any", dry_run=True, **{"synthetic": SIZES, **settings})
    assert created.mechanism == expected


def test_the_planner_speaks_to_a_class_of_its_own_risk(server):
    question = {"test_size": 450, "teams": 21, "team_quota": 7}
    in_class, in_public = server.admin.plan(**question, roster=True), server.admin.plan(**question)
    assert (in_class["submissions"], in_class["recommended"]) == (147, "checked")
    assert "many accounts" in in_public["reason"] and "accounts" not in str(in_class)
    assert "own 7 live scores" in in_class["reason"] and "the close detects" in in_class["reason"]
    assert "even a perfect live score" in server.admin.plan(test_size=100, submissions=9)["reason"]
    assert (
        in_class["mechanisms"]["exact"]["attack_gain"] < in_public["mechanisms"]["exact"]["attack_gain"] / 2
    )
    assert "detects a gain of about 0.039" in server.admin.plan(test_size=10_000, submissions=2000)["reason"]
