"""What a host's earlier competitions did with the rows of a new table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from trueboard.datasets.comparing import agreement
from trueboard.datasets.hashing import BLANK, HashedTable, Rows, places_in, sampled
from trueboard.datasets.index import Lookup, target_in
from trueboard.datasets.matching import match_rows
from trueboard.datasets.store import Shelf, Use
from trueboard.datasets.tables import HostTable, Role, are_hidden

_ROWS_COMPARED = 2000


@dataclass
class Past:
    """Each array has a value for each row of the new table."""

    roles: Rows
    hidden_now: Rows  # by an open competition
    uses: list[tuple[Use, Rows]] = field(default_factory=list)  # newest first, with the rows that each hid
    dataset_ids: list[str] = field(default_factory=list)
    same_table_id: str | None = None
    shown_as_features: list[str] = field(default_factory=list)  # targets that were published so
    features_hidden_now: set[int] = field(default_factory=set)  # those that are an open competition's labels
    is_unseen_draw: bool = False  # the roles are one random split of these very rows, which nobody played

    @classmethod
    def nothing(cls, size: int) -> "Past":
        return cls(np.zeros(size, np.uint8), np.zeros(size, bool))

    @property
    def slugs(self) -> list[str]:
        return list(dict.fromkeys(use.slug for use, _ in self.uses))

    def hiders(self, rows: Rows) -> list[Use]:
        return [use for use, hid in self.uses if hid[rows].any()]


def recall(shelf: Shelf, table: HostTable, redivide: bool, intended: Rows | None = None) -> Past:
    """`intended` are the roles that the host's own files give the rows."""
    size = len(table)
    past = Past.nothing(size)
    found = sorted(_uses_of_its_rows(shelf, table, past, intended), key=lambda each: -each[0].number)
    redivided_at = np.full(size, -np.inf)
    counted: list[Use] = []
    for use, roles, shown in found:
        past.uses.append((use, hid := are_hidden(roles)))
        if use.is_open:
            past.hidden_now |= hid
        # A redivision forgets the competitions that had ended. The others' teams may yet come back.
        counts = (roles > 0) & (redivided_at < (use.ended_at or np.inf))
        if not redivide and counts.any():
            counted.append(use)
            seen_as = np.where(hid & use.is_exposed, np.uint8(Role.LIVE), roles)
            past.roles = np.maximum(past.roles, seen_as * counts)
            past.shown_as_features += shown
        if use.is_redivided:
            redivided_at[roles > 0] = np.maximum(redivided_at[roles > 0], use.created_at)
    past.is_unseen_draw = all(
        use.is_unseen_draw
        and use.table_id == past.same_table_id
        and use.packed_roles == counted[0].packed_roles
        for use in counted
    )
    return past


def _uses_of_its_rows(
    shelf: Shelf, table: HostTable, past: Past, intended: Rows | None
) -> Iterator[tuple[Use, Rows, list[str]]]:
    """Each with its roles for the new table's rows, and the new targets that it had as features."""
    lookup = Lookup(table)
    candidates = [
        each for each in shelf.index() if each.digest == table.digest or lookup.may_match(each.index_entry)
    ]
    so_far = np.zeros(len(table), np.uint8) if intended is None else intended
    # The widest table tells most rows apart, so the others' twins follow it.
    for stored in sorted(candidates, key=lambda each: -each.width):
        if not (uses := shelf.uses_of(stored.id)):
            continue
        known = table if stored.digest == table.digest else shelf.table(stored.id)
        latest = _latest_roles(uses)
        if (match := match_rows(known, table, latest, so_far)) is None:
            continue
        if stored.is_own:  # another host's table tells its history, and stays that host's
            past.same_table_id = stored.id if known is table else past.same_table_id
            past.dataset_ids.append(stored.dataset_id)
        new = np.flatnonzero(match.alike >= 0)
        old, new = sampled(match.alike[new], _ROWS_COMPARED), sampled(new, _ROWS_COMPARED)
        shown = [table.targets.names[at] for at in _copies_of(known.features, old, table.targets, new)]
        if any(use.is_open for use in uses):
            past.features_hidden_now.update(_copies_of(known.targets, old, table.features, new))
        for use in uses:
            rows = _with_hidden_groups(match.alike, known, roles := use.roles, table)
            yield use, np.append(roles, np.uint8(Role.UNUSED))[rows], shown
        so_far = np.where(so_far, so_far, np.append(latest, np.uint8(Role.UNUSED))[match.alike])


def _with_hidden_groups(rows: Rows, known: HostTable, roles: Rows, new: HostTable) -> Rows:
    """A new row of a group that was hidden stands for one of that group's, even if the host now names no groups."""
    theirs, own = (each.features.find(known.group_column) for each in (known, new))
    if not known.group_column or theirs is None or own is None:
        return rows
    hidden = np.flatnonzero(are_hidden(roles))
    places = places_in(known.features.columns[theirs][hidden], new.features.columns[own])
    return np.where(rows < 0, np.append(hidden, -1)[places], rows)


def _latest_roles(uses: Sequence[Use]) -> Rows:
    """Those of the last competition that hid rows of the table."""
    return next(use.roles for use in reversed(uses) if are_hidden(use.roles).any())


def _copies_of(known: HashedTable, known_rows: Rows, new: HashedTable, new_rows: Rows) -> Iterator[int]:
    """The new columns that are one of the known ones. A copy under another name must be exact."""
    for name, cells in zip(known.names, known.columns, strict=True):
        for at, own in enumerate(new.columns):
            found = agreement(cells[known_rows], own[new_rows])
            if found.kappa > 0.9 if at == new.find(name) else found.is_beyond_chance and found.kappa > 0.995:
                yield at


def rows_published_by(shelf: Shelf, tables: Sequence[HashedTable]) -> dict[str, Rows]:
    """By stored table, the roles that these data files give its rows, if they list any with their labels."""
    found: dict[str, Rows] = {}
    index = shelf.index() if tables else []
    for target, data in product({target_in(each.index_entry) for each in index}, tables):
        if (target_at := data.find(target)) is None:
            continue
        id_at = data.find("id")
        others = [at for at in range(len(data.names)) if at not in (target_at, id_at)]
        ids = (
            data.columns[id_at or 0]
            if id_at is not None or target_at
            else np.full(len(data), BLANK, np.uint32)
        )
        # Its other columns may be features, or only ids under another name.
        for features in (others, [])[: 1 + (len(others) == 1)]:
            table = HostTable(ids, data.select([target_at]), data.select(features))
            lookup, published = Lookup(table), np.full(len(table), Role.PUBLISHED, np.uint8)
            for stored in (each for each in index if lookup.may_match(each.index_entry)):
                known, latest = shelf.table(stored.id), _latest_roles(shelf.uses_of(stored.id))
                if match := match_rows(known, table, latest, published):
                    rows = match.same[(match.same >= 0) & (table.labels == known.labels[match.same])]
                    if (latest[rows] != Role.PUBLISHED).any():
                        found.setdefault(stored.id, np.zeros(len(known), np.uint8))[rows] = Role.PUBLISHED
    return found
