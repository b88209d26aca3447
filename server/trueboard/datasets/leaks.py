"""Holding data files against the rows that a competition hides."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from trueboard.datasets.comparing import (
    Kinds,
    agreement,
    named_alike,
    shared_columns,
    tell_rows_apart,
    variety,
)
from trueboard.datasets.data_files import DataContents, DataTable, Listing, as_words, is_plain_csv
from trueboard.datasets.hashing import BLANK, HashedTable, Hashes, Rows, hashes_of, places_in, sampled
from trueboard.datasets.questions import Questions, drop, keep
from trueboard.datasets.shortcuts import ColumnTest, Leak, Targets, follow_any, sort_keys
from trueboard.datasets.tables import HostTable
from trueboard.errors import Invalid
from trueboard.files.headings import names_an_id

_MOST_ID_COLUMNS = 3
_MOST_COLUMNS_TRIED = 40


@dataclass(frozen=True)
class HiddenRows:
    table: HostTable
    rows: Rows  # of the table
    public_ids: Hashes
    targets: Targets
    other_slug: str | None = None  # where they are another competition's

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def features(self) -> HashedTable:
        return self.table.features.take(self.rows)

    @cached_property
    def ids(self) -> list[Hashes]:
        own = self.table.ids[self.rows]
        return [self.public_ids, *([] if np.array_equal(own, self.public_ids) else [own])]

    def refusal(self, where: str, count: int) -> Invalid:
        whose, remedy = "this competition", "Take it out"
        if self.other_slug:
            whose = f"the open competition {self.other_slug!r}"
            remedy = f"Take those rows out, or close {self.other_slug!r} first"
        detail = f"{where} would publish the labels of {count:,} rows that {whose} hides. {remedy}."
        return Invalid(detail, reason="publishes_labels")


class Located(NamedTuple):
    """Hidden rows, and the row of a data table that each one is."""

    hidden: Rows
    found: Rows
    is_sure: bool = False  # whatever the labels say
    key: int | None = None  # the column of ids


def check_files(hidden: HiddenRows, contents: DataContents, questions: Questions) -> None:
    """Refuses a file that holds hidden labels, and asks about one that leads to them."""
    for data in contents.tables:
        for located in locate(hidden, data.hashes):
            _check_columns(hidden, data, located, questions)
            if located.key is not None and not hidden.other_slug:
                _check_order(hidden, data.file, located, questions)
        _check_repeats(hidden, data, questions)
    for data in contents.media:
        for located in _by_features(hidden, data.hashes):
            _check_columns(hidden, data, located, questions)
        _check_repeats(hidden, data, questions)
    for listing in contents.listings:
        _check_listing(hidden, listing, questions)


def leaks_in(hidden: HiddenRows, data: DataTable, located: Located) -> Iterator[tuple[str, Leak]]:
    test = ColumnTest(hidden.targets.take(located.hidden), located.found)
    for at, (name, hashes) in enumerate(zip(data.table.names, data.hashes.columns, strict=True)):
        # Ids are public, even where they equal the labels.
        if at == located.key or np.array_equal(hashes[located.found], hidden.public_ids[located.hidden]):
            continue
        if located.is_sure and test.is_exactly_the_labels(name, hashes):
            yield name, Leak.LABELS
        elif leak := test.leak_in(name, data.table.columns[at], hashes):
            yield name, leak


def _check_columns(hidden: HiddenRows, data: DataTable, located: Located, questions: Questions) -> None:
    for name, leak in leaks_in(hidden, data, located):
        where = f"The column {name[:60]!r} of the data file {data.place[:200]!r}"
        if leak == Leak.LABELS:
            raise hidden.refusal(where, len(located.found))
        whose = f" that {hidden.other_slug!r} hides" if hidden.other_slug else ""
        # Dropping a column takes it out of every file, and train.csv needs the target.
        can_go_alone = name and is_plain_csv(data.place, data.table) and data.place == data.file
        subject = name if can_go_alone and hidden.table.targets.find(name) is None else data.file
        questions.ask(
            "shortcut", subject, f"{where} gives away the labels{whose}.", drop(subject), keep(subject)
        )


def _check_order(hidden: HiddenRows, file: str, located: Located, questions: Questions) -> None:
    # The order of the ids has its own question.
    is_order_of_ids = (np.diff(located.hidden[np.argsort(located.found)]) > 0).all()
    if not is_order_of_ids and follow_any(hidden.targets.take(located.hidden).labels(), [located.found]):
        finding = (
            f"The order within the data file {file!r} predicts the labels. Shuffle it, and send it again."
        )
        questions.ask("telling_order", file, finding, keep(file))


def _check_repeats(hidden: HiddenRows, data: DataTable, questions: Questions) -> None:
    """Copies of hidden rows, too few to refuse by their count, among rows that are published with their labels."""
    target = data.hashes.find(hidden.table.targets.names[0])
    if target is None or not (pairs := next(shared_columns(hidden.table.features, data.hashes), None)):
        return
    kinds = Kinds.by([*pairs, (hidden.table.labels, data.hashes.columns[target])])
    is_copy = kinds.is_in_new[hidden.rows]
    is_whole_table = len(pairs) == len(hidden.features.names) and len(data.table) >= len(hidden.table)
    where = f"The data file {data.place[:200]!r}"
    if is_whole_table and np.array_equal(kinds.sizes(kinds.new), kinds.sizes(kinds.known)):
        raise hidden.refusal(where, len(hidden))
    if not tell_rows_apart(pairs) or not is_copy.any():
        return
    # One label throughout is a placeholder, unless it is right for every row.
    if not np.ptp(data.hashes.columns[target]) and Kinds.by(pairs).is_in_new[hidden.rows][~is_copy].any():
        return
    if hidden.other_slug:  # it may have published copies itself
        own = kinds.known[hidden.rows]
        is_copy &= (kinds.sizes(kinds.known) == kinds.sizes(own))[own]
        if is_copy.any():
            raise hidden.refusal(where, int(is_copy.sum()))
    else:
        finding = (
            f"{where} has copies of {is_copy.sum():,} hidden rows with their labels. Take them out of it."
        )
        questions.ask("copies_of_hidden_rows", data.file, finding, keep(data.file))


def _check_listing(hidden: HiddenRows, listing: Listing, questions: Questions) -> None:
    """Its members are the hidden rows' if they are named after their ids, or as a column of theirs says."""
    paths = list(map(PurePosixPath, listing.paths))
    stems, names = [path.stem for path in paths], [path.name for path in paths]
    last_numbers = [stem.rpartition("_")[2].rpartition("-")[2].rpartition(".")[2] for stem in stems]
    first_words = [stem.partition("_")[0].partition("-")[0] for stem in stems]
    spellings = [
        hashes_of(pa.array(each, pa.string()))
        for each in (stems, names, listing.paths, last_numbers, first_words)
    ]
    keys = [
        *hidden.ids,
        *(each for each in hidden.features.columns[:_MOST_COLUMNS_TRIED] if variety(each) > 0.9),
    ]
    rows = max(
        (places_in(key, each) for key in keys for each in spellings), key=lambda rows: len(np.unique(rows))
    )
    folders = (f"{listing.file}/{path.parent}".lower() for path in paths)
    # A folder of training files may number them as the hidden ones are numbered.
    is_training = np.array([each.rfind("train") > each.rfind("test") for each in folders], bool)
    found = np.flatnonzero((rows >= 0) & ~is_training)
    if len(found) < 2:
        return
    file, labels = listing.file, hidden.targets.take(rows[found]).labels()
    by_paths = list(sort_keys(pa.chunked_array([listing.paths]).take(found)))
    for what, order in (("paths", by_paths), ("order", [found]), ("dates", [np.array(listing.dates)[found]])):
        if not hidden.other_slug and follow_any(labels, order):
            finding = f"The {what} of the files in {file!r} can be used to predict the labels."
            questions.ask("telling_order", file, finding, drop(file), keep(file))
    if len(read := found[np.isin(found, list(listing.texts))]) > 1:
        words = as_words(pa.chunked_array([[listing.texts[at] for at in read.tolist()]]))
        _check_columns(
            hidden, DataTable(file, f"{file}/*", words), Located(rows[read], np.arange(len(read))), questions
        )


