"""What a host should hear before a competition starts."""

from sqlalchemy import select

from trueboard.competitions.drafting import Draft
from trueboard.core.mechanisms.base import rounded_up
from trueboard.core.patterns import order_predicts
from trueboard.core.planner import USEFUL_WIDTH
from trueboard.files.cells import quoted
from trueboard.storage.database import Database
from trueboard.storage.tables import label_fingerprints


def warnings_for(database: Database, draft: Draft) -> list[str]:
    found = [_about_width(draft), _about_ranking(draft), *draft.solution.notes]
    if not draft.rules.is_synthetic:
        found += [*_about_the_file(draft), _about_reuse(database, draft)]
    return [warning for warning in found if warning]


def _about_width(draft: Draft) -> str | None:
    rules = draft.rules
    guarantee = (
        rules.rounds.guarantee_for(rules.max_submissions or 100)
        if rules.rounds
        else rules.mechanism.guarantee
    )
    bound = rules.metric.bound or 0
    remedy = "Use more test rows or fewer submissions or rounds; `trueboard plan` shows how many."
    if guarantee.width is not None and guarantee.width > USEFUL_WIDTH * bound:
        return f"A width of {rounded_up(guarantee.width)} is too large for a useful board. {remedy}"
    if guarantee.sigma is not None and guarantee.sigma > USEFUL_WIDTH / 5 * bound:
        return f"Noise of {guarantee.sigma:.3g} is too large for a useful board. {remedy}"
    return None


def _about_ranking(draft: Draft) -> str | None:
    if draft.rules.rank_by == "best" and draft.rules.mechanism.default_rank_by == "latest":
        return "Ranking by the best of many noisy scores rewards submitting often."
    return None


def _about_the_file(draft: Draft) -> list[str]:
    solution, found = draft.solution, []
    if draft.settings.train_fraction is None and order_predicts(solution.labels):
        found.append(
            "The order of the ids predicts the labels, so a participant can score well with no model. "
            "Shuffle the rows and number them afresh; train_fraction (--train-fraction) does so."
        )
    if not draft.rules.random_split and solution.is_public is not None:
        found.append("The Usage column was honoured, so no certificate holds. resplit (--resplit) gets one.")
        if order_predicts(solution.is_public):
            found.append(
                "The order of the ids predicts Usage, so participants can tell which rows are scored."
            )
    if solution.classes and len(solution.classes) > max(20, len(solution.ids) / 2):
        found.append(
            f"Most of the {len(solution.classes):,} classes occur once. For numbers, use mae, mse or rmse."
        )
    return found


def _about_reuse(database: Database, draft: Draft) -> str | None:
    query = select(label_fingerprints.c.slug).where(
        label_fingerprints.c.fingerprint.in_(draft.solution.fingerprints)
    )
    with database.read() as connection:
        slugs = sorted(set(connection.scalars(query)))
    if not slugs:
        return None
    return (
        f"The same labels served an earlier competition ({quoted(slugs)}). What it released may have taught "
        "participants about them, and the privacy losses add up."
    )
