"""Is A better than B? Only submissions and rows that the asker may know about are compared."""

import math
from collections.abc import Collection
from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel, Field
from sqlalchemy import func, insert, select

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.core.answer_key import HELDBACK, Part
from trueboard.core.lines import finals, marked
from trueboard.core.statistics.versus import compare
from trueboard.datasets.service import is_hidden_elsewhere
from trueboard.errors import Conflict, Forbidden, Invalid, NotFound, Problem, TooMany
from trueboard.leaderboard import final, paired
from trueboard.schemas import LARGEST_ID
from trueboard.storage.ledger import lock
from trueboard.storage.lines import IS_ITS_LINE, lines
from trueboard.storage.tables import comparisons, submissions
from trueboard.submissions import stored
from trueboard.submissions.quotas import DAY

COMPARISONS_A_DAY = 20
_VISITORS = 0  # in place of a team

SubmissionId = Annotated[int, Query(ge=1, le=LARGEST_ID)]


class Versus(BaseModel):
    a: int
    b: int
    score_a: float
    score_b: float
    difference: float = Field(description="a's score less b's.")
    interval: list[float] | None = Field(
        min_length=2,
        max_length=2,
        description="Where the difference would lie on endless rows of this kind, at 95%.",
    )
    p_value: float | None = Field(description="Two-sided, for no difference.")
    why_no_interval: str | None = Field(description="Why these rows allow no interval and no p-value, if so.")
    better: int | None = Field(description="The submission that is better, if the p-value is below 0.05.")
    rows: int
    groups: int | None
    scored_on: Literal["live", "heldback"] = Field(
        description="On live rows, it holds only if neither was tuned on the live scores."
    )


def versus(
    backend: Backend, competition: Competition, a: int, b: int, *, is_admin: bool, team_id: int | None
) -> Versus:
    part = rows_to_compare(backend, competition, is_admin)
    for each in (a, b):
        if not _may_compare(backend, competition, each, is_admin, team_id):
            own = "finals" if competition.is_closed else "scored submissions"
            raise NotFound(
                f"There is no submission {each}."
                if is_admin
                else f"Submission {each} is neither an entry on the board nor one of your team's {own}."
            )
    for refusal in incomparable(backend, competition, part, (a, b)).values():
        raise refusal

    def work_out() -> list[Versus]:
        first, second = (stored.evaluation(backend, competition, each) for each in (a, b))
        key = first.key
        # Anyone may ask about any pair, so a submission is resampled once and not for each of its pairs.
        known = {} if key.metric.has_influence else paired.summaries(backend, competition, part, {a, b})
        digits = competition.rules.mechanism.terms.digits
        found = compare(first, second, part, digits, [known[a], known[b]] if known else ())
        better = a if key.metric.rank_key(found.difference) < 0 else b
        answer = Versus(
            a=a,
            b=b,
            **found._asdict(),
            why_no_interval=found.why_none,
            better=better if found.is_real else None,
            rows=len(key.rows(part)),
            groups=key.size(part) if key.metric.has_groups else None,
            scored_on="heldback" if part is HELDBACK else "live",
        )
        return [answer]

    kept: list[Versus] = backend.boards.get(f"versus/{competition.labels_key}/{part}/{a}/{b}", work_out)
    if part is not HELDBACK and not is_admin:
        _charge(backend, competition, team_id or _VISITORS, sorted((a, b)))
    return kept[0]


