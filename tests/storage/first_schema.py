"""What made first_schema.sql and first_schema.json. They stand for users' data, so never make them again."""

import json
import sqlite3
import tempfile
from pathlib import Path

from tests.pools import model
from tests.servers import Server, bearer


def everything_shown(server, tokens):
    shown = {}
    for slug, token in tokens.items():
        for path in (
            "",
            "/leaderboard",
            "/final",
            "/results",
            "/teams",
            "/releases",
            "/submissions",
            "/team",
        ):
            headers = bearer(token if path in ("/submissions", "/team") else server.admin_token)
            response = server.http.get(f"/competitions/{slug}{path}", params={"peek": True}, headers=headers)
            shown[slug + path] = response.json() if response.is_success else response.status_code
        del shown[slug]["guarantee"]["note"]  # its wording may change
        for path in ("/sample-submission", *(f"/files/{file['name']}" for file in shown[slug]["files"])):
            shown[slug + path] = server.http.get(f"/competitions/{slug}{path}").text
    return shown


def _populate(server, folder):
    sizes = {"test_size": 32, "heldback_size": 32}
    server.create(
        slug="gaussian", mechanism={"kind": "gaussian", "epsilon": 1}, max_submissions=5, synthetic=sizes
    )
    server.create(
        slug="rounds",
        mechanism={"kind": "rounds", "rounds": 2},
        synthetic=sizes,
        deadline="2999-01-01T00:00Z",
    )
    solution, table = folder / "solution.csv", folder / "table.csv"
    solution.write_text("id,y,Usage\na,1.5,Public\nb,2,Public\nc,3,Private\nd,4,Private\ne,,Ignored\n")
    server.create(solution, slug="ladder", mechanism="ladder", metric="rmse", loss_bound=9, daily_quota=5)
    table.write_text("x,label\n" + "".join(f"{row},{'abc'[row % 3]}\n" for row in range(12)))
    server.create(
        table, slug="split", mechanism="split", max_submissions=2, metric="brier", train_fraction=0.5
    )

    teams = {slug: server.team(slug, "Équipe") for slug in ("gaussian", "rounds", "ladder", "split")}
    teams["gaussian"].submit("gaussian", model(0, 64), idempotency_key="first", note="a note")
    teams["gaussian"].submit("gaussian", model(1, 64))
    teams["gaussian"].submit("gaussian", model(2, 64), blind=True)
    teams["gaussian"].pick_finals("gaussian", [2])
    teams["rounds"].submit("rounds", model(0, 64))
    server.admin.release("rounds")
    teams["ladder"].submit("ladder", dict.fromkeys("abcd", 2))
    teams["split"].submit("split", [[0.5, 0.25, 0.25]] * 6, order="pool")
    server.admin.close_competition("split")
    return {slug: team.token for slug, team in teams.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        tokens = _populate(server, Path(folder))
        facts = {
            "admin_token": server.admin_token,
            "tokens": tokens,
            "shown": everything_shown(server, tokens),
        }
        dump = "\n".join(sqlite3.connect(server.home / "trueboard.db").iterdump())
        server.admin.release("rounds")
        facts["second_round_score"] = server.admin.leaderboard("rounds")[0].score
    Path(__file__).with_suffix(".sql").write_text(dump + "\n")
    Path(__file__).with_suffix(".json").write_text(json.dumps(facts, indent=1) + "\n")
