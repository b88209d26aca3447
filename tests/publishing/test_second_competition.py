"""A row that was hidden stays hidden, and one that was published stays out of the pool."""

import gzip
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sqlalchemy import delete, func, select

from tests.publishing.conftest import Host
from tests.servers import Server
from trueboard.competition_settings import CompetitionEdit
from trueboard.competitions import creation, service
from trueboard.competitions.pools import pool_of
from trueboard.competitions.publishing import history
from trueboard.errors import Conflict, Forbidden, Invalid
from trueboard.leaderboard import results
from trueboard.schemas import Window
from trueboard.storage import tables


def sides(host, slug, column="text"):
    return tuple(set(host.file(slug, name)[column]) for name in ("train.csv", "test.csv"))


def corrected(table):
    return table.assign(label=np.where(table.index < 20, 1 - table.label, table.label))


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
    "corrected labels": corrected,
    "renamed classes": lambda table: table.assign(label=table.label.map({0: "no", 1: "yes"})),
    "Parquet": lambda table: table.astype({"age": float, "weight": "float32"}).to_parquet(),
    "JSON": lambda table: table.to_json().encode(),
    "semicolons": lambda table: gzip.compress(table.to_csv(sep=";", decimal=",").encode("utf-16")),
}


@pytest.mark.parametrize("change", CHANGES)
def test_rows_keep_their_side(host, table, change):
    host.create("first", table, train_fraction=0.5)
    second = host.create("second", CHANGES[change](table), train_fraction=0.5)
    (published, hidden), (train, test) = sides(host, "first"), sides(host, "second")
    assert train <= published and test <= hidden
    assert len(train | test) == {"a dropped row": 599, "a fifth of the rows": 120}.get(change, 600)
    assert any("hidden stay hidden" in warning for warning in second.warnings)
    assert any("Scores in one teach" in warning for warning in second.serious_warnings)


def test_a_row_number_that_was_given_afresh_misleads_nobody(host, table):
    host.create("first", table.assign(row=range(600)), train_fraction=0.5)
    host.create("second", table[::-1].assign(row=range(600)), train_fraction=0.5)
    assert sides(host, "first") == sides(host, "second")


@pytest.mark.parametrize("fraction", [0.2, 0.9])
def test_another_fraction_changes_nothing_and_the_host_is_told(host, table, fraction):
    host.create("first", table, train_fraction=0.5)
    second = host.create("second", table, train_fraction=fraction)
    assert sides(host, "first") == sides(host, "second")
    assert any(f"train_fraction is 0.50, not {fraction}" in warning for warning in second.warnings)


def test_with_no_training_rows_the_published_ones_still_stay_out_of_the_pool(host, table):
    host.create("first", table, train_fraction=0.5)
    second = host.create("second", table, train_fraction=0)
    assert [file.name for file in second.files] == ["test.csv"]
    assert set(host.file("second", "test.csv").text) == sides(host, "first")[1]


def test_new_rows_fill_up_both_sides(host, table):
    host.create("first", table[:200], train_fraction=0.5)
    host.create("second", table, train_fraction=0.5)
    (published, hidden), (train, test) = sides(host, "first"), sides(host, "second")
    assert (published < train, hidden < test, len(train)) == (True, True, 300)


def test_the_test_set_and_the_ids_are_drawn_afresh(host, table):
    """Two draws of 150 rows from 300 share over 125 with probability under 1e-30."""
    drawn = []
    for slug in ("first", "second"):
        host.create(slug, table, train_fraction=0.5)
        competition = service.find(host.backend, slug)
        rows = pool_of(host.backend, competition.id, competition.rules).holdout.test_rows
        drawn.append(set(host.file(slug, "test.csv").text[rows]))
    assert len(drawn[0] & drawn[1]) <= 125
    assert not host.file("first", "test.csv").equals(host.file("second", "test.csv"))


def test_deleting_forgets_nothing_unless_the_host_says_so(host, table):
    host.create("first", table, train_fraction=0.5)
    before = sides(host, "first")
    host.create("open", table, train_fraction=0.5, redivide=True)
    assert sides(host, "open") == before
    host.delete("first")
    host.delete("open")
    host.create("second", table, train_fraction=0.5)
    assert sides(host, "second") == before
    host.close("second")
    third = host.create("third", table, train_fraction=0.8, redivide=True)
    assert third.pool_size == 120
    assert any("'first' published the labels of" in warning for warning in third.serious_warnings)