def locate(hidden: HiddenRows, data: HashedTable) -> Iterator[Located]:
    """Each way in which the hidden rows could be in the table: by their ids, their order or their features."""
    ways = [*_by_ids(hidden, data)]
    # If it has no header, its first row was taken for one.
    if (skipped := len(hidden) - len(data)) in (0, 1) and not any(each.is_sure for each in ways):
        ways.append(Located(np.arange(len(data)) + skipped, np.arange(len(data))))
    ways = [each for each in ways if len(each.found) > 1 and not _has_other_rows(hidden, data, each)]
    yield from ways
    if not any(
        each.is_sure and len(data) == len(hidden) and named_alike(hidden.features, data) for each in ways
    ):
        yield from _by_features(hidden, data)


def _by_ids(hidden: HiddenRows, data: HashedTable) -> Iterator[Located]:
    targets = set(map(data.find, hidden.table.targets.names))
    likely = [at for at, cells in enumerate(data.columns[:_MOST_COLUMNS_TRIED]) if variety(cells) > 0.45]
    # An id may also stand far to the right, or in several rows for each.
    named = [at for at, name in enumerate(data.names) if names_an_id(name) and at not in likely]
    for ids in hidden.ids:
        shared = {
            at: np.isin(sampled(data.columns[at]), ids).mean() for at in likely + named if at not in targets
        }
        for at in sorted(filter(shared.get, shared), key=lambda at: -shared[at])[:_MOST_ID_COLUMNS]:
            places = places_in(ids, data.columns[at])
            found = np.flatnonzero(places >= 0)
            is_sure = ids is hidden.public_ids and len(hidden) == len(found) >= len(data) / 2
            if at in named:
                found = np.sort(found[np.unique(places[found], return_index=True)[1]])
                is_sure = is_sure and len(found) == len(hidden)
            yield Located(places[found], found, is_sure, at)


