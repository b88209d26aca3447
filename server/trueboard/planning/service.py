from dataclasses import asdict
from typing import Any

from pydantic import BaseModel, Field

from trueboard.core import planner
from trueboard.core.errors import ParameterError
from trueboard.core.mechanisms import MECHANISMS, GaussianSpec, MechanismSpec
from trueboard.core.mechanisms.base import Coverage, Terms
from trueboard.core.mechanisms.folded import MOST_ROUNDS
from trueboard.core.metrics import DEFAULT_METRIC, Metric, MetricName
from trueboard.core.transfer import PublishedBound, published_bounds
from trueboard.errors import Invalid
from trueboard.schemas import Input
from trueboard.sizes import MOST_CLASSES, MOST_ROWS, MOST_SUBMISSIONS

MECHANISM_PARAMETERS = ("sigma", "epsilon", "delta", "rounds", "live_fraction")


class Question(Input):
    test_size: int | None = Field(
        default=None,
        ge=1,
        le=MOST_ROWS,
        description="Rows that score the live board. With `width`, it is optional.",
    )
    heldback_size: int | None = Field(
        default=None, ge=1, le=MOST_ROWS, description="Rows for the final board. Default: as many."
    )
    submissions: int | None = Field(
        default=None, ge=1, le=MOST_SUBMISSIONS, description="From all teams together."
    )
    teams: int | None = Field(default=None, ge=1, le=1_000_000, description="How many you expect.")
    days: int | None = Field(
        default=None, ge=1, le=1000, description="With teams: the daily quota, or one submission, a day each."
    )
    roster: bool = Field(
        default=False, description="The host makes the teams, so nobody has a second account."
    )
    team_quota: int | None = Field(
        default=None, ge=1, le=MOST_SUBMISSIONS, description="Submissions for each team, in all."
    )
    daily_quota: int | None = Field(
        default=None, ge=1, le=MOST_SUBMISSIONS, description="Submissions for each team in a day."
    )
    sigma: float | None = Field(
        default=None, gt=0, description="gaussian: the noise. Default: that of the smallest margin."
    )
    epsilon: float | None = Field(
        default=None, ge=1e-6, le=1e6, description="gaussian: the privacy loss of all answers together."
    )
    delta: float | None = Field(
        default=None, ge=1e-30, lt=1, description="gaussian: goes with epsilon. Default: 1e-6."
    )
    rounds: int | None = Field(
        default=None, ge=1, le=MOST_ROUNDS, description="How many checks or releases. Default: up to 4."
    )
    live_fraction: float | None = Field(
        default=None,
        gt=0,
        lt=1,
        description="checked: of the rows not held back, the share that is live at first.",
    )
    width: float | None = Field(
        default=None, gt=0, description="Find the test size, or the budget, that gives this margin."
    )
    metric: MetricName = DEFAULT_METRIC
    class_count: int = Field(default=2, ge=2, le=MOST_CLASSES)
    loss_bound: float | None = Field(default=None, ge=1e-9, le=1e100)
    random_split: bool = True


class MechanismPlan(BaseModel):
    mechanism: MechanismSpec
    label: str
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
        description="For each mechanism, what gives the wanted margin."
    )
    published_bounds: list[PublishedBound] = Field(description="Other margins for gaussian, on i.i.d. data.")


def plan(question: Question, metric: Metric | None = None) -> Plan:
    """`metric` is that of a drafted competition, with settings that a question cannot hold."""
    try:
        return _plan(
            question,
            metric or Metric.for_planning(question.metric, question.class_count, question.loss_bound),
        )
    except ParameterError as error:
        raise Invalid(str(error), reason=error.reason) from error


def _plan(question: Question, metric: Metric) -> Plan:
    quota = planner.team_budget(question.team_quota, question.daily_quota, question.days)
    budget = question.submissions or min(
        (question.teams or 0) * (quota or question.days or 0), MOST_SUBMISSIONS
    )
    if not budget:
        raise Invalid("Give submissions (--submissions), or teams with days or a team_quota.")
    crowd = planner.Crowd(question.teams, question.roster, quota)
    size = question.test_size or _size_for_width(question, Terms(1, 1, budget, metric, question.random_split))
    terms = Terms(size, question.heldback_size or size, budget, metric, question.random_split)
    given = question.model_dump(include=set(MECHANISM_PARAMETERS), exclude_none=True)
    if question.sigma or question.epsilon:
        GaussianSpec.planned(terms, given).build(
            terms
        )  # a mistake in what was asked for is an error, not a row

    options = planner.compare(terms, given, crowd)
    advice = planner.recommend(terms, given, crowd)
    caveat = planner.size_advice(options[advice.spec.kind], given, terms, crowd)
    needs: dict[str, planner.Needs] | None = None
    if question.width:
        # A fixed σ does not suit other sizes, so solving backward takes the best one at each.
        free = {name: value for name, value in given.items() if name not in ("sigma", "epsilon")}
        needs = {
            kind: planner.needs(spec, free, terms, question.width, crowd)
            for kind, spec in MECHANISMS.items()
            if spec.narrows_with_size
        }
    reason = [advice.reason, caveat]
    sizes = [size, *(each.test_size or 0 for each in (needs or {}).values())]
    if caveat or max(sizes) * (1 + terms.heldback_size / size) > MOST_ROWS:
        reason.append(f"A competition may hide at most {MOST_ROWS:,} rows, held-back ones included.")
    return Plan(
        test_size=terms.test_size,
        heldback_size=terms.heldback_size,
        submissions=budget,
        mechanisms={kind: _described(option) for kind, option in options.items()},
        recommended=advice.spec.kind,
        reason=" ".join(filter(None, reason)),
        needs=needs,
        published_bounds=_published(
            terms, options["gaussian"].guarantee.sigma if question.sigma or question.epsilon else None
        ),
    )


def _size_for_width(question: Question, terms: Terms) -> int:
    if question.width is None:
        raise Invalid("Give test_size (--test-size), or a wanted margin (--width).")
    if question.heldback_size:
        raise Invalid("Solving for the test size takes as many held-back rows. Give both sizes, or neither.")
    size = planner.needs(GaussianSpec, {}, terms, question.width, planner.Crowd(question.teams)).test_size
    if size is None:
        raise Invalid(terms.why_uncertified or "No number of rows is enough for that margin.")
    return size


def _described(option: planner.Option) -> MechanismPlan:
    figures: dict[str, Any] = asdict(option.guarantee)
    return MechanismPlan(
        mechanism=option.spec,
        label=option.spec.label,
        attack_gain=option.attack_gain,
        resolvable_gap=option.resolvable_gap,
        **figures,
    )


def _published(terms: Terms, sigma: float | None) -> list[PublishedBound]:
    if terms.metric.bound != 1 or not terms.random_split:
        return []
    return published_bounds(terms.test_size, terms.required_budget("A plan"), sigma)
