"""What made second_release.zip. It stands for users' data, so never make it again.

It was run as `python tests/storage/second_release.py FOLDER` with the code and the test helpers of commit 5e3a808.
The archive holds a database in mid-play, `Holdout` files in mid-play, and all that they showed then and afterwards.
"""

import hashlib
import json
import sqlite3
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import numpy as np

from tests.models import graphs
from tests.servers import ADMIN_TOKEN, InProcessServer, bearer
from tests.storage.mid_play import steady_noise
from trueboard import Holdout

ARCHIVE = Path(__file__).with_suffix(".zip")
ROWS = 240
_RANDOM = np.random.default_rng(0)
LABELS = _RANDOM.integers(2, size=ROWS)
NUMBERS = np.round(_RANDOM.exponential(size=ROWS), 2)
FEATURE = np.round(LABELS - 0.5 + _RANDOM.normal(size=ROWS), 4)

# Those that are made from a solution file:
SOLVED = {
    "course": {"metric": "accuracy", "mechanism": "checked", "private": True, "team_quota": 30},
    "course-2": {
        "metric": "roc_auc",
        "mechanism": "checked",
        "teams_from": "course",
        "also": ["average_precision"],
    },
    "timed": {"mechanism": "checked", "deadline": "2999-01-01T00:00Z", "daily_quota": 50},
    "unkept": {
        "mechanism": "checked",
        "keep_predictions": False,
        "registration": "invite",
        "invite_code": "in",
    },
    "weighed": {"metric": "rmse", "mechanism": "exact", "weight_column": "weight", "group_column": "patient"},
    "gaussian": {"mechanism": {"sigma": 0.05}, "max_submissions": 12},
    "split": {"mechanism": "split", "max_submissions": 12},
    "ladder": {"mechanism": "ladder"},
    "rounds": {"mechanism": "rounds", "metric": "f1"},
    "ended": {"mechanism": "checked", "metric": "accuracy"},
}
HOLDOUTS = {
    "checked": {"metric": "accuracy", "budget": 9},
    "auc": {"metric": "roc_auc", "groups": np.arange(ROWS) // 2},
    "rmse": {"metric": "rmse", "mechanism": "exact", "weights": 1 + LABELS},
    "ladder": {"mechanism": "ladder"},
    "split": {"mechanism": "split", "budget": 9},
    "rounds": {"mechanism": "rounds", "metric": "f1", "positive_class": 0},
    "gaussian": {"mechanism": {"kind": "gaussian", "sigma": 0.05}, "budget": 9},
    "gate": {"mechanism": "gate", "metric": "accuracy", "budget": 9},
    "closed": {"metric": "accuracy"},
}
_MODELS = {"train_fraction": 0.5, "models": True, "metric": "roc_auc"}
_EXPLANATIONS = ("guarantee", "effect_of_correction", "metric_title", "width_units")
_SUBMISSION = ("id", "score", "note", "blind", "late", "created_at")


def truth(metric):
    return NUMBERS if metric == "rmse" else LABELS


def guesses(metric, turn):
    """They get better turn by turn."""
    noise = np.random.default_rng(turn).normal(size=ROWS) * (1.2 - 0.08 * turn)
    if metric == "rmse":
        return np.round(NUMBERS + noise, 3)
    chances = np.round(1 / (1 + np.exp(0.5 - LABELS - noise)), 3)
    return chances if metric == "roc_auc" else (chances > 0.5).astype(int)


def _ids(slug):
    return [f"{slug}.{row}" for row in range(ROWS)]


def _table(**columns):
    rows = zip(*columns.values(), strict=True)
    return "".join(",".join(map(str, row)) + "\n" for row in [columns, *rows]).encode()


class Player:
    """It speaks plain HTTP, so that only the API has to stay the same."""

    def __init__(self, server):
        self.server = server

    def call(self, method, path, token=ADMIN_TOKEN, headers=None, **options):
        headers = {**bearer(token), **(headers or {})}
        answer = self.server.http.request(method, f"/competitions/{path}", headers=headers, **options)
        assert answer.is_success, (path, answer.text)
        return answer

    def items(self, path, names, token=ADMIN_TOKEN):
        listed = self.call("GET", path, token).json()["items"]
        return [{name: each[name] for name in names} for each in listed if not each.get("baseline")]

    def digest(self, path):
        return hashlib.sha256(self.call("GET", path).content).hexdigest()

    def submit(self, slug, token, turn, to="submissions"):
        if slug == "models":
            content, kind = graphs.threshold(turn / 10 - 0.5), "application/onnx"
        else:
            content = _table(id=_ids(slug), label=guesses(SOLVED[slug].get("metric"), turn))
            kind = "text/csv"
        headers = {"Content-Type": kind, "Idempotency-Key": f"key {turn}"}
        receipt = self.call("POST", f"{slug}/{to}", token, headers, content=content).json()
        return {name: receipt[name] for name in ("id", "score", "remaining")}


def as_saved(server, tokens):
    """What a host and the teams can read, before anything more is played."""
    player, shown = Player(server), {}
    for slug, own in tokens.items():
        about = player.call("GET", slug).json()
        sent = [player.items(f"{slug}/submissions", _SUBMISSION, token) for token in own]
        shown[slug] = {
            "about": {name: value for name, value in about.items() if name not in _EXPLANATIONS},
            "files": [player.digest(f"{slug}/files/{each['name']}") for each in about["files"]],
            "sample": player.digest(f"{slug}/sample-submission"),
            "teams": player.items(f"{slug}/teams", ("id", "name", "submissions", "disqualified", "finals")),
            "people": [
                [[person["name"], person["roster_id"]] for person in team["members"]]
                for team in player.items(f"{slug}/teams", ["members"])
            ],
            "submissions": sent,
            "board": player.items(f"{slug}/leaderboard", ("team", "score", "submission_id")),
            "checks": [
                player.items(
                    f"{slug}/team/checks", ("round", "submission_id", "checked_score", "held_up"), token
                )
                for token in own
            ],
        }
        if own and about["keep_predictions"]:
            shown[slug]["predictions"] = player.digest(f"{slug}/submissions/{sent[0][0]['id']}/predictions")
    shown["ended"]["final"] = player.items("ended/final", ("team", "score", "submission_id", "late"))
    return shown


def play_on(server, tokens):
    player, shown = Player(server), {}
    for slug, own in tokens.items():
        if not own:
            continue
        seen = shown[slug] = [
            player.submit(slug, own[turn % 2], turn) for turn in (0, 6, 7, 8)
        ]  # 0 is a repeat
        about = player.call("GET", slug).json()
        if about["status"] == "open":
            if about["released_rounds"] is not None:
                seen.append(player.call("POST", f"{slug}/releases", json={"round": 2}).json()["round"])
            seen.append(player.submit(slug, own[1], 9))
            player.call("POST", f"{slug}/close")
        seen.append(
            player.items(f"{slug}/results", ("id", "team", "score", "test_score", "population_score"))
        )
    return shown


def _create(server, home, slug, content, **settings):
    (home / "table.csv").write_bytes(content)
    server.admin.create_competition(slug, home / "table.csv", **settings)


def _first_half(server, home):
    player, admin, tokens = Player(server), server.admin, {}
    (home / "notes.txt").write_text("Read me.\n")
    (home / "wrong.txt").write_text("Uploaded by mistake.\n")
    (home / "roster.csv").write_text("name,id,team\nStudent 1,s1,one\nStudent 2,s2,two\nStudent 3,s3,two\n")
    table = _table(x=FEATURE, label=LABELS)
    for slug in ("table", "deleted"):
        _create(server, home, slug, table, train_fraction=0.5)
    admin.delete_competition("deleted")
    _create(server, home, "models", _table(x=FEATURE[::-1] + 0.001, label=LABELS[::-1]), **_MODELS)
    for slug, settings in SOLVED.items():
        more = {"weight": 1 + LABELS, "patient": np.arange(ROWS) // 2} if slug == "weighed" else {}
        # Late scores need labels that no open competition hides.
        labels = LABELS ^ (np.arange(ROWS) % 5 == 0) if slug == "ended" else truth(settings.get("metric"))
        solution = _table(id=_ids(slug), label=labels, **more)
        _create(server, home, slug, solution, data=[home / "notes.txt", home / "wrong.txt"], **settings)
        if slug == "course":
            people = admin.import_roster(slug, home / "roster.csv", team_column="team")
            tokens["course"] = tokens["course-2"] = [people[0].token, people[2].token]
    for slug in [*SOLVED, "models"]:
        code = "in" if slug == "unkept" else None
        if slug not in tokens:
            tokens[slug] = [
                server.client().join(slug, name, invite_code=code).token for name in ("one", "two")
            ]
        for turn in range(6):
            player.submit(slug, tokens[slug][turn % 2], turn, f"submissions?note=turn {turn}")
            if turn == 3 and admin.competition(slug).released_rounds is not None:
                admin.release(slug)
    player.submit("course", ADMIN_TOKEN, 10, "baselines?name=Baseline")
    server.client(tokens["course"][0]).pick_finals("course", [1, 3])
    admin.delete_file("course", "wrong.txt")
    admin.disqualify("ladder", server.client().join("ladder", "three").id)
    (home / "fixed.csv").write_bytes(_table(id=_ids("timed")[:2], label=1 - LABELS[:2]))
    admin.correct("timed", home / "fixed.csv", some_rows=True, note="Two were wrong.")
    _end_with_late_work(server, player, tokens["ended"][0])
    return {**tokens, "table": []}


def _end_with_late_work(server, player, token):
    server.admin.close_competition("ended")
    server.admin.edit_competition("ended", late=True)
    server.admin.admit("ended", player.submit("ended", token, 11)["id"])


def open_holdout(name, folder):
    return Holdout(truth(HOLDOUTS[name].get("metric")), path=folder / f"{name}.db", **HOLDOUTS[name])


def ask(name, holdout, turns):
    """Gaussian's new answers are random, so only that there is one is kept of them."""
    seen = []
    for turn in turns:
        predictions = guesses(HOLDOUTS[name].get("metric"), turn)
        if name == "gate":
            seen.append(holdout.beats(predictions))
        elif name == "gaussian" and turn > 3:
            seen.append(holdout.score(predictions).score is not None)
        elif turn in (3, 8) and holdout.checks_left:
            seen.append(holdout.check(predictions).score)
        else:
            seen.append(holdout.score(predictions).score)
        seen.append([holdout.remaining, holdout.checks_left])
    return seen


def ask_on(name, folder):
    holdout = open_holdout(name, folder)
    seen = ask(name, holdout, (0, 2) if name == "closed" else (0, 2, 8, 10))
    if name != "gate":
        seen.append(holdout.close(guesses(HOLDOUTS[name].get("metric"), 10)).score)
    return seen


def _make(home):
    with zipfile.ZipFile(ARCHIVE, "w", zipfile.ZIP_DEFLATED) as archive:
        with InProcessServer(home, sampler=steady_noise) as server:
            tokens = _first_half(server, home)
            with closing(sqlite3.connect(home / "trueboard.db")) as connection:
                archive.writestr("database.sql", "\n".join(connection.iterdump()) + "\n")
            then = {"tokens": tokens, "saved": as_saved(server, tokens), "played": play_on(server, tokens)}
        for name in HOLDOUTS:
            ask(name, open_holdout(name, home), range(4))
            if name == "closed":
                open_holdout(name, home).close(guesses("accuracy", 10))
            archive.write(home / f"{name}.db", f"{name}.db")
        then["holdouts"] = {name: ask_on(name, home) for name in HOLDOUTS}
        archive.writestr("then.json", json.dumps(then))


if __name__ == "__main__":
    _make(Path(sys.argv[1]))
