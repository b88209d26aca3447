"""Reading the file of a correction: the host's own table or folders, or a solution with the public ids."""

from typing import NamedTuple

import numpy as np

from trueboard.backend import Backend
from trueboard.competitions.pools import Pool
from trueboard.competitions.rules import Rules
from trueboard.competitions.service import Competition
from trueboard.core.arrays import Array
from trueboard.core.metrics import definition_of
from trueboard.datasets.folders import class_folders
from trueboard.datasets.hashing import hashes_of, places_in
from trueboard.datasets.own_rows import OwnRows, own_rows, rows_by_features
from trueboard.datasets.store import SourceTable, source_of
from trueboard.datasets.tables import Role
from trueboard.files import corrections
from trueboard.files.cells import Cells
from trueboard.files.labels import SolutionOptions
from trueboard.files.solution import table_with_header


class CorrectedTable(NamedTuple):
    labels: Array
    ids: Cells  # in pool order, as the file has them
    published_changes: int  # labels of training rows, which stay as they were published


def read_correction(
    backend: Backend, competition: Competition, pool: Pool, content: bytes, some_rows: bool
) -> CorrectedTable:
    rules, shape, key = competition.rules, pool.shape, pool.holdout
    options, source, own = _options(rules), source_of(backend.database, competition.id), None
    if source and (folders := class_folders(content)):
        table = folders.table
        own = OwnRows(rows_by_features(source, folders.as_stored(), some_rows), table.columns[0])
    else:
        table = table_with_header(content, options)
        own = source and own_rows(source, table, shape, some_rows)
    places = (
        source.places_in_pool(own.rows)
        if source and own
        else corrections.places_by_ids(table, shape, some_rows)
    )
    labels = corrections.corrected_labels(table, places, shape, key.labels, options, some_rows)
    if key.facts.weights is not None:
        corrections.require_same_weights(table, places, rules.scoring.weight_column or "", key.facts.weights)
    is_by_usage = not rules.random_split and not rules.scoring.split_note
    corrections.require_same_usage(table, places, key.is_heldback if is_by_usage else None)
    if not (source and own):
        return CorrectedTable(labels, shape.ids.values, 0)
    ids = shape.ids.values
    if own.ids is not None:
        ids = own.ids.take(places_in(places, np.arange(len(labels))).clip(0))
    target = corrections.label_columns(table, shape)[0]
    return CorrectedTable(labels, ids, _published_changes(source, own, table.columns[target]))


def _published_changes(source: SourceTable, own: OwnRows, labels: Cells) -> int:
    is_published = (own.rows >= 0) & (source.use.roles[own.rows] == Role.PUBLISHED)
    return int(np.count_nonzero(is_published & (source.table.labels[own.rows] != hashes_of(labels))))


def _options(rules: Rules) -> SolutionOptions:
    definitions = [definition_of(name) for name in (rules.metric_name, *rules.scoring.also)]
    return SolutionOptions(
        rules.metric.takes,
        rules.id_column,
        rules.target,
        rules.classes,
        more_targets=rules.scoring.targets[1:],
        has_ordered_classes=True,  # so that they keep the order that they have
        above=max(each.above for each in definitions),
        longest_text=min(each.longest_text for each in definitions),
    )
