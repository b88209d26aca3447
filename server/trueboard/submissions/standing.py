"""How a released score changes a team's line on the live board. Only released scores come here."""

from collections.abc import Mapping
from typing import Any

from trueboard.competitions.rules import Rules

STANDING_COLUMNS = ("best_id", "best_key", "shown_id", "shown_key", "shown_score", "shown_low", "shown_high")


def advance(standing: dict[str, Any], rules: Rules, submission: Mapping[str, Any]) -> None:
    # A Ladder's repeated score may be another team's, so it never counts.
    if submission["score"] is None or submission["improved"] is False:
        return
    key = rules.metric.rank_key(submission["score"])
    is_best = standing["best_key"] is None or key < standing["best_key"]
    if is_best:
        standing.update(best_id=submission["id"], best_key=key)
    if is_best or rules.rank_by == "latest":
        standing.update(
            shown_id=submission["id"],
            shown_key=key,
            shown_score=submission["score"],
            shown_low=submission["low"],
            shown_high=submission["high"],
        )
