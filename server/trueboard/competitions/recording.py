"""Writing down what a new competition does with its dataset's rows."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Connection

from trueboard.competitions.drafting import Draft
from trueboard.datasets import store
from trueboard.datasets.hashing import Rows
from trueboard.datasets.preparing import Prepared
from trueboard.datasets.tables import Role


@dataclass(frozen=True)
class DatasetRecord:
    draft: Draft
    prepared: Prepared
    new_table: store.PackedTable | None

    @classmethod
    def of(cls, draft: Draft, prepared: Prepared) -> "DatasetRecord":
        return cls(
            draft, prepared, None if prepared.past.same_table_id else store.PackedTable.of(prepared.table)
        )

    def write(
        self, connection: Connection, competition_id: str, series_id: str, owner_id: str | None, number: int
    ) -> None:
        settings, rules = self.draft.settings, self.draft.rules
        prepared, past = self.prepared, self.prepared.past
        dataset_id = store.join_datasets(connection, past.dataset_ids, owner_id, settings.slug)
        table_id = self.new_table and store.add_table(connection, dataset_id, self.new_table)
        roles = np.where(past.roles == Role.PUBLISHED, np.uint8(Role.PUBLISHED), np.uint8(Role.UNUSED))
        roles[prepared.published_rows] = Role.PUBLISHED
        roles[prepared.pool_rows] = np.where(self.draft.pool.holdout.is_heldback, Role.HELD_BACK, Role.LIVE)
        store.add_use(
            connection,
            roles,
            prepared.pool_rows,
            number=number,
            table_id=table_id or past.same_table_id,
            competition_id=competition_id,
            series_id=series_id,
            slug=settings.slug,
            is_redivided=settings.redivide,
            is_exposed=rules.publish_results,
            is_unseen_draw=rules.random_split and not rules.metric.has_groups,
        )
        sharing = [use.competition_id for use in past.hiders(prepared.pool_rows) if not use.is_deleted]
        store.note_sharing(connection, competition_id, sharing)


def write_published(
    connection: Connection, published: Mapping[str, Rows], competition_id: str, slug: str, first_number: int
) -> None:
    """`published` are the roles that its data files give the rows of stored tables."""
    for number, (table_id, roles) in enumerate(published.items(), first_number):
        store.add_use(
            connection, roles, number=number, table_id=table_id, competition_id=competition_id, slug=slug
        )
