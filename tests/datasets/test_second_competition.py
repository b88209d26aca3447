"""A row's role moves one way: held back, then live, then published."""

import gzip
import itertools
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import func, select

from tests.datasets.conftest import Host
from tests.pools import refused_for
from tests.servers import Server
from trueboard.competition_settings import CompetitionEdit
from trueboard.competitions import creation, service
from trueboard.datasets import service as datasets
from trueboard.datasets import store
from trueboard.datasets.questions import NeedsAnswer
from trueboard.errors import Conflict
from trueboard.leaderboard import results
from trueboard.storage import tables
from trueboard_client import ApiError

TOO_FEW = [("few_held_back", "held-back")]


def first(host, table, **settings):
    host.create("first", table, **{"train_fraction": 0.5, **settings})
    host.close("first")


def corrected(table):
    return table.assign(label=np.where(table.index < 40, 1 - table.label, table.label))


CHANGES = {
    "the same": lambda table: table,
    "shuffled": lambda table: table.sample(frac=1, random_state=0),
    "a dropped row": lambda table: table[1:],
    "a fifth of the rows": lambda table: table.sample(frac=0.2, random_state=0),
    "reordered columns": lambda table: table[table.columns[::-1]],
    "dropped columns": lambda table: table[["text", "label"]],
    "an added column": lambda table: table.assign(extra=table.age * 2),
    "a rescaled column": lambda table: table.assign(weight=table.weight / 100),
    "renamed columns": lambda table: table.rename(columns={"age": "a", "weight": "w", "town": "t"}),
    "edited cells": lambda table: table.assign(town=table.town.replace("NA", "Oslo")),
    "rows numbered anew": lambda table: table[::-1].assign(row=range(600)),
    "corrected labels": corrected,
    "renamed classes": lambda table: table.assign(label=table.label.map({0: "no", 1: "yes"})),
    "Parquet": lambda table: table.astype({"age": float, "weight": "float32"}).to_parquet(),
    "JSON": lambda table: table.to_json().encode(),
    "semicolons": lambda table: gzip.compress(table.to_csv(sep=";", decimal=",").encode("utf-16")),
}


@pytest.mark.parametrize("change", CHANGES)
def test_rows_keep_their_roles(host, table, change):
    host.create("first", table, train_fraction=0.5)
    with refused_for("rows_in_use"):
        host.create("second", CHANGES[change](table), train_fraction=0.5)
    host.close("first")
    second = host.create("second", CHANGES[change](table), train_fraction=0.8)
    assert all(now <= then for now, then in zip(host.roles("second"), host.roles("first"), strict=True))
    assert sum(map(len, host.roles("second"))) == {"a dropped row": 599, "a fifth of the rows": 120}.get(
        change, 600
    )
    assert "roles_kept" in second.warning_codes
    assert len(datasets.listing(host.backend, None)) == 1


def test_a_later_competition_is_checked_at_the_close_alone_and_has_no_margin_once_teams_have_played(
    server, tmp_path
):
    random = np.random.default_rng()
    rows = pd.DataFrame(
        {"x": random.random(5000), "y": random.random(5000), "label": random.integers(0, 2, 5000)}
    )
    rows.to_csv(path := tmp_path / "table.csv", index=False)
    made = []
    for number in range(3):
        made.append(server.admin.create_competition(f"later-{number}", path, train_fraction=0.2))
        if number:
            sample = tmp_path / "sample.csv"
            sample.write_bytes(server.admin.sample_submission(made[-1].slug))
            server.team(made[-1].slug).submit(made[-1].slug, sample)
        server.admin.delete_competition(made[-1].slug)
    assert [each.mechanism["rounds"] > 0 for each in made] == [True, False, False]
    assert [each.random_split for each in made] == [True, True, False]
    assert [bool(each.split_note) for each in made] == [False, True, True]
    with refused_for("no_fresh_rows"):
        server.admin.create_competition(
            "later", path, train_fraction=0.2, mechanism={"kind": "checked", "rounds": 2}
        )


def test_with_no_training_rows_the_published_ones_are_still_not_hidden(host, table):
    first(host, table)
    host.create("second", table, train_fraction=0)
    assert host.roles("second") == (set(), *host.roles("first")[1:])


def test_new_rows_fill_up_every_side(host, table):
    first(host, table[:200])
    host.create("second", table, train_fraction=0.5)
    assert all(then < now for now, then in zip(host.roles("second"), host.roles("first"), strict=True))
    assert list(map(len, host.roles("second"))) == [300, 150, 150]


