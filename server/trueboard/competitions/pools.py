"""A competition's ids, labels and split: into the database, and back through the cache."""

import io
import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa
from sqlalchemy import Connection, select

from trueboard.backend import Backend
from trueboard.competitions.rules import Rules
from trueboard.core.answer_key import AnswerKey
from trueboard.core.arrays import Array
from trueboard.core.units import PLAIN, RowFacts
from trueboard.files.classes import Classes
from trueboard.files.columns import Shape
from trueboard.files.ids import Ids
from trueboard.files.writing import arrow_stream
from trueboard.storage import blobs
from trueboard.storage.tables import ledgers


@dataclass(frozen=True)
class Pool:
    shape: Shape  # public
    holdout: AnswerKey  # secret

    @cached_property
    def size_in_memory(self) -> int:
        key, size = self.holdout, len(self.shape.ids)
        arrays = (key.labels, key.test_rows, *key.facts.arrays.values())
        texts = sum(map(sys.getsizeof, key.labels)) if key.labels.dtype == object else 0
        return self.shape.ids.size_in_memory + sum(each.nbytes for each in arrays) + texts + 2 * size  # masks


def make_pool(rules: Rules, ids: Ids, labels: Any, test_rows: Any, facts: RowFacts = PLAIN) -> Pool:
    classes = Classes(rules.classes) if rules.classes else None
    shape = Shape(ids, classes, rules.metric, rules.id_column, rules.target, tuple(rules.scoring.targets[1:]))
    return Pool(shape, AnswerKey(rules.metric, labels, test_rows, facts))


def with_labels(rules: Rules, pool: Pool, labels: Any) -> Pool:
    return make_pool(rules, pool.shape.ids, labels, pool.holdout.test_rows, pool.holdout.facts)


def serialise(pool: Pool) -> dict[str, bytes]:
    """Each part as an Arrow stream of one column."""
    ids, holdout = pool.shape.ids, pool.holdout
    parts = {
        "ids": ids.values,
        "ignored": ids.ignored,
        "labels": holdout.labels.ravel(),
        "test_rows": holdout.test_rows,
        **holdout.facts.arrays,
    }
    return {name: arrow_stream(pa.table({name: values})) for name, values in parts.items()}


def store(connection: Connection, competition_id: str, parts: dict[str, bytes]) -> None:
    for name, content in parts.items():
        blobs.store(connection, competition_id, f"pool/{name}", io.BytesIO(content))


def pool_key(competition_id: str, corrections: int) -> str:
    """A version of the labels never changes, so no replica's cache can be out of date."""
    return f"{competition_id}/{corrections}"


def labels_name(corrections: int) -> str:
    return f"labels/{corrections}" if corrections else "labels"


def pool_of(backend: Backend, competition_id: str, rules: Rules, corrections: int | None = None) -> Pool:
    """With its labels after so many corrections, or else as they are now."""
    if corrections is None:
        with backend.database.read() as connection:
            query = select(ledgers.c.corrections).filter_by(competition_id=competition_id)
            corrections = connection.scalar(query) or 0

    def part(name: str) -> Any:
        content = b"".join(blobs.parts(backend.database, competition_id, f"pool/{name}"))
        column = pa.ipc.open_stream(content).read_all().column(0)
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()

    def load() -> Pool:
        ids = Ids(part("ids"), part("ignored"))
        labels: Array = part(labels_name(corrections)).to_numpy(zero_copy_only=False)
        if len(labels) > len(ids):  # several targets, or sets
            labels = labels.reshape(len(ids), -1)
        metric = rules.metric
        has = {"weights": metric.has_weights, "groups": metric.has_groups, "tasks": metric.has_tasks}
        facts = RowFacts(**{name: part(name).to_numpy() for name in has if has[name]})
        return make_pool(rules, ids, labels, part("test_rows").to_numpy(), facts)

    pool: Pool = backend.pools.get(pool_key(competition_id, corrections), load)
    return pool
