from dataclasses import asdict
from typing import Any

from pydantic import BaseModel, Field

from trueboard.core import planner
from trueboard.core.accounting import DEFAULT_DELTA
from trueboard.core.errors import ParameterError
from trueboard.core.mechanisms import GaussianSpec, MechanismSpec, RoundsSpec
from trueboard.core.mechanisms.base import Coverage, Setting
from trueboard.core.mechanisms.rounds import MOST_ROUNDS
from trueboard.core.metrics import Metric, MetricName
from trueboard.core.transfer import PublishedBound, published_bounds
from trueboard.errors import Invalid
from trueboard.schemas import Input
from trueboard.sizes import MOST_CLASSES, MOST_ROWS, MOST_SUBMISSIONS


class Question(Input):
    test_size: int | None = Field(
        default=None, ge=1, le=MOST_ROWS, description="With `width`, it may be left out."
    )
    heldback_size: int | None = Field(
        default=None, ge=1, le=MOST_ROWS, description="By default, the test size."
    )
    submissions: int | None = Field(default=None, ge=1, le=MOST_SUBMISSIONS)
    teams: int | None = Field(default=None, ge=1, le=1_000_000)
    days: int | None = Field(
        default=None, ge=1, le=1000, description="With teams: one submission a day each."
    )
    sigma: float | None = Field(default=None, gt=0)
    epsilon: float | None = Field(default=None, ge=1e-6, le=1e6)
    delta: float = Field(default=DEFAULT_DELTA, ge=1e-30, lt=1)
    rounds: int = Field(default=4, ge=1, le=MOST_ROUNDS)
    width: float | None = Field(default=None, gt=0, description="A wanted width, to solve backward from.")
    metric: MetricName = "error"
    class_count: int = Field(default=2, ge=2, le=MOST_CLASSES)
    loss_bound: float | None = Field(default=None, ge=1e-9, le=1e100)
    random_split: bool = True


class MechanismPlan(BaseModel):
    mechanism: MechanismSpec
    sigma: float | None
    epsilon: float | None
    delta: float | None
    width: float | None
    confidence: float | None
    covers: Coverage | None
    scale: str | None
    note: str
    attack_gain: float | None
    resolvable_gap: float | None


class Plan(BaseModel):
    test_size: int
    heldback_size: int
    submissions: int
    mechanisms: dict[str, MechanismPlan]
    recommended: str
    reason: str
    needs: dict[str, planner.Needs] | None = Field(
        description="For each mechanism, what gives the wanted width."
    )
    published_bounds: list[PublishedBound] = Field(description="Other widths for gaussian, on i.i.d. data.")


def plan(question: Question) -> Plan:
    try:
        return _plan(question)
    except ParameterError as error:
        raise Invalid(str(error)) from error


def _plan(question: Question) -> Plan:
    budget = question.submissions or (question.teams or 0) * (question.days or 0)
    if not budget:
        raise Invalid("Give submissions (--submissions), or both teams and days.")
    metric = Metric(
        question.metric,
        question.class_count,
        question.loss_bound,
        1 if question.metric == "top_k_error" else None,
    )
    size = question.test_size or _size_for_width(
        question, Setting(1, 1, budget, metric, question.random_split)
    )
    setting = Setting(size, question.heldback_size or size, budget, metric, question.random_split)
    gaussian = GaussianSpec(sigma=question.sigma, epsilon=question.epsilon, delta=question.delta)
    if question.sigma or question.epsilon:
        gaussian.build(setting)  # a mistake in what was asked for is an error, not a row of the table
    rounds = RoundsSpec(rounds=min(question.rounds, size))

    options = planner.compare(setting, gaussian, rounds, question.teams)
    advice = planner.recommend(setting, gaussian, rounds)
    caveat = planner.size_advice(options[advice.spec.kind], setting, question.teams)
    needs: dict[str, planner.Needs] | None = None
    if question.width:
        # A fixed σ does not suit other sizes, so solving backward takes the best one at each.
        solvable: list[MechanismSpec] = [options["split"].spec, GaussianSpec(delta=question.delta), rounds]
        needs = {spec.kind: planner.needs(spec, setting, question.width, question.teams) for spec in solvable}
    reason = [advice.reason, caveat]
    sizes = [size, *(each.test_size or 0 for each in (needs or {}).values())]
    if caveat or max(sizes) * (1 + setting.heldback_size / size) > MOST_ROWS:
        reason.append(f"A pool may have at most {MOST_ROWS:,} rows, held-back ones included.")
    return Plan(
        test_size=setting.test_size,
        heldback_size=setting.heldback_size,
        submissions=budget,
        mechanisms={kind: _described(option) for kind, option in options.items()},
        recommended=advice.spec.kind,
        reason=" ".join(filter(None, reason)),
        needs=needs,
        published_bounds=_published(
            setting, options["gaussian"].guarantee.sigma if question.sigma or question.epsilon else None
        ),
    )


def _size_for_width(question: Question, setting: Setting) -> int:
    if question.width is None:
        raise Invalid("Give test_size (--test-size), or a wanted width.")
    if question.heldback_size:
        raise Invalid(
            "Solving for the test size takes a held-back set as large. Give both sizes, or neither."
        )
    size = planner.needs(GaussianSpec(), setting, question.width, question.teams).test_size
    if size is None:
        raise Invalid(setting.why_uncertified or "No test set is large enough for that width.")
    return size


def _described(option: planner.Option) -> MechanismPlan:
    figures: dict[str, Any] = asdict(option.guarantee)
    return MechanismPlan(
        mechanism=option.spec, attack_gain=option.attack_gain, resolvable_gap=option.resolvable_gap, **figures
    )


def _published(setting: Setting, sigma: float | None) -> list[PublishedBound]:
    if setting.metric.bound != 1 or not setting.random_split:
        return []
    return published_bounds(setting.test_size, setting.required_budget("A plan"), sigma)
