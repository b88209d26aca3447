"""What a host should hear of a new competition that does no harm: what it costs, and how the file was read."""

from collections.abc import Iterator

import numpy as np

from trueboard.competitions.drafting import Draft
from trueboard.core.mechanisms.base import rounded_up
from trueboard.core.notices import Notice
from trueboard.core.planner import USEFUL_WIDTH
from trueboard.datasets.questions import keep
from trueboard.files.cells import quoted

_FEWEST_IN_FOLD = 100
_FEWEST_OF_A_CLASS = 3  # on average; with fewer, over one fold in twenty has none
_FEWEST_OF_A_TASK = 30


def warnings_for(draft: Draft) -> list[Notice]:
    return [*_about_scores(draft), *draft.solution.notes, *_about_split(draft), *_about_tasks(draft)]


def _about_scores(draft: Draft) -> Iterator[Notice]:
    rules = draft.rules
    guarantee = rules.mechanism.guarantee_for(rules.max_submissions or 100)
    bound = rules.metric.bound or 0
    remedy = "Use more live and fresh rows, or fewer submissions or rounds; `trueboard plan --help` helps to choose."
    # Where the host chose nothing, the advice gives the margin, and there is nothing to mend.
    if guarantee.width is not None and guarantee.width > USEFUL_WIDTH * bound and not draft.advice:
        use = "checked scores to say much" if rules.mechanism.has_checks else "a useful board"
        yield Notice(
            "wide_margin", f"The margin, ±{rounded_up(guarantee.width)}, is too large for {use}. {remedy}"
        )
    elif guarantee.sigma is not None and guarantee.sigma > USEFUL_WIDTH / 5 * bound:
        yield Notice(
            "large_noise", f"Noise of {guarantee.sigma:.3g} is too large for a useful board. {remedy}"
        )
    if rules.rank_by == "best" and rules.mechanism.default_rank_by == "latest":
        yield Notice(
            "best_of_noisy_scores", "Ranking by the best of many noisy scores rewards submitting often."
        )
    yield from rules.mechanism.cautions()


def _about_split(draft: Draft) -> Iterator[Notice]:
    is_public, prepared = draft.solution.is_public, draft.prepared
    if is_public is not None and not draft.settings.resplit:
        if is_public.all():
            yield Notice(
                "usage_all_public", "Every row's Usage is Public, so the live rows were drawn at random."
            )
        else:
            yield Notice(
                "usage_followed",
                "The Usage column was followed, so there is no margin, and the close marks nobody. "
                "resplit (--resplit) gets both.",
            )
    if prepared and (kept := np.count_nonzero(prepared.past.roles)):
        said = [f"{kept:,} of these rows served in {quoted(prepared.past.slugs)}, and keep their roles."]
        if prepared.made:
            said.append(
                f"train.csv has {len(prepared.published_rows):,} rows, and {len(prepared.pool_rows):,} are hidden."
            )
        if draft.follows_earlier:
            said.append("It has no checks before the close.")
            said += [] if draft.rules.random_split else ["No margin or mark holds."]
        said.append("If nobody here saw those, redivide (--redivide) draws everything anew.")
        yield Notice("roles_kept", " ".join(said))


def _about_tasks(draft: Draft) -> Iterator[Notice]:
    rules, tasks = draft.rules, draft.solution.facts.tasks
    if tasks is None:
        return
    expected = np.bincount(tasks) * rules.mechanism.scored_size / (rules.test_size + rules.heldback_size)
    if small := [draft.solution.tasks[at] for at in np.flatnonzero(expected < _FEWEST_OF_A_TASK)]:
        yield Notice(
            "small_tasks",
            f"A score has fewer than {_FEWEST_OF_A_TASK} rows of {quoted(small)}. Each task counts the same, so luck "
            "on those rows will move the board.",
        )


def ask_about_folds(draft: Draft) -> None:
    """Where there is a margin, its size tells of small folds."""
    rules = draft.rules
    size = rules.mechanism.scored_size
    if size >= rules.test_size or not rules.mechanism.terms.why_uncertified:
        return
    lacks_a_class = False
    if rules.metric.is_about_one_class and rules.metric.row_bound is None:
        counts = np.bincount(draft.solution.labels.ravel())
        share = size / (rules.test_size + rules.heldback_size)
        lacks_a_class = share * counts[counts > 0].min() < _FEWEST_OF_A_CLASS
    if size < _FEWEST_IN_FOLD or lacks_a_class:
        rare = " Many scores will lack a class, and there even a perfect model can do badly."
        draft.questions.ask(
            "few_scored_rows",
            "mechanism",
            f"Each score comes from only {size:,} {rules.metric.unit}s and has no margin, so luck will decide much of "
            f"the live board.{rare * bool(lacks_a_class)} Use more hidden rows, or fewer submissions or rounds.",
            keep("mechanism", "Go on all the same"),
        )
