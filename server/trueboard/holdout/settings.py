"""From a caller's settings to a mechanism and a split: new ones, or those that were kept."""

import hashlib
import json
import secrets
from collections.abc import Iterable, Sized
from dataclasses import replace
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import Field, ValidationError

from trueboard.competition_settings import Budget, MetricSettings, Share
from trueboard.core.answer_key import AnswerKey
from trueboard.core.errors import ParameterError
from trueboard.core.gate import GateSpec
from trueboard.core.grades import metric_for
from trueboard.core.mechanisms.base import Mechanism, Spec
from trueboard.core.mechanisms.registry import MECHANISMS, spec_from
from trueboard.core.metrics import Metric, definition_of
from trueboard.core.noise import random_order
from trueboard.core.units import RowFacts
from trueboard.holdout.answers import HoldoutError
from trueboard.holdout.converting import GivenLabels, read_facts, read_labels, require_above
from trueboard.holdout.fingerprints import fingerprint, outline
from trueboard.holdout.sources import Graded, Grader, Labelled, Source
from trueboard.holdout.store import Values
from trueboard.schemas import Input, refusal_of
from trueboard.sizes import LARGEST_NUMBER

_Grade = Annotated[float, Field(ge=-LARGEST_NUMBER, le=LARGEST_NUMBER)]


class _Common(Input):
    mechanism: Any
    budget: Budget | None
    test_fraction: Share | None = None
    groups: Any = None


class LabelSettings(_Common, MetricSettings):
    # These hold Python's values, where a competition has text or the name of a column:
    classes: Any = None
    positive_class: Any = None
    weights: Any = None
    tasks: Any = None
    ids: Any = None


class GraderSettings(_Common):
    grader: Grader
    concurrency: Annotated[int, Field(ge=1, le=1000)] = 1
    grade_range: tuple[_Grade, _Grade] | None = None


class _Rows(NamedTuple):
    """What the caller's labels or items come to."""

    labels: GivenLabels
    facts: RowFacts
    metric: Metric
    lasting: dict[str, Any]  # what a file must find the same, beside the settings
    items: list[Any] | None = None


class Setup(NamedTuple):
    """Settings that are known to work. Nothing is drawn or kept yet."""

    settings: LabelSettings | GraderSettings
    rows: _Rows
    spec: Spec
    mechanism: Mechanism
    budget: int | None
    fitted: set[str]  # the mechanism's parameters that were left to the sizes. A file keeps those it got.


def set_up(labels_or_items: Any, given: dict[str, Any]) -> Setup:
    try:
        settings = GraderSettings(**given) if "grader" in given else LabelSettings(**given)
        spec = _spec(settings.mechanism)
        if isinstance(settings, GraderSettings):
            rows = _graded_rows(labels_or_items, settings, spec)
        else:
            rows = _labelled_rows(labels_or_items, settings)
        size = rows.facts.unit_count(len(rows.labels.values))
        budget = settings.budget or spec.usual_budget
        terms = replace(spec.solo_terms(size, settings.test_fraction, budget), metric=rows.metric)
        chosen, spec = spec.model_fields_set, spec.fitted(terms)
        return Setup(settings, rows, spec, spec.build(terms), budget, spec.model_fields_set - chosen)
    except ValidationError as error:
        refusal = refusal_of(error.errors())
        why = refusal.detail.replace("Extra inputs are not permitted", "no such setting")
        raise HoldoutError(why, reason=refusal.reason) from None
    except ParameterError as error:
        raise HoldoutError(str(error).replace("max_submissions", "budget"), reason=error.reason) from None


def _labelled_rows(given: Any, settings: LabelSettings) -> _Rows:
    settings.require_use_for(settings.classes)
    labels = read_labels(given, settings.takes, settings.classes)
    count = len(settings.ids) if isinstance(settings.ids, Sized) else 0
    if settings.ids is not None and count != len(labels.values):
        raise HoldoutError(f"There are {count:,} ids for {len(labels.values):,} labels.")
    facts = read_facts(
        len(labels.values), weights=settings.weights, groups=settings.groups, tasks=settings.tasks
    )
    metric, classes = _metric(settings, labels, facts), list(map(_as_in_a_file, labels.classes or ()))
    lasting: dict[str, Any] = {"labels": [_digest(labels.values), classes]}
    if settings.has_positive_class(metric.class_count):
        lasting["positive_class"] = classes[metric.positive]
    return _Rows(labels, facts, metric, lasting)


def _graded_rows(given: Any, settings: GraderSettings, spec: Spec) -> _Rows:
    if not spec.may_show_live_rows:
        raise HoldoutError(
            "A search can read the live items' grades, so with a grader the mechanism is checked."
        )
    if settings.grade_range and settings.grade_range[0] >= settings.grade_range[1]:
        raise HoldoutError("grade_range is the lowest grade that can be given, and then the highest.")
    if hasattr(given, "columns") and hasattr(given, "iloc"):
        given = given.to_dict("records")
    if (
        isinstance(given, str | bytes | set | dict)
        or hasattr(given, "columns")
        or not isinstance(given, Iterable)
    ):
        raise HoldoutError(f"The items must be a list or a pandas data frame, not a {type(given).__name__}.")
    items, groups = list(given), settings.groups
    if groups is None:  # copies of an item are one piece of evidence, and must stay on one side
        firsts: dict[object, int] = {}
        copies = [firsts.setdefault(fingerprint(each) or at, at) for at, each in enumerate(items)]
        groups = copies if len(firsts) < len(items) else None
    facts = read_facts(len(items), groups=groups)
    lasting = {"labels": hashlib.sha256(b",".join(map(outline, items))).hexdigest()}
    metric = metric_for(np.zeros(0), settings.grade_range, facts)
    return _Rows(GivenLabels(np.zeros(len(items)), None), facts, metric, lasting, items)


