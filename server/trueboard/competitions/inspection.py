"""The test that every data file passes, at `create` and afterwards."""

from sqlalchemy import select

from trueboard.backend import Backend
from trueboard.competitions.pools import pool_of
from trueboard.competitions.service import rules_of
from trueboard.datasets.data_files import DataContents
from trueboard.datasets.hashing import HashedTable, Rows, hashes_of
from trueboard.datasets.history import rows_published_by
from trueboard.datasets.leaks import HiddenRows, check_files
from trueboard.datasets.questions import Questions, drop, keep
from trueboard.datasets.shortcuts import Targets
from trueboard.datasets.store import Shelf, Use, source_of
from trueboard.files.writing import target_columns
from trueboard.storage.tables import ledgers


def inspect_files(
    backend: Backend, shelf: Shelf, contents: DataContents, questions: Questions, own_id: str | None = None
) -> dict[str, Rows]:
    """Against each open competition of this host's. It gives the rows of stored tables that the files publish."""
    for file, place in contents.unread.items():
        finding = f"{place[:200]!r} cannot be searched for hidden labels. A table can be, as CSV or Parquet."
        questions.ask("unreadable_file", file, finding, drop(file), keep(file, "It holds none"))
    if not (contents.tables or contents.listings):
        return {}
    for use in shelf.open_uses():
        if hidden := _hidden_rows(backend, use, None if use.competition_id == own_id else use.slug):
            check_files(hidden, contents, questions)
    return rows_published_by(shelf, [each.hashes for each in (*contents.tables, *contents.media)])


def _hidden_rows(backend: Backend, use: Use, other_slug: str | None) -> HiddenRows | None:
    if (source := source_of(backend.database, use.competition_id)) is None:  # it was deleted meanwhile
        return None
    pool = pool_of(backend, use.competition_id, rules_of(backend, use.competition_id))
    written, labels = source.table.targets.take(source.pool_rows), pool.holdout.labels
    with backend.database.read() as connection:
        is_corrected = connection.scalar(
            select(ledgers.c.corrections).filter_by(competition_id=use.competition_id)
        )
    if is_corrected and labels.dtype != object:
        written = HashedTable(written.names, list(map(hashes_of, target_columns(pool.shape, labels))))
    return HiddenRows(
        source.table, source.pool_rows, hashes_of(pool.shape.ids.values), Targets(written, labels), other_slug
    )
