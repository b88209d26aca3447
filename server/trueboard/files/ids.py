"""A pool's ids, and putting a submission's rows in their order."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from trueboard.errors import InvalidFile
from trueboard.files.cells import (
    Cells,
    complaint,
    full_times,
    matches,
    quoted,
    require_short_text,
    without_zero_fraction,
)
from trueboard.files.fingerprints import fingerprints

WAYS_TO_CONFIRM_ORDER = '(--pool-order, ?order=pool, or order="pool" in Python)'
_PLAIN_INTEGER = r"^(0|-?[1-9]\d{0,18})$"


class Ids:
    """`values` ascend: int64 when every id is a plain integer, and text otherwise. `ignored` is text."""

    def __init__(self, values: Any, ignored: Any = None) -> None:
        self.values = values
        self.ignored = pa.array([], pa.string()) if ignored is None else ignored
        self.are_integers: bool = pa.types.is_integer(values.type)

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def longest(self) -> int:
        own = 20 if self.are_integers else pc.max(pc.binary_length(self.values)).as_py()
        return int(max(own, pc.max(pc.binary_length(self.ignored)).as_py() or 0))

    @cached_property
    def size_in_memory(self) -> int:
        """With the most that the look-up tables grow to."""
        digits = max(len(str(self.values[end])) for end in (0, -1)) + 4 if self.are_integers else 0
        tables = 4 * (self._span if self._is_dense else len(self))
        return int(self.values.nbytes + self.ignored.nbytes + digits * len(self) + tables)

    def are_row_numbers(self, count: int) -> bool:
        """Whether these and the ignored ids are together 0, 1, 2 and so on, as for a solution that had none."""
        if not self.are_integers or count != len(self) + len(self.ignored):
            return False
        ignored = _as_integers(self.ignored)
        return ignored is not None and np.array_equal(np.union1d(self.values, ignored), np.arange(count))

    def knows(self, text: str) -> bool:
        cells = pa.chunked_array([[text]])
        return bool(self.positions(cells)[0] >= 0 or self._is_ignored(cells)[0])

    def arrange(self, cells: Cells) -> NDArray[np.integer] | None:
        """For each row of the pool, which of these rows has its id; None if they are in pool order already."""
        if len(cells) == len(self) and cells.equals(self._text):
            return None
        parsed = self._parsed(cells)
        if parsed is not None and (guessed := self._by_sorting(parsed)) is not None:
            return guessed
        positions = self.positions(cells) if parsed is None else self._look_up(parsed)
        if parsed is not None and positions.min() < 0:
            positions = np.where(positions < 0, self.positions(cells), positions)
        rows = np.full(len(self) + 1, -1, np.int32)  # unknown ids land on the spare place at the end
        rows[positions] = np.arange(len(cells), dtype=np.int32)
        rows = rows[:-1]
        if len(cells) != len(self) or rows.min() < 0:
            self._refuse_misfits(cells, positions, rows)
        return rows

    def places_of(self, cells: Cells) -> NDArray[Any]:
        """For a file that need not list every id: each row's place in the pool, or −1 if its id is ignored."""
        places = self.positions(cells)
        if (unknown := (places < 0) & ~self._is_ignored(cells)).any():
            raise InvalidFile(complaint("an unknown id", cells, unknown))
        if (repeated := (places >= 0) & (np.bincount(places + 1)[places + 1] > 1)).any():
            raise InvalidFile(complaint("an id that is repeated", cells, repeated))
        return places

    def _by_sorting(self, parsed: Any) -> NDArray[np.int32] | None:
        """The rows, if these are the pool's ids shuffled. Two sorts take less time and memory than a hash table."""
        if self._is_dense or len(parsed) != len(self):
            return None
        rows = np.empty(len(self), np.int32)
        rows[self._sorted_places] = np.argsort(self._sort_keys(parsed))
        return rows if parsed.take(rows).equals(pa.chunked_array([self.values])) else None

    def _sort_keys(self, parsed: Any) -> NDArray[Any]:
        return np.asarray(parsed) if self.are_integers else fingerprints(parsed, self.longest)

    @cached_property
    def _sorted_places(self) -> NDArray[np.int32]:
        return np.argsort(self._sort_keys(pa.chunked_array([self.values]))).astype(np.int32)

    @cached_property
    def _text(self) -> Cells:
        return pa.chunked_array([self.values.cast(pa.string())])

    def _refuse_misfits(self, cells: Cells, positions: NDArray[Any], rows: NDArray[Any]) -> None:
        unknown = (positions < 0) & ~self._is_ignored(cells)
        repeated = (positions >= 0) & (rows[positions] != np.arange(len(cells)))
        missing = np.flatnonzero(rows < 0)
        complaints = []
        if unknown.any():
            complaints.append(complaint("an unknown id", cells, unknown))
        if repeated.any():
            complaints.append(complaint("an id that is repeated further down", cells, repeated))
        if len(missing):
            first = quoted(self.values.take(missing[:6]).to_pylist())
            complaints.append(
                f"{len(missing):,} of the {len(self):,} ids {'is' if len(missing) == 1 else 'are'} missing: {first}."
            )
        if complaints:
            raise InvalidFile(
                " ".join(complaints) + " The sample submission lists every id as it must be written.",
                reason="wrong_ids",
            )

    def _parsed(self, cells: Cells) -> Any:
        return _as_integers(cells) if self.are_integers else cells

    def positions(self, cells: Cells) -> NDArray[Any]:
        """Each cell's place in the pool, or −1. It takes any text, at a cost."""
        if not self.are_integers:
            exact = self._look_up(cells)
            loose = pc.index_in(_one_spelling(cells), _one_spelling(self.values))
            return np.where(exact < 0, np.asarray(loose.fill_null(-1)), exact)
        cells = pc.replace_substring_regex(_without_exponents(cells), r"^\+?(-?\d+)([.,]0+)?$", r"\1")
        readable = matches(cells, r"^-?\d{1,19}$")
        parsed = _as_integers(pc.if_else(readable, cells, "0"))
        if parsed is None:  # one of them is past 64 bits
            return np.asarray(pc.index_in(cells, self._text).fill_null(-1))
        return np.where(readable, self._look_up(parsed), -1)

    def _look_up(self, parsed: Any) -> NDArray[Any]:
        if not self._is_dense:
            return np.asarray(pc.index_in(parsed, self.values).fill_null(-1))
        offsets = parsed.to_numpy() - self.values[0].as_py()
        # An offset below the first id wraps around, so one comparison covers both ends.
        offsets[offsets.view(np.uint64) >= self._span] = -1
        return np.asarray(offsets if self._span == len(self) else self._slots[offsets])

    @cached_property
    def _span(self) -> int:
        return int(self.values[-1].as_py() - self.values[0].as_py() + 1)

    @property
    def _is_dense(self) -> bool:
        return self.are_integers and self._span <= 4 * len(self)

    @cached_property
    def _slots(self) -> NDArray[np.int32]:
        """For dense ids, each one's position by its offset from the first, and then a −1."""
        slots = np.full(self._span + 1, -1, np.int32)
        slots[self.values.to_numpy() - self.values[0].as_py()] = np.arange(len(self), dtype=np.int32)
        return slots

    def _is_ignored(self, cells: Cells) -> NDArray[np.bool_]:
        return np.asarray(pc.is_in(_one_spelling(cells), _one_spelling(self.ignored)))


