"""Which rows of a new table are rows of a known one."""

from dataclasses import dataclass

import numpy as np

from trueboard.core.statistics.shortcuts import Labels
from trueboard.datasets.comparing import Kinds, Pairs, agreement, named_alike, shared_columns, tell_rows_apart
from trueboard.datasets.hashing import BLANK, Rows, cell_keys, places_in, row_keys, sampled
from trueboard.datasets.tables import HostTable, are_hidden

_MOST_EDITED_COLUMNS = 40


@dataclass(frozen=True)
class RowMatch:
    """For each new row, a known row or −1."""

    same: Rows  # one to one
    alike: Rows  # the same, and for a further copy its twin


def match_rows(known: HostTable, new: HostTable, known_roles: Rows, new_roles: Rows) -> RowMatch | None:
    """None if they have no more in common than unrelated tables could. The roles decide which twin is which."""
    if known.digest == new.digest:
        return RowMatch(rows := np.arange(len(new)), rows)
    for pairs in shared_columns(known.features, new.features):
        kinds, are_telling = Kinds.by(pairs), tell_rows_apart(pairs)
        if not _is_same_table(known, new, kinds, len(pairs), are_telling):
            continue
        hidden = are_hidden(known_roles)
        if not (are_telling or kinds.is_beyond_chance(hidden) or kinds.share_found(hidden) > 0.5):
            # As when a second phase has the same training rows, and a few of its new rows repeat by chance.
            kinds = Kinds(np.where(hidden, kinds.count, kinds.known), kinds.new, kinds.count + 1)
        else:
            _join_edited_rows(kinds, pairs)
        return _paired_off(known, new, kinds, known_roles, new_roles)
    return None if named_alike(known.features, new.features) else _by_ids(known, new)


def _by_ids(known: HostTable, new: HostTable) -> RowMatch | None:
    """For tables with no features in common."""
    rows = np.where(new.ids == BLANK, -1, places_in(known.ids, new.ids))
    found = sampled(np.flatnonzero(rows >= 0))
    labels = agreement(known.labels[rows[found]], new.labels[found])
    if not (labels.is_beyond_chance and labels.kappa > 0.5):
        return None
    # Unrelated tables agree too if both are sorted by class, and then it counts that their features differ.
    both_have_features = known.features.columns and new.features.columns
    return None if both_have_features and Labels(new.labels).follow(found) else RowMatch(rows, rows)


def _with_labels(known: HostTable, new: HostTable, kinds: Kinds) -> Kinds:
    return Kinds.by(
        [(kinds.known.astype(np.uint32), kinds.new.astype(np.uint32)), (known.labels, new.labels)]
    )


def _is_same_table(known: HostTable, new: HostTable, kinds: Kinds, width: int, are_telling: bool) -> bool:
    found = np.flatnonzero(kinds.sizes(kinds.known)[kinds.new])
    if not len(found):
        return False
    if are_telling or kinds.is_beyond_chance(slice(None)):
        if width > 2:
            return True
        # One or two columns can be alike in unrelated tables, as dates are. Then the labels decide.
        found = sampled(found)
        labels = known.labels[places_in(kinds.known, kinds.new[found])], new.labels[found]
        return np.array_equal(*labels) or agreement(*labels).kappa > 0.5
    # Too small or too repetitive to tell from chance, so nearly all of it must be the same.
    if width < min(len(known.features.columns), len(new.features.columns)):
        return False
    exact = _with_labels(known, new, kinds)
    shared = np.minimum(exact.sizes(exact.known), exact.sizes(exact.new)).sum()
    smaller, larger = sorted([len(known), len(new)])
    # No fresh sample has each set of features just as often, so then more labels may have been corrected.
    has_same_features = np.array_equal(kinds.sizes(kinds.known), kinds.sizes(kinds.new))
    return bool(shared >= 0.75 * larger and (has_same_features or shared >= 0.98 * smaller - 2))


def _join_edited_rows(kinds: Kinds, pairs: Pairs) -> None:
    """A new row that differs in one cell from a row that has gone is taken for that row."""
    gone = np.flatnonzero(~kinds.is_in_new)
    added = np.flatnonzero(kinds.sizes(kinds.known)[kinds.new] == 0)
    if len(pairs) < 3 or not len(gone) or not len(added):
        return
    old_keys, new_keys = row_keys([old[gone] for old, _ in pairs]), row_keys([own[added] for _, own in pairs])
    for place, (old, own) in enumerate(pairs[:_MOST_EDITED_COLUMNS]):
        rows = places_in(old_keys - cell_keys(old[gone], place), new_keys - cell_keys(own[added], place))
        kinds.new[added[rows >= 0]] = kinds.known[gone[rows[rows >= 0]]]
        added, new_keys = added[rows < 0], new_keys[rows < 0]


def _paired_off(
    known: HostTable, new: HostTable, kinds: Kinds, known_roles: Rows, new_roles: Rows
) -> RowMatch:
    """Twins with the same label first, so that no more of them are published than were."""
    twin = np.full(kinds.count, -1)
    twin[kinds.known] = np.arange(len(known))
    twin[kinds.known[are_hidden(known_roles)]] = np.flatnonzero(are_hidden(known_roles))
    is_lone = (kinds.sizes(kinds.known) == 1) & (kinds.sizes(kinds.new) == 1)
    same = np.where(is_lone, twin, -1)[kinds.new]
    is_free = ~is_lone[kinds.known]
    for stage in (_with_labels(known, new, kinds), kinds) if is_free.any() else ():
        free, open_rows = np.flatnonzero(is_free), np.flatnonzero(same < 0)
        free = free[np.lexsort((~known_roles[free], stage.known[free]))]
        open_rows = open_rows[np.lexsort((~new_roles[open_rows], stage.new[open_rows]))]
        have, want = stage.known[free], stage.new[open_rows]
        places = have.searchsorted(want) + np.arange(len(want)) - want.searchsorted(want)
        fits = places < have.searchsorted(want, "right")
        same[open_rows[fits]] = free[places[fits]]
        is_free[free[places[fits]]] = False
    return RowMatch(same, np.where(same < 0, twin[kinds.new], same))
