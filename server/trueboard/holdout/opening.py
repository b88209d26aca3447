"""From a caller's settings to a mechanism and a split: new ones, or those that were kept."""

import hashlib
import json
import secrets
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field, ValidationError

from trueboard.core.answer_key import AnswerKey
from trueboard.core.errors import ParameterError
from trueboard.core.gate import USUAL_TESTS, GateSpec
from trueboard.core.mechanisms.base import Mechanism, Spec, Terms
from trueboard.core.mechanisms.registry import MECHANISMS, spec_from
from trueboard.core.metrics import Metric, MetricName, definition_of
from trueboard.core.noise import random_order
from trueboard.core.parameters import Parameters
from trueboard.holdout.answers import HoldoutError
from trueboard.holdout.converting import Labels, read_labels
from trueboard.holdout.keeping import Values
from trueboard.sizes import MOST_CLASSES, MOST_SUBMISSIONS, USUAL_BUDGET


class Settings(Parameters):
    metric: MetricName
    mechanism: Any
    budget: int | None = Field(ge=1, le=MOST_SUBMISSIONS)
    test_fraction: float | None = Field(default=None, gt=0, lt=1)
    classes: Any = None
    positive_class: Any = None
    top_k: int | None = Field(default=None, ge=1, le=MOST_CLASSES)
    loss_bound: float | None = Field(default=None, ge=1e-9, le=1e100)


class Plan(NamedTuple):
    """Settings that are known to work. Nothing is drawn or kept yet."""

    labels: Labels
    spec: Spec
    mechanism: Mechanism
    budget: int | None


class Opened(NamedTuple):
    key: AnswerKey
    mechanism: Mechanism
    identity: bytes | None


def plan(given_labels: Any, given: dict[str, Any]) -> Plan:
    try:
        settings = Settings(**given)
        labels = read_labels(given_labels, definition_of(settings.metric).takes, settings.classes)
        spec, size = _spec(settings.mechanism), len(labels.values)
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
        terms = replace(terms, metric=_metric(settings, labels))
        spec = spec.fitted(terms)
        return Plan(labels, spec, spec.build(terms), budget)
    except ValidationError as error:
        first = error.errors()[0]
        why = (
            first["msg"]
            .removeprefix("Value error, ")
            .replace("Extra inputs are not permitted", "no such setting")
        )
        raise HoldoutError(": ".join([*map(str, first["loc"]), why])) from None
    except ParameterError as error:
        raise HoldoutError(str(error)) from None


def open_in(values: Values, planned: Plan, where: object) -> Opened:
    """The first caller draws the split. Every later one must come with the same labels and settings."""
    labels, terms, facts = planned.labels.values, planned.mechanism.terms, _facts(planned)
    if values.get("facts") is None:
        values.update(
            {
                "facts": facts,
                "identity": secrets.token_bytes(16),
                "test_rows": random_order(len(labels))[: terms.test_size].astype("<u4").tobytes(),
                "mechanism": planned.mechanism.spec.model_dump_json().encode(),
            }
        )
    _require_same(json.loads(values.get("facts") or b""), json.loads(facts), where)
    pinned = type(planned.spec).model_validate_json(values.get("mechanism") or b"")
    mechanism = planned.mechanism if pinned == planned.mechanism.spec else pinned.build(terms)
    key = AnswerKey(terms.metric, labels, np.frombuffer(values.get("test_rows") or b"", "<u4"))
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


def _metric(settings: Settings, labels: Labels) -> Metric:
    classes, positive = labels.classes or [], 1
    if settings.positive_class is not None:
        if len(classes) != 2 or not definition_of(settings.metric).has_positive_class:
            raise HoldoutError(
                "positive_class is for two classes, with f1 or a metric that takes probabilities."
            )
        if settings.positive_class not in classes:
            raise HoldoutError(f"positive_class must be {classes[0]!r} or {classes[1]!r}.")
        positive = classes.index(settings.positive_class)
    return Metric(settings.metric, len(classes), settings.loss_bound, settings.top_k, positive)


def _facts(planned: Plan) -> bytes:
    """All that may never change. Of the labels, only a digest is kept."""
    labels, terms = planned.labels, planned.mechanism.terms
    metric = terms.metric
    facts = {
        "labels": [hashlib.sha256(labels.values.astype("<f8").tobytes()).hexdigest(), labels.classes],
        "metric": metric.name,
        "mechanism": planned.spec.kind,
        "budget": planned.budget,
        "test size": terms.test_size,
        **planned.spec.model_dump(exclude={"kind"}),
        "loss_bound": metric.loss_bound,
        "top_k": metric.top_k,
        "positive_class": labels.classes[metric.positive] if labels.classes else None,
    }
    return json.dumps(facts, default=str).encode()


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