def test_redivide_draws_anew_and_publishes_nothing_that_an_open_competition_hides(host, table):
    host.create("first", table, train_fraction=0.5)
    host.create("open", table, train_fraction=0.5, redivide=True)
    assert host.roles("open")[0] == host.roles("first")[0]
    assert host.roles("open")[1] != host.roles("first")[1]
    host.delete("first")
    host.close("open")
    assert host.create("new-class", table, train_fraction=0.8, redivide=True).pool_size == 120
    host.close("new-class")
    host.create("its-exam", table, train_fraction=0.8)
    assert host.roles("its-exam") == host.roles("new-class")


@pytest.mark.parametrize("how", ["late", "publish_results"])
def test_late_scores_and_published_results_count_as_probing(host, table, how):
    first(host, table[:560], publish_results=how == "publish_results")
    for late in (True, False) if how == "late" else ():
        service.edit(host.backend, host.competition("first"), CompetitionEdit(late=late))
    _, live, held_back = host.roles("first")
    host.delete("first")
    assert host.questions(table[:560], train_fraction=0.5, keep=["held-back"]) == TOO_FEW
    assert host.questions(table, train_fraction=0.5) == TOO_FEW
    host.create("second", table, train_fraction=0.5, keep=["held-back"])
    assert host.roles("second")[1] == live | held_back


def test_rows_that_repeat_by_chance_publish_nothing_new(host):
    random = np.random.default_rng(2)
    table = pd.DataFrame({name: random.integers(0, 6, 900) for name in "abc"}).assign(
        label=random.integers(0, 2, 900)
    )
    trains = []
    for number, fraction in enumerate([0.5, 0.7, 0, 0.5]):
        created = host.create(
            f"c{number}", table.sample(frac=1, random_state=number), train_fraction=fraction
        )
        host.close(created.slug)
        assert (created.pool_size, created.test_size) == (450, 225)
        if fraction:
            trains.append(sorted(host.file(created.slug, "train.csv").drop(columns="id").to_numpy().tolist()))
    assert trains[0] == trains[1] == trains[2]


def test_a_competition_with_fewer_columns_costs_later_ones_no_rows(host, table):
    first(host, table)
    host.create("coarse", table[["age", "town", "label"]], train_fraction=0.5)
    host.close("coarse")
    host.create("third", table[::-1], train_fraction=0.5)
    assert host.roles("third") == host.roles("first")


def test_a_repetitive_table_is_found_with_many_labels_corrected(host):
    random = np.random.default_rng(2)
    table = pd.DataFrame({name: random.integers(0, 5, 900) for name in "abc"})
    host.create("first", table := table.assign(label=table.sum(axis=1) % 2), train_fraction=0.5)
    with refused_for("rows_in_use"):
        host.create("second", table.assign(label=table.label ^ (table.index < 90))[::-1], train_fraction=0.5)


def test_columns_with_the_same_name(host, table):
    first(host, table := table.set_axis(["text", "x", "x", "x", "label"], axis=1))
    host.create("second", table[::-1], train_fraction=0.2)
    assert host.roles("first") == host.roles("second")


def test_tables_that_share_only_ids_or_coarse_columns_are_unrelated(host, table):
    for seed in range(2):
        random = np.random.default_rng(seed)
        rows = table[["town"]].assign(
            id=range(600), weight=random.normal(size=600), label=random.integers(0, 2, 600)
        )
        assert host.create(f"table{seed}", rows, train_fraction=0.8).warnings == []
        assert (
            host.create(f"solution{seed}", rows[["id"]].assign(label=random.integers(0, 2, 600))).warnings
            == []
        )
    assert len(datasets.listing(host.backend, None)) == 4


@pytest.mark.parametrize("size", [20, 600])
def test_a_solution_is_known_by_its_ids_and_labels(host, table, size):
    solution = table[:size][["label"]].assign(id=range(size))
    host.create("first", solution)
    with refused_for("rows_in_use"):
        host.create("second", solution[::-1] if size == 20 else corrected(solution)[1:])


@pytest.mark.parametrize("with_data", [True, False])
def test_a_table_after_a_solution_file_keeps_its_hidden_rows(host, table, with_data):
    table = table.assign(id=range(600))
    wide = (
        pd.DataFrame(np.random.default_rng(0).random((200, 9)), range(400, 600))
        .add_prefix("e")
        .rename_axis("id")
    )
    data = {
        "train.csv": table[:400],
        "test.csv": table[400:].drop(columns="label"),
        "wide.csv": wide.reset_index(),
    }
    host.create("first", table[400:][["id", "label"]], data if with_data else {})
    host.close("first")
    host.create("second", table, train_fraction=0.5)
    published, live, held_back = host.roles("second")
    assert set(table.text[400:]) <= live | held_back
    assert len(published) == (400 if with_data else 300)


