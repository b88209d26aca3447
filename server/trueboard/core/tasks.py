"""One task's rows as a pool of their own, so that every statistic applies to it as it is."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from trueboard.core.answer_key import AnswerKey, Evaluation, Part, Partial
from trueboard.core.arrays import Array

_kept: WeakKeyDictionary[AnswerKey, dict[str, dict[int, tuple[Array, AnswerKey]]]] = WeakKeyDictionary()


def on_task(evaluation: Evaluation, part: Part, task: int) -> Evaluation | None:
    """Its test rows are the part's rows of that task. None if there is no such row."""
    kept, name = _kept.setdefault(evaluation.key, {}), repr(part)
    if name not in kept:
        kept[name] = _keys(evaluation.key, part)
    if task not in kept[name]:
        return None
    rows, key = kept[name][task]
    values, gaps = evaluation.predictions[rows], evaluation.unanswered
    return key.evaluate(values if gaps is None else Partial(values, gaps[rows]))


def _keys(key: AnswerKey, part: Part) -> dict[int, tuple[Array, AnswerKey]]:
    assert key.facts.tasks is not None
    rows, found = key.rows(part), {}
    tasks = key.facts.tasks[rows]
    for task in np.unique(tasks).tolist():
        own = rows[tasks == task]
        facts = replace(key.facts, tasks=None).take(own)
        metric = replace(key.metric, **facts.for_metric)
        found[task] = own, AnswerKey(metric, key.labels[own], np.arange(len(own)), facts)
    return found
