"""Is A better than B? Only submissions and rows that the asker may know about are compared."""

from typing import Annotated, Literal

from fastapi import Query
from pydantic import BaseModel, Field
from sqlalchemy import select

from trueboard.backend import Backend
from trueboard.competitions.late import is_hidden_elsewhere
from trueboard.competitions.service import Competition
from trueboard.core.answer_key import HELDBACK, Part
from trueboard.core.statistics.versus import compare
from trueboard.errors import Conflict, Forbidden, Invalid, NotFound
from trueboard.leaderboard import final, paired
from trueboard.schemas import LARGEST_ID
from trueboard.storage.tables import submissions, teams
from trueboard.submissions import stored

SubmissionId = Annotated[int, Query(ge=1, le=LARGEST_ID)]


class Versus(BaseModel):
    a: int
    b: int
    score_a: float
    score_b: float
    difference: float = Field(description="a's score less b's.")
    interval: list[float] = Field(
        min_length=2,
        max_length=2,
        description="Where the difference would lie on endless rows of this kind. Approximate, at 95%.",
    )
    p_value: float = Field(description="Two-sided, for no difference.")
    better: int | None = Field(description="The submission that is better, if the p-value is below 0.05.")
    rows: int
    groups: int | None
    scored_on: Literal["live", "heldback"] = Field(
        description="On live rows, it holds only if neither was tuned on the live scores."
    )


def versus(
    backend: Backend, competition: Competition, a: int, b: int, *, is_admin: bool, team_id: int | None
) -> Versus:
    if not is_admin:
        stored.require_no_model(competition)
        _require_rows_not_hidden_elsewhere(backend, competition)
    part = _open_rows(competition)
    for each in (a, b):
        if not _may_compare(backend, competition, each, is_admin, team_id):
            own = "finals" if competition.is_closed else "scored submissions"
            raise NotFound(
                f"There is no submission {each}."
                if is_admin
                else f"Submission {each} is neither an entry on the board nor one of your team's {own}."
            )
    _require_on_time(backend, competition, (a, b))

    def work_out() -> list[Versus]:
        first, second = (stored.evaluation(backend, competition, each) for each in (a, b))
        key = first.key
        # Anyone may ask about any pair, so a submission is resampled once and not for each of its pairs.
        known = {} if key.metric.has_influence else paired.summaries(backend, competition, part, {a, b})
        found = compare(first, second, part, [known[a], known[b]] if known else ())
        score_a, score_b = (key.metric.score(each.loss(part)) for each in (first, second))
        better = a if key.metric.rank_key(score_a) < key.metric.rank_key(score_b) else b
        answer = Versus(
            a=a,
            b=b,
            score_a=score_a,
            score_b=score_b,
            **found._asdict(),
            better=better if found.p_value < 0.05 else None,
            rows=len(key.rows(part)),
            groups=key.size(part) if key.metric.has_groups else None,
            scored_on="heldback" if part is HELDBACK else "live",
        )
        return [answer]

    question = f"versus/{competition.id}/{competition.ledger.corrections}/{part}/{a}/{b}"
    kept: list[Versus] = backend.boards.get(question, work_out)
    return kept[0]


def _require_rows_not_hidden_elsewhere(backend: Backend, competition: Competition) -> None:
    """A comparison tells more of the held-back rows than the final board does."""
    if competition.is_closed and is_hidden_elsewhere(backend, competition.id):
        raise Forbidden(
            "Comparisons are for the host alone while another competition that hides the same rows is open.",
            "results_private",
        )


def _require_on_time(backend: Backend, competition: Competition, ids: tuple[int, int]) -> None:
    query = select(submissions.c.id).filter_by(competition_id=competition.id, late=True)
    with backend.database.read() as connection:
        if late := connection.scalar(query.where(submissions.c.id.in_(ids))):
            raise Invalid(
                f"Submission {late} is late. It may have been tuned on these rows, so no test of it is valid."
            )


def _open_rows(competition: Competition) -> Part:
    if competition.is_closed:
        return HELDBACK
    rows = competition.rules.mechanism.open_rows(competition.ledger.released_rounds)
    if rows is None:
        until = "a release or the close" if competition.rules.mechanism.folds else "the close"
        raise Conflict(
            f"A comparison would tell more of the test set than the scores do, so it waits for {until}.",
            "competition_open",
        )
    return rows


def _may_compare(
    backend: Backend, competition: Competition, submission_id: int, is_admin: bool, team_id: int | None
) -> bool:
    query = (
        select(submissions.c.score, teams)
        .where(submissions.c.competition_id == competition.id, submissions.c.id == submission_id)
        .where(teams.c.competition_id == competition.id, teams.c.id == submissions.c.team_id)
    )
    with backend.database.read() as connection:
        row = connection.execute(query).first()
    if row is None or is_admin:
        return row is not None
    is_own = row.id == team_id
    if not competition.is_closed:
        is_on_the_board = not row.disqualified and submission_id in (row.shown_id, row.checked_id)
        return is_on_the_board or (is_own and row.score is not None)
    if is_own:
        return submission_id in final.finals_of(backend, competition, row.id)
    lines = [*final.ranked(backend, competition), *final.baselines(backend, competition)]
    return any(each.submission_id == submission_id for each in lines)
