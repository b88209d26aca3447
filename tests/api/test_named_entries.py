"""A team's several lines, and the host's."""

import csv
import io
import json

import numpy as np
import pytest

from tests.pools import model, refused_for, solution_file
from tests.web.visitors import Visitor, host_of, words
from trueboard.competitions.pools import pool_of
from trueboard.competitions.service import find

SIZE = 2000
LABELS = np.random.default_rng(0).integers(2, size=SIZE)
HALVES = ["Public", "Private"] * (SIZE // 2)


def wrong_on(count, start=0):
    """So many rows of each half."""
    return dict(enumerate((LABELS ^ np.isin(np.arange(SIZE) // 2, range(start, start + count))).tolist()))


def create(server, folder, **settings):
    return server.create(solution_file(folder, LABELS, HALVES), **{"entries_per_team": 3, **settings})


def lines(board):
    return [(each.rank, each.team, each.entry, each.score) for each in board]


def test_each_line_has_its_own_rank_and_finals_and_a_grade_takes_the_best(any_server, tmp_path):
    slug, admin = create(any_server, tmp_path), any_server.admin
    lab, solo = any_server.team(slug, "Lab"), any_server.team(slug, "Solo")
    small = lab.submit(slug, wrong_on(300), entry="Small", note="private")
    lab.submit(slug, wrong_on(100), entry="Large", link="https://example.org/a", entry_note="70B")
    worse = lab.submit(slug, wrong_on(400), entry="small ")
    solo.submit(slug, wrong_on(200))
    board = solo.leaderboard(slug)
    assert lines(board) == [(1, "Lab", "Large", 0.1), (2, "Solo", None, 0.2), (3, "Lab", "Small", 0.3)]
    assert [(each.link, each.note, each.submissions) for each in board] == [
        ("https://example.org/a", "70B", 1),
        (None, None, 1),
        (None, None, 2),
    ]
    assert [each.entry for each in lab.submissions(slug)] == ["Small", "Large", "Small"]
    assert [each.finals for each in lab.team(slug).entries] == [[small.id, worse.id], [2]]
    assert [each.finals for each in lab.pick_finals(slug, [worse.id]).entries] == [[worse.id], [2]]
    assert [each.finals for each in lab.pick_finals(slug, [2]).entries] == [[worse.id], [2]]
    admin.close_competition(slug)
    final = solo.final(slug)
    assert lines(final) == [(1, "Lab", "Large", 0.1), (2, "Solo", None, 0.2), (3, "Lab", "Small", 0.4)]
    assert [each.possible_ranks for each in final] == [(1, 1), (2, 2), (3, 3)]
    grades = csv.DictReader(io.StringIO(admin.export(slug, "grades").decode("utf-8-sig")))
    assert [(each["team"], each["rank"], each["score"]) for each in grades] == [
        ("Lab", "1", "0.1"),
        ("Solo", "2", "0.2"),
    ]
    page = words(Visitor(any_server).as_team(slug, lab.token).get(f"/competitions/{slug}/team").text)
    assert "Large : Your final rank is 1" in page and "Small : Your final rank is 3" in page


def test_a_new_name_passes_no_quota_and_a_refusal_uses_no_name(server):
    slug = server.create(entries_per_team=2, team_quota=3)
    team = server.team(slug)
    for at, name in enumerate("ab"):
        team.submit(slug, model(at), entry=name)
    for name in ("c", None):
        with refused_for("too_many_entries"):
            team.submit(slug, model(2), entry=name)
    other = server.team(slug)
    other.submit_batch(slug, model(0) + model(1) + model(2), entry="a")
    with refused_for("quota_exceeded"):
        other.submit(slug, model(3), entry="b")
    assert [each.name for each in other.team(slug).entries] == ["a"]


def test_a_lone_line_can_be_named_later_and_a_repeat_changes_its_link_for_nothing(server):
    slug = server.create(team_quota=1)
    team = server.team(slug)
    first = team.submit(slug, model(0))
    assert team.leaderboard(slug)[0].entry is None
    assert team.submit(slug, model(0), entry="Forest", link="http://example.org/x").id == first.id
    assert team.submit(slug, model(0)).id == first.id
    assert [(each.entry, each.link) for each in team.leaderboard(slug)] == [
        ("Forest", "http://example.org/x")
    ]


def test_a_mark_falls_on_every_line_until_newer_work_on_the_marked_one_is_checked(server, tmp_path):
    checks = {"kind": "checked", "rounds": 2}
    slug = server.create(solution_file(tmp_path, LABELS), mechanism=checks, entries_per_team=3)
    cheat, honest, admin = server.team(slug, "Cheat"), server.team(slug, "Honest"), server.admin
    backend = server.app.state.backend
    competition = find(backend, slug)
    key = pool_of(backend, competition.id, competition.rules).holdout
    fitted = 1 - LABELS
    fitted[key.rows(competition.rules.mechanism.open_rows(0))] ^= 1
    cheat.submit(slug, dict(enumerate(fitted.tolist())), entry="fitted")
    plain = cheat.submit(slug, wrong_on(100), entry="plain")
    rival = honest.submit(slug, wrong_on(400))
    assert admin.release(slug).entries == 3
    cheat.submit(slug, wrong_on(50), entry="new")
    board = {each.entry: each for each in admin.leaderboard(slug)}
    assert {name: (each.rank, each.marked, each.held_up is False) for name, each in board.items()} == {
        None: (1, False, False),
        "fitted": (None, True, True),
        "plain": (None, True, False),
        "new": (None, True, False),
    }
    assert board[None].possible_ranks == (1, 4)
    with refused_for("entry_marked"):
        honest.versus(slug, plain.id, rival.id)
    assert "Another entry of this team did not hold up" in Visitor(server).get(f"/competitions/{slug}").text
    cheat.submit(slug, wrong_on(200), entry="fitted")
    admin.release(slug)
    assert [each.rank for each in admin.leaderboard(slug)] == [1, 2, 3, 4]


@pytest.mark.parametrize(
    "link",
    [
        "javascript:alert(1)",
        " JAVASCRIPT://example.org/%0aalert(1)",
        "data:text/html,x",
        "//example.org",
        "https://",
        "https://example.org@example.net",
    ],
)
def test_a_link_is_a_web_address(server, link):
    slug = server.create()
    with refused_for("bad_value"):
        server.team(slug).submit(slug, model(0), link=link)


def test_an_entrys_words_stay_text_on_the_pages_and_in_exports(server, tmp_path):
    slug = create(server, tmp_path)
    visitor = Visitor(server).as_team(slug, server.team(slug).token)
    said = {
        "entry": "=<b>A</b>",
        "entry_note": "<script>x</script>",
        "link": 'https://example.org/"><img src=x>',
    }
    assert visitor.upload(slug, server.admin.sample_submission(slug), **said).is_success
    server.admin.close_competition(slug)
    for page in ("", "/results", "/team"):
        text = visitor.get(f"/competitions/{slug}{page}").text
        assert "&lt;b&gt;A" in text and not any(each in text for each in ("<b>A", "<script>x", "<img src=x"))
    assert 'href="https://example.org/%22%3E%3Cimg%20src=x%3E"' in visitor.get(f"/competitions/{slug}").text
    [row] = csv.DictReader(io.StringIO(server.admin.export(slug, "final").decode("utf-8-sig")))
    assert row["entry"] == "'=<b>A</b>"


def test_entries_and_baselines_by_command_and_by_form(server, tmp_path, trueboard):
    slug = create(server, tmp_path)
    trueboard("join", slug, "Lab")
    trueboard("download", slug)
    trueboard("submit", slug, "sample_submission.csv", "--entry", "Tiny", "--link", "https://example.org/t")
    trueboard("baseline", slug, "constant", "sample_submission.csv", "--link", "https://example.org/c")
    board = trueboard("board", slug).stdout
    assert all(each in board for each in ("Tiny", "https://example.org/t", "https://example.org/c"))
    with refused_for("name_taken"):
        server.team(slug, "Constant")
    trueboard("baseline", slug, "constant", "--withdraw")
    assert [each["team"] for each in json.loads(trueboard("board", slug, "--json").stdout)["items"]] == [
        "Lab"
    ]
    [baseline] = server.admin.baselines(slug)
    form = f"/competitions/{slug}/host/baselines/{baseline.id}"
    assert host_of(server).post(form, data={"name": "lab"}).status_code == 409
    assert host_of(server).post(form, data={"withdrawn": "false", "name": "floor"}).is_success
    assert [(each.team, each.rank) for each in server.admin.leaderboard(slug)] == [
        ("floor", None),
        ("Lab", 1),
    ]


def test_the_close_fixes_an_entrys_name_link_and_note(server):
    slug = server.create()
    team, words = server.team(slug), {"link": "https://example.org/a", "entry_note": "7B"}
    sent = team.submit(slug, model(1), **words)
    server.admin.close_competition(slug)
    server.admin.edit_competition(slug, late=True)
    for change in ({"link": "https://example.org/b"}, {"entry_note": "70B"}, {"entry": "Large"}):
        for repeat_or_late in (model(1), model(2)):
            with refused_for("entry_fixed"):
                team.submit(slug, repeat_or_late, **change)
    assert team.submit(slug, model(1), **words).id == sent.id
    assert team.submit(slug, model(2), **words).id == sent.id + 1
    [line] = team.final(slug)
    assert (line.entry, line.link, line.note) == (None, *words.values())