def test_copies_of_a_row_publish_nothing_new(host):
    random = np.random.default_rng(2)
    table = pd.DataFrame({name: random.integers(0, 6, 900) for name in "abc"}).assign(
        label=random.integers(0, 2, 900)
    )
    trains = []
    for number, fraction in enumerate([0.5, 0.7, 0, 0.5]):
        created = host.create(
            f"c{number}", table.sample(frac=1, random_state=number), train_fraction=fraction
        )
        assert created.pool_size == 450
        if fraction:
            trains.append(sorted(host.file(created.slug, "train.csv").drop(columns="id").to_numpy().tolist()))
    assert trains[0] == trains[1] == trains[2]


@pytest.mark.parametrize("coarse_first", [True, False])
def test_a_competition_with_fewer_columns_costs_later_ones_no_rows(host, table, coarse_first):
    for slug in sorted(["coarse", "fine"], reverse=not coarse_first):
        host.create(slug, table if slug == "fine" else table[["age", "town", "label"]], train_fraction=0.5)
    host.create("third", table[::-1], train_fraction=0.5)
    assert sides(host, "third") == sides(host, "fine")


def test_renamed_classes_bring_no_published_twin_into_the_pool(host, table):
    rows = pd.concat([table, table[:200]])
    host.create("first", rows, train_fraction=0.5)
    host.create("second", rows.assign(label=rows.label.map({0: "no", 1: "yes"})), train_fraction=0.5)
    assert sorted(host.file("first", "test.csv").text) == sorted(host.file("second", "test.csv").text)


def test_columns_with_the_same_name(host, table):
    table = table.set_axis(["text", "x", "x", "x", "label"], axis=1)
    host.create("first", table, train_fraction=0.5)
    host.create("second", table, train_fraction=0.2)
    assert sides(host, "first") == sides(host, "second")


def test_tables_that_share_only_a_coarse_column_are_unrelated(host, table):
    host.create("first", table[["weight", "town", "label"]], train_fraction=0.5)
    other = table[["town", "label"]].assign(weight=np.random.default_rng(9).normal(70, 10, 600))
    assert host.create("second", other, train_fraction=0.8).pool_size == 120


def test_an_unrelated_table_with_the_same_columns_is_divided_freely(host):
    for seed, fraction in enumerate([0.5, 0.8]):
        labels = np.random.default_rng(seed).integers(0, 2, 500)
        created = host.create(
            f"c{seed}", pd.DataFrame({"x": range(500), "label": labels}), train_fraction=fraction
        )
    assert (created.pool_size, created.warnings) == (100, [])


@pytest.mark.parametrize("with_data", [True, False])
def test_a_table_after_a_solution_file_keeps_its_hidden_rows(host, table, with_data):
    table = table.assign(id=range(600))
    data = {"train.csv": table[:400], "test.csv": table[400:].drop(columns="label")} if with_data else {}
    host.create("first", table[400:][["id", "label"]], data)
    host.create("second", table, train_fraction=0.5)
    assert set(table.text[400:]) <= sides(host, "second")[1]


def test_a_wide_file_about_the_pool_does_not_hide_which_rows_were_published(host, table):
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
    host.create("first", table[400:][["id", "label"]], data)
    host.create("second", table, train_fraction=0.5)
    assert sides(host, "second")[1] == set(table.text[400:])


def test_another_target_leaves_out_the_hidden_one(host, table):
    host.create("first", table, train_fraction=0.5)
    second = host.create("second", table, train_fraction=0.5, target="age", metric="mae")
    assert list(host.file("second", "test.csv")) == ["id", "text", "weight", "town"]
    assert any("'first' published 'age' as a feature" in warning for warning in second.serious_warnings)


def test_a_usage_column_is_never_published_as_a_feature(host, table):
    with pytest.raises(Invalid, match="Usage column divides"):
        host.create("c", table.assign(Usage=["Public", "Private"] * 300), train_fraction=0.5)


def test_only_published_rows_make_no_pool(host, table):
    host.create("first", table, train_fraction=0.5)
    with pytest.raises(Invalid, match="none is left for a pool"):
        host.create("second", host.file("first", "train.csv"), train_fraction=0.5)


def forget_the_records(host):
    """The first schema had none."""
    with host.backend.database.write() as connection:
        for each in (tables.row_record_parts, tables.row_records, tables.shared_rows):
            connection.execute(delete(each))


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_competition_from_before_there_were_records_is_protected(host, table, is_deleted):
    host.create("first", table, train_fraction=0.5)
    before = sides(host, "first")
    forget_the_records(host)
    if is_deleted:
        host.delete("first")
    host.create("second", table, train_fraction=0.5)
    assert sides(host, "second") == before


