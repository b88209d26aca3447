"""What the checks have found so far, and what the close finds."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sqlalchemy import func, select

from trueboard.backend import Backend
from trueboard.competitions.service import Competition
from trueboard.core.lines import owner_of
from trueboard.leaderboard.schemas import Check, Standing
from trueboard.schemas import interval
from trueboard.storage.tables import scores, submissions
from trueboard.submissions import stored
from trueboard.teams.schemas import Team


def checks_of_team(backend: Backend, competition: Competition, team: Team) -> list[Check]:
    found = checks_by_line(backend, competition)
    own = (check for entry in team.entries for check in found.get(entry.id, []))
    return sorted(own, key=lambda each: each.round or 0)


def checks_by_line(backend: Backend, competition: Competition) -> Mapping[int, list[Check]]:
    ledger, mechanism = competition.ledger, competition.rules.mechanism
    if not (mechanism.has_checks and ledger.released_rounds):
        return {}

    def load() -> dict[int, list[Check]]:
        # Only a row with a score has been released.
        query = select(scores).filter_by(competition_id=competition.id).where(scores.c.score.is_not(None))
        found = defaultdict(list)
        with backend.database.read() as connection:
            for row in connection.execute(query.order_by(scores.c.round)):
                found[row.line_id].append(
                    Check(
                        round=row.round,
                        submission_id=row.submission_id,
                        live_score=mechanism.shown(row.live_before).score,
                        checked_score=row.score,
                        interval=interval(row.low, row.high),
                        held_up=row.held_up,
                    )
                )
        return dict(found)

    checks: Mapping[int, list[Check]] = backend.boards.get(
        f"checks/{competition.id}/{ledger.released_rounds}/{ledger.revision}", load
    )
    return checks


class _Claim(NamedTuple):
    """A submission's live score, and what the close needs to test it."""

    score: float
    rows: slice
    picks: int


def closing_check(backend: Backend, competition: Competition, submission_id: int) -> Check | None:
    """None where it had no live score of its own, or its predictions cannot be scored again."""
    rules, mechanism = competition.rules, competition.rules.mechanism

    def work_out() -> list[Check]:
        claim = backend.boards.get(f"claims/{competition.labels_key}", lambda: _claims(backend, competition))
        if submission_id not in claim or rules.scoring.why_unavailable:
            return []
        score, rows, picks = claim[submission_id]
        for _, evaluation in stored.evaluations(backend, competition, [submission_id]):
            live_score, held_up = mechanism.verdict_at_close(evaluation, rows, score, picks)
            check = Check(
                round=None,
                submission_id=submission_id,
                live_score=live_score,
                checked_score=mechanism.terms.score(evaluation.heldback_loss),
                interval=None,
                held_up=held_up,
            )
            return [check]
        return []

    # Kept for each entry, or every other page size or search would read the predictions again.
    kept: list[Check] = backend.boards.get(f"close/{competition.labels_key}/{submission_id}", work_out)
    return kept[0] if kept else None


def _claims(backend: Backend, competition: Competition) -> dict[int, _Claim]:
    mechanism, own = competition.rules.mechanism, {"competition_id": competition.id}
    answered = select(
        *(
            submissions.c[name]
            for name in ("id", "team_id", "line_id", "score", "improved", "answered_before")
        )
    )
    latest = (
        select(scores.c.submission_id, func.max(scores.c.round))
        .filter_by(**own)
        .where(scores.c.score.is_not(None))
    )
    with backend.database.read() as connection:
        rows = connection.execute(answered.filter_by(**own, blind=False, late=False)).all()
        scored_at = dict(connection.execute(latest.group_by(scores.c.submission_id)).all())
    picks, released = (
        Counter(owner_of(row.line_id, row.team_id) for row in rows),
        competition.ledger.released_rounds,
    )
    return {
        row.id: _Claim(
            row.score,
            mechanism.rows_behind(row.answered_before, released, scored_at.get(row.id)),
            picks[owner_of(row.line_id, row.team_id)],
        )
        for row in rows
        if mechanism.is_tested_at_close(row.score, row.improved)
    }


def worth_checking(standings: Sequence[Standing], checks_left: int) -> str:
    """Advice for a host who runs the checks by hand."""
    standings = [each for each in standings if not each.baseline]
    unchecked = [each for each in standings if each.checked_submission_id != each.submission_id]
    if not standings:
        return "No team has an entry yet, so a check is not worth running."
    if not unchecked:
        return "Every entry on the board has been checked. A check is worth running once they have changed."
    counted = f"{len(unchecked):,} of the {len(standings):,} entries on the board have not been checked"
    if unchecked[0] is standings[0] and 2 * len(unchecked) >= len(standings):
        last = (
            "It is the last one"
            if checks_left == 1
            else f"Spread the {checks_left} that are left over the time"
        )
        return f"A check is worth running now: {counted}, the leader's among them. {last}."
    return f"A check can wait: {counted}. It is worth running once that is half of them, with the leader's."
