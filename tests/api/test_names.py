import pytest
from sqlalchemy import update

from tests import storage_view
from tests.pools import model, refusal
from tests.servers import InProcessServer, bearer
from trueboard.storage.tables import teams

UNSEEN = "\ufe0f\u034f\u3164\u2800\u115f\uffa0\u17b4\u180b\U000e0100\u200b"


def join(server, slug, name):
    return server.http.post(f"/competitions/{slug}/teams", json={"name": name})


@pytest.mark.parametrize("unseen", UNSEEN, ids=ascii)
def test_a_character_that_shows_nothing_makes_no_name(server, unseen):
    slug = server.create()
    server.team(slug, "forest")
    assert refusal(join(server, slug, f"forest{unseen}")) == (409, "name_taken")
    assert refusal(join(server, slug, unseen)) == (422, "invalid_request")
    assert join(server, slug, f"❤{unseen} forest").json()["name"] == f"❤{unseen} forest"


def test_a_roster_id_holds_no_control_character(server):
    slug = server.create()
    headers = bearer(server.admin_token, Content_Type="text/csv")
    response = server.http.post(
        f"/competitions/{slug}/roster", content="id,name\n1,a\n2\x9b,b\n", headers=headers
    )
    assert (
        response.json()["detail"] == "Row 2 of the roster: id: must be one line, with no control characters."
    )
    assert server.admin.teams(slug) == []


def test_teams_stored_under_the_earlier_rule_play_on_and_keep_their_names(tmp_path, database_url):
    names = ["forest", "forest\ufe0f", "❤\ufe0f", "\u2800", "\u2800\u2800"]
    with InProcessServer(tmp_path, database_url) as server:
        slug = server.create()
        clients = [server.team(slug) for _ in names]
        for number, name in enumerate(names, 1):  # each of these was its own key
            storage_view.execute(server, update(teams).filter_by(id=number).values(name=name, name_key=name))
        server.stop()
        server.start()
        for seed, client in enumerate(clients):
            client.submit(slug, model(seed))
        assert sorted(line.team for line in server.admin.leaderboard(slug)) == sorted(names)
        for name in ("forest\ufe0f", "❤\ufe0f", "❤"):
            assert refusal(join(server, slug, name)) == (409, "name_taken")
