"""What the checks have found so far."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from sqlalchemy import select

from trueboard.backend import Backend
from trueboard.competitions.rules import Rules
from trueboard.competitions.service import Competition
from trueboard.leaderboard.schemas import Check, Standing
from trueboard.schemas import interval
from trueboard.storage.tables import scores


def checks_by_team(backend: Backend, competition: Competition) -> Mapping[int, list[Check]]:
    ledger, metric = competition.ledger, competition.rules.metric
    if not (competition.rules.mechanism.has_checks and ledger.released_rounds):
        return {}

    def load() -> dict[int, list[Check]]:
        # Only a row with a score has been released.
        query = select(scores).filter_by(competition_id=competition.id).where(scores.c.score.is_not(None))
        found = defaultdict(list)
        with backend.database.read() as connection:
            for row in connection.execute(query.order_by(scores.c.round)):
                found[row.team_id].append(
                    Check(
                        round=row.round,
                        submission_id=row.submission_id,
                        live_score=metric.score(row.live_before),
                        checked_score=row.score,
                        interval=interval(row.low, row.high),
                        held_up=row.held_up,
                        detectable_drop=drop_in_score(competition.rules, row.live_before, row.detectable),
                    )
                )
        return dict(found)

    checks: Mapping[int, list[Check]] = backend.boards.get(
        f"checks/{competition.id}/{ledger.released_rounds}/{ledger.revision}", load
    )
    return checks


def drop_in_score(rules: Rules, live_loss: float, rise: float | None) -> float | None:
    metric = rules.metric
    if rules.models and not metric.is_zero_one:  # it would show the spread of the rows' losses
        return None
    if rise is None or live_loss + rise > metric.largest_loss:
        return None
    return abs(metric.score(live_loss + rise) - metric.score(live_loss))


def worth_checking(standings: Sequence[Standing], checks_left: int) -> str:
    """Advice for a host who runs the checks by hand."""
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
