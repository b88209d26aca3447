"""What a mark does, when checks come, and how finely scores are told, through the API."""

import csv
import io
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from tests import storage_view
from tests.api.test_checks import EVERY_TENTH, FOUR_CHECKS, Game
from tests.pools import csv_text, model, refused_for, solution_file
from tests.web.visitors import Visitor, words
from trueboard.leaderboard.versus import COMPARISONS_A_DAY
from trueboard.storage import tables

WEEK = timedelta(weeks=1)


def test_without_a_deadline_checks_follow_the_first_submission_of_a_team(any_server, tmp_path):
    game = Game(any_server, FOUR_CHECKS)
    (tmp_path / "baseline.csv").write_text(csv_text("id,prediction", range(2000), [1] * 2000))
    game.admin.add_baseline(game.slug, "ones", tmp_path / "baseline.csv")
    waiting = game.admin.competition(game.slug)
    assert (waiting.awaits_first_submission, waiting.next_release) == (True, None)

    game.send("one", EVERY_TENTH)
    now = datetime.now(UTC)
    assert round((game.admin.competition(game.slug).next_release - now) / WEEK) == 1
    began = now - 3 * WEEK
    game.set_clock(first_submission_at=began.timestamp(), scheduled_at=(began + WEEK).timestamp())
    later = game.admin.competition(game.slug)
    assert (later.released_rounds, round((later.next_release - began) / WEEK)) == (2, 4)


def test_only_a_check_of_newer_work_clears_a_mark(any_server):
    game = Game(any_server)
    game.send("honest", range(0, 1000, 5))
    earlier = game.send("cheat", range(0, 1000, 4)).id
    marked = game.send("cheat", range(400, 1000, 4)).id
    game.admin.release(game.slug)
    assert game.teams["cheat"].team(game.slug).finals == [earlier]
    with refused_for("entry_marked"):
        game.admin.versus(game.slug, 1, marked)

    newer = game.send("cheat", EVERY_TENTH).id
    assert [(each.team, each.rank) for each in game.board().values()] == [("honest", 1), ("cheat", None)]
    game.admin.release(game.slug)
    assert [(each.team, each.rank, each.submission_id) for each in game.board().values()] == [
        ("cheat", 1, newer),
        ("honest", 2, 1),
    ]
    game.admin.close_competition(game.slug)
    assert not any(each.marked for each in game.admin.final(game.slug))


def test_a_caught_team_gets_no_pass_from_an_honest_earlier_final(server, trueboard, tmp_path):
    game = Game(server)
    earlier = game.send("cheat", range(0, 1000, 4), heldback=250).id
    game.send("cheat", range(400, 1000, 4), heldback=250)
    game.admin.release(game.slug)
    game.admin.close_competition(game.slug)
    [line] = game.admin.final(game.slug)
    assert (line.submission_id, line.held_up, line.marked) == (earlier, True, True)

    here = f"/competitions/{game.slug}"
    page = words(Visitor(server).get(f"{here}/results").text)
    site = words(game.admin.export_site(game.slug, tmp_path / "site").read_text())
    grades = game.admin.export(game.slug, "grades").decode()
    table = game.admin.export(game.slug, "final").decode()
    own = words(Visitor(server).as_team(game.slug, game.teams["cheat"].token).get(f"{here}/team").text)
    own = own.partition("Every check")[0]
    for shown in (page, site, grades, table, own, trueboard("final", game.slug).stdout):
        assert "did not hold up" in shown and "held up" not in shown
    assert f"Its final score is from submission {earlier}." in page and "nother entry" not in page


def test_a_pass_of_one_submission_is_none_of_the_next(server, tmp_path):
    game = Game(server)
    game.send("cheat", range(0, 1000, 4))
    game.admin.release(game.slug)

    def shown():
        pages = [Visitor(server).get(f"/competitions/{game.slug}").text]
        pages += [game.admin.export_site(game.slug, tmp_path).read_text()]
        [row] = csv.DictReader(io.StringIO(game.admin.export(game.slug, "leaderboard").decode()))
        return ['class="badge good" title' in each for each in pages], row["verdict"]

    assert shown() == ([True, True], "held up")
    game.send("cheat", range(700, 1000, 4))
    assert shown() == ([False, False], "")


