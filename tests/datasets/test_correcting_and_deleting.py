import secrets

import numpy as np
import pandas as pd
import pytest

from tests.pools import refused_for
from tests.servers import InProcessServer
from trueboard.competitions.pools import pool_of


def hidden_labels(host, slug):
    competition = host.competition(slug)
    labels = pool_of(host.backend, competition.id, competition.rules).holdout.labels
    return dict(zip(host.file(slug, "test.csv").text, labels.tolist(), strict=True))


FORMS = {
    "with ids": lambda table: table,
    "ids and labels alone": lambda table: table[["id", "label"]],
    "shuffled": lambda table: table.sample(frac=1, random_state=0),
    "numbered anew": lambda table: table[::-1].assign(id=range(600)),
    "with no ids": lambda table: table.drop(columns="id")[::-1],
}


@pytest.mark.parametrize("form", FORMS)
def test_correct_takes_the_hosts_own_table(host, table, form):
    host.create("c", table := table.assign(id=range(600)), train_fraction=0.5)
    fixed = table.assign(label=np.where(table.id % 10, table.label, 1 - table.label))
    report = host.correct("c", FORMS[form](fixed))
    labels = hidden_labels(host, "c")
    assert labels == fixed.set_index("text").label[list(labels)].to_dict()
    assert 0 < report.changed == 60 - report.published_changes


@pytest.mark.parametrize("by", ["own ids", "public ids", "features"])
def test_some_rows_change_those_rows_alone(host, table, by):
    host.create("c", table := table.assign(id=range(600)), train_fraction=0.5)
    before, test = hidden_labels(host, "c"), host.file("c", "test.csv")[:3]
    rows = table.set_index("text", drop=False).loc[test.text].assign(label=lambda rows: 1 - rows.label)
    sent = {
        "own ids": rows[["id", "label"]],
        "public ids": rows[["label"]].assign(id=test.id.to_numpy()),
        "features": rows.drop(columns="id"),
    }[by]
    report = host.correct("c", sent, some_rows=True)
    assert hidden_labels(host, "c") == before | rows.label.to_dict()
    assert by == "features" or {each.id for each in report.rows} == set(sent.id.astype(str))
    with refused_for("unknown_id"):
        host.correct("c", b"id,label\n5,1\n7000,0\n", some_rows=True)


@pytest.mark.parametrize("column", ["w", "Usage"])
def test_a_correction_that_changes_more_than_labels_is_refused(host, table, column):
    usage = np.random.default_rng(0).choice(["Public", "Private"], 600)
    solution = table[["label"]].assign(id=range(600), w=table.weight, Usage=usage)
    host.create("c", solution, weight_column="w")
    assert host.correct("c", solution).changed == 0
    with refused_for("more_than_labels"):
        host.correct("c", solution.assign(**{column: solution[column].to_numpy()[::-1]}))


def test_a_change_to_one_of_two_equal_rows_is_found_by_its_place_alone(host, table):
    host.create("c", table := pd.concat([table, table], ignore_index=True), train_fraction=0.5)
    fixed = table.assign(label=np.where(table.index < 100, 1 - table.label, table.label))
    with refused_for("unclear_rows"):
        host.correct("c", fixed[::-1])
    assert host.correct("c", table[::-1]).changed == 0
    report = host.correct("c", fixed)
    assert report.changed + report.published_changes == 100


def test_a_shuffled_table_whose_labels_have_another_heading(host, table):
    host.create("c", table.rename(columns={"label": "sick"}), target="sick", train_fraction=0.5)
    assert host.correct("c", table[::-1]).changed == 0
    with refused_for("no_target"):
        host.correct("c", table[::-1].rename(columns={"label": "ill"}))


def test_another_competitions_ids_do_not_fit(host, table):
    """They start alike once in 800,000 times."""
    for slug, rows in (("one", table[:300]), ("two", table[300:])):
        host.create(slug, rows, train_fraction=0.5)
    one, two = (host.file(slug, "test.csv").id for slug in ("one", "two"))
    assert one[0] != two[0] and (np.diff(one) == 1).all()


def test_delete_frees_the_disk_and_deleting_the_dataset_leaves_no_label(database_url, tmp_path):
    def on_disk():
        return b"".join(path.read_bytes() for path in tmp_path.glob("test.db*"))

    texts = [secrets.token_hex(200) for _ in range(3000)]
    labels = np.random.default_rng(0).choice(["quokka", "numbat"], 3000)
    pd.DataFrame({"text": texts, "label": labels}).to_csv(path := tmp_path / "table.csv", index=False)
    with InProcessServer(tmp_path / "home", database_url) as server:
        admin = server.admin
        for slug in ("zero", "one"):  # only the first deletion rewrites the file
            admin.create_competition(slug, path, train_fraction=0.5)
            before = len(on_disk())
            admin.delete_competition(slug)
            assert len(on_disk()) <= max(0, before - 1_000_000) and texts[0].encode() not in on_disk()
        admin.create_competition("two", path, train_fraction=0.5)
        with refused_for("rows_in_use"):
            admin.delete_dataset("two")
        admin.close_competition("two")
        [dataset] = admin.datasets()
        assert [(each.slug, each.status) for each in dataset.competitions] == [
            ("zero", "deleted"),
            ("one", "deleted"),
            ("two", "closed"),
        ]
        assert (b"quokka" in on_disk()) == database_url.startswith("sqlite")
        admin.delete_dataset(dataset.id)
        assert b"quokka" not in on_disk() and admin.datasets() == admin.competitions() == []
        assert admin.create_competition("three", path, train_fraction=0.8).pool_size == 600
