"""The boards, the results and the teams as CSV. The host's copies carry the roster's ids, for grading."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import BaseModel

from trueboard.accounts.actors import Actor
from trueboard.accounts.permissions import may, require
from trueboard.api.caching import Tagged, etag_of, worked_out_once
from trueboard.backend import Backend
from trueboard.competitions import terms
from trueboard.competitions.service import Competition
from trueboard.errors import Invalid
from trueboard.files.writing import report_csv
from trueboard.leaderboard import final, grades, live, results
from trueboard.leaderboard.schemas import BoardLine, Result
from trueboard.schemas import EVERYTHING
from trueboard.teams import service as teams
from trueboard_client.verdicts import VERDICTS, verdict_of

Export = Literal["leaderboard", "final", "results", "teams", "grades", "acceptances"]
For = Annotated[
    grades.Gradebook | None,
    Query(alias="for", description="With grades: the file that this gradebook imports."),
]

_LIVE = (
    *("rank", "team", "score", "interval", "submission_id", "submissions", "shared_rank", "checked_score"),
    *("checked_interval", "checked_submission_id", "held_up", "possible_ranks", "baseline"),
)
_FINAL = (
    *("rank", "team", "score", "unclipped_score", "submission_id", "live_rank", "live_score", "move"),
    *("shared_rank", "live_submission_id", "held_up", "error_bar", "possible_ranks", "late", "baseline"),
)
_PAIRS = {
    "interval": ["low", "high"],
    "checked_interval": ["checked_low", "checked_high"],
    "error_bar": ["error_bar_low", "error_bar_high"],
    "possible_ranks": ["best_possible_rank", "worst_possible_rank"],
}


def export(
    backend: Backend, competition: Competition, table: Export, actor: Actor, peek: bool, gradebook: For
) -> Tagged:
    slug = competition.slug
    if table in ("grades", "teams", "acceptances"):
        require(actor, "see_teams", slug)
    if table == "grades":
        return Tagged.of(grades.as_csv(backend, competition, gradebook))
    if gradebook:
        raise Invalid(f"Only the grades can be exported for {gradebook}.")
    if table == "acceptances":
        return Tagged.of(terms.acceptances_csv(backend, competition))
    roster = teams.listing(backend, competition, EVERYTHING).items if may(actor, "see_teams", slug) else []
    roster_ids = {
        team.name: "; ".join(each.roster_id for each in team.members if each.roster_id) for team in roster
    }
    if table == "teams":
        names = ["id", "name", "roster_id", "submissions", "disqualified"]
        rows = (
            [each.id, each.name, roster_ids[each.name], each.submissions, each.disqualified]
            for each in roster
        )
        return Tagged.of(report_csv(names, rows))
    access = {"is_admin": may(actor, "see_labels", slug), "peek": peek}
    if table == "results":
        results.require_results(backend, competition, **access)
    key = table, competition.ledger.version, etag_of(roster_ids)
    return worked_out_once(backend, key, lambda: _scores(backend, competition, table, roster_ids, access))


def _scores(
    backend: Backend,
    competition: Competition,
    table: Export,
    roster_ids: dict[str, str],
    access: dict[str, bool],
) -> bytes:
    items: Sequence[BaseModel]
    if table == "leaderboard":
        names, items = list(_LIVE), live.board(backend, competition, EVERYTHING).items
    elif table == "final":
        names, items = list(_FINAL), final.board(backend, competition, EVERYTHING).items
    else:
        names = [name for name in Result.model_fields if name != "entry"]
        items = results.results(backend, competition, EVERYTHING, **access).items
    names = [column for name in names for column in _PAIRS.get(name, [name])] + ["verdict", "entry"]
    names += [] if table == "results" else ["link", "note", "unanswered", "marked"]
    names += {f"score_{name}": None for item in items for name in getattr(item, "scores", {})}
    if any(roster_ids.values()):
        names.insert(names.index("team") + 1, "roster_id")

    def cells(item: BaseModel) -> list[Any]:
        values = dict(item)
        for name, ends in _PAIRS.items():
            values.update(zip(ends, values.get(name) or (None, None), strict=True))
        values["shared_rank"] = values.get("rank")
        if isinstance(item, BoardLine):
            values["verdict"] = verdict_of(item)
        elif values["checked_score"] is not None or values["held_up"] is not None:
            values["verdict"] = VERDICTS[values["held_up"]]
        values["roster_id"] = roster_ids.get(values["team"])
        values |= {f"score_{name}": score for name, score in values.get("scores", {}).items()}
        return [values.get(name) for name in names]

    return report_csv(names, map(cells, items))