def test_a_cleared_mark_is_called_cleared_and_no_check_is_promised_after_the_last(server, trueboard):
    game = Game(server)
    for name in ("reformed", "stubborn"):
        game.send(name, range(400, 1000, 4), heldback=250)
    game.admin.release(game.slug)
    game.send("reformed", range(0, 1000, 4), heldback=250)
    game.admin.release(game.slug)
    printed = trueboard("board", game.slug).stdout
    assert (
        "stubborn. Check 1" in printed and "reformed. Check" not in printed and "until a check" not in printed
    )
    game.admin.close_competition(game.slug)
    page = words(Visitor(server).get(f"/competitions/{game.slug}/results").text)
    assert "held up Check 1 marked its submission 1. Newer work then cleared the mark." in page


def test_where_the_host_chose_the_split_the_close_gives_no_verdict(server, trueboard, tmp_path):
    labels = np.random.default_rng(23).integers(2, size=400)
    solution = tmp_path / "solution.csv"
    solution.write_text(csv_text("id,label,Usage", range(400), labels, ["Public", "Private"] * 200))
    slug = server.create(solution, mechanism="checked")
    server.team(slug).submit(slug, labels ^ (np.arange(400) % 2), order="pool")
    server.admin.close_competition(slug)
    page = words(Visitor(server).get(f"/competitions/{slug}/results").text)
    exported = (server.admin.export(slug, table).decode() for table in ("final", "grades"))
    for shown in (page, *exported, trueboard("final", slug).stdout):
        assert "cannot tell" not in shown and "also tested" not in shown


def test_with_no_room_for_a_check_the_close_tests_each_final(server, tmp_path):
    labels = np.random.default_rng(20).integers(2, size=600)
    slug = server.create(solution_file(tmp_path, labels), mechanism="checked", metric="accuracy")
    key, team = storage_view.holdout(server, slug), server.team(slug)
    assert server.admin.competition(slug).released_rounds is None
    assert "no check comes before the close" in " ".join(team.competition(slug).how_scored)
    honest, fitted = labels.copy(), labels.copy()
    honest[np.concatenate([key.test_rows, np.flatnonzero(key.is_heldback)])[::30]] ^= 1
    fitted[np.flatnonzero(key.is_heldback)[::6]] ^= 1
    team.submit_batch(slug, [fitted, honest], order="pool")
    with refused_for("rounds_exhausted"):
        server.admin.release(slug)

    server.admin.close_competition(slug)
    [line] = team.final(slug)
    assert [(each.submission_id, each.held_up) for each in line.checks] == [(1, False), (2, None)]
    assert (line.submission_id, line.held_up, line.marked) == (2, None, True)
    assert [each.held_up for each in server.admin.results(slug).items] == [False, None]
    [row] = csv.DictReader(io.StringIO(team.export(slug, "final").decode()))
    assert (row["held_up"], row["verdict"]) == ("", "did not hold up")
    results = csv.DictReader(io.StringIO(server.admin.export(slug, "results").decode()))
    assert next(results)["verdict"] == "did not hold up"
    own = words(Visitor(server).as_team(slug, team.token).get(f"/competitions/{slug}/team").text)
    assert "on held-back ones: did not hold up" in own.partition("Every check")[0]


def test_scores_that_look_equal_tie_in_ranks_and_moves(server, tmp_path):
    labels = np.random.default_rng(21).random(400)
    slug = server.create(solution_file(tmp_path, labels), metric="mae", mechanism="checked")
    for name, error in {"a": 0.50004, "b": 0.50001, "c": 0.6}.items():
        assert server.team(slug, name).submit(slug, labels + error, order="pool").score == round(error, 3)
    assert [(each.team, each.rank, each.tied) for each in server.admin.leaderboard(slug)] == [
        ("a", 1, True),
        ("b", 1, True),
        ("c", 3, False),
    ]
    found = server.admin.versus(slug, 1, 2)
    assert (found.difference, found.better) == (0, None)

    server.admin.close_competition(slug)
    assert [(each.rank, each.live_rank, each.move) for each in server.admin.final(slug)] == [
        (1, 1, 0),
        (1, 1, 0),
        (3, 3, 0),
    ]
    assert server.admin.results(slug).items[0].population_score == pytest.approx(0.50004, abs=1e-9)


def test_new_comparisons_on_live_rows_are_limited_for_the_day(any_server):
    slug = any_server.create(mechanism="checked")
    team = any_server.team(slug)
    last = COMPARISONS_A_DAY + 2
    team.submit_batch(slug, b"".join(map(model, range(last))))
    for other in range(2, last):
        team.versus(slug, 1, other)
    with refused_for("quota_exceeded"):
        team.versus(slug, 1, last)
    assert team.versus(slug, 2, 1).a == 2 and any_server.admin.versus(slug, 1, last).b == last

    storage_view.execute(any_server, tables.comparisons.update().values(day=0))
    assert team.versus(slug, 1, last).b == last
