"""What a host should hear before a competition starts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import select

from trueboard.competitions.drafting import Draft
from trueboard.competitions.publishing.history import Earlier
from trueboard.core.mechanisms.base import rounded_up
from trueboard.core.patterns import order_predicts
from trueboard.core.planner import USEFUL_WIDTH
from trueboard.files.cells import quoted
from trueboard.files.layout import NUMBER
from trueboard.storage.database import Database
from trueboard.storage.tables import competitions, label_fingerprints

_FEWEST_IN_FOLD = 100
_FEWEST_OF_A_CLASS = 3  # on average; with fewer, over one fold in twenty has none
_MANY_CLASSES = 20
_FEWEST_OF_A_TASK = 30


@dataclass(frozen=True)
class Caution:
    text: str
    is_serious: bool = False  # labels could get out, or the scores would mean nothing


def about_settings(draft: Draft) -> list[Caution]:
    mild = [
        _about_width(draft),
        _about_ranking(draft),
        *draft.rules.mechanism.cautions(),
        *draft.solution.notes,
    ]
    found = [*(Caution(text) for text in mild if text), *_about_folds(draft)]
    found += [Caution(text, is_serious=True) for text in draft.solution.serious_notes]
    if not draft.rules.is_synthetic:
        found += [*_about_the_order(draft), *_about_classes(draft), *_about_tasks(draft)]
    return found


def _about_width(draft: Draft) -> str | None:
    rules = draft.rules
    guarantee = rules.mechanism.guarantee_for(rules.max_submissions or 100)
    bound = rules.metric.bound or 0
    remedy = "Use more test rows or fewer submissions or rounds; `trueboard plan --help` can help you choose."
    if guarantee.width is not None and guarantee.width > USEFUL_WIDTH * bound:
        use = "checked scores to say much" if rules.mechanism.has_checks else "a useful board"
        return (
            f"The certified margin of error, ±{rounded_up(guarantee.width)}, is too large for {use}. {remedy}"
        )
    if guarantee.sigma is not None and guarantee.sigma > USEFUL_WIDTH / 5 * bound:
        return f"Noise of {guarantee.sigma:.3g} is too large for a useful board. {remedy}"
    return None


def _about_ranking(draft: Draft) -> str | None:
    if draft.rules.rank_by == "best" and draft.rules.mechanism.default_rank_by == "latest":
        return "Ranking by the best of many noisy scores rewards submitting often."
    return None


def _about_folds(draft: Draft) -> Iterator[Caution]:
    """Where there is a certificate, its width tells of small folds."""
    rules = draft.rules
    size = rules.mechanism.scored_size
    if size == rules.test_size or not rules.mechanism.terms.why_uncertified:
        return
    lacks_a_class = False
    if rules.metric.is_about_one_class and rules.metric.row_bound is None:
        counts = np.bincount(draft.solution.labels.ravel())
        share = size / (rules.test_size + rules.heldback_size)
        lacks_a_class = share * counts[counts > 0].min() < _FEWEST_OF_A_CLASS
    if size < _FEWEST_IN_FOLD or lacks_a_class:
        rare = " Many folds will lack a class, and there even a perfect model can score badly."
        yield Caution(
            f"Each score comes from only {size:,} {rules.metric.unit}s and has no certificate, so luck will "
            f"decide much of the live board.{rare if lacks_a_class else ''} "
            "Use more test rows, or fewer submissions or rounds.",
            is_serious=True,
        )


def _about_the_order(draft: Draft) -> Iterator[Caution]:
    solution = draft.solution
    groups = solution.facts.groups
    # A group's rows may well follow each other and be alike, so one stands for them all.
    rows = slice(None) if groups is None else np.sort(np.unique(groups, return_index=True)[1])
    is_plain = draft.settings.train_fraction is None and solution.written_labels is None
    columns = solution.labels.reshape(len(solution.ids), -1)[rows].T if is_plain else ()
    if any(map(order_predicts, columns)):
        yield Caution(
            "The order of the ids predicts the labels, so a participant can score well with no model. "
            "Shuffle the rows and number them afresh; train_fraction (--train-fraction) does so.",
            is_serious=True,
        )
    if solution.is_public is not None and solution.is_public.all() and not draft.settings.resplit:
        yield Caution(
            "Every row's Usage is Public, so the rows were split at random into a test and a held-back set."
        )
    if not draft.rules.random_split and solution.is_public is not None:
        yield Caution("The Usage column was honoured, so no certificate holds. resplit (--resplit) gets one.")
        if order_predicts(solution.is_public[rows]):
            yield Caution(
                "The order of the ids predicts Usage, so participants can tell which rows are scored.",
                is_serious=True,
            )


def _about_classes(draft: Draft) -> Iterator[Caution]:
    classes = draft.solution.classes or []
    if draft.settings.classes or len(classes) <= _MANY_CLASSES:
        return
    are_numbers = all(NUMBER.fullmatch(name) for name in classes)
    are_codes = classes in ([str(first + index) for index in range(len(classes))] for first in (0, 1))
    if len(classes) > len(draft.solution.ids) / 2 or (are_numbers and not are_codes):
        yield Caution(
            f"The labels are read as {len(classes):,} classes ({quoted(classes, 3)}), and the list of classes is "
            "public. For numbers, use the metric mae, mse or rmse.",
            is_serious=True,
        )


def _about_tasks(draft: Draft) -> Iterator[Caution]:
    rules, tasks = draft.rules, draft.solution.facts.tasks
    if tasks is None:
        return
    expected = np.bincount(tasks) * rules.mechanism.scored_size / (rules.test_size + rules.heldback_size)
    if small := [draft.solution.tasks[at] for at in np.flatnonzero(expected < _FEWEST_OF_A_TASK)]:
        yield Caution(
            f"A score has fewer than {_FEWEST_OF_A_TASK} rows of {quoted(small)}. Each task counts the same, so luck "
            "on those rows will move the board."
        )


def about_names(database: Database, draft: Draft) -> Iterator[Caution]:
    source = draft.settings.teams_from
    if draft.settings.private or not source:
        return
    with database.read() as connection:
        was_private = connection.scalar(select(competitions.c.private).filter_by(slug=source))
    if was_private:
        yield Caution(
            f"{source!r} is private and this competition is not, so anyone can read its teams' names and scores. "
            "To keep them private, create it with private (--private).",
            is_serious=True,
        )


def about_reuse(database: Database, draft: Draft, sharing: Sequence[Earlier]) -> Iterator[Caution]:
    query = select(label_fingerprints.c.slug).where(
        label_fingerprints.c.fingerprint.in_(draft.solution.fingerprints)
    )
    with database.read() as connection:
        slugs = sorted({*connection.scalars(query), *(each.slug for each in sharing)})
    if slugs:
        yield Caution(
            f"The same labels served an earlier competition ({quoted(slugs)}). Scores in one teach participants "
            "the other's labels, no certificate allows for that, and the privacy losses add up.",
            is_serious=True,
        )
    if still_open := sorted({each.slug for each in sharing if each.is_open}):
        waiting = " Even with publish_results, the other exact scores wait until both are closed."
        yield Caution(
            f"Still open with rows of this pool: {quoted(still_open)}. Closing this competition shows its final board, "
            "which can reveal labels that are hidden there, and the same holds the other way. Close them together."
            + waiting
            * draft.rules.publish_results,
            is_serious=True,
        )