@pytest.mark.parametrize("closed, still_open", [("first", "second"), ("second", "first")])
def test_two_competitions_from_before_there_were_records_are_known_to_share_rows(
    host, table, closed, still_open
):
    host.create("first", table, train_fraction=0.5, publish_results=True)
    host.create("second", table[:400], train_fraction=0.5, publish_results=True)
    host.create("unrelated", table[["label"]].sample(frac=1, random_state=0))
    host.close(closed)
    competition = service.find(host.backend, closed)

    def allow_late_work():
        return service.edit(host.backend, competition, CompetitionEdit(late=True))

    forget_the_records(host)
    with pytest.raises(Conflict, match=f"still hidden in '{still_open}'\\."):
        allow_late_work()
    forget_the_records(host)
    with pytest.raises(Forbidden, match="hides the same rows"):
        results.require_results(host.backend, competition, is_admin=False)
    host.close(still_open)
    assert allow_late_work().ledger.late


def test_a_database_of_the_first_schema_keeps_its_division(tmp_path):
    with closing(sqlite3.connect(tmp_path / "old.db")) as connection:
        connection.executescript((Path(__file__).parents[1] / "storage/first_schema.sql").read_text())
    host = Host(f"sqlite:///{tmp_path / 'old.db'}")
    host.create("again", pd.DataFrame({"x": range(12), "label": list("abc" * 4)}), train_fraction=0.75)
    assert sides(host, "again", "x") == sides(host, "split", "x")
    host.backend.database.engine.dispose()


def test_a_dry_run_warns_alike_and_records_nothing(host, table):
    def row_counts():
        with host.backend.database.read() as connection:
            return [
                connection.scalar(select(func.count()).select_from(t)) for t in tables.metadata.sorted_tables
            ]

    host.create("first", table, train_fraction=0.5)
    forget_the_records(host)
    before = row_counts()
    review = host.create("second", table, act=creation.dry_run, train_fraction=0.8)
    assert row_counts() == before
    created = host.create("second", table, train_fraction=0.8)
    assert review.model_dump(exclude={"created_at"}) == created.model_dump(exclude={"created_at"})


def test_creates_that_race_on_two_servers_divide_alike(database_url, tmp_path, table):
    table.to_csv(path := tmp_path / "table.csv", index=False)
    host = Host(database_url)
    one, two = (Server(tmp_path / name, database_url) for name in "ab")
    with one, two, ThreadPoolExecutor(4) as threads:
        slugs = list(threads.map(lambda server: server.create(path, train_fraction=0.5), [one, two] * 2))
    assert all(sides(host, slug) == sides(host, slugs[0]) for slug in slugs)
    host.backend.database.engine.dispose()


def test_a_create_that_was_overtaken_starts_again(host, table, monkeypatch):
    empty, read = history.read(host.backend), history.read
    host.create("first", table, train_fraction=0.5)
    stale = [empty]
    monkeypatch.setattr(history, "read", lambda backend: stale.pop() if stale else read(backend))
    host.create("second", table, train_fraction=0.5)
    assert not stale and sides(host, "first") == sides(host, "second")


def test_published_results_wait_while_another_competition_hides_the_same_rows(host, table):
    def look(is_admin=False):
        competition = service.find(host.backend, "first")
        return results.results(host.backend, competition, Window(), is_admin=is_admin).items

    for slug in ("first", "second"):
        host.create(slug, table, train_fraction=0.5, publish_results=True)
    host.close("first")
    with pytest.raises(Forbidden, match="hides the same rows"):
        look()
    assert look(is_admin=True) == []
    host.close("second")
    assert look() == []


def test_which_open_competitions_hide_rows_of_this_one(host, table):
    def hiding(slug):
        with host.backend.database.read() as connection:
            return history.open_competitions_hiding_rows_of(connection, service.find(host.backend, slug).id)

    host.create("first", table[:300], train_fraction=0.5)
    host.create("apart", table[300:], train_fraction=0.5)
    second = host.create("second", table[:300], train_fraction=0.5, publish_results=True)
    assert any("with publish_results" in warning for warning in second.serious_warnings)
    assert [hiding(slug) for slug in ("first", "second", "apart")] == [["second"], ["first"], []]
    host.close("second")
    assert [hiding(slug) for slug in ("first", "second")] == [[], ["first"]]
