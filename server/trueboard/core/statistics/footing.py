"""How much some rows can say of a score. It is read from their labels alone, so it is the same for every entry."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from trueboard.core.answer_key import AnswerKey, Part
from trueboard.core.arrays import Array
from trueboard.core.metrics import Metric

_FEWEST = 5  # units: in all, of a task, or of a class that counts
_ROWS_FOR_TAILS = 25  # times the square of the excess kurtosis
_UNITS_FOR_TAILS = 15  # times the excess kurtosis, since a group's rows may all be extreme together

_kept: WeakKeyDictionary[AnswerKey, dict[str, "Footing"]] = WeakKeyDictionary()


class Footing(NamedTuple):
    units: float  # so many equal ones would say as much (Kish's formula)
    means: int  # how many are estimated from them: one for each task
    freedom: float  # Student's degrees of freedom
    swing: float  # the share of the score that rests on one unit
    why_none: str | None = None  # why no interval would hold


def footing(key: AnswerKey, part: Part, beside: Sequence[Part] = ()) -> Footing:
    """The rows `beside` only help to see the target's shape. Give those that may be known by then."""
    if key.metric.is_zero_one:
        return Footing(key.size(part), 1, max(key.size(part) - 1, 1), 1 / key.size(part))
    if key.metric.bound is not None:  # its mechanism may be one that protects the other rows' labels
        beside = ()
    kept, question = _kept.setdefault(key, {}), repr((part, beside))
    if question not in kept:
        kept[question] = _work_out(key, key.rows(part), key.rows(part, *beside))
    return kept[question]


def _work_out(key: AnswerKey, rows: Array, known: Array) -> Footing:
    metric, facts = key.metric, key.facts
    tasks = _tasks(key, rows)
    weights = np.ones(len(rows))
    if facts.weights is not None and (given := facts.weights[rows]).any():
        weights = given
    of_task = np.bincount(tasks, weights)
    shares = facts.unit_sums(rows, weights / np.where(of_task, of_task, 1)[tasks])
    shares /= shares.sum()
    units, why = float(1 / (shares @ shares)), None
    swing = float((shares**3).sum()) * units  # that of the units which carry the luck
    means = int(np.count_nonzero(of_task))
    freedom = units - means
    if (
        units < _FEWEST * means
        or _units_of_each(key, rows, known, np.zeros(len(key.labels), int)).min() < _FEWEST
    ):
        why = f"the score rests on fewer than {_FEWEST} {metric.unit}s" + " of a task" * metric.has_tasks
    elif metric.takes == "number":
        if any(is_heavy(each, len(rows), len(shares)) for each in _deviations(key, known)):
            why = f"a few extreme values of the target decide the {metric.definition.title}"
    elif metric.definition.row_loss is None and (metric.is_about_one_class or _is_by_class(metric)):
        counts = np.concatenate(list(_class_counts(key, rows, known))) * (units / len(shares))
        swing = max(swing, 2 / len(counts) / max(float(counts.min()), 1))
        # Each class's own score is a little biased. Over many small classes that adds up, while luck does not.
        if counts.min() < _FEWEST or (1 / counts).sum() > 1:
            why = f"too few {metric.unit}s have the rarer classes"
        else:  # the spread is known only as well as the rare classes show it (Satterthwaite's formula)
            freedom = min(freedom, float((1 / counts).sum() ** 2 / (counts**-2 / (counts - 1)).sum()))
    return Footing(units, means, max(freedom, 1), swing, why)


def _tasks(key: AnswerKey, rows: Array) -> Array:
    return (
        np.zeros(len(rows), np.int64) if key.facts.tasks is None else key.facts.tasks[rows].astype(np.int64)
    )


def _units_of_each(key: AnswerKey, rows: Array, known: Array, classes: Array) -> Array:
    """How many units have each class of each task that the known rows have."""
    width, groups = int(classes.max()) + 1, key.facts.groups
    cells, wanted = (_tasks(key, each) * width + classes[each] for each in (rows, known))
    if groups is not None:
        cells = np.unique(np.column_stack([cells, groups[rows]]), axis=0)[:, 0]
    occurs = np.bincount(wanted) > 0
    return np.asarray(np.bincount(cells, minlength=len(occurs))[occurs])


def _is_by_class(metric: Metric) -> bool:
    """Each class has the same say in the score, however rare it is."""
    return metric.definition.is_by_class and metric.average in (None, "macro")


def _class_counts(key: AnswerKey, rows: Array, known: Array) -> Iterator[Array]:
    """For each target, or each label of a set. Where a class weighs by its size, the rarer ones count together."""
    for column in key.labels.reshape(len(key.labels), -1).T:
        classes = column.astype(np.int64)
        if not _is_by_class(key.metric):
            classes = (classes == np.bincount(classes[known]).argmax()).astype(np.int64)
        counts = _units_of_each(key, rows, known, classes)
        yield counts if len(counts) > 1 else np.zeros(1)


def _deviations(key: AnswerKey, rows: Array) -> Iterator[Array]:
    """For each target, values whose squares are the losses of a model that always predicts the median."""
    metric = key.metric
    if metric.definition.is_by_rank:
        return
    for labels in key.labels[rows].reshape(len(rows), -1).T:
        middle = np.full(len(labels), np.median(labels))
        row_loss = metric.definition.row_loss
        losses = np.nan_to_num(row_loss(metric, middle, labels)) if row_loss else np.square(labels - middle)
        yield np.sign(labels - middle) * np.sqrt(np.minimum(losses, metric.row_bound or np.inf))


def is_heavy(values: Array, rows: int, units: int) -> bool:
    """A sample of a long tail often lacks its far end, and then only its skew gives it away."""
    centred = values - values.mean()
    if not (largest := np.abs(centred).max()):
        return False
    centred /= largest  # so that no power overflows
    squares = centred * centred
    variance = squares.mean()
    skew, kurtosis = (squares * centred).mean() / variance**1.5, (squares * squares).mean() / variance**2
    excess = max(kurtosis - 3, 2 * skew**2)
    return bool(rows < _ROWS_FOR_TAILS * excess**2 or units < _UNITS_FOR_TAILS * excess)
