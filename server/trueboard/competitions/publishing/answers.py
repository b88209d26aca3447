"""Whether a table holds the labels of a record's rows."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from trueboard.competitions.publishing.matching import (
    FALSE_ALARM,
    Groups,
    Match,
    by_features,
    by_ids,
    by_order,
)
from trueboard.competitions.publishing.records import Record, places_in
from trueboard.competitions.publishing.sheets import BLANK, Hashes, Rows, Sheet

_MOST_RECODED = 20
# How much of the way from chance to full agreement a column must go. No honest file has a column that is named
# as the target and nearly right, while a feature may well be.
_CERTAIN_IF_NAMED, _CERTAIN, SUSPECT = 0.95, 0.995, 0.9


@dataclass(frozen=True)
class Agreement:
    kappa: float  # Cohen's: 0 by chance or for a constant, and 1 for the same column
    is_significant: bool
    is_recoded: bool = False


@dataclass(frozen=True)
class Answers:
    column: int
    match: Match
    is_certain: bool


def agreement(labels: Hashes, column: Hashes) -> Agreement:
    """The better of taking the column as it is, and as other names for the same classes, even several for one."""
    groups = Groups.of(labels, column)
    plain = _agreement(groups, 0)
    classes, values = (int(np.count_nonzero(groups.sizes(side))) for side in (groups.recorded, groups.found))
    if plain.kappa >= SUSPECT or not classes <= values <= min(_MOST_RECODED, 3 * classes):
        return plain
    meant = _meanings(groups)[groups.found]
    recoded = _agreement(Groups(groups.recorded, meant, groups.count), values * math.log(classes))
    return Agreement(recoded.kappa, recoded.is_significant, True) if recoded.kappa > plain.kappa else plain


def _meanings(groups: Groups) -> Rows:
    """For each value of the column, the label that goes with it most often."""
    counts = groups.found.astype(np.int64) * groups.count + groups.recorded
    return np.asarray(np.bincount(counts, minlength=groups.count**2).reshape(groups.count, -1).argmax(axis=1))


def under_old_names(record: Record, labels: Hashes, match: Match) -> Hashes:
    """The labels as the record names them, if the matched rows show that the classes were renamed."""
    old, new = record.labels[match.recorded], labels[match.found]
    if not len(match) or not (result := agreement(old, new)).is_recoded or result.kappa < SUSPECT:
        return labels
    groups = Groups.of(old, new)
    names = np.zeros(groups.count, np.uint32)
    names[groups.recorded] = old
    places = places_in(new, labels)
    return np.where(places >= 0, names[_meanings(groups)[groups.found]][places], labels)


def _tells_one_class(labels: Hashes, column: Hashes) -> bool:
    """As each column does when the labels are written one-hot."""
    if column.max() != 1:
        return False
    names, counts = np.unique(labels[column == 1], return_counts=True)
    result = agreement((labels == names[counts.argmax()]).astype(np.uint32), column)
    return result.is_significant and result.kappa >= _CERTAIN


def _agreement(groups: Groups, choices: float) -> Agreement:
    """The column is significant if knowing it shortens the labels' description by log(1 / FALSE_ALARM)."""
    size = len(groups.recorded)
    shares = groups.sizes(groups.recorded) / size
    chance = float(shares @ groups.sizes(groups.found)) / size
    if chance > 1 - 1e-12:
        return Agreement(0, False)
    right = groups.recorded == groups.found
    wrong = size - int(right.sum())
    places_of_wrong = math.lgamma(size + 1) - math.lgamma(wrong + 1) - math.lgamma(size - wrong + 1)
    saved = -float(np.log(shares[groups.recorded[right]]).sum()) - places_of_wrong - choices
    return Agreement((right.mean() - chance) / (1 - chance), saved > -math.log(FALSE_ALARM))


def hidden_answers(
    record: Record, sheet: Sheet, *, besides_published: bool, has_ids: bool = True
) -> list[Answers]:
    """The columns that give hidden labels away. `besides_published` forgives twins of the published rows.

    Without `has_ids`, a column that equals the record's ids may do so by chance, and the labels must bear it out.
    """
    found: dict[int, Answers] = {}
    for match, are_sure in _hidden_rows(record, sheet, besides_published, has_ids):
        for answers in _answers(record, sheet, match, are_sure):
            if answers.is_certain or answers.column not in found:
                found[answers.column] = answers
    return list(found.values())


def _hidden_rows(
    record: Record, sheet: Sheet, besides_published: bool, has_ids: bool
) -> Iterator[tuple[Match, bool]]:
    """Each way to find them in the sheet, and whether they are surely those rows, whatever the labels say."""
    if (match := by_order(record, sheet)) is not None:
        yield match, False
    for index, match in by_ids(record, sheet):
        if index != sheet.find(record.target):
            yield match, has_ids and record.hidden == len(match) >= len(sheet) / 2
    hidden = slice(record.hidden)
    for pairs in by_features(record, sheet):
        groups = Groups.by(pairs)
        match = groups.lone_rows(hidden)
        if besides_published:
            match = match.where(groups.sizes(groups.recorded)[groups.recorded[match.recorded]] == 1)
        are_sure = groups.is_beyond_chance(hidden) or groups.is_beyond_chance(slice(None), record.hidden)
        if are_sure or groups.has_nearly_all(hidden):
            # Among twins in the other table, nobody can tell which is the hidden row.
            yield match.where(groups.sizes(groups.found)[groups.found[match.found]] == 1), are_sure


def _answers(record: Record, sheet: Sheet, match: Match, are_sure: bool) -> Iterator[Answers]:
    named, blank_is_a_class = sheet.find(record.target), BLANK in record.labels
    for index, column in enumerate(sheet.columns):
        filled = (
            match if blank_is_a_class or BLANK not in column else match.where(column[match.found] != BLANK)
        )
        if len(sample := filled.sample) < 2:
            continue
        cells = column[sample.found]
        if index != named and np.array_equal(cells, record.ids[sample.recorded]):
            continue  # ids are public, even where they equal the labels
        result = agreement(record.labels[sample.recorded], cells)
        if result.is_significant and result.kappa >= SUSPECT:
            needed = _CERTAIN_IF_NAMED if index == named else math.inf if result.is_recoded else _CERTAIN
            yield Answers(index, filled, result.kappa >= needed)
        # A handful of labels can agree by chance, so it takes the name to be certain.
        elif are_sure and len(filled) == len(match) and result.kappa > 1 - 1e-9 and not result.is_recoded:
            yield Answers(index, filled, index == named)
        elif _tells_one_class(record.labels[sample.recorded], cells):
            yield Answers(index, filled, False)