def _charge(backend: Backend, competition: Competition, asker: int, pair: list[int]) -> None:
    """Each new comparison tells a little more of the live labels. One that anyone has had is free."""
    own = {"competition_id": competition.id}
    question = {**own, "round": competition.ledger.released_rounds, "first_id": pair[0], "second_id": pair[1]}
    with backend.database.write() as connection:
        now = lock(connection, competition.id).now
        if connection.execute(select(comparisons).filter_by(**question)).first():
            return
        today = {"team_id": asker, "day": int(now // DAY)}
        asked = connection.scalar(select(func.count()).select_from(comparisons).filter_by(**own, **today))
        if (asked or 0) >= COMPARISONS_A_DAY:
            whose = "Visitors share" if asker == _VISITORS else "Your team has"
            raise TooMany(
                f"{whose} {COMPARISONS_A_DAY} new comparisons a day on the live rows, and today's are used. "
                "That resets at midnight UTC." + " A team has its own." * (asker == _VISITORS),
                "quota_exceeded",
                retry_after=math.ceil(DAY - now % DAY),
            )
        connection.execute(insert(comparisons).values(**question, **today))


def rows_to_compare(backend: Backend, competition: Competition, is_admin: bool) -> Part:
    """It refuses where no pair can be compared now."""
    if not is_admin:
        stored.require_no_model(competition)
        _require_rows_not_hidden_elsewhere(backend, competition)
    return _open_rows(competition)


def _require_rows_not_hidden_elsewhere(backend: Backend, competition: Competition) -> None:
    """A comparison tells more of the held-back rows than the final board does."""
    if competition.is_closed and is_hidden_elsewhere(backend, competition.id):
        raise Forbidden(
            "Comparisons are for the host alone while another competition that hides the same rows is open.",
            "results_private",
        )


def incomparable(
    backend: Backend, competition: Competition, part: Part, ids: Collection[int]
) -> dict[int, Problem]:
    """The refusal for each that has one. No test is valid of an entry that was tuned on the very rows."""
    query = (
        select(submissions.c.id, submissions.c.late, submissions.c.line_id, lines.c.marked_id)
        .join_from(submissions, lines, IS_ITS_LINE)
        .where(submissions.c.competition_id == competition.id)
    )
    verdicts = select(lines.c.id, lines.c.team_id, lines.c.held_up).filter_by(competition_id=competition.id)
    with backend.database.read() as connection:
        rows = connection.execute(query.where(submissions.c.id.in_(ids))).all()
        at_fault = marked(connection.execute(verdicts))
    refusals: dict[int, Problem] = {}
    for row in rows:
        if row.late:
            refusals[row.id] = Invalid(
                f"Submission {row.id} is late. It may have been tuned on these rows, so no test of it is valid.",
                reason="late_submission",
            )
        elif part is not HELDBACK and (row.line_id in at_fault or row.id <= (row.marked_id or 0)):
            refusals[row.id] = Conflict(
                f"The team of submission {row.id} had an entry that did not hold up, so the live rows say nothing "
                "sure of it. It can be compared after the close.",
                "entry_marked",
            )
    return refusals


def _open_rows(competition: Competition) -> Part:
    mechanism = competition.rules.mechanism
    rows = mechanism.rows_to_compare(competition.ledger.released_rounds, competition.is_closed)
    if rows is None:
        until = "a release or the close" if mechanism.folds else "the close"
        raise Conflict(
            f"A comparison would tell more of the hidden labels than the scores do, so it waits for {until}.",
            "competition_open",
        )
    return rows


def _may_compare(
    backend: Backend, competition: Competition, submission_id: int, is_admin: bool, team_id: int | None
) -> bool:
    query = (
        select(submissions.c.score, lines)
        .join_from(submissions, lines, IS_ITS_LINE)
        .where(submissions.c.competition_id == competition.id, submissions.c.id == submission_id)
    )
    with backend.database.read() as connection:
        row = connection.execute(query).first()
    if row is None or is_admin:
        return row is not None
    is_own = row.team_id == team_id
    if not competition.is_closed:
        is_on_the_board = not row.disqualified and submission_id in (row.shown_id, row.checked_id)
        return is_on_the_board or (is_own and row.score is not None)
    if is_own:
        return submission_id in finals(row)
    return any(each.submission_id == submission_id for each in final.standings(backend, competition))