def sorted_ids(cells: Cells, ignored: NDArray[np.bool_]) -> tuple[Ids, NDArray[Any]]:
    """A solution's ids, and for each row of the pool the row of the file that it came from."""
    require_short_text(cells, "id")
    plain = without_zero_fraction(cells)
    integers = _as_integers(plain) if matches(plain, _PLAIN_INTEGER).all() else None
    values = (cells if integers is None else integers).combine_chunks()
    order = np.asarray(pc.sort_indices(values)).view(np.int64)
    ascending = values.take(order)
    repeated = np.zeros(len(values), bool)
    repeated[order[1:]] = np.asarray(pc.equal(ascending[1:], ascending[:-1]))
    if repeated.any():
        detail = complaint("an id that an earlier row has", cells, repeated)
        raise InvalidFile(
            f"{detail} If these are no ids, set id_column to none (--id-column none).", reason="repeated_id"
        )
    if not ignored.any():
        return Ids(ascending), order
    # Pool order is numeric if the pool's own ids are integers, whatever the ignored ones are.
    pool, order = sorted_ids(cells.filter(~ignored), np.zeros((~ignored).sum(), bool))
    return Ids(pool.values, cells.filter(ignored).combine_chunks()), np.flatnonzero(~ignored)[order]


def _one_spelling(cells: Cells) -> Cells:
    return full_times(cells) if matches(cells[:100], r"^\d{4}-").any() else without_zero_fraction(cells)


def _without_exponents(cells: Cells) -> Cells:
    """`1e+05` as `100000`: R and numpy.savetxt write whole numbers so."""
    scientific = matches(cells, r"^-?\d(\.\d+)?[eE]\+?\d{1,2}$")
    if not scientific.any():
        return cells
    numbers = np.asarray(pc.if_else(scientific, cells, "0").cast(pa.float64()))
    whole = scientific & (numbers == np.rint(numbers)) & (np.abs(numbers) < 2**53)
    return pc.if_else(whole, pa.array(np.where(whole, numbers, 0).astype(np.int64)).cast(pa.string()), cells)


def _as_integers(cells: Cells) -> Any:
    try:
        return cells.cast(pa.int64())
    except pa.ArrowInvalid:
        return None
