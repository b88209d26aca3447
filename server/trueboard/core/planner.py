"""What each mechanism would cost and guarantee at given sizes, and which one to choose."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from trueboard.core import estimates
from trueboard.core.errors import ParameterError
from trueboard.core.mechanisms import MECHANISMS, CheckedSpec
from trueboard.core.mechanisms.base import Guarantee, Spec, Terms, rounded_up
from trueboard.core.mechanisms.folded import USUAL_ROUNDS

USEFUL_WIDTH = 0.1  # of the loss bound; a wider interval tells a participant little
_USEFUL_GAP = 0.01
_USUAL_PICKS = 10
_LARGEST = 10**9


@dataclass(frozen=True)
class Crowd:
    """Who takes part, as far as the host knows."""

    teams: int | None = None
    has_roster: bool = False  # nobody can open a second account
    team_budget: int | None = None  # the most that the quotas let one team submit

    def attacker_budget(self, budget: int) -> int:
        return min(self.team_budget or budget, budget) if self.has_roster else budget


def team_budget(team_quota: int | None, daily_quota: int | None, days: int | None) -> int | None:
    return min(filter(None, (team_quota, (daily_quota or 0) * (days or 0))), default=None)


@dataclass(frozen=True)
class Option:
    spec: Spec
    guarantee: Guarantee
    attack_gain: float | None = None
    resolvable_gap: float | None = None


@dataclass(frozen=True)
class Advice:
    spec: Spec
    reason: str


@dataclass(frozen=True)
class Needs:
    """Two ways to reach a wanted width. None where that way does not lead there."""

    test_size: int | None
    submissions: int | None


def compare(terms: Terms, given: Mapping[str, Any], crowd: Crowd) -> dict[str, Option]:
    """`given` has the parameters that the host asked about, of any mechanism."""
    return {kind: _option(spec.planned(terms, given), terms, crowd) for kind, spec in MECHANISMS.items()}


def recommend(terms: Terms, given: Mapping[str, Any], crowd: Crowd) -> Advice:
    """Prefer a mechanism that certifies every score at once without blurring the ranks. Otherwise, checked."""
    fold_gap = estimates.paired_gap(max(1, terms.test_size // given.get("rounds", USUAL_ROUNDS)))
    certified = []
    for spec in (each.planned(terms, given) for each in MECHANISMS.values()):
        try:
            mechanism = spec.build(terms)
        except ParameterError:
            continue
        width, covers = mechanism.guarantee.width, mechanism.guarantee.covers
        if not (mechanism.scores_at_once and covers == "all_answers" and width is not None):
            continue
        is_sharp = mechanism.resolvable_gap() <= max(fold_gap, _USEFUL_GAP)
        if is_sharp and width <= USEFUL_WIDTH * (terms.metric.bound or 0):
            certified.append((width, spec))
    if certified:
        width, spec = min(certified, key=lambda each: each[0])
        return Advice(
            spec,
            f"{spec.kind} scores each submission at once, with a margin of {rounded_up(width)}, and "
            "at these sizes still ranks close models well.",
        )
    checked = CheckedSpec.planned(terms, given)
    return Advice(checked, _why_checked(checked, terms, crowd))


def _why_checked(spec: CheckedSpec, terms: Terms, crowd: Crowd) -> str:
    mechanism, unit = spec.build(terms), terms.metric.unit
    said = [f"checked gives an exact score at once on {mechanism.scored_size:,} live {unit}s."]
    if spec.rounds:
        checks = "One check scores" if spec.rounds == 1 else f"{spec.rounds} checks score"
        said.append(f"{checks} each team's entry on {mechanism.fold_size:,} fresh ones.")
    else:
        said.append(
            f"There are too few {unit}s to spare any for a check on the way, so the close is the check."
        )
    if not crowd.has_roster:
        said.append("Someone with many accounts can overfit the live scores, but not the final ones.")
    elif crowd.team_budget:
        said.append(
            f"With a roster, the risk is a team that tunes on its own {crowd.team_budget:,} live scores."
        )
    else:
        said.append(
            "With a roster, the risk is a team that tunes on its own live scores. A quota limits that."
        )
    if terms.metric.is_zero_one and (spec.rounds or terms.random_split):
        usual = math.ceil(terms.budget / crowd.teams) if terms.budget and crowd.teams else _USUAL_PICKS
        gain = mechanism.detectable_gain(crowd.team_budget or usual)
        model = f"a model whose true error is {estimates.GOOD_ERROR:g}"
        first = "the first check" if spec.rounds else "the close"
        said.append(
            f"For {model}, {first} detects a gain of about {gain:.2g} or more on the live rows."
            if gain
            else f"For {model}, even a perfect live score would usually not be marked at {first}. "
            "The final board is what counts."
        )
    return " ".join([*said, terms.why_uncertified or ""]).strip()


def size_advice(option: Option, given: Mapping[str, Any], terms: Terms, crowd: Crowd) -> str | None:
    """What to say when even the best choice is poor."""
    width, bound = option.guarantee.width, terms.metric.bound
    if width is None or bound is None or width <= USEFUL_WIDTH * bound:
        return None
    wanted = USEFUL_WIDTH * bound
    needed = needs(type(option.spec), given, terms, wanted, crowd)
    ways = [f"{needed.test_size:,} live and fresh rows"] if needed.test_size else []
    ways += [f"a budget of {needed.submissions:,} submissions"] if needed.submissions else []
    remedy = f" A margin of {wanted:g} needs {' or '.join(ways)}." if ways else ""
    return f"The margin is {rounded_up(width)}: there are too few rows for a small one.{remedy}"


def needs(spec: type[Spec], given: Mapping[str, Any], terms: Terms, wanted: float, crowd: Crowd) -> Needs:
    """The test size (with the held-back set in proportion) or the budget that gives a width, to within 2%."""

    def fits(changed: Terms) -> bool:
        width = _option(spec.planned(changed, given), changed, crowd, estimated=False).guarantee.width
        return width is not None and width <= wanted

    def scaled(size: int) -> Terms:
        return replace(
            terms, test_size=size, heldback_size=max(1, size * terms.heldback_size // terms.test_size)
        )

    return Needs(
        _edge(lambda size: fits(scaled(size)), good=_LARGEST, bad=1),
        _edge(lambda budget: fits(replace(terms, budget=budget)), good=1, bad=_LARGEST),
    )


def _edge(holds: Callable[[int], bool], good: int, bad: int) -> int | None:
    """Bisect geometrically, and end on a value that holds."""
    if not holds(good):
        return None
    while abs(good - bad) > max(1, 0.02 * min(good, bad)):
        middle = min(max(round(math.sqrt(good * bad)), min(good, bad) + 1), max(good, bad) - 1)
        good, bad = (middle, bad) if holds(middle) else (good, middle)
    return good


def _option(spec: Spec, terms: Terms, crowd: Crowd, estimated: bool = True) -> Option:
    try:
        mechanism = spec.build(terms)
    except ParameterError as error:
        return Option(spec, Guarantee(str(error)))
    budget = terms.required_budget("A plan")
    entries = min(
        crowd.teams or budget, budget
    )  # without a number of teams, every submission may be an entry
    guarantee = mechanism.guarantee_for(entries)
    if mechanism.folds and entries < budget and guarantee.width:
        more = "" if crowd.has_roster else "; more widen it a little"
        guarantee = replace(guarantee, note=f"{guarantee.note} That is for {entries:,} entries{more}.")
    if not (estimated and terms.metric.is_zero_one and terms.metric.class_count == 2):
        return Option(spec, guarantee)
    return Option(
        spec, guarantee, mechanism.attack_gain(crowd.attacker_budget(budget)), mechanism.resolvable_gap()
    )