def test_a_second_phase_may_share_its_training_rows(host):
    random = np.random.default_rng(3)
    rows = pd.DataFrame({name: random.integers(0, 30, 4000) for name in "abc"})
    rows = rows.assign(id=range(4000), label=random.integers(0, 2, 4000))
    for slug, test in (("one", rows[2000:3000]), ("two", rows[3000:])):
        host.create(
            slug, test[["id", "label"]], {"train.csv": rows[:2000], "test.csv": test.drop(columns="label")}
        )
    host.close("one")
    assert service.edit(host.backend, host.competition("one"), CompetitionEdit(late=True)).ledger.late


def test_a_solutions_rows_that_were_published_are_not_scored(host, table):
    first(host, table[:200])
    test = table.assign(id=range(600))
    second = host.create("second", test[["id", "label"]], {"test.csv": test.drop(columns="label")})
    assert (second.pool_size, "published_rows_ignored" in second.warning_codes) == (500, True)


def test_another_target_on_the_same_rows(host, table):
    host.create("first", table, train_fraction=0.5)
    other = {"train_fraction": 0.5, "target": "age", "metric": "mae"}
    assert host.create("second", table, redivide=True, **other).left_out == ["label"]
    assert list(host.file("second", "test.csv")) == ["id", "text", "weight", "town"]
    host.close("first")
    host.close("second")
    assert ("labels_published", "age") in host.questions(table, **other)


def test_only_published_rows_leave_nothing_to_hide(host, table):
    host.create("first", table, train_fraction=0.5)
    assert host.questions(host.file("first", "train.csv"), train_fraction=0.5) == TOO_FEW


def test_a_host_gets_the_same_replies_whether_or_not_another_holds_the_table(host, table):
    def replies():
        review = host.create("second", table, act=creation.dry_run, train_fraction=0.8, owner_id="two")
        asked = host.questions(table.assign(copy=table.label), train_fraction=0.8, owner_id="two")
        return review.model_dump(exclude={"created_at", "files"}), asked  # their sizes vary by draw

    alone = replies()
    for owner_id in ("one", None):
        host.create(f"of-{owner_id}".lower(), table, train_fraction=0.5, owner_id=owner_id)
        assert replies() == alone
    assert host.create("second", table, train_fraction=0.8, owner_id="two").warnings == []
    assert host.create("third", b"id,label\na,x\nb,y\n", {"all.csv": table}, owner_id="three").warnings == []
    assert [each.name for each in datasets.listing(host.backend, "two")] == ["second"]
    with refused_for("not_found"):
        datasets.remove(host.backend, "two", "of-one")


def test_a_co_hosts_file_is_held_against_their_competition_and_none_of_the_operators(server, tmp_path):
    random, slugs = np.random.default_rng(), {}
    for name in ("shared", "secret"):
        rows = pd.DataFrame(
            {"x": random.random(200), "y": random.random(200), "label": random.integers(0, 2, 200)}
        )
        rows.to_csv(tmp_path / f"{name}.csv", index=False)
        slugs[name] = server.create(tmp_path / f"{name}.csv", train_fraction=0.5)
    co_host = server.client(server.admin.add_host(slugs["shared"], "lee@example.org", "host").token)
    with refused_for("publishes_labels"):
        co_host.add_files(slugs["shared"], tmp_path / "shared.csv")
    assert co_host.add_files(slugs["shared"], tmp_path / "secret.csv").files[-1].name == "secret.csv"


