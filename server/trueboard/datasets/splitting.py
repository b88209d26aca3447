"""Which of the hidden rows are live, and which are held back."""

from typing import NamedTuple

import numpy as np

from trueboard.competition_settings import NewCompetition
from trueboard.core.noise import random_order
from trueboard.datasets.dividing import highest, live_units
from trueboard.datasets.hashing import Rows
from trueboard.datasets.preparing import REDIVIDE, Prepared
from trueboard.datasets.questions import Questions, keep
from trueboard.datasets.tables import Role
from trueboard.errors import Invalid
from trueboard.files.cells import quoted
from trueboard.files.solution import Solution

_PLENTY_HELD_BACK = 1000


class HiddenSplit(NamedTuple):
    live_units: Rows  # in a secret random order, with the fresh ones among them
    is_random: bool  # it is a uniform draw that nobody has had a score from
    follows_earlier: bool = False


def split_hidden(settings: NewCompetition, prepared: Prepared, questions: Questions) -> HiddenSplit:
    solution, past = prepared.solution, prepared.past
    size = solution.facts.unit_count(len(solution.ids))
    wanted = round(size * (settings.test_fraction or 0.5))
    units = "rows" if solution.facts.groups is None else "groups"
    earlier = highest(past.roles[prepared.pool_rows], solution.facts.groups)
    usage = _by_usage(settings, solution)
    if settings.test_fraction == 1:
        return HiddenSplit(random_order(size), is_random=True)
    if settings.test_fraction == 0:
        if probed := np.count_nonzero(earlier >= Role.LIVE):
            finding = (
                f"Teams could learn the labels of {probed:,} of these {units} in {quoted(past.slugs)}, so a blind "
                "phase cannot hold them back. Bring new rows."
            )
            questions.ask("rows_were_live", "held-back", finding, REDIVIDE)
        return HiddenSplit(np.zeros(0, np.uint32), is_random=True)
    if usage is not None:
        wanted = int(np.count_nonzero(usage == Role.LIVE))
    if not 0 < wanted < size:
        raise Invalid(
            f"test_fraction leaves no live rows or no held-back rows among {size:,} hidden {units}.",
            reason="too_few_hidden",
        )
    live = live_units(earlier if usage is None else np.maximum(earlier, usage), wanted)
    if not past.roles.any():
        return HiddenSplit(live, usage is None)
    rows_held_back = len(solution.ids) - len(solution.facts.rows_of(live))
    hidden_if_new = round(len(past.roles) * (1 - (settings.train_fraction or 0)))
    if settings.train_fraction is None:
        hidden_if_new = len(past.roles) - len(prepared.published_rows)
    if rows_held_back < min(_PLENTY_HELD_BACK, hidden_if_new * (1 - wanted / size) / 2):
        finding = (
            f"Teams could learn most of these labels in {quoted(past.slugs)}, which leaves {rows_held_back:,} rows to "
            "decide the final board. Bring new rows."
        )
        replies = [keep("held-back", "Go on with so few")] if rows_held_back else []
        questions.ask("few_held_back", "held-back", finding, REDIVIDE, *replies)
        if not rows_held_back:  # so that the other questions come with this one
            return HiddenSplit(live[:wanted], False)
    if not earlier.any():
        return HiddenSplit(live, usage is None)
    is_same_draw = past.is_unseen_draw and earlier.all() and solution.facts.groups is None and usage is None
    return HiddenSplit(live, bool(is_same_draw), follows_earlier=True)


def _by_usage(settings: NewCompetition, solution: Solution) -> Rows | None:
    """Each unit's role, where a Usage column sets it."""
    if solution.is_public is None or settings.resplit or solution.is_public.all():
        return None
    if settings.test_fraction is not None:
        raise Invalid(
            "The Usage column sets the split. To use test_fraction, also set resplit (--resplit).",
            reason="usage_splits",
        )
    is_public = highest(solution.is_public, solution.facts.groups)
    if (is_public & highest(~solution.is_public, solution.facts.groups)).any():
        raise Invalid(
            "A group has both Public and Private rows. Put each on one side, or set resplit (--resplit).",
            reason="usage_cuts_a_group",
        )
    if not is_public.any():
        raise Invalid(
            "The Usage column needs both Public and Private rows. Or set resplit (--resplit).",
            reason="usage_one_sided",
        )
    return np.where(is_public, Role.LIVE, Role.HELD_BACK).astype(np.uint8)
