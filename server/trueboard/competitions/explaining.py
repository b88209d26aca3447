"""How a competition is scored, in the sentences that its page, its review and the command line all show."""

from collections.abc import Iterator

from trueboard.competitions.rules import Rules
from trueboard.core.metrics import METRICS


def how_scored(rules: Rules, team_quota: int | None, daily_quota: int | None) -> list[str]:
    """The quotas are given apart, since a host may change them."""
    return [
        *_metric(rules),
        *_rows(rules),
        *rules.scoring.in_words(),
        *_limits(rules, team_quota, daily_quota),
    ]


def _metric(rules: Rules) -> Iterator[str]:
    scoring, metric = rules.scoring, rules.metric
    options = scoring.average, scoring.beta and f"β = {scoring.beta:g}", rules.top_k and f"k = {rules.top_k}"
    name = ", ".join([metric.definition.title, *(each for each in options if each)])
    yield f"The metric is {name}. {'Higher' if metric.higher_is_better else 'Lower'} is better."
    if rules.positive_class:
        yield f"The positive class is {rules.positive_class!r}."
    if rules.loss_bound:
        yield f"Each row's loss is clipped at {rules.loss_bound:g}."
    if titles := [METRICS[each].title if each in METRICS else each for each in scoring.also]:
        yield f"The boards also show {', '.join(titles)}."


def _rows(rules: Rules) -> Iterator[str]:
    shown, held_back, spec = rules.test_size, rules.heldback_size, rules.mechanism.spec
    hidden = f"{shown + held_back:,} hidden {rules.scoring.public.units}"
    if shown and held_back and rules.mechanism.has_checks:
        live = rules.mechanism.scored_size
        yield (
            f"Of the {hidden}, {live:,} are live at first, {shown - live:,} are kept fresh for the checks, "
            f"and {held_back:,} are held back for the final board."
        )
    elif shown and held_back:
        yield f"Of the {hidden}, {shown:,} score the live board, and {held_back:,} are held back for the final board."
    else:
        yield f"All {hidden} are {'live' if shown else 'held back for the final board'}."
    yield f"{spec.in_words} This mechanism is called {spec.kind}."
    if shown:
        yield f"The live board ranks by each team's {rules.rank_by} score."


def _limits(rules: Rules, team_quota: int | None, daily_quota: int | None) -> Iterator[str]:
    if rules.entries_per_team > 1:
        yield f"A team may have {rules.entries_per_team} named entries."
    quotas = {"in all": team_quota, "in a UTC day": daily_quota}
    if limits := [f"{quota:,} {when}" for when, quota in quotas.items() if quota]:
        yield f"Submissions for each team: {' and '.join(limits)}."
