import csv
import io
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from tests import storage_view
from tests.pools import model, post, refusal, refused_for, solution_file
from tests.servers import bearer
from trueboard.storage import tables
from trueboard_client import ApiError, Client

HALVES = ["Public"] * 4 + ["Private"] * 4


def join(server, slug, name, **more):
    return server.http.post(f"/competitions/{slug}/teams", json={"name": name, **more})


def test_a_name_is_taken_however_it_is_disguised(any_server):
    slug = any_server.create()
    assert join(any_server, slug, "Team Zoë").json()["name"] == "Team Zoë"
    for name in ("Team Zoë", " team  ZOË ", "Team Zoe\u0308", "Te\u200bam Zoë"):
        assert refusal(join(any_server, slug, name)) == (409, "name_taken")
    for name in ("", " ", "\u200b", "a\0", "a\nb", "\x1b[2J", "a\u202eb", "x" * 81):
        assert refusal(join(any_server, slug, name)) == (422, "invalid_request")


def test_an_invite_code_is_needed_where_set(any_server):
    slug = any_server.create(invite_code="open sesame")
    assert "sesame" not in any_server.http.get(f"/competitions/{slug}").text
    assert (
        refusal(join(any_server, slug, "a"))
        == refusal(join(any_server, slug, "a", invite_code="x"))
        == (403, "invite_required")
    )
    assert join(any_server, slug, "a", invite_code="open sesame").status_code == 201


def test_a_roster_closes_registration_and_its_ids_reach_only_the_host(any_server, tmp_path):
    slug, roster = any_server.create(), tmp_path / "roster.csv"
    roster.write_text("Student ID,Name\n007,=1+1\n008,Second\n")
    first, _ = any_server.admin.import_roster(slug, roster)
    assert refusal(join(any_server, slug, "outsider")) == (403, "registration_closed")
    team = Client(any_server.url, first.token)
    team.submit(slug, model(0), note="@note")
    any_server.admin.close_competition(slug)
    for table in ("leaderboard", "final", "results"):
        [row] = csv.DictReader(io.StringIO(any_server.admin.export(slug, table).decode()))
        assert (row["team"], row["roster_id"]) == ("'=1+1", "007")
        assert b"roster_id" not in team.export(slug, table)
    assert row["note"] == "'@note"


def test_a_faulty_roster_makes_no_team(server, tmp_path):
    slug, roster = server.create(), tmp_path / "roster.csv"
    server.team(slug, "taken")
    for text, message in [
        ("name\na\nA\n", "is repeated"),
        ("name,id\na,1\nb,1\n", "own id"),
        ("name\nnew\ntaken\n", "is taken"),
        ("x,y\na,b\n", "'name'"),
    ]:
        roster.write_text(text)
        with pytest.raises(ApiError, match=message):
            server.admin.import_roster(slug, roster)
    assert (len(server.admin.teams(slug)), server.admin.competition(slug).registration) == (1, "open")


def test_the_daily_quota_says_when_it_resets_and_does(any_server):
    slug = any_server.create(daily_quota=2)
    team = any_server.team(slug)
    response = post(any_server, slug, team.token, model(0, 2400), query="/batch")
    assert refusal(response) == (429, "quota_exceeded")
    sent_at = team.submit_batch(slug, model(0, 1600))[0].created_at
    response = post(any_server, slug, team.token, model(9))
    if datetime.now(UTC).date() == sent_at.date():  # unless midnight fell in between
        assert f"{sent_at + timedelta(days=1):%Y-%m-%d}T00:00:00Z" in response.json()["detail"]
        assert 0 < int(response.headers["Retry-After"]) <= 86_400
    [row] = storage_view.rows(any_server, slug, tables.teams)
    storage_view.execute(
        any_server, update(tables.teams).filter_by(competition_id=row.competition_id).values(day=row.day - 1)
    )
    assert len(team.submit_batch(slug, model(10, 1600))) == 2


def test_a_disqualified_team_leaves_the_boards_until_reinstated(any_server):
    slug, admin = any_server.create(), any_server.admin
    team = any_server.team(slug)
    team.submit(slug, model(0))
    admin.disqualify(slug, 1)
    assert refusal(post(any_server, slug, team.token, model(1))) == (403, "team_disqualified")
    admin.close_competition(slug)
    assert admin.leaderboard(slug) == admin.final(slug) == []
    admin.disqualify(slug, 1, disqualified=False)
    assert len(admin.final(slug)) == 1


def test_a_reissued_token_replaces_the_old_one(any_server):
    slug = any_server.create()
    old = any_server.team(slug)
    first = old.submit(slug, model(0))
    new = Client(any_server.url, any_server.admin.reissue_token(slug, 1)[0].token)
    assert refusal(post(any_server, slug, old.token, model(0))) == (401, "unauthorized")
    assert new.submit(slug, model(0)) == first


@pytest.mark.parametrize(
    ("metric", "score"), [("error", lambda wrong: wrong / 4), ("accuracy", lambda wrong: 1 - wrong / 4)]
)
def test_the_final_board_ranks_the_picks_on_the_held_back_rows(any_server, tmp_path, metric, score):
    slug = any_server.create(solution_file(tmp_path, "a" * 8, HALVES), metric=metric, classes=["a", "b"])
    overfit, honest, picky = (any_server.team(slug, name) for name in ("overfit", "honest", "picky"))

    def send(team, public_wrong, private_wrong):
        guesses = ("b" * public_wrong).ljust(4, "a") + ("b" * private_wrong).ljust(4, "a")
        return team.submit(slug, list(guesses), order="pool").id

    send(overfit, 0, 4)
    send(honest, 1, 1), send(honest, 3, 0), send(honest, 2, 2)  # the middle one is neither best nor latest
    chosen, _, _ = send(picky, 4, 0), send(picky, 2, 3), send(picky, 3, 3)
    assert picky.pick_finals(slug, [chosen]).finals == [chosen]
    for wrong in ([1], [chosen, 6, 7], [99]):
        with pytest.raises(ApiError) as refused:
            picky.pick_finals(slug, wrong)
        assert refused.value.status == 422
    assert refusal(
        any_server.http.get(f"/competitions/{slug}/final", headers=bearer(any_server.admin_token))
    ) == (409, "competition_open")
    any_server.admin.close_competition(slug)
    assert [(each.team, each.score, each.live_rank, each.move) for each in picky.final(slug)] == [
        ("picky", score(0), 3, 2),
        ("honest", score(1), 2, 0),
        ("overfit", score(4), 1, -2),
    ]
    with refused_for("competition_closed"):
        picky.pick_finals(slug, [])
    assert refusal(join(any_server, slug, "late")) == (409, "competition_closed")


def test_under_latest_sending_an_old_submission_again_does_not_bring_it_back(server, tmp_path):
    slug = server.create(solution_file(tmp_path, "a" * 8, HALVES), classes=["a", "b"], rank_by="latest")
    team = server.team(slug)
    for guess in "aba":
        team.submit(slug, [guess] * 8, order="pool")
    assert team.leaderboard(slug)[0].score == 1
