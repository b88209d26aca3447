"""A submission's body as predictions in pool order. Only public facts are used, so a refusal reveals nothing."""

import gc
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pydantic_core import from_json

from trueboard.core.answer_key import Packed, Partial, Predictions
from trueboard.core.metrics import Metric
from trueboard.core.metrics.class_columns import OutsideZeroToOne, SumIsNotOne, for_every_class
from trueboard.errors import InvalidFile, InvalidPredictions
from trueboard.files import lists
from trueboard.files.bounds import TooManyRows
from trueboard.files.cells import Cells, complaint, require_above, row_numbers, to_numbers
from trueboard.files.classes import Classes
from trueboard.files.columns import Shape, SubmittedColumns, choose_columns
from trueboard.files.ids import WAYS_TO_CONFIRM_ORDER
from trueboard.files.json_tables import is_json
from trueboard.files.tables import read_table
from trueboard.sizes import LARGEST_BODY, LARGEST_JSON, MB, MOST_COLUMNS, MOST_IN_BATCH, MOST_JSON_LISTS

Format = Literal["table", "json", "packed"]

_BOM = b"\xef\xbb\xbf"
_SPARE_COLUMNS = 2000
_OWN_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"(ids|predictions)"\s*:\s*(\[|null)')
_SCALARS = {int, float, str, bool, type(None)}


def body_limit(shape: Shape, form: Format, batch: bool = False) -> int:
    count = MOST_IN_BATCH if batch else 1
    if form == "packed":  # with slack, so that a length that is merely wrong is told so
        return min(LARGEST_BODY, (count + 1) * _packed_size(shape) + 64 * 1024)
    # Room for quotes, padding and a few spare columns beside the widest honest row.
    row = shape.ids.longest + shape.prediction_bytes + 128
    spare = 32 * MB if shape.metric.takes == "text" else MB  # a few answers may be whole documents
    size = spare + count * (len(shape.ids) + len(shape.ids.ignored)) * row
    return min(LARGEST_JSON if form == "json" else LARGEST_BODY, size)


def _packed_size(shape: Shape) -> int:
    return (len(shape.ids) + 7) // 8


@dataclass(frozen=True)
class PredictionReader:
    """Reads submissions for one competition. `in_order` is the sender's word that rows are in pool order."""

    shape: Shape
    in_order: bool

    def read(self, content: bytes, form: Format, batch: bool) -> list[Predictions]:
        try:
            if form == "packed":
                return self._packed(content, batch)
            # pandas' JSON comes under the same content type and file name as ours.
            is_ours = _OWN_JSON.match(content[:1000]) and len(content) <= LARGEST_JSON
            if batch or is_ours or (form == "json" and not is_json(content.removeprefix(_BOM))):
                return self._json(content, batch)
            return [self._table(content)]
        except TooManyRows as error:
            raise InvalidPredictions(
                f"There are over {self._most_rows:,} rows, and only {len(self.shape.ids):,} hidden ones. "
                "The sample submission lists them.",
                reason="too_many_rows",
            ) from error
        except InvalidFile as error:
            raise InvalidPredictions(error.detail, reason=error.reason) from error

    @property
    def _most_rows(self) -> int:
        """With slack, so that a few rows too many are named in the refusal."""
        rows = len(self.shape.ids) + len(self.shape.ids.ignored)
        return rows + rows // 10 + 1000

    def _table(self, content: bytes) -> Predictions:
        shape, limit = self.shape, body_limit(self.shape, "table")
        needed = shape.metric.class_count if shape.may_have_class_columns else len(shape.targets)
        # A cell takes two bytes or more, so a wider table within the limit would lack rows.
        most_columns = min(MOST_COLUMNS, needed + min(_SPARE_COLUMNS, limit // (2 * len(shape.ids))))
        table = read_table(content, limit, shape.column_names, self._most_rows, most_columns)
        return self._arranged(choose_columns(table, shape, self.in_order))

    def _packed(self, content: bytes, batch: bool) -> list[Predictions]:
        metric, size = self.shape.metric, _packed_size(self.shape)
        if not metric.takes_bits:
            raise InvalidFile("Packed bits are only for predictions of two classes. Send a file as text/csv.")
        count, spare = divmod(len(content), size)
        if spare or not 1 <= count <= (MOST_IN_BATCH if batch else 1):
            wanted = f"1 to {MOST_IN_BATCH:,} times {size:,}" if batch else f"{size:,}"
            raise InvalidFile(
                f"The body has the wrong length: {len(self.shape.ids):,} packed predictions take {wanted} bytes, "
                f"and it has {len(content):,}. To send a file, use the content type text/csv."
            )
        self._require_pool_order(len(self.shape.ids))
        return [Packed(bits) for bits in np.frombuffer(content, np.uint8).reshape(count, size)]

    def _json(self, content: bytes, batch: bool) -> list[Predictions]:
        body = _parse_json(content)
        if not batch:
            return [self._from_object(body)]
        items = body.get("submissions") if isinstance(body, dict) and len(body) == 1 else None
        if not isinstance(items, list) or not 1 <= len(items) <= MOST_IN_BATCH:
            raise InvalidFile(
                f'A batch is {{"submissions": [{{"predictions": […]}}, …]}}, with 1 to {MOST_IN_BATCH:,}.'
            )
        read = []
        for number, item in enumerate(items, 1):
            try:
                read.append(self._from_object(item))
            except InvalidFile as error:
                raise InvalidFile(
                    f"Submission {number} of the batch: {error.detail}", reason=error.reason
                ) from error
        return read

    def _from_object(self, body: Any) -> Predictions:
        if (
            not isinstance(body, dict)
            or not isinstance(body.get("predictions"), list)
            or body.keys() - {"ids", "predictions"}
        ):
            raise InvalidFile('A submission is {"ids": […], "predictions": […]}, with no other key.')
        ids, values = body.get("ids"), body["predictions"]
        if len(values) > self._most_rows:
            raise TooManyRows(f"The wrong length: there are {len(values):,} predictions.")
        if ids is None:
            self._require_pool_order(len(values))
        elif not isinstance(ids, list) or len(ids) != len(values) or not ids:
            raise InvalidFile(
                f"ids must be a list as long as predictions, which has the length {len(values):,}."
            )
        shape = self.shape
        width, each = (
            (len(shape.targets), "target") if shape.more_targets else (shape.metric.class_count, "class")
        )
        if shape.more_targets or (shape.has_class_columns and (width > 2 or list in map(type, values))):
            if shape.metric.allows_unanswered:
                values = [[None] * width if row is None else row for row in values]
            if not all(isinstance(row, list) and len(row) == width for row in values):
                kind = "values" if shape.metric.takes == "class" else "numbers"
                raise InvalidFile(
                    f"Each prediction must be a list of {width} {kind}, one for each {each} in order."
                )
            columns = [_cells(column, "prediction") for column in zip(*values, strict=True)]
        else:
            if shape.metric.takes in ("labels", "ranking"):
                values = [
                    json.dumps(row, ensure_ascii=False) if isinstance(row, list) else row for row in values
                ]
            columns = [_cells(values, "prediction")]
        return self._arranged(SubmittedColumns(None if ids is None else _cells(ids, "id"), columns))

    def _require_pool_order(self, count: int) -> None:
        if count != len(self.shape.ids) and not self.shape.ids.are_row_numbers(count):
            raise InvalidFile(
                f"The wrong length: there are {count:,} predictions for {len(self.shape.ids):,} ids."
            )
        if not self.in_order:
            raise InvalidFile(
                f"The predictions have no ids. Add them, as a column called {self.shape.id_column!r}, or confirm "
                f"that the rows are in the order of the sample submission {WAYS_TO_CONFIRM_ORDER}.",
                reason="no_ids",
            )

    def _arranged(self, columns: SubmittedColumns) -> Predictions:
        if columns.ids is None:
            self._require_pool_order(count := len(columns.values[0]))
            if count > len(self.shape.ids):  # the solution's rows in its order, the ignored ones too
                columns = columns._replace(ids=row_numbers(count))
        if self.shape.metric.allows_unanswered:
            return _with_gaps(columns, self.shape)
        rows = None if columns.ids is None else self.shape.ids.arrange(columns.ids)
        if rows is not None and len(rows) < len(columns.values[0]):
            columns = _with_ignored_rows_replaced(columns, rows, self.shape)
        values = _parse(columns, self.shape.metric, self.shape.classes)
        return values if rows is None else values.take(rows, axis=0)


def _parse_json(content: bytes) -> Any:
    if content.count(b"[") + content.count(b"{") > MOST_JSON_LISTS:
        raise InvalidFile(
            f"JSON may hold {MOST_JSON_LISTS:,} lists and objects at most. Send a file as text/csv."
        )
    # The parser holds up every thread, and collecting garbage among its lists would take most of its time.
    gc.disable()
    try:
        return from_json(content.removeprefix(_BOM))
    except ValueError as error:
        raise InvalidFile(f"The body is not valid JSON: {error}.") from error
    finally:
        gc.enable()


def _with_gaps(columns: SubmittedColumns, shape: Shape) -> Partial:
    """A row is unanswered if it is missing, or all its cells are empty. An empty set of classes is an answer."""
    count = len(columns.values[0])
    places = np.arange(count) if columns.ids is None else shape.ids.places_of(columns.ids)
    is_answer = places >= 0
    if shape.metric.takes != "labels" or len(columns.values) > 1:
        is_answer &= ~np.logical_and.reduce([np.asarray(pc.equal(cells, "")) for cells in columns.values])
    if not len(answers := np.flatnonzero(is_answer)):
        raise InvalidFile("No row has an answer.", reason="no_answers")
    # One more row, which is filled in as an ignored one is, stands for all that are unanswered.
    longer = [pa.chunked_array([*cells.chunks, pa.array([""], cells.type)]) for cells in columns.values]
    filled = _with_ignored_rows_replaced(columns._replace(values=longer), answers, shape)
    rows = np.full(len(shape.ids), count)
    rows[places[answers]] = answers
    values = _parse(filled, shape.metric, shape.classes).take(rows, axis=0)
    if shape.metric.has_class_columns:  # the same, whichever columns the file has
        values[rows == count] = 1 / shape.metric.class_count
    return Partial(values, rows == count)


def _with_ignored_rows_replaced(
    columns: SubmittedColumns, rows: NDArray[Any], shape: Shape
) -> SubmittedColumns:
    """An ignored row may hold anything. Overwriting it, not removing it, keeps a complaint's row numbers true."""
    scored = np.zeros(len(columns.values[0]), bool)
    scored[rows] = True
    if shape.classes and not shape.metric.has_class_columns and len(columns.values) == len(shape.targets):
        fillers = [shape.classes.names[0]] * len(columns.values)
    else:
        fillers = ["1"] + ["0"] * (len(columns.values) - 1)
    values = [
        pc.if_else(scored, cells, filler) for cells, filler in zip(columns.values, fillers, strict=True)
    ]
    return columns._replace(values=values)


def _parse(columns: SubmittedColumns, metric: Metric, classes: Classes | None) -> NDArray[Any]:
    if metric.target_count > 1 and len(columns.values) > 1:
        each = [_parse(columns._replace(values=[cells]), metric, classes) for cells in columns.values]
        return np.stack(each, axis=1)
    first = columns.values[0]
    if metric.takes == "text":
        return lists.to_texts(first, "prediction", metric.definition.longest_text)
    if metric.takes == "ranking":
        return lists.to_rankings(first, "prediction")
    if classes and metric.takes == "labels":
        is_one_column = len(columns.values) == 1
        return (
            lists.to_sets(first, classes, "prediction")
            if is_one_column
            else lists.flag_columns(columns.values)
        )
    if classes and metric.takes == "class":
        return classes.indices(first, "prediction")
    numbers = [to_numbers(cells, "prediction", columns.delimiter) for cells in columns.values]
    if metric.takes == "number":
        return require_above(numbers[0], metric.above, "prediction")
    try:
        return for_every_class(metric, np.column_stack(numbers), columns.lone_class)
    except OutsideZeroToOne as error:
        at = int(error.at_fault.any(axis=0).argmax())
        detail = complaint("a probability outside 0 to 1", columns.values[at], error.at_fault[:, at])
        raise InvalidFile(detail, reason="not_a_probability") from None
    except SumIsNotOne as error:
        detail = complaint("probabilities that do not sum to 1", error.sums.round(4), error.at_fault)
        raise InvalidFile(detail, reason="sum_is_not_one") from None


def _cells(values: Sequence[Any], what: str) -> Cells:
    kinds = set(map(type, values))
    if not kinds <= _SCALARS:
        raise InvalidFile(f"Each {what} must be one number or string here, not a list or an object.")
    try:
        array = pa.array(values) if len(kinds) == 1 else None
    except OverflowError:
        array = None
    if array is None:
        array = pa.array([None if value is None else str(value) for value in values], pa.string())
    return pa.chunked_array([pc.utf8_trim_whitespace(array.cast(pa.string()).fill_null(""))])
