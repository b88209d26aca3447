import json
import sqlite3
from contextlib import closing
from pathlib import Path

from tests.servers import InProcessServer
from tests.web.visitors import Visitor
from trueboard.tokens import token_hash

STORAGE = Path(__file__).parents[1] / "storage"


def test_its_tokens_sessions_and_quotas_carry_over_and_its_teams_can_be_shared(tmp_path):
    token = json.loads((STORAGE / "first_schema.json").read_text())["tokens"]["gaussian"]
    with closing(sqlite3.connect(tmp_path / "trueboard.db")) as connection:
        connection.executescript((STORAGE / "first_schema.sql").read_text())
        connection.execute("INSERT INTO sessions VALUES (?, ?, 1e11)", (token_hash("old"), token_hash(token)))
        connection.execute("UPDATE competitions SET rules = json_set(rules, '$.team_quota', 7)")
        connection.commit()
    with InProcessServer(tmp_path) as server, Visitor(server) as visitor:
        page = visitor.get("/competitions/gaussian/team", headers={"Cookie": "trueboard_team=old"})
        assert "Sign out of the team" in page.text
        assert server.admin.competition("gaussian").team_quota == 7
        second, client = server.create(teams_from="gaussian"), server.client(token)
        assert client.team(second).members == client.team("gaussian").members != []
