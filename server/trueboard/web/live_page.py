"""The live board's lines, worked out and rendered once for each change, whoever is watching."""

from collections.abc import Callable
from typing import Any

from trueboard.api.caching import etag_of
from trueboard.backend import Backend
from trueboard.competitions.service import Competition, public
from trueboard.leaderboard import breakdown, live
from trueboard.leaderboard.schemas import Standing
from trueboard.storage.ledger import Ledger
from trueboard.web.auth import CompetitionVisit
from trueboard.web.board import Closeness, axis_for
from trueboard.web.paging import sheet_of
from trueboard.web.wording import time_left

# In a rush the board changes with every submission, far more often than anyone looks.
_LAG_OF_A_POLL = 10  # seconds
_FEW_LINES = 500  # so few are quicker to rank all at once than one watcher's at a time


class Snapshot:
    def __init__(self, backend: Backend, competition: Competition, by: live.Order) -> None:
        self._backend, self._competition, self._by = backend, competition, by
        self._everyone = live.standings(backend, competition, by)
        self._teams = [each for each in self._everyone if not each.baseline]
        self._closeness = Closeness(self._teams, competition.rules.metric, competition.guarantee.sigma)
        self._axis = axis_for(self._teams)
        self._with_statistics: set[int] = set()
        self._markup: dict[tuple[object, ...], str] = {}

    def __len__(self) -> int:
        return len(self._everyone)

    def serves(self, competition: Competition, may_lag: bool) -> bool:
        """Only submissions may be missing: a check, a correction or the close shows at once."""
        then, now = self._competition.ledger, competition.ledger
        if _events(then) < _events(now):
            return False
        return then.submissions >= now.submissions or (may_lag and now.now < then.now + _LAG_OF_A_POLL)

    def etag(self, visit: CompetitionVisit) -> str:
        """It changes with whatever a poll brings up to date."""
        about, now = public(visit.competition), visit.competition.ledger.now
        times = (
            about.starts_at,
            about.deadline,
            about.next_release,
            visit.team.extension if visit.team else None,
        )
        times_left = [(time_left(each, now), each.timestamp() <= now) for each in times if each]
        viewer = visit.team and visit.team.model_dump_json(), visit.tokens
        return "W/" + etag_of((self._competition.ledger.version, about.model_dump_json(), times_left, viewer))

    def lines_of(self, team: str) -> list[Standing]:
        return [each for each in self._teams if each.team == team]

    @property
    def ranked(self) -> int:
        return sum(each.rank is not None for each in self._teams)

    def context(self, page: int, search: str, team: str | None, task: str | None = None) -> dict[str, Any]:
        """For board.html. The baselines and a team's own lines are on every page."""
        rows = live.rows_of(self._competition)
        everyone = breakdown.in_task_order(self._backend, self._competition, rows, self._everyone, task)
        sheet = sheet_of([each for each in everyone if not each.baseline], page, search, "all_names")
        wanted = {each.line_id for each in sheet.rows}
        lines = [each for each in everyone if each.baseline or each.line_id in wanted or each.team == team]
        self._add_statistics(lines)
        return {
            "sheet": sheet,
            "rows": [each for each in lines if not each.baseline],
            "lines": lines,
            "by": self._by,
            "task": task,
            "shared_best": not self._competition.rules.mechanism.lists_every_team,
            "leader": self._teams[0] if self._teams else None,
            "closeness": self._closeness,
            "axis": self._axis,
            "once": self._once,
        }

    def _add_statistics(self, lines: list[Standing]) -> None:
        if new := [each for each in lines if each.submission_id not in self._with_statistics]:
            new = self._everyone if self._with_statistics and len(self) <= _FEW_LINES else new
            live.add_statistics(self._backend, self._competition, new, self._everyone)
            self._with_statistics.update(each.submission_id for each in new)

    def _once(self, *key: object, caller: Callable[[], str]) -> str:
        """For a template's call block. `key` is all that the block depends on, besides this snapshot."""
        if key not in self._markup:
            self._markup[key] = caller()
        return self._markup[key]


def _events(ledger: Ledger) -> int:
    return ledger.released_rounds + ledger.revision + (ledger.closed_at is not None)


def snapshot(backend: Backend, competition: Competition, by: live.Order, may_lag: bool) -> Snapshot:
    key = f"{competition.id}/{by}"
    while True:
        found: Snapshot = backend.snapshots.get(key, lambda: Snapshot(backend, competition, by))
        if found.serves(competition, may_lag):
            return found
        backend.snapshots.drop(key)
