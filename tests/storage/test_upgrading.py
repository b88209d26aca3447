"""What each release stored in mid-play opens whole, and play goes on from it."""

import io
import json
import signal
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path

import pytest
from alembic import command
from sklearn.metrics import accuracy_score, roc_auc_score
from sqlalchemy import MetaData, insert, select

from tests.pools import refused_for
from tests.servers import InProcessServer
from tests.storage import mid_play, second_release
from tests.storage.comparing import differences
from trueboard.storage.database import Database
from trueboard.storage.migrate import alembic_config
from trueboard_client import ApiError

SAVED = Path(mid_play.__file__)
THEN = json.loads(SAVED.with_suffix(".json").read_text())
SECOND = zipfile.Path(io.BytesIO(second_release.ARCHIVE.read_bytes()))
SECOND_THEN = json.loads(SECOND.joinpath("then.json").read_text())
KILLED_WHILE_MIGRATING = """
import os, signal, sys
from sqlalchemy import event
from trueboard.storage.database import Database
from trueboard.storage.migrate import migrate

database = Database(sys.argv[1])

@event.listens_for(database.engine, "after_cursor_execute")
def die(connection, cursor, statement, *_):
    if "DROP TABLE submissions" in statement or "DROP COLUMN sealed" in statement:
        os.kill(os.getpid(), signal.SIGKILL)

migrate(database)
"""


def everything_in(url):
    database, tables = Database(url), MetaData()
    with database.read() as connection:
        tables.reflect(connection)
        rows = {each: connection.execute(select(each)).mappings().all() for each in tables.sorted_tables}
    database.engine.dispose()
    return {table.name: [dict(row) for row in own] for table, own in rows.items()}


@pytest.fixture
def old_database(database_url, tmp_path):
    return restored(SAVED.with_suffix(".sql").read_text(), "0001", database_url, tmp_path)


@pytest.fixture
def second_database(database_url, tmp_path):
    return restored(SECOND.joinpath("database.sql").read_text(), "0007", database_url, tmp_path)


def restored(dump, revision, database_url, tmp_path):
    path = tmp_path / ("test.db" if database_url.startswith("sqlite") else "source.db")
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(dump)
    if not database_url.startswith("sqlite"):
        database, tables = Database(database_url), MetaData()
        with database.change_schema() as connection:
            command.upgrade(alembic_config(connection), revision)
            tables.reflect(connection)
            for name, rows in everything_in(f"sqlite:///{path}").items():
                if rows and name != "alembic_version":
                    connection.execute(insert(tables.tables[name]), rows)
        database.engine.dispose()
    return database_url


def with_ties(shown):
    """The first release gave teams that tie a rank each."""
    *before, live, final, results = shown

    def ranked(lines):
        scores = [each["score"] for each in lines]
        return [{**each, "rank": scores.index(each["score"]) + 1} for each in lines]

    live, final = ranked(live), ranked(final)
    was = {each["team"]: each["rank"] for each in live}
    for each in final:
        if each["team"] in was:
            each |= {"live_rank": was[each["team"]], "move": was[each["team"]] - each["rank"]}
    return [*before, live, final, results]


def test_a_kill_loses_nothing_and_every_mechanism_plays_on_to_the_same_scores(old_database, tmp_path):
    before = everything_in(old_database)
    assert (
        subprocess.run([sys.executable, "-c", KILLED_WHILE_MIGRATING, old_database]).returncode
        == -signal.SIGKILL
    )
    assert everything_in(old_database) == before

    with InProcessServer(tmp_path, old_database, sampler=mid_play.steady_noise, admin_token=None) as server:
        now = mid_play.play_on(server.client, THEN["tokens"])
        for slug, shown in THEN["shown"].items():
            assert differences(now[slug], with_ties(shown)) == [], slug
        team = server.client(THEN["tokens"]["exact"][0])
        assert [each.has_predictions for each in team.submissions("exact")] == [False] * 4 + [True] * 3
        with pytest.raises(ApiError, match="made before this server kept predictions"):
            team.predictions("exact", 1)


def test_a_database_of_the_second_release_opens_whole_and_plays_on(second_database, tmp_path):
    tokens = SECOND_THEN["tokens"]
    with InProcessServer(tmp_path, second_database, sampler=mid_play.steady_noise) as server:
        for stage, see in (("saved", second_release.as_saved), ("played", second_release.play_on)):
            now = see(server, tokens)
            if stage == "saved":  # a team's list of checks has gained the close
                now["ended"]["checks"] = [
                    [each for each in own if each["round"]] for own in now["ended"]["checks"]
                ]
            for slug, then in SECOND_THEN[stage].items():
                assert differences(now[slug], then) == [], (stage, slug)
        slug = server.create(teams_from="course")
        assert server.client(tokens["course"][1]).team(slug).name == "two"


def test_what_the_second_release_hid_and_published_becomes_datasets(second_database, tmp_path):
    rows = zip(second_release.FEATURE, second_release.LABELS, strict=True)
    (table := tmp_path / "table.csv").write_text("x,label\n" + "".join(f"{x},{label}\n" for x, label in rows))
    with InProcessServer(tmp_path, second_database) as server:
        admin = server.admin
        served = {(each.slug, each.status) for each in admin.dataset("table").competitions}
        assert served >= {("table", "open"), ("deleted", "deleted")}
        assert admin.correct("table", table).changed == 0
        with refused_for("rows_in_use"):
            admin.create_competition("again", table, train_fraction=0.5)
        admin.close_competition("table")
        with refused_for("needs_answer"):  # which rows the deleted one held back was never recorded
            admin.create_competition("again", table, train_fraction=0.5)


@pytest.mark.parametrize("name", second_release.HOLDOUTS)
def test_a_holdout_of_the_second_release_plays_on(name, tmp_path):
    (tmp_path / f"{name}.db").write_bytes(SECOND.joinpath(f"{name}.db").read_bytes())
    then = list(SECOND_THEN["holdouts"][name])
    # A score after a check is now on the first 72 live rows, where that release added the checked ones.
    if reference := {"checked": accuracy_score, "auc": roc_auc_score}.get(name):
        rows = second_release.open_holdout(name, tmp_path)._key.test_rows[:72]
        guesses = second_release.guesses(second_release.HOLDOUTS[name]["metric"], 10)
        then[6] = reference(second_release.LABELS[rows], guesses[rows])
    assert differences(second_release.ask_on(name, tmp_path), then) == []


def test_a_stored_baseline_becomes_an_entry_of_the_hosts(second_database, tmp_path):
    with InProcessServer(tmp_path, second_database, sampler=mid_play.steady_noise) as server:
        admin = server.admin
        [baseline] = admin.baselines("course")
        [line] = [each for each in admin.leaderboard("course") if each.baseline]
        assert (line.team, line.rank, line.line_id) == ("Baseline", None, baseline.id)
        assert "Baseline" not in [each.name for each in admin.teams("course")]
        again = second_release.Player(server).submit(
            "course", server.admin_token, 10, "baselines?name=Baseline"
        )
        assert again["id"] == line.submission_id
        admin.edit_baseline("course", baseline.id, withdrawn=True)
        assert not any(each.baseline for each in admin.leaderboard("course"))
