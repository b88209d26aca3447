"""From a caller's settings to a mechanism and a split: new ones, or those that were kept."""

import hashlib
import json
import secrets
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from trueboard.competition_settings import Budget, MetricSettings, Share
from trueboard.core.answer_key import AnswerKey
from trueboard.core.errors import ParameterError
from trueboard.core.gate import USUAL_TESTS, GateSpec
from trueboard.core.mechanisms.base import Mechanism, Spec, Terms
from trueboard.core.mechanisms.registry import MECHANISMS, spec_from
from trueboard.core.metrics import Metric, definition_of
from trueboard.core.noise import random_order
from trueboard.core.units import RowFacts
from trueboard.holdout.answers import HoldoutError
from trueboard.holdout.converting import Labels, read_facts, read_labels, require_above
from trueboard.holdout.keeping import Values
from trueboard.sizes import USUAL_BUDGET


class HoldoutSettings(MetricSettings):
    mechanism: Any
    budget: Budget | None
    test_fraction: Share | None = None
    # These hold Python's values, where a competition has text or the name of a column:
    classes: Any = None
    positive_class: Any = None
    weights: Any = None
    groups: Any = None
    tasks: Any = None


class Plan(NamedTuple):
    """Settings that are known to work. Nothing is drawn or kept yet."""

    labels: Labels
    spec: Spec
    mechanism: Mechanism
    budget: int | None
    rows: RowFacts
    has_positive_class: bool
    fitted: set[
        str
    ]  # the mechanism's parameters that were left to the sizes. A file keeps those that it got.


class Opened(NamedTuple):
    key: AnswerKey
    mechanism: Mechanism
    identity: bytes | None


def plan(given_labels: Any, given: dict[str, Any]) -> Plan:
    try:
        settings = HoldoutSettings(**given)
        settings.require_use_for(settings.classes)
        labels = read_labels(given_labels, settings.takes, settings.classes)
        rows = read_facts(
            len(labels.values), weights=settings.weights, groups=settings.groups, tasks=settings.tasks
        )
        spec, size = _spec(settings.mechanism), rows.unit_count(len(labels.values))
        if isinstance(spec, GateSpec):
            if settings.test_fraction is not None:
                raise HoldoutError("gate uses every row, so leave out test_fraction.")
            budget: int | None = settings.budget or USUAL_TESTS
            terms = Terms(size, 0, (budget or 0) + 1)
        else:
            budget = settings.budget or (USUAL_BUDGET if spec.needs_budget else None)
            test_size = round(size * (settings.test_fraction or 0.5))
            if not 0 < test_size < size:
                raise HoldoutError(f"Of {size:,} labels, none would be in the test set, or none held back.")
            terms = Terms(test_size, size - test_size, budget)
        terms = replace(terms, metric=_metric(settings, labels, rows), is_solo=True)
        chosen, spec = spec.model_fields_set, spec.fitted(terms)
        return Plan(
            labels,
            spec,
            spec.build(terms),
            budget,
            rows,
            settings.has_positive_class(terms.metric.class_count),
            spec.model_fields_set - chosen,
        )
    except ValidationError as error:
        first = error.errors()[0]
        why = (
            first["msg"]
            .removeprefix("Value error, ")
            .replace("Extra inputs are not permitted", "no such setting")
        )
        raise HoldoutError(": ".join([*map(str, first["loc"]), why])) from None
    except ParameterError as error:
        raise HoldoutError(str(error).replace("max_submissions", "budget")) from None


def open_in(values: Values, planned: Plan, where: object) -> Opened:
    """The first caller draws the split. Every later one must come with the same labels and settings."""
    labels, terms, facts = planned.labels.values, planned.mechanism.terms, _facts(planned)
    if values.get("facts") is None:
        values.update(
            {
                "facts": facts,
                "identity": secrets.token_bytes(16),
                "test_rows": planned.rows.rows_of(
                    random_order(terms.test_size + terms.heldback_size)[: terms.test_size]
                )
                .astype("<u4")
                .tobytes(),
                "mechanism": planned.mechanism.spec.model_dump_json().encode(),
            }
        )
    given = {name: value for name, value in json.loads(facts).items() if name not in planned.fitted}
    _require_same(json.loads(values.get("facts") or b""), given, where)
    pinned = type(planned.spec).model_validate_json(values.get("mechanism") or b"")
    mechanism = planned.mechanism if pinned == planned.mechanism.spec else pinned.build(terms)
    key = AnswerKey(terms.metric, labels, np.frombuffer(values.get("test_rows") or b"", "<u4"), planned.rows)
    return Opened(key, mechanism, values.get("identity"))


def _spec(given: Any) -> Spec:
    given = {"kind": given} if isinstance(given, str) else given
    kind = given.get("kind") if isinstance(given, dict) else None
    if kind == "gate":
        return GateSpec(**given)
    if isinstance(kind, str) and kind not in MECHANISMS:
        raise HoldoutError(
            f"There is no mechanism {kind!r:.60}. Choose one of {', '.join(MECHANISMS)}, gate."
        )
    return spec_from(given)


def _metric(settings: HoldoutSettings, labels: Labels, rows: RowFacts) -> Metric:
    classes, positive = labels.classes or [], 1
    if settings.has_positive_class(len(classes)) and settings.positive_class is not None:
        if settings.positive_class not in classes:
            raise HoldoutError(f"positive_class must be {classes[0]!r} or {classes[1]!r}.")
        positive = classes.index(settings.positive_class)
    definition = definition_of(settings.metric)
    is_unordered = settings.classes is None and len(classes) > 2 and isinstance(classes[0], str)
    if definition.has_ordered_classes and is_unordered:
        raise HoldoutError(
            f"{definition.name} needs the classes from the lowest to the highest: classes=[…]."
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


def _facts(planned: Plan) -> bytes:
    """All that may never change. Of the labels, only a digest is kept."""
    labels, terms = planned.labels, planned.mechanism.terms
    metric, classes = terms.metric, list(map(_as_in_a_file, labels.classes or ()))
    facts = {
        "labels": [_digest(labels.values), classes],
        "metric": metric.name,
        "mechanism": planned.spec.kind,
        "budget": planned.budget,
        "test size": terms.test_size,
        **planned.spec.model_dump(exclude={"kind"}),
        "loss_bound": metric.loss_bound,
        "top_k": metric.top_k,
        "average": metric.average,
        "beta": metric.beta,
        "multilabel": metric.multilabel or None,
        **{
            name: None if values is None else _digest(values)[:16]
            for name, values in vars(planned.rows).items()
        },
    }
    if planned.has_positive_class:
        facts["positive_class"] = classes[metric.positive]
    return json.dumps(facts, default=str).encode()


def _as_in_a_file(name: Any) -> str:
    """So that `trueboard gate`, which reads classes as text, can share a file with Python."""
    return str(int(name) if isinstance(name, float) and name.is_integer() else name)


def _digest(values: Any) -> str:
    content = (
        json.dumps(values.tolist()).encode() if values.dtype == object else values.astype("<f8").tobytes()
    )
    return hashlib.sha256(content).hexdigest()


def _require_same(kept: dict[str, Any], given: dict[str, Any], where: object) -> None:
    if kept["labels"] != given["labels"]:
        raise HoldoutError(
            f"{where} was made for other labels, or for these in another order. Pass the same ones, with a fixed "
            "seed if you split the data, or choose another path."
        )
    for name, value in given.items():
        if kept.get(name) != value:
            raise HoldoutError(
                f"{where} was made with {name} {kept.get(name)!r}, not {value!r}. Settings cannot change, "
                "since earlier answers count on them."
            )
