"""Exact scores and their plots, for those who may see them. Both are cached, and drawn off the event loop."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

import anyio

from trueboard.cache import Cache
from trueboard.competitions.service import Competition
from trueboard.leaderboard import results
from trueboard.leaderboard.results import ExactScores, Point
from trueboard.sizes import MB
from trueboard.web.auth import Visit
from trueboard.web.guarantees import assurance_of

Theme = Literal["light", "dark"]
Plot = Literal["agreement", "history"]


_exact: Cache[ExactScores] = Cache(300_000, lambda exact: 1 + len(exact.points))
_drawn: Cache[bytes] = Cache(16 * MB, len)
# One at a time, and apart from other work: anyone may ask for a published plot.
_drawing = anyio.CapacityLimiter(1)


def sees_labels(visit: Visit, competition: Competition) -> bool:
    return visit.may("see_labels", competition.slug)


def exact_scores(visit: Visit, competition: Competition, peek: bool = False) -> ExactScores:
    version = _version_if_allowed(visit, competition, peek)
    return _exact.get(
        version,
        lambda: results.exact_scores(
            visit.backend, competition, is_admin=sees_labels(visit, competition), peek=peek
        ),
    )


async def plot(visit: Visit, competition: Competition, name: Plot, theme: Theme, peek: bool) -> bytes:
    def draw() -> bytes:
        from trueboard import plots

        guarantee, metric = competition.guarantee, competition.rules.metric
        points = _own_scores(exact_scores(visit, competition, peek))
        panel = plots.Panel("", metric.name, metric.higher_is_better, points)
        if name == "history":
            return plots.history(panel, theme)
        has_margin = assurance_of(guarantee, competition.rules).covers == "all_answers"
        return plots.agreement(
            panel, partial(metric.around, width=guarantee.width or 0) if has_margin else None, theme
        )

    version = await anyio.to_thread.run_sync(_version_if_allowed, visit, competition, peek)
    return await _cached((name, theme, version), draw)


async def comparison(visit: Visit, competitions: Sequence[Competition], columns: int, theme: Theme) -> bytes:
    def draw() -> bytes:
        from trueboard import plots

        panels = []
        for each in competitions:
            exact, rules = exact_scores(visit, each, peek=sees_labels(visit, each)), each.rules
            panels.append(
                plots.Panel(
                    each.title, rules.metric_name, rules.metric.higher_is_better, exact.points, exact.max_gap
                )
            )
        return plots.comparison(panels, columns=columns, theme=theme)

    versions = [
        (
            await anyio.to_thread.run_sync(_version_if_allowed, visit, each, sees_labels(visit, each)),
            each.title,
        )
        for each in competitions
    ]
    return await _cached((columns, theme, *versions), draw)


def _own_scores(exact: ExactScores) -> list[Point]:
    """A Ladder's repeated score is that of another submission."""
    return [each._replace(score=None) if each.improved is False else each for each in exact.points]


def _version_if_allowed(visit: Visit, competition: Competition, peek: bool = False) -> str:
    """Every cache key comes from here, so nothing cached is reached without the check."""
    results.require_results(visit.backend, competition, is_admin=sees_labels(visit, competition), peek=peek)
    return competition.ledger.version


async def _cached(parts: tuple[object, ...], draw: Callable[[], bytes]) -> bytes:
    key = repr(parts)
    return _drawn.peek(key) or await anyio.to_thread.run_sync(_drawn.get, key, draw, limiter=_drawing)
