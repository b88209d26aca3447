"""A new competition's mechanism, budget and release times, with the defaults for what the host left out."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from pydantic import ValidationError

from trueboard.competition_settings import NewCompetition
from trueboard.core import planner
from trueboard.core.mechanisms import MECHANISMS
from trueboard.core.mechanisms.base import Spec, Terms
from trueboard.core.mechanisms.registry import DEFAULT_KIND, spec_from
from trueboard.core.mechanisms.unsplit import spec_without_split
from trueboard.core.metrics import Metric
from trueboard.errors import Invalid

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


class Choice(NamedTuple):
    spec: Spec
    terms: Terms
    release_times: list[datetime]
    advice: str | None


def choose(
    settings: NewCompetition, metric: Metric, test_size: int, heldback_size: int, random_split: bool
) -> Choice:
    terms = Terms(test_size, heldback_size, settings.max_submissions, metric, random_split)
    if only := spec_without_split(terms):
        if settings.mechanism not in (None, only) or settings.release_times or settings.release_every:
            raise Invalid(
                f"A test_fraction of {settings.test_fraction:g} makes the board {only.kind}. "
                "Leave out the mechanism and the times of checks.",
                reason="conflicting_settings",
            )
        return Choice(only, terms, [], None)
    wants_checks = settings.release_times or settings.release_every
    spec = settings.mechanism or (spec_from(DEFAULT_KIND) if wants_checks else None)
    if spec is None:
        advice = planner.recommend(terms, {}, crowd_of(settings))
        return Choice(advice.spec, terms, [], advice.reason)
    terms = replace(terms, budget=terms.budget or spec.usual_budget)
    spec = _scheduled(spec, len(settings.release_times)).fitted(terms)
    return Choice(spec, terms, _release_times(settings, spec), None)


def crowd_of(settings: NewCompetition) -> planner.Crowd:
    days = (settings.deadline.date() - _start(settings).date()).days + 1 if settings.deadline else None
    return planner.Crowd(
        None,
        settings.way_in == "roster",
        planner.team_budget(settings.team_quota, settings.daily_quota, days),
    )


def _start(settings: NewCompetition) -> datetime:
    now = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=1)
    return max(now, settings.starts_at or now)


def _scheduled(spec: Spec, releases: int) -> Spec:
    try:
        return spec.scheduled(releases) if releases else spec
    except ValidationError as error:
        raise Invalid(
            f"{spec.kind} cannot have {releases} release_times (--release-at). {error.errors()[0]['msg']}.",
            reason="too_many_releases",
        ) from error


def _release_times(settings: NewCompetition, spec: Spec) -> list[datetime]:
    times, every = settings.release_times, settings.release_every
    if times and every:
        raise Invalid(
            "Give release_times (--release-at) or release_every (--release-every), not both.",
            reason="conflicting_settings",
        )
    if (times or every) and not max(len(times), 1) <= spec.release_count:
        kinds = " or ".join(kind for kind, each in MECHANISMS.items() if each.has_releases)
        raise Invalid(
            f"release_times go only with the mechanism {kinds}, at most one for each round.",
            reason="too_many_releases",
        )
    if every:
        step = timedelta(seconds=int(every[:-1]) * _SECONDS[every[-1]])
        times = [_start(settings) + step * number for number in range(1, spec.release_count + 1)]
    if times != sorted(set(times)) or (times and settings.deadline and times[-1] > settings.deadline):
        raise Invalid(
            "release_times must ascend, and none may come after the deadline.", reason="releases_out_of_order"
        )
    return times