def test_a_database_of_the_first_schema_keeps_its_division(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript((Path(__file__).parents[1] / "storage/first_schema.sql").read_text())
    host = Host(f"sqlite:///{tmp_path / 'old.db'}")
    host.close("split")
    host.create(
        "again", pd.DataFrame({"x": range(12), "label": list("abc" * 4)}), train_fraction=0.75, keep=["x"]
    )
    assert host.roles("again", "x") == host.roles("split", "x")
    host.backend.database.engine.dispose()


def test_a_dry_run_answers_alike_and_neither_it_nor_a_question_stores_anything(host, table):
    def row_counts():
        with host.backend.database.read() as connection:
            return [
                connection.scalar(select(func.count()).select_from(t)) for t in tables.metadata.sorted_tables
            ]

    first(host, table)
    before = row_counts()
    review = host.create("second", table, act=creation.dry_run, train_fraction=0.8)
    with pytest.raises(NeedsAnswer):
        host.create("second", table.assign(copy=table.label), train_fraction=0.8)
    assert row_counts() == before
    created = host.create("second", table, train_fraction=0.8)
    assert review.model_dump(exclude={"created_at"}) == created.model_dump(exclude={"created_at"})


def test_of_creates_that_race_on_two_servers_one_gets_the_rows(database_url, tmp_path, table):
    def create(number):
        try:
            return (
                (one, two)[number % 2].admin.create_competition(f"c{number}", path, train_fraction=0.5).status
            )
        except ApiError as error:
            return error.code

    table.to_csv(path := tmp_path / "table.csv", index=False)
    Host(database_url).backend.database.engine.dispose()
    one, two = (Server(tmp_path / name, database_url) for name in "ab")
    with one, two, ThreadPoolExecutor(4) as threads:
        assert sorted(threads.map(create, range(4))) == ["open"] + ["rows_in_use"] * 3


def test_a_create_that_was_overtaken_starts_again(host, table, monkeypatch):
    stale = [
        creation.check(
            host.backend,
            creation.NewCompetition(slug="second", train_fraction=0.5),
            table.to_csv().encode(),
            [],
        )
    ]
    host.create("first", table, train_fraction=0.5)
    check = creation.check
    monkeypatch.setattr(creation, "check", lambda *given: stale.pop() if stale else check(*given))
    with refused_for("rows_in_use"):
        host.create("second", table, train_fraction=0.5)


def test_late_scores_and_results_wait_while_another_competition_hides_the_same_rows(host, table):
    first(host, table[:300], publish_results=True)
    host.create("apart", table[300:], train_fraction=0.5)
    host.create("second", table[:300], train_fraction=0.5, redivide=True)
    closed = host.competition("first")
    with host.backend.database.read() as connection:
        assert store.open_competitions_hiding_rows_of(connection, closed.id) == ["second"]
    with refused_for("results_private"):
        results.require_results(host.backend, closed, is_admin=False)
    with refused_for("rows_in_use"):
        service.edit(host.backend, closed, CompetitionEdit(late=True))
    host.close("second")
    results.require_results(host.backend, closed, is_admin=False)


STEP = st.tuples(
    st.sampled_from(["create"] * 4 + ["redivide", "correct", "close", "close", "late", "delete", "delete"]),
    st.integers(0, 10**6),
)


@settings(max_examples=25)
@given(st.lists(STEP, min_size=8, max_size=14))
def test_whatever_a_host_does_a_rows_role_moves_one_way(new_host, steps):
    host = new_host()
    random, size = np.random.default_rng(0), 200
    source = pd.DataFrame({name: random.normal(size=size) for name in "abc"})
    source = source.assign(text=[f"row {row}" for row in range(size)], label=random.integers(0, 2, size))
    slugs, tables_of, roles, is_open = (f"c{number}" for number in itertools.count()), {}, {}, set()
    known = {}  # by competition, the rows that its teams were given and those that they could probe

    for action, seed in steps:
        random = np.random.default_rng(seed)
        slug = random.choice(sorted(roles)) if roles else None
        if action in ("create", "redivide"):
            start = random.integers(0, size - 40)
            table = source[start : start + random.integers(40, 120)].sample(frac=1, random_state=seed)
            table = [table, table.drop(columns="c"), table.assign(d=table.a * 2)][seed % 3]
            asked = {"train_fraction": random.choice([0, 0.3, 0.6]), "redivide": action == "redivide"}
            with suppress(NeedsAnswer, Conflict):
                slug = host.create(next(slugs), table, keep=["held-back"], **asked).slug
                published, live, held_back = roles[slug] = host.roles(slug)
                for other in is_open:
                    assert not published & (roles[other][1] | roles[other][2])
                    assert action == "redivide" or not (live | held_back) & (
                        roles[other][1] | roles[other][2]
                    )
                for other, (given_out, probed) in known.items():
                    if action == "create":
                        assert not (live | held_back) & given_out and not held_back & probed
                    elif other not in is_open:
                        known[other] = given_out - set(table.text), probed - set(table.text)
                known[slug], tables_of[slug] = (published, live), table
                is_open.add(slug)
        elif slug and action == "correct":
            source.loc[random.choice(size, 12), "label"] ^= 1
            host.correct(slug, tables_of[slug].assign(label=source.label))
        elif slug and action == "late":
            with suppress(Conflict):
                service.edit(host.backend, host.competition(slug), CompetitionEdit(late=True))
                if known[slug][1] == roles[slug][1]:  # or else it is another class's
                    known[slug] = known[slug][0], roles[slug][1] | roles[slug][2]
        elif slug:
            is_open.discard(slug)
            host.close(slug) if action == "close" else (host.delete(slug), roles.pop(slug))
    host.backend.database.engine.dispose()
