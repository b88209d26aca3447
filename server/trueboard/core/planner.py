"""What each mechanism would cost and guarantee at given sizes, and which one to choose."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from trueboard.core.errors import ParameterError
from trueboard.core.estimates import attack_gain, resolvable_gap
from trueboard.core.mechanisms import (
    ExactSpec,
    GaussianSpec,
    LadderSpec,
    MechanismSpec,
    RoundsSpec,
    SplitSpec,
)
from trueboard.core.mechanisms.base import Guarantee, Setting, rounded_up
from trueboard.core.mechanisms.rounds import Rounds

USEFUL_WIDTH = 0.1  # of the loss bound; a wider interval tells a participant little
_USEFUL_GAP = 0.01
_LARGEST = 10**9


@dataclass(frozen=True)
class Option:
    spec: MechanismSpec
    guarantee: Guarantee
    attack_gain: float | None = None
    resolvable_gap: float | None = None


@dataclass(frozen=True)
class Advice:
    spec: MechanismSpec
    reason: str


@dataclass(frozen=True)
class Needs:
    """Two ways to reach a wanted width. None where that way does not lead there."""

    test_size: int | None
    submissions: int | None


def compare(
    setting: Setting, gaussian: GaussianSpec, rounds: RoundsSpec, teams: int | None
) -> dict[str, Option]:
    """`teams` is the number of entries in a round. Without it, every submission may be one."""
    # The Ladder is judged in its only certified form, with a step of about one standard error.
    step = float(f"{(setting.metric.bound or 1) / math.sqrt(4 * setting.test_size):.1g}")
    ladder = LadderSpec(step=max(step, 1e-9), scope="global")
    specs: list[MechanismSpec] = [ExactSpec(), SplitSpec(), gaussian, ladder, rounds]
    return {spec.kind: _option(spec, setting, teams) for spec in specs}


def recommend(
    setting: Setting, gaussian: GaussianSpec | None = None, rounds: RoundsSpec | None = None
) -> Advice:
    """Prefer a score at once, if some mechanism can certify it without blurring the ranks. Otherwise, rounds."""
    rounds = rounds or RoundsSpec(rounds=min(4, setting.test_size))
    rounds_gap = resolvable_gap(rounds.build(setting))
    instant = []
    specs: list[MechanismSpec] = [ExactSpec(), gaussian or GaussianSpec(), SplitSpec()]
    for spec in specs:
        try:
            mechanism = spec.build(setting)
        except ParameterError:
            continue
        width = mechanism.guarantee.width
        is_sharp = resolvable_gap(mechanism) <= max(rounds_gap, _USEFUL_GAP)
        if is_sharp and width is not None and width <= USEFUL_WIDTH * (setting.metric.bound or 0):
            instant.append((width, spec))
    if instant:
        width, spec = min(instant, key=lambda each: each[0])
        return Advice(
            spec,
            f"{spec.kind} scores each submission at once, certifies it to within {rounded_up(width)}, and "
            "at these sizes still ranks close models well.",
        )
    if setting.why_uncertified:
        why = f"{setting.why_uncertified} Fresh rows still give an attacker nothing to build on"
    elif setting.budget is None:
        why = "With no budget of submissions, only fresh rows resist overfitting"
    else:
        why = f"Safe instant scores for {setting.budget:,} submissions would be too blurred at this test size"
    return Advice(
        rounds, f"{why}, so use rounds: scores come in {rounds.rounds} releases, not on submission."
    )


def size_advice(option: Option, setting: Setting, teams: int | None) -> str | None:
    """What to say when even the best choice is poor."""
    width, bound = option.guarantee.width, setting.metric.bound
    if width is None or bound is None or width <= USEFUL_WIDTH * bound:
        return None
    wanted = USEFUL_WIDTH * bound
    needed = needs(option.spec, setting, wanted, teams)
    ways = [f"a test set of {needed.test_size:,} rows"] if needed.test_size else []
    ways += [f"a budget of {needed.submissions:,} submissions"] if needed.submissions else []
    remedy = f" A width of {wanted:g} needs {' or '.join(ways)}." if ways else ""
    return f"Even so, the width is {rounded_up(width)}: this test set is too small for a sharp board.{remedy}"


def needs(spec: MechanismSpec, setting: Setting, wanted: float, teams: int | None) -> Needs:
    """The test size (with the held-back set in proportion) or the budget that gives a width, to within 2%."""

    def fits(changed: Setting) -> bool:
        width = _option(spec, changed, teams, estimated=False).guarantee.width
        return width is not None and width <= wanted

    def scaled(size: int) -> Setting:
        return replace(
            setting, test_size=size, heldback_size=max(1, size * setting.heldback_size // setting.test_size)
        )

    return Needs(
        _edge(lambda size: fits(scaled(size)), good=_LARGEST, bad=1),
        _edge(lambda budget: fits(replace(setting, budget=budget)), good=1, bad=_LARGEST),
    )


def _edge(holds: Callable[[int], bool], good: int, bad: int) -> int | None:
    """Bisect geometrically, and end on a value that holds."""
    if not holds(good):
        return None
    while abs(good - bad) > max(1, 0.02 * min(good, bad)):
        middle = min(max(round(math.sqrt(good * bad)), min(good, bad) + 1), max(good, bad) - 1)
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good


def _option(spec: MechanismSpec, setting: Setting, teams: int | None, estimated: bool = True) -> Option:
    try:
        mechanism = spec.build(setting)
    except ParameterError as error:
        return Option(spec, Guarantee(str(error)))
    budget = setting.required_budget("A plan")
    guarantee = mechanism.guarantee
    if isinstance(mechanism, Rounds):
        guarantee = mechanism.guarantee_for(min(teams or budget, budget))
        if teams and teams < budget and guarantee.width:
            guarantee = replace(
                guarantee, note=f"{guarantee.note} That is for {teams:,} entries; more widen it a little."
            )
    if not (estimated and setting.metric.is_zero_one and setting.metric.class_count == 2):
        return Option(spec, guarantee)
    return Option(spec, guarantee, attack_gain(mechanism, budget), resolvable_gap(mechanism))