def open_in(values: Values, setup: Setup, where: object) -> Source:
    """The first caller draws the split. Every later one must come with the same rows and settings."""
    rows, settings, terms, facts = setup.rows, setup.settings, setup.mechanism.terms, _facts(setup)
    if values.get("facts") is None:
        units = random_order(terms.test_size + terms.heldback_size)[: terms.test_size]
        values.update(
            {
                "facts": facts,
                "identity": secrets.token_bytes(16),
                "test_rows": rows.facts.rows_of(units).astype("<u4").tobytes(),
                "mechanism": setup.mechanism.spec.model_dump_json().encode(),
            }
        )
    given = {name: value for name, value in json.loads(facts).items() if name not in setup.fitted}
    _require_same(json.loads(values.get("facts") or b""), given, where, rows.items is not None)
    pinned = type(setup.spec).model_validate_json(values.get("mechanism") or b"")
    mechanism = setup.mechanism if pinned == setup.mechanism.spec else pinned.build(terms)
    test_rows = np.frombuffer(values.get("test_rows") or b"", "<u4")
    key = AnswerKey(terms.metric, rows.labels.values, test_rows, rows.facts)
    if isinstance(settings, GraderSettings):
        return Graded(key, mechanism, rows.items or [], settings.grader, settings.grade_range)
    if settings.ids is not None:
        _require_same_ids(values, settings.ids, where)
    return Labelled(key, mechanism, rows.labels)


def _require_same_ids(values: Values, ids: Any, where: object) -> None:
    """Other rows may have the same labels. A file learns its ids from the first caller who gives any."""
    digest = _digest(np.array(list(map(_as_in_a_file, ids)), object)).encode()
    if (kept := values.get("ids")) is None:
        values.update({"ids": digest})
    elif kept != digest:
        raise HoldoutError(
            f"{where} was made for rows with other ids. Pass the same rows, or choose another path.",
            "other_rows",
        )


def _spec(given: Any) -> Spec:
    given = {"kind": given} if isinstance(given, str) else given
    kind = given.get("kind") if isinstance(given, dict) else None
    if kind == "gate":
        return GateSpec(**given)
    if isinstance(kind, str) and kind not in MECHANISMS:
        raise HoldoutError(
            f"There is no mechanism {kind!r:.60}. Choose one of {', '.join(MECHANISMS)}, gate.",
            reason="unknown_mechanism",
        )
    return spec_from(given)


def _metric(settings: LabelSettings, labels: GivenLabels, rows: RowFacts) -> Metric:
    classes, positive = labels.classes or [], 1
    if settings.has_positive_class(len(classes)) and settings.positive_class is not None:
        if settings.positive_class not in classes:
            raise HoldoutError(f"positive_class must be {classes[0]!r} or {classes[1]!r}.")
        positive = classes.index(settings.positive_class)
    definition = definition_of(settings.metric)
    is_unordered = settings.classes is None and len(classes) > 2 and isinstance(classes[0], str)
    if definition.has_ordered_classes and is_unordered:
        raise HoldoutError(
            f"{definition.name} needs the classes from the lowest to the highest: classes=[…].",
            reason="unordered_classes",
        )
    has_targets = labels.values.ndim == 2 and labels.values.dtype != bool
    metric = Metric(
        settings.metric,
        len(classes),
        positive=positive,
        target_count=labels.values.shape[1] if has_targets else 1,
        classes=tuple(map(str, classes)),
        **settings.model_dump(include={"loss_bound", "top_k", "average", "beta", "multilabel"}),
        **rows.for_metric,
    )
    if metric.takes == "number":
        require_above(labels.values, metric, "label")
    return metric


def _facts(setup: Setup) -> bytes:
    """All that may never change. Of the labels or items, only a digest is kept."""
    terms, metric = setup.mechanism.terms, setup.rows.metric
    facts = {
        "metric": metric.name,
        "mechanism": setup.spec.kind,
        "budget": setup.budget,
        "test size": terms.test_size,
        **setup.spec.model_dump(exclude={"kind"}),
        "loss_bound": metric.loss_bound,
        "top_k": metric.top_k,
        "average": metric.average,
        "beta": metric.beta,
        "multilabel": metric.multilabel or None,
        **{
            name: None if values is None else _digest(values)[:16]
            for name, values in vars(setup.rows.facts).items()
        },
    }
    return json.dumps(facts | setup.rows.lasting, default=str).encode()


def _as_in_a_file(name: Any) -> str:
    """So that `trueboard gate`, which reads classes as text, can share a file with Python."""
    return str(int(name) if isinstance(name, float) and name.is_integer() else name)


def _digest(values: Any) -> str:
    content = (
        json.dumps(values.tolist()).encode() if values.dtype == object else values.astype("<f8").tobytes()
    )
    return hashlib.sha256(content).hexdigest()


def _require_same(kept: dict[str, Any], given: dict[str, Any], where: object, is_graded: bool) -> None:
    if kept["labels"] != given["labels"]:
        raise HoldoutError(
            f"{where} was made for other {'items' if is_graded else 'labels'}, or for these in another order. "
            "Pass the same ones, with a fixed seed if you split the data, or choose another path.",
            "other_rows",
        )
    for name, value in given.items():
        if kept.get(name) != value:
            raise HoldoutError(
                f"{where} was made with {name} {kept.get(name)!r}, not {value!r}. Settings cannot change, "
                "since earlier answers count on them.",
                "other_settings",
            )