def _by_features(hidden: HiddenRows, data: HashedTable) -> Iterator[Located]:
    for pairs in shared_columns(hidden.table.features, data):
        kinds = Kinds.by(pairs)
        known, found = kinds.lone_rows(hidden.rows)
        # Among twins nobody can tell which is the hidden row, and one that was published is no news.
        is_lone = kinds.sizes(kinds.new)[kinds.new[found]] == 1
        if hidden.other_slug:
            is_lone &= kinds.sizes(kinds.known)[kinds.known[known]] == 1
        is_sure = kinds.is_beyond_chance(hidden.rows, hidden.rows) or kinds.is_beyond_chance(hidden.rows)
        is_varied = np.count_nonzero(kinds.sizes(kinds.new) == 1) > len(data) / 2
        if is_lone.sum() > 1 and (is_sure or (is_varied and kinds.share_found(hidden.rows) > 0.9)):
            yield Located(places_in(hidden.rows, known[is_lone]), found[is_lone], is_sure)


def _has_other_rows(hidden: HiddenRows, data: HashedTable, located: Located) -> bool:
    """Whether the features show that equal ids or places are a coincidence, as when train.csv also counts from 0."""
    rows, found, verdicts = sampled(located.hidden), sampled(located.found), []
    for own_at, other_at in named_alike(hidden.features, data):
        own, other = hidden.features.columns[own_at], data.columns[other_at][found]
        if (filled := other != BLANK).sum() > 0.1 * len(other):  # a blank column says nothing either way
            verdicts.append(np.mean((own[rows] == other)[filled]) > 0.9 and np.ptp(own))
    return bool(verdicts) and not any(verdicts) and not _has_their_labels(hidden, data, located)


def _has_their_labels(hidden: HiddenRows, data: HashedTable, located: Located) -> bool:
    """Then its features were only rescaled. But two tables that are sorted by class agree too."""
    if (target := data.find(hidden.table.targets.names[0])) is None:
        return False
    targets = hidden.targets.take(located.hidden)
    found = agreement(targets.written.columns[0], data.columns[target][located.found])
    orders = [located.found, *(ids[located.hidden] for ids in hidden.ids)]
    return found.is_beyond_chance and found.kappa > 0.8 and not follow_any(targets.labels(), orders)
